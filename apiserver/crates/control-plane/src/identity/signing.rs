//! Signs the approved requests that are addressed to Kubernetes' own signers.

use std::sync::Arc;
use std::time::Duration;

use coracle_cluster::{Document, Plan, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{Id, PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
};
use openssl::x509::{GeneralName, X509, X509Extension};

use super::request::{self, IDENTITY, Request, SIGNERS, address};
use crate::Context;

/// For a client whose clock is behind.
const BACKDATE_SECONDS: i64 = 5 * 60;
/// A shorter life is not cut by the backdating.
const SHORT_SECONDS: i64 = 8 * 60 * 60;
const EXTENDED_USAGES: [(&str, &str); 13] = [
    ("any", "2.5.29.37.0"),
    ("server auth", "serverAuth"),
    ("client auth", "clientAuth"),
    ("code signing", "codeSigning"),
    ("email protection", "emailProtection"),
    ("s/mime", "emailProtection"),
    ("ipsec end system", "ipsecEndSystem"),
    ("ipsec tunnel", "ipsecTunnel"),
    ("ipsec user", "ipsecUser"),
    ("timestamping", "timeStamping"),
    ("ocsp signing", "OCSPSigning"),
    ("microsoft sgc", "msSGC"),
    ("netscape sgc", "nsSGC"),
];

#[derive(Clone)]
pub struct Authority {
    pub certificate: X509,
    pub key: PKey<Private>,
}

pub(crate) fn start(context: &Context) {
    let (authority, longest) = (Arc::new(context.authority.clone()), context.options.cluster_signing_duration);
    context.worker(IDENTITY.with_queue("certificate_signing")).on_each(&kinds::SIGNING_REQUESTS).start(
        move |cluster, key| {
            let authority = authority.clone();
            async move {
                let object = cluster.get(&kinds::SIGNING_REQUESTS, &key).await?;
                let due = object.filter(|it| {
                    request::is_open(it) && it.holds("Approved") && SIGNERS.contains(&it.get("spec.signerName").str())
                });
                due.map_or(Ok(Plan::default()), |object| reconcile(&object, &authority, longest, cluster.now()))
            }
        },
    );
}

fn reconcile(object: &Document, authority: &Authority, longest: Duration, now: Now) -> Result<Plan, ApiError> {
    if authority.certificate.not_after() <= Asn1Time::from_unix(now.wall.as_second()).map_err(ApiError::internal)? {
        return Err(ApiError::internal("the authority that signs requests has expired"));
    }
    let longest = i64::from(u32::try_from(longest.as_secs()).unwrap_or(u32::MAX));
    let life = object.get("spec.expirationSeconds").opt_int().map_or(longest, |asked| asked.min(longest));
    let first = now.wall.as_second() - BACKDATE_SECONDS;
    let last = life + if life < SHORT_SECONDS { now.wall.as_second() } else { first };
    let usages: Vec<&str> = object.get("spec.usages").strings().collect();
    let sign = |request| authority.sign(&request, &usages, [first, last]).map_err(|error| error.to_string());
    Ok(match Request::read(object).and_then(sign) {
        Err(why) => request::decide(object, "status", ["Failed", "SignerValidationFailure", &why], now).into(),
        Ok(pem) => {
            let mut next = object.value.clone();
            next["status"]["certificate"] = super::bytes(pem);
            Plan::of(Write::status(object, next))
        }
    })
}

fn usage_extensions(usages: &[&str]) -> Result<Vec<X509Extension>, ErrorStack> {
    let (mut basic, mut extended, mut are_used) = (KeyUsage::new(), ExtendedKeyUsage::new(), [false; 2]);
    for usage in usages {
        if let Some((_, name)) = EXTENDED_USAGES.iter().find(|entry| entry.0 == *usage) {
            extended.other(name);
            are_used[1] = true;
            continue;
        }
        match *usage {
            "signing" | "digital signature" => basic.digital_signature(),
            "content commitment" => basic.non_repudiation(),
            "key encipherment" => basic.key_encipherment(),
            "key agreement" => basic.key_agreement(),
            "data encipherment" => basic.data_encipherment(),
            "cert sign" => basic.key_cert_sign(),
            "crl sign" => basic.crl_sign(),
            "encipher only" => basic.encipher_only(),
            "decipher only" => basic.decipher_only(),
            _ => continue,
        };
        are_used[0] = true;
    }
    are_used[0].then(|| basic.critical().build()).into_iter().chain(are_used[1].then(|| extended.build())).collect()
}

/// `None` if there is no name of a kind that is passed on.
fn alternative_names(names: &[GeneralName]) -> Option<SubjectAlternativeName> {
    let (mut extension, mut count) = (SubjectAlternativeName::new(), 0);
    for name in names {
        count += name.dnsname().map(|name| extension.dns(name)).iter().len();
        count += name.email().map(|name| extension.email(name)).iter().len();
        count += name.uri().map(|name| extension.uri(name)).iter().len();
        count += name.ipaddress().and_then(address).map(|ip| extension.ip(&ip.to_string())).iter().len();
    }
    (count > 0).then_some(extension)
}

impl Authority {
    /// Of the request's extensions only the alternative names are taken, so the certificate is never an authority.
    fn sign(&self, request: &Request, usages: &[&str], [first, last]: [i64; 2]) -> Result<Vec<u8>, ErrorStack> {
        let (mut builder, mut serial) = (X509::builder()?, BigNum::new()?);
        serial.rand(127, MsbOption::ONE, false)?;
        builder.set_version(2)?;
        builder.set_serial_number(&*serial.to_asn1_integer()?)?;
        builder.set_issuer_name(self.certificate.subject_name())?;
        builder.set_subject_name(request.parsed.subject_name())?;
        builder.set_pubkey(&*request.parsed.public_key()?)?;
        let (last, own_last) = (Asn1Time::from_unix(last)?, self.certificate.not_after());
        builder.set_not_before(&*Asn1Time::from_unix(first)?)?;
        builder.set_not_after(if last < own_last { &last } else { own_last })?;
        let (mut extensions, context) =
            (usage_extensions(usages)?, builder.x509v3_context(Some(&self.certificate), None));
        extensions.push(BasicConstraints::new().critical().build()?);
        extensions.extend(alternative_names(&request.other_names).map(|names| names.build(&context)).transpose()?);
        if self.certificate.subject_key_id().is_some() {
            extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&context)?);
        }
        extensions.into_iter().try_for_each(|extension| builder.append_extension(extension))?;
        builder.sign(
            &self.key,
            if self.key.id() == Id::ED25519 { MessageDigest::null() } else { MessageDigest::sha256() },
        )?;
        builder.build().to_pem()
    }
}

