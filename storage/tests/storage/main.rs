//! Scenarios for the store, through its public interface and on a real directory.

#[macro_use]
mod rig;

mod budget;
mod churn;
mod compaction;
mod concurrency;
mod damaged_files;
mod damaged_log;
mod etcd_process;
mod exit;
mod expiry;
mod export;
mod format;
mod full_disk;
mod lists;
mod model;
mod outgrown;
mod random_histories;
mod restart;
mod scrub;
mod shared_etcd;
mod tokens;
mod undecodable;
mod watches;
mod writes;
