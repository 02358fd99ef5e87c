//! EventRateLimit: token buckets for the writes of Events.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use async_trait::async_trait;
use coracle_registry::{ApiError, Reason, Request};
use coracle_schema::Value;
use parking_lot::Mutex;
use serde::Deserialize;

use super::refusal::unless_any;
use crate::access::admission::Plugin;
use crate::access::token_bucket::TokenBucket;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

const DEFAULT_BUCKETS: usize = 4096;
const SOURCE_AND_OBJECT: [&str; 7] = [
    "source.component",
    "source.host",
    "involvedObject.kind",
    "involvedObject.namespace",
    "involvedObject.name",
    "involvedObject.uid",
    "involvedObject.apiVersion",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Limit {
    #[serde(rename = "type")]
    per: Per,
    qps: u32,
    burst: u32,
    #[serde(default)]
    cache_size: u32,
}

#[derive(Debug, Clone, Copy, Deserialize)]
enum Per {
    Server,
    Namespace,
    User,
    SourceAndObject,
}

pub(crate) struct EventRateLimit(Vec<(Limit, Mutex<Buckets>)>);

/// By the digest of their key, which a client may make long. The one that has gone unused longest gives way.
#[derive(Default)]
struct Buckets {
    by_key: HashMap<[u8; 32], (u64, TokenBucket)>,
    by_last_use: BTreeMap<u64, [u8; 32]>,
    uses: u64,
}

impl Buckets {
    fn take(&mut self, key: &str, limit: &Limit) -> bool {
        let key = openssl::sha::sha256(key.as_bytes());
        let new = || (0, TokenBucket::new(limit.qps.into(), limit.burst));
        let (last_use, bucket) = self.by_key.entry(key).or_insert_with(new);
        let is_taken = bucket.take(Instant::now()).is_ok();
        self.uses += 1;
        self.by_last_use.remove(&std::mem::replace(last_use, self.uses));
        self.by_last_use.insert(self.uses, key);
        let most = if limit.cache_size == 0 { DEFAULT_BUCKETS } else { limit.cache_size as usize };
        if self.by_key.len() > most {
            self.by_last_use.pop_first().map(|(_, oldest)| self.by_key.remove(&oldest));
        }
        is_taken
    }
}

impl EventRateLimit {
    /// `None` if there are no limits.
    pub(super) fn read(file: &ConfigFile, limits: Vec<Spanned<Limit>>) -> Result<Option<Self>, StartError> {
        if let Some(limit) = limits.iter().find(|limit| limit.value.qps == 0 || limit.value.burst == 0) {
            return Err(file.problem_at(limit, "qps and burst must be positive"));
        }
        let limits: Vec<_> = limits.into_iter().map(|limit| (limit.value, Mutex::default())).collect();
        Ok((!limits.is_empty()).then_some(EventRateLimit(limits)))
    }
}

#[async_trait]
impl Plugin for EventRateLimit {
    /// Like the reference, it passes over the Events that come through `events.k8s.io`.
    fn handles(&self, request: &Request<'_>) -> bool {
        let is_core = request.endpoint.resource().group().is_empty();
        request.writes() && request.target().0 == "events" && is_core && !request.call.dry_run
    }

    /// Each bucket is charged, even if another refuses.
    async fn validate(&self, request: &Request<'_>, event: &Value) -> Result<(), ApiError> {
        let refusals = self.0.iter().filter_map(|(limit, buckets)| {
            let key = match limit.per {
                Per::Server => String::new(),
                Per::Namespace => request.call.namespace.clone(),
                Per::User => request.call.user.name.clone(),
                Per::SourceAndObject => SOURCE_AND_OBJECT.map(|field| request.read(event).get(field).str()).concat(),
            };
            (!buckets.lock().take(&key, limit)).then(|| format!("limit reached on type {:?} for key {key}", limit.per))
        });
        unless_any(refusals)
            .map_err(|why| ApiError::new(Reason::TooManyRequests, format_args!("Too many requests: {why}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_that_has_gone_unused_longest_starts_afresh() {
        let (limit, mut buckets) = (Limit { per: Per::User, qps: 0, burst: 1, cache_size: 2 }, Buckets::default());
        let taken = ["a", "b", "a", "c", "a", "b"].map(|key| buckets.take(key, &limit));
        assert_eq!(taken, [true, true, false, true, false, true]);
    }
}
