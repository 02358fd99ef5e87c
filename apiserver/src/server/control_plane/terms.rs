//! What begins with each term of leadership, and what it is given.

use std::sync::Arc;

use coracle_cluster::Cluster;
use coracle_control_plane::{Authority, Resources};
use coracle_controllers::{Context, ControllerOptions};
use coracle_runtime::Runtime;
use coracle_runtime::leadership::Lease;

use crate::Config;
use crate::access::Access;
use crate::access::audit::Auditor;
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

pub(super) fn resources(
    config: &Config,
    runtime: &Runtime,
    context: &Context,
    access: &Arc<Access>,
    authority: &Identity,
    auditor: Option<&Arc<Auditor>>,
) -> Result<Resources, StartError> {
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
pub(super) fn begin(leases: &[Option<Arc<Lease>>; 2], runtime: &Runtime, resources: Resources, simulated_nodes: u16) {
    let ([manager, scheduler], cluster) = (leases, resources.cluster.clone());
    if let Some(lease) = scheduler {
        lease.lead(runtime, move |term| coracle_scheduler::start(&cluster, term));
    }
    if let Some(lease) = manager {
        lease.lead(runtime, move |term| {
            coracle_control_plane::start(&resources, term);
            coracle_scheduler::simulation::start(&resources.cluster, term, simulated_nodes);
        });
    }
}
