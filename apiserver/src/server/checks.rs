//! What can be found wrong with a configuration before anything is started.

use super::{Config, control_plane};
use crate::apis::services;
use crate::base::StartError;
use crate::operations::certificates;

impl Config {
    /// Names the faults of all parts at once. A start does this first, and may find more in files and in the store.
    pub fn check(&self) -> Result<(), StartError> {
        let outcomes = [
            control_plane::check(self),
            self.check_release(),
            self.admission.check(),
            services::check(&self.service_cluster_ip_range, &self.service_node_port_range, self.for_own_service()),
            certificates::check(&self.for_certificates()),
        ];
        let mut faults: Vec<StartError> = outcomes.into_iter().filter_map(Result::err).collect();
        if faults.len() > 1 { Err(StartError::Several(faults)) } else { faults.pop().map_or(Ok(()), Err) }
    }
}
