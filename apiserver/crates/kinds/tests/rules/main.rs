//! The rules of each kind, as data. Expected answers are those of stock kube-apiserver.

mod harness;

mod admission_registration;
mod apps;
mod autoscaler;
mod batch;
mod cel;
mod cel_evaluation;
mod config_map;
mod dynamic_resources;
mod endpoints;
mod event;
mod features;
mod flow_control;
mod lease;
mod limit_range;
mod metadata;
mod namespace;
mod networking;
mod node;
mod persistent_volume;
mod persistent_volume_claim;
mod pod;
mod pod_disruption_budget;
mod pod_spec;
mod priority_class;
mod rbac;
mod resource_quota;
mod runtime_class;
mod secret;
mod service;
mod service_account;
mod signing_request;
mod storage;
mod stored;
