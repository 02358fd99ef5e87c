//! The controllers that give Services their endpoints, and look after address ranges.

mod backends;
pub(crate) mod endpoint_slice;
pub(crate) mod endpoints;
mod hints;
pub(crate) mod mirroring;
pub(crate) mod node_ranges;
mod packing;
pub(crate) mod service_ranges;
