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

// In the order of the layers: each imports only those above it.
mod base;

mod net;

mod persistence;

mod access;

mod apis;

mod operations;

mod http;

mod server;

pub use access::admission::AdmissionConfig;
pub use access::audit::{AuditBatching, AuditConfig, AuditFormat, AuditMode, AuditTruncation, AuditWebhookConfig};
pub use access::{AuthenticationConfig, FrontProxyConfig, OidcConfig, ServiceAccountConfig};
pub use access::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};
pub use apis::node::KubeletConfig;
pub use apis::services::EndpointReconciler;
pub use base::StartError;
pub use coracle_controllers::{Controller, ControllerOptions, Controllers, UnknownController};
pub use coracle_runtime::informer::{InformerError, InformerErrorCallback, InformerOptions};
pub use http::Verbosity;
pub use operations::certificates::{Component, SniCertKey, TlsConfig};
pub use operations::diagnostics::{Diagnosis, DiagnosisError, DiagnosisOptions};
pub use operations::join::{BootstrapToken, BootstrapTokens, Invitation, TokenError};
pub use operations::kubeconfig::{ClusterName, KubeconfigError, KubeconfigRequest};
pub use operations::migrate::{Migration, MigrationError, MigrationProgress, MigrationReport, MigrationTarget};
pub use operations::snapshot::{Snapshot, SnapshotContents, SnapshotError, SnapshotSchedule};
pub use persistence::etcd::EtcdConfig;
pub use server::{Config, HealthReport, Server};
