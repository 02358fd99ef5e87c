//! Kubernetes discovery: what a server offers, and the documents that say so.
//!
//! A [`Catalog`] is plain data. It knows no HTTP and no kinds. [`discover`] fills one from a server, through
//! any [`Transport`], and says which group versions it could not get.

mod aggregated;
mod catalog;
mod client;
mod per_group;
mod read;

pub use catalog::{ApiResource, ApiSubresource, Catalog, Group, GroupVersionKind, Version};
pub use client::{Cause, Discovered, Failure, Scope, Transport, discover, discover_version};
