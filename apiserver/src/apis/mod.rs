//! What serving some kinds takes beyond the verbs.

pub(crate) mod aggregation;
pub(crate) mod behaviours;
pub(crate) mod bootstrap;
pub(crate) mod custom;
pub(crate) mod flow_defaults;
pub(crate) mod node;
pub(crate) mod runtime_config;
pub(crate) mod services;
