//! The certificate that a client showed when it connected.

use coracle_kinds::User;
use jiff::Timestamp;
use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::ssl::SslRef;
use openssl::x509::{X509, X509VerifyResult};

pub(crate) enum ClientCertificate {
    /// Its common name is the user, and its organisations are the groups.
    Trusted { user: User, expires: i64 },
    /// The handshake lets any certificate through, so that the client gets a 401 instead of a TLS alert.
    Refused(&'static str),
}

impl ClientCertificate {
    pub(crate) fn of(connection: &SslRef) -> Option<Self> {
        let certificate = connection.peer_certificate()?;
        Some(match connection.verify_result() {
            X509VerifyResult::OK => Self::read(&certificate).unwrap_or(Self::Refused("it names no user")),
            failure => Self::Refused(failure.error_string()),
        })
    }

    fn read(certificate: &X509) -> Option<Self> {
        // Decoding the raw bytes keeps a name with a NUL in it whole.
        let texts = |nid| {
            let entries = certificate.subject_name().entries_by_nid(nid);
            entries.map(|entry| String::from_utf8(entry.data().as_slice().to_vec()).ok()).collect::<Option<Vec<_>>>()
        };
        let name = texts(Nid::COMMONNAME)?.pop().filter(|name| !name.is_empty())?;
        let lifetime = Asn1Time::from_unix(0).ok()?.diff(certificate.not_after()).ok()?;
        let expires = i64::from(lifetime.days) * 86_400 + i64::from(lifetime.secs);
        let mut user = User::new(name, texts(Nid::ORGANIZATIONNAME)?);
        let digest = certificate.digest(MessageDigest::sha256()).ok()?;
        let fingerprint: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        user.extra
            .insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("X509SHA256={fingerprint}")]);
        Some(Self::Trusted { user, expires })
    }

    /// A connection can outlive its certificate, so each request asks again.
    pub(super) fn user(&self) -> Result<&User, &'static str> {
        match self {
            Self::Trusted { user, expires } if Timestamp::now().as_second() <= *expires => Ok(user),
            Self::Trusted { .. } => Err("certificate has expired"),
            Self::Refused(why) => Err(why),
        }
    }
}
