//! Whether a TLS Secret's certificate and key belong together. The messages are those of Go's TLS library.

use openssl::pkey::PKey;
use openssl::x509::X509;

use crate::pem::{Decoded, decode};

/// How many labels of unwanted blocks a message lists, and how many characters of each.
const MAX_LABELS: usize = 8;
const MAX_LABEL_CHARS: usize = 40;

fn skipped(wanted: &str, input: &str, blocks: &[Decoded<'_>]) -> String {
    let labels: Vec<String> =
        blocks.iter().take(MAX_LABELS).map(|block| block.label.chars().take(MAX_LABEL_CHARS).collect()).collect();
    let labels = labels.join(" ");
    format!(
        "tls: failed to find {wanted} in {input} input after skipping PEM blocks of the following types: [{labels}]"
    )
}

fn is_key(block: &Decoded<'_>) -> bool {
    block.label == "PRIVATE KEY" || block.label.ends_with(" PRIVATE KEY")
}

fn is_certificate(block: &Decoded<'_>) -> bool {
    block.label == "CERTIFICATE"
}

/// Says why a server could not use the pair.
pub(super) fn check(certificate: &[u8], key: &[u8]) -> Result<(), String> {
    let (certificate, key) = (String::from_utf8_lossy(certificate), String::from_utf8_lossy(key));
    let (certificates, keys) = (decode(&certificate), decode(&key));
    let leaf =
        certificates.iter().find(|block| is_certificate(block)).ok_or_else(|| match certificates.as_slice() {
            [] => "tls: failed to find any PEM data in certificate input".to_owned(),
            [only] if is_key(only) => "tls: failed to find certificate PEM data in certificate input, but did find a \
                                   private key; PEM inputs may have been switched"
                .to_owned(),
            others => skipped(r#""CERTIFICATE" PEM block"#, "certificate", others),
        })?;
    let key = keys.iter().find(|block| is_key(block)).ok_or_else(|| match keys.as_slice() {
        [] => "tls: failed to find any PEM data in key input".to_owned(),
        [only] if is_certificate(only) => {
            "tls: found a certificate rather than a key in the PEM for the private key".to_owned()
        }
        others => skipped(r#"PEM block with type ending in "PRIVATE KEY""#, "key", others),
    })?;
    let public = X509::from_der(&leaf.der).and_then(|leaf| leaf.public_key()).or(Err("x509: malformed certificate"))?;
    let private = PKey::private_key_from_der(&key.der).or(Err("tls: failed to parse private key"))?;
    if public.id() != private.id() {
        return Err("tls: private key type does not match public key type".to_owned());
    }
    public.public_eq(&private).then_some(()).ok_or_else(|| "tls: private key does not match public key".to_owned())
}
