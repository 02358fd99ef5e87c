//! Runs the controllers and the scheduler, each while this server holds the Lease of its stock counterpart.

#[cfg(feature = "control-plane")]
mod terms;

use std::sync::Arc;

use coracle_controllers::{Context, Controller, ControllerOptions, replace_the_manager};
use coracle_runtime::Runtime;
use coracle_runtime::leadership::Lease;

use super::Config;
use crate::access::Access;
use crate::access::audit::Auditor;
use crate::base::StartError;
use crate::base::pki::Identity;
use crate::operations::certificates::Serving;

pub(super) struct ControlPlane {
    held: Vec<Arc<Lease>>,
}

/// The parts of the server that it works with.
#[cfg_attr(not(feature = "control-plane"), expect(dead_code))]
pub(super) struct Parts<'a> {
    pub(super) config: &'a Config,
    pub(super) runtime: &'a Runtime,
    pub(super) context: &'a Context,
    pub(super) access: &'a Arc<Access>,
    pub(super) authority: &'a Identity,
    pub(super) serving: Arc<Serving>,
    pub(super) auditor: Option<&'a Arc<Auditor>>,
}

fn is_wanted(config: &Config) -> bool {
    config.control_plane
        || config.kubelet.approve_serving_certificates
        || replace_the_manager(&config.controllers)
        || config.controllers.contains(Controller::Scheduler)
}

pub(super) fn check(config: &Config) -> Result<(), StartError> {
    let refuse = |flag, problem: &str| Err(StartError::Flag { flag, problem: problem.to_owned() });
    if config.simulated_nodes > 0 && !config.control_plane {
        return refuse("simulated-nodes", "it needs --control-plane");
    }
    if is_wanted(config) && !cfg!(feature = "control-plane") {
        return refuse("control-plane", "this program was built without the cargo feature control-plane");
    }
    if !replace_the_manager(&config.controllers) && config.controller_options != ControllerOptions::default() {
        tracing::warn!("the flags of the controllers are ignored without --control-plane");
    }
    #[cfg(feature = "control-plane")]
    coracle_control_plane::check(&config.controller_options)
        .map_err(|(flag, problem)| StartError::Flag { flag, problem })?;
    Ok(())
}

impl ControlPlane {
    /// A Lease that an earlier run has left behind, and that is not needed, is given up.
    pub(super) async fn start(parts: Parts<'_>) -> Result<Self, StartError> {
        let Parts { config, context, .. } = parts;
        let needs = [
            ("kube-controller-manager", config.control_plane || replace_the_manager(&context.enabled)),
            ("kube-scheduler", context.enabled.contains(Controller::Scheduler)),
        ];
        let mut leases = [None, None];
        for ((name, is_needed), held) in needs.into_iter().zip(&mut leases) {
            let lease = Lease::new(&context.registry, name, context.exemption)
                .map_err(|error| StartError::Bootstrap(error.into()))?;
            match is_needed {
                true => *held = Some(lease),
                false => lease.release().await,
            }
        }
        #[cfg(feature = "control-plane")]
        if is_wanted(config) {
            terms::begin(&parts, &leases)?;
        }
        Ok(ControlPlane { held: leases.into_iter().flatten().collect() })
    }

    /// For when all tasks have ended.
    pub(super) async fn step_down(self) {
        futures_util::future::join_all(self.held.iter().map(|lease| lease.release())).await;
    }
}
