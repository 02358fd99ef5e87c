//! Certificate requests and chains in PEM. Text around the blocks, and a damaged block, count as comments.

use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::x509::{X509, X509Req};

use crate::User;
use crate::pem::{Decoded, decode};

/// OpenSSL queues errors per thread, also in calls that return normally. The next TLS connection that this thread
/// serves would take them for its own, and close.
pub(super) fn clear_errors() {
    drop(ErrorStack::get());
}

fn parse_request(pem: &[u8]) -> Result<X509Req, &'static str> {
    let text = String::from_utf8_lossy(pem);
    let block = decode(&text).into_iter().next().filter(|block| block.label == "CERTIFICATE REQUEST");
    let der = block.ok_or("PEM block type must be CERTIFICATE REQUEST")?.der;
    request_from_der(&der)
}

pub(super) fn request_from_der(der: &[u8]) -> Result<X509Req, &'static str> {
    let request = X509Req::from_der(der).map_err(|_| "x509: malformed certificate request")?;
    if !request.to_der().is_ok_and(|whole| whole.len() == der.len()) {
        return Err("asn1: syntax error: trailing data");
    }
    Ok(request)
}

/// `None` unless the bytes are one certificate and nothing more.
pub(super) fn certificate_from_der(der: &[u8]) -> Option<X509> {
    let certificate = X509::from_der(der).ok().filter(|it| it.to_der().is_ok_and(|whole| whole.len() == der.len()));
    clear_errors();
    certificate
}

pub(super) fn is_signed_by_its_key(request: &X509Req) -> bool {
    let verified = request.public_key().and_then(|key| request.verify(&key)).unwrap_or(false);
    clear_errors();
    verified
}

/// Who a certificate that is made from this request, in PEM, would authenticate as.
pub fn requested_user(pem: &[u8]) -> Result<User, &'static str> {
    let request = parse_request(pem)?;
    let [names, groups] = [Nid::COMMONNAME, Nid::ORGANIZATIONNAME].map(|nid| {
        request.subject_name().entries_by_nid(nid).map(|entry| entry.data().to_string()).collect::<Result<Vec<_>, _>>()
    });
    let (mut names, groups) = names.ok().zip(groups.ok()).ok_or("x509: malformed subject")?;
    Ok(User::new(names.pop().unwrap_or_default(), groups))
}

/// The first block must be a request that is signed by the key that it holds.
pub(super) fn check_request(pem: &[u8]) -> Result<(), &'static str> {
    if is_signed_by_its_key(&parse_request(pem)?) { Ok(()) } else { Err("x509: signature verification failure") }
}

/// There must be certificates and nothing else. Who signed them is the reader's concern.
pub(super) fn check_chain(pem: &[u8]) -> Result<(), String> {
    let text = String::from_utf8_lossy(pem);
    let blocks = decode(&text);
    if blocks.is_empty() {
        return Err("must contain at least one CERTIFICATE PEM block".into());
    }
    for Decoded { label, has_headers, der } in blocks {
        if label != "CERTIFICATE" {
            return Err(format!("only CERTIFICATE PEM blocks are allowed, found {label:?}"));
        } else if has_headers {
            return Err("no PEM block headers are permitted".into());
        } else if der.is_empty() {
            return Err("found CERTIFICATE PEM block containing 0 certificates".into());
        }
        // One block may hold several certificates, end to end.
        let mut rest = der.as_slice();
        while !rest.is_empty() {
            let first = X509::from_der(rest).and_then(|certificate| certificate.to_der()).ok();
            clear_errors();
            rest = first.and_then(|first| rest.get(first.len()..)).ok_or("x509: malformed certificate")?;
        }
    }
    Ok(())
}
