//! The rules of each kind, as data. Expected answers are those of stock kube-apiserver.

mod harness;

mod config_map;
mod endpoints;
mod event;
mod lease;
mod limit_range;
mod metadata;
mod namespace;
mod networking;
mod node;
mod persistent_volume;
mod persistent_volume_claim;
mod resource_quota;
mod secret;
mod service;
mod service_account;
mod storage;
