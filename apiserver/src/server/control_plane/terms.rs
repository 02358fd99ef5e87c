//! What begins with each term of leadership, and what it is given.

use std::sync::Arc;

use coracle_cluster::Cluster;
use coracle_control_plane::{Authority, OwnMachine, Resources};
use coracle_controllers::ControllerOptions;
use coracle_runtime::leadership::Lease;

use super::Parts;
use crate::Component;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::{Identity, pem};
use crate::http::audit::in_process::InProcessAudit;

fn signing_authority(options: &ControllerOptions, own: &Identity) -> Result<Authority, StartError> {
    const FLAG: &str = "cluster-signing-cert-file";
    match (&options.cluster_signing_cert_file, &options.cluster_signing_key_file) {
        (None, None) => Ok(Authority { certificate: own.certificate.clone(), key: own.key.clone() }),
        (Some(certificate), Some(key)) => {
            let files = (ConfigFile::read(FLAG, certificate)?, ConfigFile::read("cluster-signing-key-file", key)?);
            let (Identity { certificate, key }, _) = pem::identity(&files.0, &files.1)?;
            Ok(Authority { certificate, key })
        }
        _ => {
            Err(StartError::Flag { flag: FLAG, problem: "it goes together with --cluster-signing-key-file".to_owned() })
        }
    }
}

fn resources(parts: &Parts<'_>) -> Result<Resources, StartError> {
    let Parts { config, runtime, context, access, authority, auditor, .. } = *parts;
    let (audit, signing) = (auditor.map(|auditor| Arc::new(InProcessAudit(auditor.clone())) as _), access.clone());
    Ok(Resources {
        enabled: context.enabled.clone(),
        cluster: Cluster::new(runtime, &context.registry, audit),
        options: Arc::new(config.controller_options.clone()),
        service_ranges: config.service_cluster_ip_range.clone(),
        aggregator: context.aggregator.clone(),
        authorizer: access.authorizer.clone(),
        root_ca: context.root_ca.clone(),
        authority: signing_authority(&config.controller_options, authority)?,
        token_signer: Arc::new(move |claims| signing.authenticator.service_accounts.sign(claims)),
    })
}

/// `leases` are those of the controller manager and of the scheduler, where they are wanted.
pub(super) fn begin(parts: &Parts<'_>, [manager, scheduler]: &[Option<Arc<Lease>>; 2]) -> Result<(), StartError> {
    let (config, runtime, resources) = (parts.config, parts.runtime, resources(parts)?);
    let (cluster, simulated_nodes) = (resources.cluster.clone(), config.simulated_nodes);
    if config.kubelet.approve_serving_certificates {
        let node = config.component_credentials.iter().find_map(|component| match component {
            Component::Kubelet(node) => Some(node.clone()),
            _ => None,
        });
        let serving = parts.serving.clone();
        let own = OwnMachine { names: Box::new(move || serving.all_names()), node };
        coracle_control_plane::approve_kubelet_serving_certificates(&cluster, runtime, own);
    }
    if let Some(lease) = scheduler {
        lease.lead(runtime, move |term| coracle_scheduler::start(&cluster, term));
    }
    if let Some(lease) = manager {
        lease.lead(runtime, move |term| {
            coracle_control_plane::start(&resources, term);
            coracle_scheduler::simulation::start(&resources.cluster, term, simulated_nodes);
        });
    }
    Ok(())
}
