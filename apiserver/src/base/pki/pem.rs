//! Keys and certificates in the PEM files that flags name. Text between the blocks is skipped.

use coracle_kinds::pem::{Block, blocks};
use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private, Public};
use openssl::rsa::Rsa;
use openssl::x509::X509;

use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::Identity;

fn damaged(block: &Block<'_>, what: &str) -> String {
    format!("line {}: the {what}", block.line)
}

fn key_of(block: &Block<'_>) -> Result<PKey<Private>, String> {
    // With a passphrase given, OpenSSL refuses an encrypted key instead of asking the terminal for one.
    PKey::private_key_from_pem_passphrase(block.text.as_bytes(), b"")
        .map_err(|_| damaged(block, "key is encrypted or damaged"))
}

/// The public key in a certificate, a public key or a private key. `None` for any other block.
pub(crate) fn public_key(block: &Block<'_>) -> Result<Option<PKey<Public>>, String> {
    let key: Result<_, ErrorStack> = match block.label {
        "CERTIFICATE" => X509::from_pem(block.text.as_bytes()).and_then(|certificate| certificate.public_key()),
        "PUBLIC KEY" => PKey::public_key_from_pem_passphrase(block.text.as_bytes(), b""),
        "RSA PUBLIC KEY" => Rsa::public_key_from_pem_pkcs1(block.text.as_bytes()).and_then(PKey::from_rsa),
        label if label.ends_with("PRIVATE KEY") => {
            key_of(block)?.public_key_to_der().and_then(|der| PKey::public_key_from_der(&der))
        }
        _ => return Ok(None),
    };
    key.map(Some).map_err(|_| damaged(block, "block is damaged"))
}

pub(crate) fn certificate_blocks(text: &str) -> impl Iterator<Item = &[u8]> {
    blocks(text).filter(|block| block.label == "CERTIFICATE").map(|block| block.text.as_bytes())
}

/// Damaged ones are passed over, as Go does in a bundle of authorities.
pub(crate) fn readable_certificates(text: &str) -> Vec<X509> {
    certificate_blocks(text).flat_map(X509::from_pem).collect()
}

/// At least one.
pub(crate) fn certificates_in(text: &str) -> Result<Vec<X509>, String> {
    let all = blocks(text).filter(|block| block.label == "CERTIFICATE");
    let all =
        all.map(|block| X509::from_pem(block.text.as_bytes()).map_err(|_| damaged(&block, "certificate is damaged")));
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
    let block = blocks(text).find(|block| block.label.ends_with("PRIVATE KEY"));
    key_of(&block.ok_or("it holds no PEM private key")?)
}
