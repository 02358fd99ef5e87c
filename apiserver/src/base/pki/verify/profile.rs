//! What one certificate says about itself.

use openssl::pkey::Id;
use openssl::x509::X509Ref;
use x509_cert::der::asn1::{AnyRef, ObjectIdentifier};
use x509_cert::der::oid::db::{rfc5280, rfc5912, rfc8410};
use x509_cert::der::{Decode, Tag, TagNumber, Tagged};
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage, NameConstraints};
use x509_cert::spki::AlgorithmIdentifierRef;

use super::{Refusal, Usage, constraints};
use crate::base::pki::Validity;

const SHORTEST_RSA_KEY: u32 = 1024;
const SIGNATURES: [ObjectIdentifier; 7] = [
    rfc5912::SHA_256_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_384_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_512_WITH_RSA_ENCRYPTION,
    rfc5912::ECDSA_WITH_SHA_256,
    rfc5912::ECDSA_WITH_SHA_384,
    rfc5912::ECDSA_WITH_SHA_512,
    rfc8410::ID_ED_25519,
];
const PSS_DIGESTS: [ObjectIdentifier; 3] = [rfc5912::ID_SHA_256, rfc5912::ID_SHA_384, rfc5912::ID_SHA_512];
/// They may be marked critical, though nothing here depends on them.
const HARMLESS: [ObjectIdentifier; 5] = [
    rfc5280::ID_CE_POLICY_CONSTRAINTS,
    rfc5280::ID_CE_CERTIFICATE_POLICIES,
    rfc5280::ID_CE_POLICY_MAPPINGS,
    rfc5280::ID_CE_INHIBIT_ANY_POLICY,
    rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS,
];

#[derive(Default)]
pub(super) struct Profile {
    /// The subject's alternative names. Its common name counts for nothing.
    pub(super) names: Vec<GeneralName>,
    pub(super) name_constraints: Option<NameConstraints>,
    pub(super) basic_constraints: Option<BasicConstraints>,
    pub(super) may_not_sign_certificates: bool,
    /// The encoded identifiers of its extended key usages.
    purposes: Vec<Vec<u8>>,
    has_unknown_critical_extension: bool,
    /// Whether the algorithm of its issuer's signature is a sound one.
    pub(super) is_soundly_signed: bool,
}

impl From<x509_cert::der::Error> for Refusal {
    fn from(_: x509_cert::der::Error) -> Self {
        Refusal::Malformed
    }
}

impl From<openssl::error::ErrorStack> for Refusal {
    fn from(_: openssl::error::ErrorStack) -> Self {
        Refusal::Malformed
    }
}

/// The content of the member of a sequence that has this explicit tag.
fn tagged(sequence: AnyRef<'_>, number: u32) -> Result<Option<&[u8]>, Refusal> {
    let tag = Tag::ContextSpecific { constructed: true, number: TagNumber(number) };
    Ok(sequence.decode_as::<Vec<AnyRef<'_>>>()?.into_iter().find(|member| member.tag() == tag).map(AnyRef::value))
}

fn is_sound(signature: AlgorithmIdentifierRef<'_>) -> Result<bool, Refusal> {
    match signature.parameters.filter(|_| signature.oid == rfc5912::ID_RSASSA_PSS) {
        // If the parameters name no digest, it is SHA-1.
        Some(parameters) => {
            let digest = tagged(parameters, 0)?.map(AlgorithmIdentifierRef::from_der).transpose()?;
            Ok(digest.is_some_and(|digest| PSS_DIGESTS.contains(&digest.oid)))
        }
        None => Ok(SIGNATURES.contains(&signature.oid)),
    }
}

impl Profile {
    /// Decodes only what counts: the decoder of whole certificates refuses dates and serial numbers that Go takes.
    pub(super) fn of(certificate: &X509Ref) -> Result<Self, Refusal> {
        let encoded = certificate.to_der()?;
        let [content, signature, _] = Vec::<AnyRef<'_>>::from_der(&encoded)?[..] else {
            return Err(Refusal::Malformed);
        };
        let mut profile = Profile { is_soundly_signed: is_sound(signature.decode_as()?)?, ..Profile::default() };
        let extensions = tagged(content, 3)?.map(Extensions::from_der).transpose()?.unwrap_or_default();
        let mut seen = std::collections::BTreeSet::new();
        for extension in &extensions {
            if !seen.insert(extension.extn_id) {
                return Err(Refusal::Malformed);
            }
            let is_known = profile.take(extension.extn_id, extension.extn_value.as_bytes())?;
            profile.has_unknown_critical_extension |= extension.critical && !is_known;
        }
        Ok(profile)
    }

    /// Whether the extension is understood.
    fn take(&mut self, extension: ObjectIdentifier, value: &[u8]) -> Result<bool, Refusal> {
        if extension == rfc5280::ID_CE_SUBJECT_ALT_NAME {
            self.names = Decode::from_der(value)?;
        } else if extension == rfc5280::ID_CE_BASIC_CONSTRAINTS {
            self.basic_constraints = Some(Decode::from_der(value)?);
        } else if extension == rfc5280::ID_CE_KEY_USAGE {
            let usage = KeyUsage::from_der(value)?;
            self.may_not_sign_certificates = !usage.0.is_empty() && !usage.key_cert_sign();
        } else if extension == rfc5280::ID_CE_EXT_KEY_USAGE {
            self.purposes =
                Vec::<AnyRef<'_>>::from_der(value)?.iter().map(|purpose| purpose.value().to_vec()).collect();
        } else if extension == rfc5280::ID_CE_NAME_CONSTRAINTS {
            return Ok(constraints::are_understood(self.name_constraints.insert(Decode::from_der(value)?)));
        } else {
            return Ok(HARMLESS.contains(&extension));
        }
        Ok(true)
    }

    /// What every certificate of a chain must meet, the authority's too. Gives the last second of its validity.
    ///
    /// The leaf's plain key usages are not looked at.
    pub(super) fn check(&self, certificate: &X509Ref, usage: Usage, now: i64) -> Result<i64, Refusal> {
        let (validity, key) = (Validity::of(certificate)?, certificate.public_key()?);
        let wanted = match usage {
            Usage::Server => rfc5280::ID_KP_SERVER_AUTH,
            Usage::Client => rfc5280::ID_KP_CLIENT_AUTH,
        };
        let has = |purpose: ObjectIdentifier| self.purposes.iter().any(|other| other == purpose.as_bytes());
        if self.has_unknown_critical_extension {
            Err(Refusal::CriticalExtension)
        } else if validity.problem(now).is_some() {
            Err(Refusal::Expired)
        } else if key.id() == Id::RSA && key.bits() < SHORTEST_RSA_KEY {
            Err(Refusal::ShortKey)
        } else if !(self.purposes.is_empty() || has(wanted) || has(rfc5280::ANY_EXTENDED_KEY_USAGE)) {
            Err(Refusal::Usage)
        } else {
            Ok(validity.last)
        }
    }
}
