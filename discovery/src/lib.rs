//! Kubernetes discovery: what a server offers, and the documents that say so.
//!
//! A [`Catalog`] is plain data. It knows no HTTP and no kinds.

mod aggregated;
mod catalog;
mod per_group;

pub use catalog::{ApiResource, ApiSubresource, Catalog, Group, GroupVersionKind, Version};
