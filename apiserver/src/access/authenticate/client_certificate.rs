//! The certificate that a client showed when it connected.
//!
//! The handshake lets any certificate through, so that the client gets a 401 instead of a TLS alert.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use coracle_kinds::User;
use jiff::Timestamp;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::ssl::SslRef;
use openssl::x509::{X509, X509NameEntryRef, X509Ref};

use super::CREDENTIAL_ID;
use super::client_authorities::{Bundle, Bundles, ClientAuthorities};
use crate::base::pki::verify::{Refusal, Usage};

const UID_ATTRIBUTE: &str = "1.3.6.1.4.1.57683.2";

pub(crate) struct ClientCertificate {
    leaf: X509,
    intermediates: Vec<X509>,
    verification: RefCell<Option<Rc<Verification>>>,
}

/// What a certificate is good for. A connection can outlive both its certificate and its authority.
pub(super) struct Verification {
    pub(super) user: Result<User, String>,
    /// Whether it may name another user in headers.
    pub(super) front_proxy: bool,
    judged_by: Arc<Bundles>,
    /// In Unix seconds.
    holds: Range<i64>,
}

impl ClientCertificate {
    pub(crate) fn of(connection: &SslRef) -> Option<Self> {
        let intermediates = connection.peer_cert_chain().into_iter().flatten().map(ToOwned::to_owned).collect();
        Some(ClientCertificate {
            leaf: connection.peer_certificate()?,
            intermediates,
            verification: RefCell::default(),
        })
    }

    pub(super) fn verification(
        &self,
        client_authorities: &ClientAuthorities,
        proxy_names: &[String],
    ) -> Rc<Verification> {
        let (now, mut known) = (Timestamp::now().as_second(), self.verification.borrow_mut());
        known.take_if(|known| {
            !known.holds.contains(&now) || !Arc::ptr_eq(&known.judged_by, &*client_authorities.bundles.borrow())
        });
        let judge = || {
            let bundles = client_authorities.bundles.borrow().clone();
            Rc::new(self.judge(bundles, proxy_names, now))
        };
        known.get_or_insert_with(judge).clone()
    }

    fn judge(&self, bundles: Arc<Bundles>, proxy_names: &[String], now: i64) -> Verification {
        let as_client = self.verify(&bundles.clients);
        let may_proxy = match proxy_names {
            // Where one authority signs both, only a list of names can tell a proxy from a user.
            [] => as_client.is_err(),
            names => {
                self.texts(Nid::COMMONNAME).and_then(|mut all| all.pop()).is_some_and(|name| names.contains(&name))
            }
        };
        let as_proxy = bundles.proxies.as_ref().filter(|_| may_proxy).and_then(|proxies| self.verify(proxies).ok());
        // A refusal is looked at again each second, since a certificate that is not valid yet becomes so.
        let until = [as_client.clone().ok(), as_proxy].into_iter().flatten().min().unwrap_or(now + 1);
        let user = as_client.map_err(|why| why.to_string());
        let user =
            user.and_then(|_| self.user().ok_or_else(|| "its subject names no user, or several uids".to_owned()));
        Verification { user, front_proxy: as_proxy.is_some(), judged_by: bundles, holds: now..until }
    }

    /// When the first certificate of the chain to an authority expires.
    fn verify(&self, bundle: &Bundle) -> Result<i64, Refusal> {
        let intermediates: Vec<&X509Ref> = self.intermediates.iter().map(AsRef::as_ref).collect();
        bundle.authorities.verify(&self.leaf, &intermediates, Usage::Client)
    }

    fn texts(&self, attribute: Nid) -> Option<Vec<String>> {
        self.leaf.subject_name().entries_by_nid(attribute).map(text).collect()
    }

    /// The common name is the user, and the organisations are the groups.
    fn user(&self) -> Option<User> {
        let name = self.texts(Nid::COMMONNAME)?.pop().filter(|name| !name.is_empty())?;
        let mut user = User::new(name, self.texts(Nid::ORGANIZATIONNAME)?);
        let entries = self.leaf.subject_name().entries();
        let mut uids = entries.filter(|entry| entry.object().to_string() == UID_ATTRIBUTE);
        if let Some(uid) = uids.next() {
            user.uid = text(uid).filter(|uid| !uid.is_empty() && uids.next().is_none())?;
        }
        let digest = self.leaf.digest(MessageDigest::sha256()).ok()?;
        let fingerprint: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        user.extra.insert(CREDENTIAL_ID.to_owned(), vec![format!("X509SHA256={fingerprint}")]);
        Some(user)
    }
}

/// Decoding the raw bytes keeps a name with a NUL in it whole.
fn text(entry: &X509NameEntryRef) -> Option<String> {
    String::from_utf8(entry.data().as_slice().to_vec()).ok()
}
