//! Adds this server's entries to what other servers have put in `extension-apiserver-authentication`.
//!
//! A backend must believe every replica, and two that each wrote only their own would never stop.
//! Nothing is ever removed, so an authority that coracle has generated is not added to a bundle that somebody else
//! has chosen: it would stay trusted after this server has gone.

use coracle_schema::Value;
use openssl::x509::X509;

use crate::base::cluster_authorities::{PROXIES, certificates, is_generated};

/// `stored` with whatever it lacks of `own`. An entry that lacks nothing keeps its bytes.
pub(super) fn merged(stored: &Value, own: &Value) -> Value {
    let mut merged = stored.as_object().cloned().unwrap_or_default();
    let [theirs, ours] = [stored, own].map(|data| certificates(data[PROXIES].as_str().unwrap_or_default()));
    // The names and the headers of a proxy that is not believed would only narrow whom backends do believe.
    let is_believed = ours.iter().any(|authority| may_add(authority, &theirs, &ours));
    let entries = own.as_object().into_iter().flatten();
    for (key, own) in entries.filter(|(key, _)| is_believed || !key.starts_with("requestheader-")) {
        let union = merged.get(key).and_then(Value::as_str).zip(own.as_str()).and_then(|(stored, own)| {
            if key.ends_with("-ca-file") { join_bundles(stored, own) } else { join_lists(stored, own) }
        });
        merged.insert(key.clone(), union.map_or_else(|| own.clone(), Value::from));
    }
    merged.into()
}

fn may_add(authority: &X509, known: &[X509], own: &[X509]) -> bool {
    known.contains(authority)
        || !is_generated(authority)
        || known.iter().all(|one| is_generated(one) || own.contains(one))
}

/// `None` if one of them cannot be read.
fn join_bundles(stored: &str, own: &str) -> Option<String> {
    let (known, mut bundle) = (X509::stack_from_pem(stored.as_bytes()).ok()?, stored.to_owned());
    // kube-apiserver takes expired authorities out again.
    let now = openssl::asn1::Asn1Time::days_from_now(0).ok()?;
    let own = X509::stack_from_pem(own.as_bytes()).ok()?;
    for certificate in own.iter().filter(|certificate| may_add(certificate, &known, &own)) {
        if !known.contains(certificate) && certificate.not_after() > now {
            bundle.extend((!bundle.is_empty() && !bundle.ends_with('\n')).then_some('\n'));
            bundle += str::from_utf8(&certificate.to_pem().ok()?).ok()?;
        }
    }
    Some(bundle)
}

fn join_lists(stored: &str, own: &str) -> Option<String> {
    let list = |text| serde_json::from_str::<Option<Vec<String>>>(text).ok().map(Option::unwrap_or_default);
    let (known, mut missing) = (list(stored)?, list(own)?);
    missing.retain(|name| !known.contains(name));
    Some(if missing.is_empty() { stored.to_owned() } else { Value::from([known, missing].concat()).to_string() })
}
