//! The admission plugins that exist, in the reference's order, and which of them run.

use std::sync::Arc;

use super::built_in::*;
use super::{AdmissionConfig, Chain, Plugin};

/// What plugins are made from.
pub(crate) struct Dependencies<'a> {
    pub(crate) config: &'a AdmissionConfig,
    pub(crate) runtime: &'a Runtime,
    pub(crate) registry: &'a Arc<Registry>,
    pub(crate) authorizer: &'a Arc<AuthorizerChain>,
    pub(crate) resolver: &'a Resolver,
    pub(crate) exemption: Exemption,
    /// Whether this server's own controller gives each namespace its default account.
    pub(crate) makes_default_accounts: bool,
}

type Start = fn(&Dependencies<'_>) -> Result<Arc<dyn Plugin>, StartError>;

enum Availability {
    On(Start),
    /// Runs only if it is asked for.
    Off(Start),
    /// Does nothing with the feature gates that coracle can have on.
    Inert,
    /// kube-apiserver has it. It can be disabled, but not enabled.
    Absent,
}
use Availability::{Absent, Inert, Off, On};
use coracle_registry::{Exemption, Registry};
use coracle_runtime::Runtime;

use crate::access::AuthorizerChain;
use crate::base::StartError;
use crate::net::outbound::Resolver;

const PLUGINS: &[(&str, Availability)] = &[
    ("AlwaysAdmit", Inert),
    ("NamespaceAutoProvision", Absent),
    ("NamespaceLifecycle", On(|_| ready(NamespaceLifecycle))),
    ("NamespaceExists", Absent),
    ("LimitPodHardAntiAffinityTopology", Off(|_| ready(LimitPodHardAntiAffinityTopology))),
    ("LimitRanger", On(|_| ready(LimitRanger))),
    ("ServiceAccount", On(|given| ready(ServiceAccount::new(given.makes_default_accounts)))),
    ("NodeRestriction", On(|given| ready(NodeRestriction(given.authorizer.clone())))),
    ("TaintNodesByCondition", On(|_| ready(TaintNodesByCondition))),
    ("AlwaysPullImages", Off(|_| ready(AlwaysPullImages))),
    (
        "ImagePolicyWebhook",
        Off(|given| ready(Settings::read(given.config)?.image_policy()?.reporting_to(&given.runtime.health))),
    ),
    ("PodSecurity", On(|given| ready(PodSecurity(Settings::read(given.config)?.pod_security)))),
    ("PodNodeSelector", Off(|given| ready(Settings::read(given.config)?.node_selector))),
    ("Priority", On(|_| ready(Priority))),
    ("DefaultTolerationSeconds", On(|given| ready(DefaultTolerationSeconds::new(given.config)))),
    ("PodTolerationRestriction", Off(|given| ready(Settings::read(given.config)?.toleration_restriction))),
    ("EventRateLimit", Off(|given| ready(Settings::read(given.config)?.event_rate_limit()?))),
    ("ExtendedResourceToleration", Off(|_| ready(ExtendedResourceToleration))),
    ("DefaultStorageClass", On(|_| ready(DefaultClass::STORAGE))),
    ("StorageObjectInUseProtection", On(|_| ready(StorageObjectInUseProtection))),
    ("PodGroupProtection", Inert),
    ("OwnerReferencesPermissionEnforcement", Off(|given| ready(OwnerPermissions(given.authorizer.clone())))),
    ("PersistentVolumeClaimResize", On(|_| ready(PersistentVolumeClaimResize))),
    ("RuntimeClass", On(|_| ready(RuntimeClass))),
    ("CertificateApproval", On(|given| ready(SignerRights::approval(given.authorizer)))),
    ("CertificateSigning", On(|given| ready(SignerRights::signing(given.authorizer)))),
    ("ClusterTrustBundleAttest", On(|given| ready(ClusterTrustBundleAttest(given.authorizer.clone())))),
    ("CertificateSubjectRestriction", On(|_| ready(CertificateSubjectRestriction))),
    ("DefaultIngressClass", On(|_| ready(DefaultClass::INGRESS))),
    ("DenyServiceExternalIPs", Off(|_| ready(DenyServiceExternalIps))),
    ("PodTopologyLabels", On(|_| ready(PodTopologyLabels))),
    ("NodeDeclaredFeatureValidator", On(|_| ready(NodeDeclaredFeatureValidator))),
    ("PodResizeValidator", On(|_| ready(PodResizeValidator))),
    ("MutatingAdmissionPolicy", On(super::policy::mutating)),
    ("MutatingAdmissionWebhook", On(super::webhook::mutating)),
    ("ValidatingAdmissionPolicy", On(super::policy::start)),
    ("ValidatingAdmissionWebhook", On(super::webhook::validating)),
    ("ResourceQuota", On(|given| ready(ResourceQuota::new(Settings::read(given.config)?.limited, given.exemption)))),
    ("AlwaysDeny", Absent),
];

fn ready(plugin: impl Plugin + 'static) -> Result<Arc<dyn Plugin>, StartError> {
    Ok(Arc::new(plugin))
}

impl AdmissionConfig {
    /// Finds what is wrong with the choice of plugins and with their file, before anything is written.
    pub(crate) fn check(&self) -> Result<(), StartError> {
        let lists =
            [("enable-admission-plugins", &self.enable_plugins), ("disable-admission-plugins", &self.disable_plugins)];
        for (flag, names) in lists {
            for name in names {
                let enabled = self.enable_plugins.contains(name);
                let problem = match PLUGINS.iter().find(|(known, _)| known == name) {
                    None => format!("no admission plugin is called {name:?}; the names are {}", offered()),
                    Some(_) if enabled && self.disable_plugins.contains(name) => {
                        format!("{name} is also in --disable-admission-plugins; take it out of one of them")
                    }
                    Some((_, Absent)) if enabled => format!("coracle does not have the plugin {name}; leave it out"),
                    Some(_) => continue,
                };
                return Err(StartError::Flag { flag, problem });
            }
        }
        let mut settings = Settings::read(self)?;
        self.enables("EventRateLimit").then(|| settings.event_rate_limit()).transpose()?;
        self.enables("ImagePolicyWebhook").then(|| settings.image_policy()).transpose().map(drop)
    }

    /// For a plugin that is off by default.
    pub(super) fn enables(&self, plugin: &str) -> bool {
        self.enable_plugins.iter().any(|name| name == plugin)
    }
}

fn offered() -> String {
    let names =
        PLUGINS.iter().filter(|(_, availability)| matches!(availability, On(_) | Off(_))).map(|(name, _)| *name);
    names.collect::<Vec<_>>().join(", ")
}

impl Chain {
    pub(crate) fn start(given: &Dependencies<'_>) -> Result<Self, StartError> {
        let config = given.config;
        let mut running = Vec::new();
        if !config.allow_privileged {
            running.push(("--allow-privileged", ready(NoPrivileges)?));
        }
        for (name, availability) in PLUGINS {
            let start = match availability {
                On(start) if !config.disable_plugins.iter().any(|other| other == name) => start,
                Off(start) if config.enables(name) => start,
                _ => continue,
            };
            running.push((*name, start(given)?));
        }
        Ok(Chain { plugins: running, is_shared: given.registry.is_shared() })
    }
}
