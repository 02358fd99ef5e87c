//! The rules of each kind, as data. Expected answers are those of stock kube-apiserver.

mod harness;

mod config_map;
mod endpoints;
mod metadata;
mod networking;
mod service;
