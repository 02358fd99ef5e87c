//! What is broken and why: the table of stuck clients, the `/debug/status` document, and the client side of
//! `coracle status`.

mod certificates;
mod diagnosis;
pub(crate) mod disk;
mod document;
mod groups;
mod managers;
mod objects;
mod problems;
mod screen;
mod stuck;

mod text;

pub use diagnosis::{Diagnosis, DiagnosisError, DiagnosisOptions};
pub(crate) use document::ServerStatus;
pub(crate) use managers::Managers;
pub(crate) use stuck::{Cause, Client, FailureRun, StuckClients};
pub(crate) use text::{ascii_json, clipped, inert};
