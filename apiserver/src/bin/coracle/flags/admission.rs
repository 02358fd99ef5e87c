//! The flags that choose and set up admission plugins.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use coracle::AdmissionConfig;

use super::{boolean, list};

#[derive(Args)]
#[command(next_help_heading = "Admission")]
pub(super) struct AdmissionFlags {
    /// Plugins to run besides the default ones: AlwaysPullImages, DenyServiceExternalIPs, EventRateLimit,
    /// ExtendedResourceToleration, ImagePolicyWebhook, LimitPodHardAntiAffinityTopology,
    /// OwnerReferencesPermissionEnforcement, PodNodeSelector or PodTolerationRestriction.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    enable_admission_plugins: Vec<String>,
    /// Default plugins to leave out. The default ones are kube-apiserver's, and NodeRestriction.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    disable_admission_plugins: Vec<String>,
    /// An AdmissionConfiguration with the settings of plugins.
    #[arg(long, value_name = "FILE")]
    admission_control_config_file: Option<PathBuf>,
    /// How long a pod stays on a node that is not ready, unless it says otherwise.
    #[arg(long, value_name = "SECONDS", default_value = "300", allow_negative_numbers = true)]
    default_not_ready_toleration_seconds: i64,
    /// How long a pod stays on a node that is unreachable, unless it says otherwise.
    #[arg(long, value_name = "SECONDS", default_value = "300", allow_negative_numbers = true)]
    default_unreachable_toleration_seconds: i64,
    /// Let pods have privileged containers.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    allow_privileged: bool,
}

impl AdmissionFlags {
    pub(super) fn into_config(self) -> AdmissionConfig {
        let mut config = AdmissionConfig::default();
        config.enable_plugins = list(self.enable_admission_plugins);
        config.disable_plugins = list(self.disable_admission_plugins);
        config.config_file = self.admission_control_config_file;
        config.default_not_ready_toleration_seconds = self.default_not_ready_toleration_seconds;
        config.default_unreachable_toleration_seconds = self.default_unreachable_toleration_seconds;
        config.allow_privileged = self.allow_privileged;
        config
    }
}
