//! Compare-and-swap as one transaction, leases for keys that expire, and compaction.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout};
use tonic::Code;

use super::client::{Call, Fault};
use super::keys::Span;
use super::messages::{self, *};
use super::{COMPACTED, Shared};
use crate::backend::{Limit, Write};
use crate::key_range::KeyRange;
use crate::{Error, Result, Revision};

/// Keys that are written at about the same time share a lease, as kube-apiserver's do: for up to a twentieth of
/// their time to live, a minute or this many keys.
const KEYS_PER_LEASE: u32 = 1000;
const LONGEST_LEASE_SECONDS: u128 = 9_000_000_000;
/// How long an acknowledged write waits for the feed. Reads are right either way.
const FEED_PATIENCE: Duration = Duration::from_millis(500);

/// By their time to live.
pub type Leases = HashMap<Duration, Lease>;

pub struct Lease {
    id: i64,
    open_until: Instant,
    keys: u32,
}

/// Does `action` if the key was last written at `revision`, where 0 means that it does not exist.
fn swap(key: &[u8], revision: u64, action: Operation) -> TxnRequest {
    let look = RangeRequest { count_only: true, ..Span::single(key).request(0) };
    TxnRequest {
        compare: Compare { target: MOD_REVISION, key: key.to_vec(), mod_revision: Some(revision) },
        success: action,
        failure: Operation { range: Some(look), ..Default::default() },
    }
}

fn put(key: &[u8], value: Bytes, lease: i64) -> Operation {
    Operation { put: Some(PutRequest { key: key.to_vec(), value, lease }), ..Default::default() }
}

/// What is far over etcd's limit is refused by its gRPC library before etcd sees it.
fn is_too_large(status: &tonic::Status) -> bool {
    status.message().ends_with("request is too large") || status.message().contains("message larger than max")
}

impl Shared {
    pub(super) async fn write(&self, write: Write) -> Result<Revision> {
        let Write { collection, key, expected, put: value } = &write;
        let etcd_key = format!("{}{key}", self.keys.directory(collection));
        if let Some((expected, value)) = expected.zip(value.as_ref())
            && self.changes_nothing(&write, &etcd_key, expected, &value.value).await?
        {
            return Ok(expected);
        }
        let encoded = value.as_ref().map(|value| self.keys.layout.encode(collection, &etcd_key, &value.value));
        let (encoded, ttl) = (encoded.transpose().map_err(Error::backend)?, value.as_ref().and_then(|value| value.ttl));
        // No key is at revision 1, where etcd starts, and 0 would ask for a key that does not exist.
        let revision = expected.map_or(0, |expected| expected.get().max(1));
        let mut fresh_lease = false;
        let answer: TxnResponse = loop {
            let action = match &encoded {
                Some(value) => put(etcd_key.as_bytes(), value.clone(), self.lease(ttl, fresh_lease).await?),
                None => {
                    Operation { delete: Some(DeleteRequest { key: etcd_key.clone().into() }), ..Default::default() }
                }
            };
            match self.client.call(messages::TXN, Call::Write, swap(etcd_key.as_bytes(), revision, action)).await {
                // Someone has revoked the lease.
                Err(Fault::Refused(status)) if status.code() == Code::NotFound && !fresh_lease => fresh_lease = true,
                Err(Fault::Refused(status)) if status.message().ends_with("database space exceeded") => {
                    return Err(self.write_failure.lock().insert(Error::backend(status.message())).clone());
                }
                Err(Fault::Refused(status)) if is_too_large(&status) => {
                    return Err(Error::OversizedForEtcd { size: encoded.map_or(0, |value| value.len()) });
                }
                answer => break answer?,
            }
        };
        if !answer.succeeded {
            let exists = answer.outcomes.iter().flat_map(|outcome| &outcome.range).any(|found| found.count > 0);
            return Err(match (expected, exists) {
                (None, _) => Error::AlreadyExists,
                (Some(_), true) => Error::Conflict,
                (Some(_), false) => Error::NotFound,
            });
        }
        // A full etcd still takes deletions.
        self.write_failure.lock().take_if(|_| encoded.is_some());
        let (written, mut position) = (answer.header.revision, self.position.subscribe());
        let _either = timeout(FEED_PATIENCE, position.wait_for(|position| *position >= written)).await.is_ok();
        Ok(Revision::new(written))
    }

    /// The stored bytes cannot tell: another server's differ from ours, and so do two encryptions.
    async fn changes_nothing(&self, write: &Write, etcd_key: &str, expected: Revision, value: &Bytes) -> Result<bool> {
        let Write { collection, key, .. } = write;
        if self
            .feed
            .peek(collection, key)
            .flatten()
            .is_some_and(|known| known.revision == expected && known.value != value)
        {
            return Ok(false);
        }
        let mut found = self.fetch(collection, &KeyRange::single(key.to_string()), 0, Limit::items(1)).await?;
        let (_, stored) = found.items.pop().ok_or(Error::NotFound)?;
        if stored.mod_revision != expected.get() {
            return Err(Error::Conflict);
        }
        let decoded = self.keys.layout.decode(collection, etcd_key, stored.value.into());
        Ok(!decoded.outdated && decoded.value == value)
    }

    /// 0 stands for no lease.
    async fn lease(&self, ttl: Option<Duration>, fresh: bool) -> Result<i64> {
        let Some(ttl) = ttl else { return Ok(0) };
        let mut leases = self.leases.lock().await;
        leases.retain(|_, lease| lease.keys < KEYS_PER_LEASE && Instant::now() < lease.open_until);
        if let Some(lease) = leases.get_mut(&ttl).filter(|_| !fresh) {
            lease.keys += 1;
            return Ok(lease.id);
        }
        let open = (ttl / 20).min(Duration::from_secs(60));
        let open_until = Instant::now() + open;
        let seconds = ttl.saturating_add(open).as_nanos().div_ceil(1_000_000_000);
        let request = LeaseRequest { seconds: seconds.min(LONGEST_LEASE_SECONDS) as u64 };
        // Granting twice leaves a lease without keys, which does no harm.
        let LeaseResponse { id } = self.client.call(messages::LEASE_GRANT, Call::Repeatable, request).await?;
        leases.insert(ttl, Lease { id, open_until, keys: 1 });
        Ok(id)
    }

    pub(super) async fn compact(&self, floor: Revision) -> Result<()> {
        if floor <= self.log.lock().floor {
            return Ok(());
        }
        if let Some(key) = self.compaction_key() {
            let found: RangeResponse =
                self.client.call(messages::RANGE, Call::Repeatable, Span::single(key).request(0)).await?;
            let last = found.kvs.first();
            if last.and_then(super::announced).is_some_and(|announced| announced >= floor) {
                return Ok(());
            }
            let request = swap(key, last.map_or(0, |last| last.mod_revision), put(key, floor.to_string().into(), 0));
            // Whoever has announced a compaction in between carries it out. A full etcd takes no announcement, and
            // needs the compaction all the more.
            match self.client.call(messages::TXN, Call::Write, request).await {
                Ok(TxnResponse { succeeded: false, .. }) => return Ok(()),
                Ok(_) | Err(Fault::Refused(_)) => {}
                Err(fault) => return Err(fault.into()),
            }
        }
        match self.client.call(messages::COMPACT, Call::Repeatable, CompactRequest { revision: floor.get() }).await {
            Ok(Empty {}) => self.raise_floor(floor),
            Err(Fault::Refused(status)) if status.message() == COMPACTED => self.find_floor(floor).await,
            Err(fault) => return Err(fault.into()),
        }
        Ok(())
    }
}
