//! Keeps the serving certificate and the written credentials right, while the clock, the address and files change.

mod component;
mod config;
mod credential;
mod given;
mod named;
mod policy;
mod root_ca;
mod serving;

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coracle_controllers::RootCa;
use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use coracle_runtime::metrics::Labels;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::watch;

pub use component::Component;
pub use config::TlsConfig;
pub(crate) use config::{Settings, check};
pub use named::SniCertKey;
pub(crate) use serving::Serving;

use self::credential::Credential;
use self::given::Source;
use self::named::Named;
use self::policy::Policy;
use self::root_ca::RootCaBundle;
use crate::base::StartError;
use crate::base::pki::{Identity, OWN_NAME, Validity};
use crate::operations::kubeconfig::{Cluster, ClusterName};

/// No portable event tells of a stepped clock, a new route or a swapped symbolic link, so they are looked for.
pub(crate) const CHECK_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Certificates {
    authority: Arc<Identity>,
    authority_validity: Validity,
    serving: Arc<Serving>,
    source: Option<Source>,
    named_sources: Vec<Source>,
    cluster_name: ClusterName,
    root_ca: watch::Sender<Arc<dyn RootCa>>,
    credentials: Vec<Credential>,
    /// Where this machine reaches the server.
    address: SocketAddr,
    advertised: watch::Receiver<SocketAddr>,
    expiry: Family<Labels, Gauge>,
    problems: Arc<Mutex<Vec<String>>>,
}

impl Certificates {
    pub(crate) fn load(
        config: &Settings<'_>,
        data_dir: &Path,
        authority: Arc<Identity>,
        address: SocketAddr,
        advertised: watch::Receiver<SocketAddr>,
    ) -> Result<Self, StartError> {
        let mut source = Source::of(config);
        let given = source.as_mut().map(Source::read).transpose()?;
        let root_ca = watch::Sender::<Arc<dyn RootCa>>::new(Arc::new(RootCaBundle::new(&authority, given.as_ref())?));
        let mut named_sources: Vec<Source> = config.tls.sni_cert_keys.iter().map(Source::of_named).collect();
        let mut named = Vec::new();
        for (source, files) in named_sources.iter_mut().zip(&config.tls.sni_cert_keys) {
            named.push(Named { names: files.names.clone(), given: source.read()? });
        }
        let policy = Policy::new(config.tls)?;
        let serving = Serving::new(config, policy, &authority, advertised.borrow().ip(), given, named)?;
        let components =
            config.component_credentials.iter().map(|each| Credential::component(data_dir, each, &authority));
        Ok(Certificates {
            authority_validity: Validity::of(&authority.certificate)?,
            credentials: components.chain([Credential::admin(data_dir, &authority)]).collect(),
            serving: Arc::new(serving),
            expiry: Family::default(),
            problems: Arc::default(),
            authority,
            source,
            named_sources,
            cluster_name: config.cluster_name.clone(),
            root_ca,
            address,
            advertised,
        })
    }

    pub(crate) fn serving(&self) -> Arc<Serving> {
        self.serving.clone()
    }

    /// Returns once the kubeconfigs are written, or have failed to be. Gives what clients must trust.
    ///
    /// `service_ips` are those that the `kubernetes` Service has in the store, which outlast a change of the flag.
    pub(crate) fn start(
        mut self,
        runtime: &Runtime,
        mut service_ips: watch::Receiver<Vec<IpAddr>>,
    ) -> watch::Receiver<Arc<dyn RootCa>> {
        self.expiry = runtime.metrics.register("coracle_certificate_expiry_seconds", "When it expires, in Unix time");
        let problems = self.problems.clone();
        runtime.health.add("certificates", Severity::Degraded, move || {
            let problems = problems.lock();
            if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
        });
        self.reconcile(service_ips.borrow_and_update().clone());
        let root_ca = self.root_ca.subscribe();
        runtime.spawn(async move {
            loop {
                tokio::select! {
                    () = tokio::time::sleep(CHECK_INTERVAL) => {}
                    Ok(()) = self.advertised.changed() => {}
                    Ok(()) = service_ips.changed() => {}
                }
                let addresses = service_ips.borrow_and_update().clone();
                self.reconcile(addresses);
            }
        });
        root_ca
    }