#[cfg(test)]
mod tests {
    use coracle_schema::{Cursor, Value, json};
    use openssl::stack::Stack;
    use openssl::x509::{X509Name, X509Req};

    use super::*;
    use crate::testing::{document, edits, now};

    fn name(parts: &[(&str, &str)]) -> X509Name {
        let mut name = X509Name::builder().unwrap();
        parts.iter().for_each(|(field, text)| name.append_entry_by_text(field, text).unwrap());
        name.build()
    }

    /// What becomes of the status of a request for a kubelet's serving certificate that also asks to be an authority.
    fn outcome(group: &str, usages: &[&str]) -> Value {
        let key = PKey::generate_ed25519().unwrap();
        let mut own = X509::builder().unwrap();
        own.set_subject_name(&name(&[("CN", "ca")])).unwrap();
        own.set_not_after(&Asn1Time::from_unix(now().wall.as_second() + 1000).unwrap()).unwrap();
        let mut request = X509Req::builder().unwrap();
        let mut extensions = Stack::new().unwrap();
        extensions.push(BasicConstraints::new().ca().build().unwrap()).unwrap();
        extensions
            .push(SubjectAlternativeName::new().dns("one").ip("::1").build(&request.x509v3_context(None)).unwrap())
            .unwrap();
        request.add_extensions(&extensions).unwrap();
        request.set_subject_name(&name(&[("O", group), ("CN", "system:node:one")])).unwrap();
        request.set_pubkey(&key).unwrap();
        request.sign(&key, MessageDigest::null()).unwrap();
        let spec = json!({"signerName": SIGNERS[1], "usages": usages, "request": crate::identity::bytes(request.build().to_pem().unwrap())});
        let (object, authority) = (
            document(&kinds::SIGNING_REQUESTS, "r", json!({"spec": spec})),
            Authority { certificate: own.build(), key },
        );
        edits(&reconcile(&object, &authority, Duration::from_hours(24), now()).unwrap())[0].1["status"].clone()
    }

    #[test]
    fn a_certificate_has_the_names_asked_for_and_is_no_authority_and_ends_with_its_issuer() {
        let status = outcome("system:nodes", &["server auth", "digital signature"]);
        let certificate = X509::from_pem(&Cursor::untyped(&status["certificate"]).bytes()).unwrap();
        let text = String::from_utf8(certificate.to_text().unwrap()).unwrap();
        for expected in
            ["CA:FALSE", "DNS:one, IP Address:0:0:0:0:0:0:0:1", "TLS Web Server Authentication", "Jan  1 00:16:40 2030"]
        {
            assert!(text.contains(expected), "{expected} is not in {text}");
        }
        assert!(!text.contains("CA:TRUE"));
    }

    #[test]
    fn a_request_beyond_its_signer_fails() {
        for (group, usage) in [("system:masters", "key encipherment"), ("system:nodes", "client auth")] {
            let status = outcome(group, &["server auth", "digital signature", usage]);
            assert_eq!(
                (&status["certificate"], status["conditions"][0]["type"].as_str()),
                (&Value::Null, Some("Failed"))
            );
        }
    }
}
