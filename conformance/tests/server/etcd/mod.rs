//! Servers on etcd: beside each other, beside the reference, without their etcd, and on the move.

mod cluster_keys;
mod migrate;
mod migrate_losses;
mod outage;
pub mod process;
mod reference;
mod replicas;
mod sizes;
mod tls;
