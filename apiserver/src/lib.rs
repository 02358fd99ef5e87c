//! A Kubernetes-compatible API server.
//!
//! [`Server::start`] takes a [`Config`] and serves until [`Server::stop`]. The library holds no global state,
//! installs no signal handler and never exits the process.

mod access;
mod admission;
mod advertise;
mod aggregation;
mod audit;
mod auth;
mod behaviours;
mod bootstrap;
mod certificates;
mod conditions;
mod config;
mod config_file;
mod controllers;
mod custom;
mod data_dir;
mod diagnostics;
mod encryption;
mod health;
mod host;
mod http;
mod informer;
mod join;
mod kubeconfig;
mod liveness;
mod metrics;
mod node;
mod outbound;
mod pki;
mod registry;
mod server;
mod services;
mod snapshot;
mod start_error;
mod status;
mod streams;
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
pub use informer::{InformerError, InformerErrorCallback, InformerOptions};
pub use join::{BootstrapToken, BootstrapTokens, Invitation, TokenError};
pub use kubeconfig::{KubeconfigError, KubeconfigRequest};
pub use node::KubeletConfig;
pub use server::Server;
pub use snapshot::{Snapshot, SnapshotError, SnapshotSchedule};
pub use start_error::StartError;
