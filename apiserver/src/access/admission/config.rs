//! What can be chosen about admission.

use std::path::PathBuf;

/// Which admission plugins run, and their settings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AdmissionConfig {
    /// Plugins to run besides the default ones, by their names in kube-apiserver.
    pub enable_plugins: Vec<String>,
    /// Default plugins to leave out.
    pub disable_plugins: Vec<String>,
    /// An `AdmissionConfiguration` with a section for each plugin that takes settings.
    pub config_file: Option<PathBuf>,
    /// How long a pod stays on a node that is not ready, unless it says otherwise.
    pub default_not_ready_toleration_seconds: i64,
    /// How long a pod stays on a node that is unreachable, unless it says otherwise.
    pub default_unreachable_toleration_seconds: i64,
    /// Whether pods and their templates may have privileged containers.
    pub allow_privileged: bool,
}

impl Default for AdmissionConfig {
    fn default() -> Self {
        AdmissionConfig {
            enable_plugins: Vec::new(),
            disable_plugins: Vec::new(),
            config_file: None,
            default_not_ready_toleration_seconds: 300,
            default_unreachable_toleration_seconds: 300,
            allow_privileged: true,
        }
    }
}
