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

mod access;
mod admission;
mod advertise;
mod aggregation;
mod audit;
mod auth;
mod behaviours;
mod bootstrap;
mod certificates;
mod clean_path;
mod cluster_keys;
mod conditions;
mod config;
mod config_file;
mod controllers;
mod custom;
mod data_dir;
mod diagnostics;
mod encryption;
mod etcd;
mod handle;
mod health;
mod host;
mod http;
mod informer;
mod join;
mod kubeconfig;
mod liveness;
mod metrics;
mod migrate;
mod node;
mod outbound;
mod pki;
mod registry;
mod replicas;
mod server;
mod services;
mod snapshot;
mod start_error;
mod status;
mod streams;
mod turns;
mod version;

pub use admission::AdmissionConfig;
pub use aggregation::FrontProxyConfig;
pub use audit::{AuditConfig, AuditMode};
pub use auth::{AuthenticationConfig, OidcConfig, ServiceAccountConfig};
pub use auth::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};
pub use certificates::{Component, TlsConfig};
pub use config::Config;
pub use controllers::{Controller, Controllers, UnknownController};
pub use diagnostics::{Diagnosis, DiagnosisError, DiagnosisOptions};
pub use etcd::EtcdConfig;
pub use handle::{HealthReport, Server};
pub use informer::{InformerError, InformerErrorCallback, InformerOptions};
pub use join::{BootstrapToken, BootstrapTokens, Invitation, TokenError};
pub use kubeconfig::{KubeconfigError, KubeconfigRequest};
pub use migrate::{Migration, MigrationError, MigrationProgress, MigrationReport, MigrationTarget};
pub use node::KubeletConfig;
pub use snapshot::{Snapshot, SnapshotError, SnapshotSchedule};
pub use start_error::StartError;
