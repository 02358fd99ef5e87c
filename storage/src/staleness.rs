//! Lets a task say that the last known state will do, if the backend does not tell the present one.
//!
//! This belongs to the task and not to each call, since one request makes reads in many places: for the user's
//! credentials, rights and the resource's definition, and then the one that it asks for.

tokio::task_local! {
    static ALLOWED: bool;
}

/// Runs `work`. If `allowed`, its reads go on from the cache while etcd is stalled or away, instead of waiting for it.
/// At all other times they show the present. Tasks that `work` spawns are not covered.
pub fn allowing_stale<F: Future>(allowed: bool, work: F) -> impl Future<Output = F::Output> {
    ALLOWED.scope(allowed, work)
}

/// Whether the caller runs within [`allowing_stale`], and may.
pub fn allows_stale() -> bool {
    ALLOWED.try_get().unwrap_or(false)
}
