//! The one client for other servers, and what is spoken on a connection after an upgrade.

pub(crate) mod outbound;
pub(crate) mod streams;