    /// Does nothing but compare while all is well. What fails is tried again the next time.
    fn reconcile(&mut self, service_ips: Vec<IpAddr>) {
        let (now, advertised) = (Timestamp::now().as_second(), self.advertised.borrow().ip());
        let mut problems = Vec::new();
        if let Err(error) = self.serving.cover(&self.authority, &[&service_ips[..], &[advertised]].concat()) {
            problems.push(format!("cannot issue a serving certificate: {error}"));
        }
        let failures = self.reload().err().into_iter().chain(self.reload_named());
        problems.extend(failures.map(|error| format!("{error}; the previous certificate stays in use")));
        // No pod reaches a server that advertises loopback.
        let dialled_by_pods = service_ips.first().filter(|_| !advertised.is_loopback());
        if let Some(address) = dialled_by_pods.filter(|address| self.serving.given_lacks(**address)) {
            problems.push(format!(
                "--tls-cert-file does not name {address}, the address of the `kubernetes` Service, so pods refuse it"
            ));
        }
        let usual =
            [("authority".to_owned(), self.authority_validity), ("serving".to_owned(), self.serving.validity())];
        let named = (1..).map(|number| format!("sni-{number}")).zip(self.serving.named_validities());
        for (name, validity) in usual.into_iter().chain(named) {
            let problem = validity.problem(now);
            problems
                .extend(problem.map(|problem| format!("the {name} certificate {problem}, by this machine's clock")));
            self.publish(&name, validity.last);
        }
        for index in 0..self.credentials.len() {
            let cluster = self.cluster(&self.credentials[index], now);
            let credential = &mut self.credentials[index];
            problems.extend(credential.keep(&self.authority, cluster, now).err());
            let (name, last) = (credential.name, credential.last());
            self.publish(name, last);
        }
        self.report(problems);
    }

    fn reload(&mut self) -> Result<(), StartError> {
        let Some(source) = self.source.as_mut().filter(|source| source.has_changed()) else { return Ok(()) };
        let given = source.read()?;
        let root_ca = RootCaBundle::new(&self.authority, Some(&given))?;
        self.serving.replace(given);
        self.root_ca.send_replace(Arc::new(root_ca));
        tracing::info!("the serving certificate was read again");
        Ok(())
    }

    /// Gives the failures.
    fn reload_named(&mut self) -> Vec<StartError> {
        let changed = self.named_sources.iter_mut().enumerate().filter(|(_, source)| source.has_changed());
        let reload = |(index, source): (usize, &mut Source)| {
            self.serving.replace_named(index, source.read()?);
            tracing::info!(number = index + 1, "a certificate of --tls-sni-cert-key was read again");
            Ok(())
        };
        changed.map(reload).filter_map(Result::err).collect()
    }

    fn cluster(&self, credential: &Credential, now: i64) -> Cluster {
        // A component reads its authorities only once, so it must not depend on who signs a given certificate.
        let avoids_given =
            self.source.is_some() && (credential.is_component() || !self.serving.given_suits(self.address.ip(), now));
        Cluster {
            name: self.cluster_name.clone(),
            server: format!("https://{}", self.address),
            bundle: self.root_ca.borrow().pem().to_owned(),
            server_name: (avoids_given || self.serving.has_named_for(self.address.ip())).then_some(OWN_NAME),
        }
    }

    fn publish(&self, name: &str, last: i64) {
        self.expiry.get_or_create(&vec![("name", name.to_owned())]).set(last);
    }

    fn report(&self, problems: Vec<String>) {
        let mut known = self.problems.lock();
        for problem in problems.iter().filter(|problem| !known.contains(problem)) {
            tracing::warn!(problem, "a certificate needs attention");
        }
        if problems.is_empty() && !known.is_empty() {
            tracing::info!("the certificates are in order again");
        }
        *known = problems;
    }
}
