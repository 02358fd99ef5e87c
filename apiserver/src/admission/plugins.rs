//! The admission plugins that exist, in the reference's order, and which of them run.

use std::sync::Arc;

use super::built_in::*;
use super::{AdmissionConfig, Chain, Plugin};
use crate::StartError;
use crate::auth::Authorizer;
use crate::host::Host;

type Start = fn(&Host, &Arc<Authorizer>) -> Result<Arc<dyn Plugin>, StartError>;

enum Offer {
    On(Start),
    /// Runs only if it is asked for.
    Off(Start),
    /// Does nothing in Kubernetes 1.34 with the default feature gates.
    Inert,
    /// kube-apiserver has it. It can be disabled, but not enabled.
    Absent,
}
use Offer::{Absent, Inert, Off, On};

const PLUGINS: &[(&str, Offer)] = &[
    ("AlwaysAdmit", Inert),
    ("NamespaceAutoProvision", Absent),
    ("NamespaceLifecycle", On(|_, _| ready(NamespaceLifecycle))),
    ("NamespaceExists", Absent),
    ("LimitPodHardAntiAffinityTopology", Absent),
    ("LimitRanger", On(|_, _| ready(LimitRanger))),
    ("ServiceAccount", On(|host, _| ready(ServiceAccount::new(&host.config)))),
    ("NodeRestriction", On(|_, authorizer| ready(NodeRestriction(authorizer.clone())))),
    ("TaintNodesByCondition", On(|_, _| ready(TaintNodesByCondition))),
    ("AlwaysPullImages", Off(|_, _| ready(AlwaysPullImages))),
    ("ImagePolicyWebhook", Absent),
    ("PodSecurity", On(|host, _| ready(PodSecurity(Settings::read(&host.config.admission)?.pod_security)))),
    ("PodNodeSelector", Absent),
    ("Priority", On(|_, _| ready(Priority))),
    ("DefaultTolerationSeconds", On(|host, _| ready(DefaultTolerationSeconds::new(&host.config.admission)))),
    ("PodTolerationRestriction", Absent),
    ("EventRateLimit", Absent),
    ("ExtendedResourceToleration", Absent),
    ("DefaultStorageClass", On(|_, _| ready(DefaultClass::STORAGE))),
    ("StorageObjectInUseProtection", On(|_, _| ready(StorageObjectInUseProtection))),
    ("OwnerReferencesPermissionEnforcement", Off(|_, authorizer| ready(OwnerPermissions(authorizer.clone())))),
    ("PersistentVolumeClaimResize", On(|_, _| ready(PersistentVolumeClaimResize))),
    ("RuntimeClass", On(|_, _| ready(RuntimeClass))),
    ("CertificateApproval", On(|_, authorizer| ready(SignerRights::approval(authorizer)))),
    ("CertificateSigning", On(|_, authorizer| ready(SignerRights::signing(authorizer)))),
    ("ClusterTrustBundleAttest", Inert),
    ("CertificateSubjectRestriction", On(|_, _| ready(CertificateSubjectRestriction))),
    ("DefaultIngressClass", On(|_, _| ready(DefaultClass::INGRESS))),
    ("DenyServiceExternalIPs", Off(|_, _| ready(DenyServiceExternalIps))),
    ("PodTopologyLabels", Inert),
    ("MutatingAdmissionPolicy", Inert),
    ("MutatingAdmissionWebhook", On(super::webhook::mutating)),
    ("ValidatingAdmissionPolicy", On(super::policy::start)),
    ("ValidatingAdmissionWebhook", On(super::webhook::validating)),
    ("ResourceQuota", On(|host, _| ready(ResourceQuota::new(Settings::read(&host.config.admission)?.limited)))),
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
        Settings::read(self).map(drop)
    }
}

fn offered() -> String {
    let names = PLUGINS.iter().filter(|(_, offer)| matches!(offer, On(_) | Off(_))).map(|(name, _)| *name);
    names.collect::<Vec<_>>().join(", ")
}

impl Chain {
    pub(crate) fn start(host: &Host, authorizer: &Arc<Authorizer>) -> Result<Self, StartError> {
        let config = &host.config.admission;
        let mut running = Vec::new();
        if !config.allow_privileged {
            running.push(("--allow-privileged", ready(NoPrivileges)?));
        }
        for (name, offer) in PLUGINS {
            let start = match offer {
                On(start) if !config.disable_plugins.iter().any(|other| other == name) => start,
                Off(start) if config.enable_plugins.iter().any(|other| other == name) => start,
                _ => continue,
            };
            running.push((*name, start(host, authorizer)?));
        }
        Ok(Chain { plugins: running, is_shared: host.config.etcd.is_used() })
    }
}
