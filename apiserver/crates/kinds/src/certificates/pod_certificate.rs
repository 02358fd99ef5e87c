//! The certificate that a signer issues to a pod: it must be for the pod's key, and last as the status says.

use coracle_schema::Cursor;
use jiff::Timestamp;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::x509::X509;

use super::pem;
use crate::FieldErrors;
use crate::pem::decode;

const MAX_CHAIN_BYTES: usize = 100 * 1024;
const MINUTE: i64 = 60;

/// Checks a request that is being marked as issued.
pub(super) fn validate(request: &Cursor<'_>, errors: &mut FieldErrors) {
    let chain = request.get("status.certificateChain");
    if chain.len() > MAX_CHAIN_BYTES {
        return errors.too_long(chain, MAX_CHAIN_BYTES);
    }
    let leaf = match read_leaf(chain.str()) {
        Ok(leaf) => leaf,
        Err(problem) => return errors.invalid(&chain, problem),
    };
    validate_alternative_names(&leaf, &chain, errors);
    let stub = pem::request_from_der(&request.get("spec.stubPKCS10Request").bytes());
    let keys = stub.ok().and_then(|stub| stub.public_key().ok()).zip(leaf.public_key().ok());
    if keys.is_some_and(|(wanted, certified)| wanted.public_eq(&certified)) {
        validate_times(&leaf, request, errors);
    } else {
        errors.invalid(&chain, "leaf certificate was not issued to the requested public key");
    }
    pem::clear_errors();
}

/// The first certificate of a chain, if the others can be read too.
fn read_leaf(chain: &str) -> Result<X509, &'static str> {
    let blocks = decode(chain);
    let (first, others) =
        blocks.split_first().ok_or("issued certificate chain must contain at least one certificate")?;
    if first.label != "CERTIFICATE" {
        return Err("issued certificate chain must consist entirely of CERTIFICATE PEM blocks");
    }
    let leaf = pem::certificate_from_der(&first.der).ok_or("leaf certificate does not parse as valid X.509")?;
    for block in others {
        if block.label != "CERTIFICATE" {
            // The spelling is the reference's.
            return Err("issued certificate chain must consist entirely of CERTFICATE PEM blocks");
        }
        pem::certificate_from_der(&block.der).ok_or("intermediate certificate does not parse as valid X.509")?;
    }
    Ok(leaf)
}

fn validate_alternative_names(leaf: &X509, chain: &Cursor<'_>, errors: &mut FieldErrors) {
    for name in leaf.subject_alt_names().into_iter().flatten() {
        if let Some(host) = name.dnsname() {
            let faults = [
                (host.is_empty(), "leaf certificate should not contain empty DNSName"),
                (host.contains(".."), "leaf certificate's DNSName should not contain '..'"),
                (
                    host.starts_with('.') || host.ends_with('.'),
                    "leaf certificate's DNSName should not start or end with '.'",
                ),
            ];
            faults.iter().filter(|fault| fault.0).for_each(|fault| errors.invalid_value(chain, host, fault.1));
        } else if let Some(mailbox) = name.email().filter(|mailbox| !is_mailbox(mailbox)) {
            errors.invalid_value(chain, mailbox, "leaf certificate should not contain invalid EmailAddress");
        }
    }
}

/// `a@example.com` or `Name <a@example.com>`, as in RFC 5322.
fn is_mailbox(text: &str) -> bool {
    let bracketed = text.trim().strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    let Some((local, domain)) = bracketed.map_or(text.trim(), |(_, address)| address).rsplit_once('@') else {
        return false;
    };
    let is_atom =
        |atom: &str| !atom.is_empty() && atom.chars().all(|c| c.is_ascii_graphic() && !r#"()<>[]:;@\,""#.contains(c));
    let is_enclosed = |part: &str, open, close| part.len() > 2 && part.starts_with(open) && part.ends_with(close);
    (local.split('.').all(is_atom) || is_enclosed(local, '"', '"'))
        && (domain.split('.').all(is_atom) || is_enclosed(domain, '[', ']'))
}

fn unix_seconds(time: &Asn1TimeRef) -> Option<i64> {
    let since = Asn1Time::from_unix(0).ok()?.diff(time).ok()?;
    Some(i64::from(since.days) * 24 * 60 * MINUTE + i64::from(since.secs))
}

/// Each rule builds on those before it, so only the first that fails is reported.
fn validate_times(leaf: &X509, request: &Cursor<'_>, errors: &mut FieldErrors) {
    const CONSISTENT: &str = "must be present and consistent with the issued certificate";
    let fields = ["notBefore", "notAfter", "beginRefreshAt"].map(|field| request.get("status").get(field));
    let [not_before, not_after, refresh_at] = &fields;
    errors.require_with(not_before, CONSISTENT);
    errors.require_with(not_after, CONSISTENT);
    errors.require_with(refresh_at, "must be present and in the range [notbefore+10min, notafter-10min]");
    let [Some(start), Some(end), Some(refresh)] = fields.each_ref().map(|field| Some(field.time()?.as_second())) else {
        return;
    };
    let (chain, longest) = (request.get("status.certificateChain"), request.get("spec.maxExpirationSeconds").int());
    let nanoseconds = (end - start).saturating_mul(1_000_000_000);
    if unix_seconds(leaf.not_before()) != Some(start) {
        errors.invalid(not_before, "must be set to the NotBefore time encoded in the leaf certificate");
    } else if (Timestamp::now().as_second() - start).abs() >= 5 * MINUTE {
        errors.invalid(not_before, "must be set to within 5 minutes of kube-apiserver's current time");
    } else if unix_seconds(leaf.not_after()) != Some(end) {
        errors.invalid(not_after, "must be set to the NotAfter time encoded in the leaf certificate");
    } else if end - start < 60 * MINUTE {
        errors.invalid_value(chain, nanoseconds, "leaf certificate lifetime must be >= 1 hour");
    } else if end - start > longest {
        let rule = format!("leaf certificate lifetime must be <= spec.maxExpirationSeconds ({longest})");
        errors.invalid_value(chain, nanoseconds, rule);
    } else if refresh < start + 10 * MINUTE {
        errors.invalid(refresh_at, "must be at least 10 minutes after status.notBefore");
    } else if refresh > end - 10 * MINUTE {
        errors.invalid(refresh_at, "must be at least 10 minutes before status.notAfter");
    }
}
