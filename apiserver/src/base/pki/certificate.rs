//! Issues certificates. All are valid from 1970, since an edge box often starts with a wrong clock.

use std::collections::BTreeSet;
use std::net::IpAddr;

use openssl::asn1::{Asn1Time, Asn1Type};
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName, SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Name, X509Ref};

use super::validity::{NEVER, asn1_time};

/// A certificate and its key.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) certificate: X509,
    pub(crate) key: PKey<Private>,
}

pub(super) fn new_key() -> Result<PKey<Private>, ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    PKey::from_ec_key(EcKey::generate(&curve)?)
}

/// An EC key is written as SEC1, as Go writes it: some clients, such as fabric8's, read no other form.
pub(crate) fn key_to_pem(key: &PKey<Private>) -> Result<Vec<u8>, ErrorStack> {
    if key.id() == Id::EC { key.ec_key()?.private_key_to_pem() } else { key.private_key_to_pem_pkcs8() }
}

/// Whether the key of `issuer` made the signature on `certificate`.
pub(crate) fn signed(issuer: &X509Ref, certificate: &X509Ref) -> bool {
    let verdict = issuer.public_key().and_then(|key| certificate.verify(&key));
    // A bad signature leaves errors in this thread's queue, which a TLS connection would take for its own.
    drop(ErrorStack::get());
    verdict.unwrap_or(false)
}

fn subject(name: &str, groups: &[&str]) -> Result<X509Name, ErrorStack> {
    let mut subject = X509Name::builder()?;
    // Naming the type lifts OpenSSL's limit of 64 characters, which Kubernetes does not have.
    for group in groups {
        subject.append_entry_by_nid_with_type(Nid::ORGANIZATIONNAME, group, Asn1Type::UTF8STRING)?;
    }
    subject.append_entry_by_nid_with_type(Nid::COMMONNAME, name, Asn1Type::UTF8STRING)?;
    Ok(subject.build())
}

fn digest_for(key: &PKey<Private>) -> MessageDigest {
    if [Id::ED25519, Id::ED448].contains(&key.id()) { MessageDigest::null() } else { MessageDigest::sha256() }
}

fn draft(name: &str, groups: &[&str], key: &PKey<Private>, last: i64) -> Result<(X509Builder, X509Name), ErrorStack> {
    let subject = subject(name, groups)?;
    let mut serial = BigNum::new()?;
    serial.rand(127, MsbOption::ONE, false)?;

    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*serial.to_asn1_integer()?)?;
    builder.set_subject_name(&subject)?;
    builder.set_pubkey(key)?;
    builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*asn1_time(last)?)?;
    let key_identifier = SubjectKeyIdentifier::new().build(&builder.x509v3_context(None, None))?;
    builder.append_extension(key_identifier)?;
    Ok((builder, subject))
}

impl Identity {
    pub(super) fn authority(name: &str, key: PKey<Private>) -> Result<Identity, ErrorStack> {
        let (mut builder, subject) = draft(name, &[], &key, NEVER)?;
        builder.set_issuer_name(&subject)?;
        builder.append_extension(BasicConstraints::new().critical().ca().build()?)?;
        builder.append_extension(KeyUsage::new().critical().digital_signature().key_cert_sign().crl_sign().build()?)?;
        builder.sign(&key, digest_for(&key))?;
        Ok(Identity { certificate: builder.build(), key })
    }

    /// A serving certificate. Its key never leaves memory, so it needs no expiry.
    pub(crate) fn issue_server(&self, hosts: &BTreeSet<String>) -> Result<Identity, ErrorStack> {
        let key = new_key()?;
        let (mut builder, _) = draft("coracle", &[], &key, NEVER)?;
        let mut names = SubjectAlternativeName::new();
        for host in hosts {
            match host.parse::<IpAddr>() {
                Ok(_) => names.ip(host),
                Err(_) => names.dns(host),
            };
        }
        let names = names.build(&builder.x509v3_context(Some(&self.certificate), None))?;
        builder.append_extension(names)?;
        builder.append_extension(ExtendedKeyUsage::new().server_auth().build()?)?;
        self.sign(builder, key)
    }

    /// A client certificate that never expires, for a key that never leaves memory.
    pub(crate) fn issue_client(&self, user: &str, groups: &[&str]) -> Result<Identity, ErrorStack> {
        self.issue_client_until(user, groups, NEVER)
    }

    /// `last` is in Unix seconds.
    pub(crate) fn issue_client_until(&self, user: &str, groups: &[&str], last: i64) -> Result<Identity, ErrorStack> {
        let key = new_key()?;
        let (mut builder, _) = draft(user, groups, &key, last)?;
        builder.append_extension(ExtendedKeyUsage::new().client_auth().build()?)?;
        self.sign(builder, key)
    }

    /// Reads a certificate and its key, if they belong together.
    pub(crate) fn from_pem(certificate: &[u8], key: &[u8]) -> Option<Identity> {
        let certificate = X509::from_pem(certificate).ok()?;
        let key = PKey::private_key_from_pem_passphrase(key, b"").ok()?;
        certificate.public_key().ok()?.public_eq(&key).then_some(Identity { certificate, key })
    }

    /// Whether the certificate names exactly this user and these groups.
    pub(crate) fn names(&self, user: &str, groups: &[&str]) -> bool {
        let wanted = subject(user, groups).and_then(|name| name.to_der()).ok();
        wanted.is_some() && wanted == self.certificate.subject_name().to_der().ok()
    }

    fn sign(&self, mut builder: X509Builder, key: PKey<Private>) -> Result<Identity, ErrorStack> {
        builder.set_issuer_name(self.certificate.subject_name())?;
        builder.append_extension(BasicConstraints::new().critical().build()?)?;
        builder.append_extension(KeyUsage::new().critical().digital_signature().build()?)?;
        let context = builder.x509v3_context(Some(&self.certificate), None);
        let authority = AuthorityKeyIdentifier::new().keyid(false).build(&context)?;
        builder.append_extension(authority)?;
        builder.sign(&self.key, digest_for(&self.key))?;
        Ok(Identity { certificate: builder.build(), key })
    }
}
