//! A Kubernetes-compatible API server.
//!
//! ```no_run
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), coracle::StartError> {
//! let server = coracle::Server::start(coracle::Config::temporary()).await?;
//! assert!(server.health().ready);
//! println!("export KUBECONFIG={}", server.kubeconfig().display());
//! server.stop().await;
//! # Ok(()) }
//! ```
//!
//! With the feature `kube`, `Server::client` gives a `kube::Client`. Servers in one process share nothing. The library
//! installs no signal handler, logger or allocator, and never exits the process. It logs through `tracing`.

#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

// In the order of the layers: each imports only those above it.
mod base;

mod net;

mod persistence;

mod access;

mod apis;

mod operations;

mod http;

#[cfg(not(fuzzing))]
mod server;

#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;

// A build for fuzzing leaves these out, so that only the parsers are compiled to machine code.
#[cfg(not(fuzzing))]
pub use {
    access::admission::AdmissionConfig,
    access::audit::{AuditBatching, AuditConfig, AuditFormat, AuditMode, AuditTruncation, AuditWebhookConfig},
    access::{AuthenticationConfig, FrontProxyConfig, OidcConfig, ServiceAccountConfig},
    access::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion},
    apis::node::KubeletConfig,
    apis::services::EndpointReconciler,
    base::StartError,
    coracle_controllers::{Controller, ControllerOptions, Controllers, UnknownController},
    coracle_runtime::informer::{InformerError, InformerErrorCallback, InformerOptions},
    http::Verbosity,
    operations::certificates::{Component, SniCertKey, TlsConfig},
    operations::diagnostics::{Diagnosis, DiagnosisError, DiagnosisOptions},
    operations::join::{BootstrapToken, BootstrapTokens, Invitation, TokenError},
    operations::kubeconfig::{ClusterName, KubeconfigError, KubeconfigRequest},
    operations::migrate::{Migration, MigrationError, MigrationProgress, MigrationReport, MigrationTarget},
    operations::snapshot::{Snapshot, SnapshotContents, SnapshotError, SnapshotSchedule},
    persistence::etcd::EtcdConfig,
    server::{Config, HealthReport, Server},
};
