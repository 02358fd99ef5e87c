//! Rules that many kinds share.

pub(crate) mod conditions;
pub(crate) mod generation;
pub mod labels;
pub mod metadata;
pub mod names;
pub mod network;
