//! Servers on etcd: beside each other, beside the reference, without their etcd, and on the move.

mod migrate;
mod outage;
pub mod process;
mod reference;
mod replicas;
mod tls;
