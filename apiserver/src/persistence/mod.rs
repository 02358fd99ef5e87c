//! How records lie in etcd, and how they are encrypted.

pub(crate) mod encryption;
pub(crate) mod etcd;
pub(crate) mod served_version;
