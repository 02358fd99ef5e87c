//! Black-box tests for any Kubernetes API server, and the client and launcher that they are built on.

mod client;
mod eventually;
mod known;
mod kubeconfig;
mod launched;
mod response;
mod transport;
mod watch;
mod wildcard;

pub use client::{Client, Request};
pub use eventually::eventually;
pub use known::{Finding, KnownDifferences};
pub use kubeconfig::{Credentials, Kubeconfig};
pub use launched::{Launched, terminate};
pub use response::Response;
pub use transport::Protocol;
pub use watch::Watch;
pub use wildcard::is_like;
