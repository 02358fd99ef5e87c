//! Keys and certificates in the PEM files that flags name. Text between the blocks is skipped.

use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private, Public};
use openssl::rsa::Rsa;
use openssl::x509::X509;

use crate::StartError;
use crate::config_file::ConfigFile;
use crate::pki::Identity;

const BEGIN: &str = "-----BEGIN ";

pub(super) struct Block<'a> {
    pub(super) line: usize,
    label: &'a str,
    text: &'a [u8],
}

pub(super) fn blocks(text: &str) -> impl Iterator<Item = Block<'_>> {
    let mut counted = (0, 1);
    text.match_indices(BEGIN).map(move |(start, _)| {
        counted = (start, counted.1 + text[counted.0..start].matches('\n').count());
        let after = &text[start + BEGIN.len()..];
        let end = start + BEGIN.len() + after.find(BEGIN).unwrap_or(after.len());
        let label = after.split_once("-----").map_or("", |(label, _)| label);
        Block { line: counted.1, label, text: &text.as_bytes()[start..end] }
    })
}

impl Block<'_> {
    fn damaged(&self, what: &str) -> String {
        format!("line {}: the {what}", self.line)
    }

    fn private_key(&self) -> Result<PKey<Private>, String> {
        // With a passphrase given, OpenSSL refuses an encrypted key instead of asking the terminal for one.
        PKey::private_key_from_pem_passphrase(self.text, b"").map_err(|_| self.damaged("key is encrypted or damaged"))
    }

    /// The public key in a certificate, a public key or a private key. `None` for any other block.
    pub(super) fn public_key(&self) -> Result<Option<PKey<Public>>, String> {
        let key: Result<_, ErrorStack> = match self.label {
            "CERTIFICATE" => X509::from_pem(self.text).and_then(|certificate| certificate.public_key()),
            "PUBLIC KEY" => PKey::public_key_from_pem_passphrase(self.text, b""),
            "RSA PUBLIC KEY" => Rsa::public_key_from_pem_pkcs1(self.text).and_then(PKey::from_rsa),
            label if label.ends_with("PRIVATE KEY") => {
                self.private_key()?.public_key_to_der().and_then(|der| PKey::public_key_from_der(&der))
            }
            _ => return Ok(None),
        };
        key.map(Some).map_err(|_| self.damaged("block is damaged"))
    }
}

pub(crate) fn certificate_blocks(text: &str) -> impl Iterator<Item = &[u8]> {
    blocks(text).filter(|block| block.label == "CERTIFICATE").map(|block| block.text)
}

/// Damaged ones are passed over, as Go does in a bundle of authorities.
pub(crate) fn readable_certificates(text: &str) -> Vec<X509> {
    certificate_blocks(text).flat_map(X509::from_pem).collect()
}

/// At least one.
pub(super) fn certificates_in(text: &str) -> Result<Vec<X509>, String> {
    let all = blocks(text).filter(|block| block.label == "CERTIFICATE");
    let all = all.map(|block| X509::from_pem(block.text).map_err(|_| block.damaged("certificate is damaged")));
    let all = all.collect::<Result<Vec<_>, _>>()?;
    if all.is_empty() { Err("it holds no PEM certificate".to_owned()) } else { Ok(all) }
}

/// At least one.
pub(crate) fn certificates(file: &ConfigFile) -> Result<Vec<X509>, StartError> {
    certificates_in(file.text()).map_err(|problem| file.problem(problem))
}

/// A certificate with its key, and the certificates that follow it in its file.
pub(crate) fn identity(
    certificate_file: &ConfigFile,
    key_file: &ConfigFile,
) -> Result<(Identity, Vec<X509>), StartError> {
    paired(certificates(certificate_file)?, private_key(key_file)?)
        .map_err(|why| key_file.problem(format_args!("it {why}")))
}

/// Like [`identity`], for text that no flag names.
pub(crate) fn identity_in(certificates: &str, key: &str) -> Result<(Identity, Vec<X509>), String> {
    let chain = certificates_in(certificates).map_err(|why| format!("the client certificate cannot be used: {why}"))?;
    let key = private_key_in(key).map_err(|why| format!("the client key cannot be used: {why}"))?;
    paired(chain, key).map_err(|why| format!("the client key {why}"))
}

fn paired(mut chain: Vec<X509>, key: PKey<Private>) -> Result<(Identity, Vec<X509>), &'static str> {
    let certificate = chain.remove(0);
    if !certificate.public_key().is_ok_and(|public| public.public_eq(&key)) {
        return Err("is not the key of the certificate that goes with it");
    }
    Ok((Identity { certificate, key }, chain))
}

/// The first private key: PKCS#1, SEC1 or PKCS#8.
pub(crate) fn private_key(file: &ConfigFile) -> Result<PKey<Private>, StartError> {
    private_key_in(file.text()).map_err(|why| file.problem(why))
}

fn private_key_in(text: &str) -> Result<PKey<Private>, String> {
    blocks(text).find(|block| block.label.ends_with("PRIVATE KEY")).ok_or("it holds no PEM private key")?.private_key()
}
