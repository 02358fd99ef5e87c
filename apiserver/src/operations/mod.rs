//! Running a server over the years: its certificates, snapshots, moves, replicas and diagnosis.

pub(crate) mod advertise;
pub(crate) mod certificates;
pub(crate) mod cluster_keys;
pub(crate) mod diagnostics;
pub(crate) mod join;
pub(crate) mod kubeconfig;
pub(crate) mod manifests;
pub(crate) mod migrate;
pub(crate) mod replicas;
pub(crate) mod snapshot;
