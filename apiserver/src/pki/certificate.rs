//! Issues certificates. All are valid from 1970, since an edge box often starts with a wrong clock.

use std::collections::BTreeSet;
use std::net::IpAddr;

use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName, SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Name};

/// RFC 5280's date for "does not expire".
const FOR_EVER: &str = "99991231235959Z";
const CLIENT_YEARS: i16 = 10;
/// A clock that shows an earlier year is wrong, and must not shorten a certificate's life.
const EARLIEST_YEAR: i16 = 2026;

/// A certificate and its key.
pub(crate) struct Identity {
    pub(crate) certificate: X509,
    pub(crate) key: PKey<Private>,
}

pub(super) fn new_key() -> Result<PKey<Private>, ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    PKey::from_ec_key(EcKey::generate(&curve)?)
}

fn draft(
    name: &str,
    groups: &[&str],
    key: &PKey<Private>,
    not_after: &str,
) -> Result<(X509Builder, X509Name), ErrorStack> {
    let mut subject = X509Name::builder()?;
    for group in groups {
        subject.append_entry_by_nid(Nid::ORGANIZATIONNAME, group)?;
    }
    subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
    let subject = subject.build();
    let mut serial = BigNum::new()?;
    serial.rand(127, MsbOption::ONE, false)?;

    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*serial.to_asn1_integer()?)?;
    builder.set_subject_name(&subject)?;
    builder.set_pubkey(key)?;
    builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*Asn1Time::from_str_x509(not_after)?)?;
    let key_identifier = SubjectKeyIdentifier::new().build(&builder.x509v3_context(None, None))?;
    builder.append_extension(key_identifier)?;
    Ok((builder, subject))
}

impl Identity {
    pub(super) fn authority(name: &str, key: PKey<Private>) -> Result<Identity, ErrorStack> {
        let (mut builder, subject) = draft(name, &[], &key, FOR_EVER)?;
        builder.set_issuer_name(&subject)?;
        builder.append_extension(BasicConstraints::new().critical().ca().build()?)?;
        builder.append_extension(KeyUsage::new().critical().digital_signature().key_cert_sign().crl_sign().build()?)?;
        builder.sign(&key, MessageDigest::sha256())?;
        Ok(Identity { certificate: builder.build(), key })
    }

    /// A serving certificate. Its key never leaves memory, so it needs no expiry.
    pub(crate) fn issue_server(&self, hosts: &BTreeSet<String>) -> Result<Identity, ErrorStack> {
        let key = new_key()?;
        let (mut builder, _) = draft("coracle", &[], &key, FOR_EVER)?;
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

    pub(crate) fn issue_client(&self, user: &str, groups: &[&str]) -> Result<Identity, ErrorStack> {
        let key = new_key()?;
        let year = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).year().max(EARLIEST_YEAR);
        let (mut builder, _) = draft(user, groups, &key, &format!("{}1231235959Z", (year + CLIENT_YEARS).min(9999)))?;
        builder.append_extension(ExtendedKeyUsage::new().client_auth().build()?)?;
        self.sign(builder, key)
    }

    fn sign(&self, mut builder: X509Builder, key: PKey<Private>) -> Result<Identity, ErrorStack> {
        builder.set_issuer_name(self.certificate.subject_name())?;
        builder.append_extension(BasicConstraints::new().critical().build()?)?;
        builder.append_extension(KeyUsage::new().critical().digital_signature().build()?)?;
        let context = builder.x509v3_context(Some(&self.certificate), None);
        let authority = AuthorityKeyIdentifier::new().keyid(false).build(&context)?;
        builder.append_extension(authority)?;
        builder.sign(&self.key, MessageDigest::sha256())?;
        Ok(Identity { certificate: builder.build(), key })
    }
}
