//! Chooses the certificate for each handshake.

use std::collections::BTreeSet;
use std::net::IpAddr;

use openssl::error::ErrorStack;
use openssl::ssl::{NameType, SslRef};
use parking_lot::RwLock;

use super::given::Given;
use super::named::{self, Named};
use super::policy::Policy;
use crate::base::pki::{Identity, OWN_NAME, Validity};

const USUAL_NAMES: [&str; 8] = [
    OWN_NAME,
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
    "localhost",
    "127.0.0.1",
    "::1",
];

pub(crate) struct Serving {
    pub(crate) policy: Policy,
    /// The names of the generated certificate that flags fix.
    names: BTreeSet<String>,
    /// With all of its names.
    generated: RwLock<(Identity, BTreeSet<String>)>,
    generated_validity: Validity,
    given: RwLock<Option<Given>>,
    named: RwLock<Vec<Named>>,
}

fn with_addresses(names: &BTreeSet<String>, addresses: &[IpAddr]) -> BTreeSet<String> {
    names.iter().cloned().chain(addresses.iter().map(IpAddr::to_string)).collect()
}

impl Serving {
    pub(super) fn new(
        config: &super::Settings<'_>,
        policy: Policy,
        authority: &Identity,
        advertised: IpAddr,
        given: Option<Given>,
        named: Vec<Named>,
    ) -> Result<Self, ErrorStack> {
        let ranges = config.service_cluster_ip_range.iter();
        let service_ips = ranges.filter_map(|range| range.hosts().find(|ip| *ip != range.network()));
        let addresses = service_ips.chain([config.bind_address]).filter(|ip| !ip.is_unspecified());
        let chosen = config.external_hostname.into_iter().chain(&config.tls.sans).map(|name| name.to_ascii_lowercase());
        let names = USUAL_NAMES.map(str::to_owned).into_iter().chain(addresses.map(|ip| ip.to_string())).chain(chosen);
        let names = names.collect();
        let all_names = with_addresses(&names, &[advertised]);
        let generated = (authority.issue_server(&all_names)?, all_names);
        let generated_validity = Validity::of(&generated.0.certificate)?;
        Ok(Serving {
            policy,
            names,
            generated: generated.into(),
            generated_validity,
            given: given.into(),
            named: named.into(),
        })
    }

    /// Those of the generated certificate.
    #[cfg(feature = "control-plane")]
    pub(crate) fn all_names(&self) -> Vec<String> {
        self.generated.read().1.iter().cloned().collect()
    }

    /// `dialled` is the address that the client has connected to, which counts if it asks for no name.
    pub(crate) fn install(&self, connection: &mut SslRef, dialled: Option<IpAddr>) -> Result<(), ErrorStack> {
        let asked = connection.servername(NameType::HOST_NAME).map(str::to_owned);
        let host = asked.or_else(|| Some(dialled?.to_canonical().to_string())).unwrap_or_default();
        let (named, given) = (self.named.read(), self.given.read());
        if let Some(given) = named::choose(&named, &host).or(given.as_ref()).filter(|_| host != OWN_NAME) {
            return given.install(connection);
        }
        let (generated, _) = &*self.generated.read();
        connection.set_certificate(&generated.certificate)?;
        connection.set_private_key(&generated.key)
    }

    /// Makes the generated certificate name these addresses too.
    pub(super) fn cover(&self, authority: &Identity, addresses: &[IpAddr]) -> Result<(), ErrorStack> {
        let names = with_addresses(&self.names, addresses);
        if self.generated.read().1 != names {
            let generated = (authority.issue_server(&names)?, names);
            *self.generated.write() = generated;
        }
        Ok(())
    }

    pub(super) fn replace(&self, given: Given) {
        *self.given.write() = Some(given);
    }

    pub(super) fn replace_named(&self, index: usize, given: Given) {
        self.named.write()[index].given = given;
    }

    pub(super) fn named_validities(&self) -> Vec<Validity> {
        self.named.read().iter().map(|named| named.given.validity).collect()
    }

    pub(super) fn has_named_for(&self, address: IpAddr) -> bool {
        named::choose(&self.named.read(), &address.to_string()).is_some()
    }

    /// Of the certificate that most clients get.
    pub(super) fn validity(&self) -> Validity {
        self.given.read().as_ref().map_or(self.generated_validity, |given| given.validity)
    }

    pub(super) fn given_lacks(&self, address: IpAddr) -> bool {
        self.given.read().as_ref().is_some_and(|given| !given.names(address))
    }

    /// Whether a client that dials this address would accept the given certificate.
    pub(super) fn given_suits(&self, address: IpAddr, now: i64) -> bool {
        self.given.read().as_ref().is_some_and(|given| given.names(address) && given.validity.problem(now).is_none())
    }
}
