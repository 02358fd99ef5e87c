//! The configuration of a server, its handle and its wiring. Only this folder sees the whole [`Config`].

mod checks;
mod config;
mod control_plane;
#[cfg(test)]
mod diagnosis_tests;
#[cfg(test)]
#[path = "../../crates/runtime/src/informer/fixtures.rs"]
mod fixtures;
mod handle;
mod liveness;
mod release;
mod settings;
mod wiring;

pub use config::Config;
pub use handle::{HealthReport, Server};
