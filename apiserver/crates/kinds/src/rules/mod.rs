//! Rules that many kinds share.

pub mod cel;
pub(crate) mod conditions;
pub(crate) mod domain_path;
pub(crate) mod file_paths;
pub(crate) mod generation;
pub(crate) mod json_path;
pub mod labels;
pub(crate) mod load_balancer;
pub mod metadata;
pub mod names;
pub mod network;
pub(crate) mod node_selector;
pub(crate) mod pod_count;
pub(crate) mod resources;
pub(crate) mod signer_name;
pub(crate) mod storage;
pub(crate) mod tolerations;
pub(crate) mod url;
pub(crate) mod volume_sources;
pub(crate) mod wildcard;
