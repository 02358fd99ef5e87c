//! What objects count as in a ResourceQuota. Admission charges by these rules, and the quota controller recounts by them.

pub mod pod_usage;
pub mod scopes;
pub mod usage;
