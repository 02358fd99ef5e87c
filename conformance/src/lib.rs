//! Black-box tests for any Kubernetes API server, and the client and launcher that they are built on.

mod answer;
mod client;
mod compare;
mod eventually;
mod known;
mod kubeconfig;
mod launched;
mod response;
mod transport;
mod verdict;
mod watch;
mod wildcard;

pub use answer::{Answer, DROPPED};
pub use client::{Client, Request};
pub use compare::{differing_places, key_managed_fields};
pub use eventually::eventually;
pub use known::{Finding, KnownDifferences};
pub use kubeconfig::{Credentials, Kubeconfig};
pub use launched::{Launched, signal, terminate};
pub use response::Response;
pub use transport::Protocol;
pub use verdict::{exit_code, printable};
pub use watch::Watch;
pub use wildcard::is_like;
