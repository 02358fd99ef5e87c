//! The controllers of volumes and devices, and of the claims on them.

pub(crate) mod attachment;
pub(crate) mod binder;
pub(crate) mod device_claims;
pub(crate) mod ephemeral;
pub(crate) mod expansion;
mod provisioning;
mod release;
pub(crate) mod unused_claims;
