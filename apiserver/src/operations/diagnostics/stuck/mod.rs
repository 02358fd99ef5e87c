//! Clients whose lists or watches keep failing. To whoever runs them they look alive, but the server can tell.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use coracle_runtime::metrics::Metrics;
use coracle_schema::time;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use serde::{Deserialize, Serialize};

use super::text::clipped;
use crate::access::ANONYMOUS;

const FAILURES_TO_BE_STUCK: u64 = 5;
const QUIET: Duration = Duration::from_secs(10 * 60);
const KNOWN_CAPACITY: usize = 1024;
const STRANGER_CAPACITY: usize = 256;
const MAX_NAME_BYTES: usize = 256;
const MAX_CAUSE_BYTES: usize = 512;

/// Who reads what, and how.
#[derive(Debug, Clone)]
pub(crate) struct Client {
    /// Empty if the request was not authenticated.
    user: String,
    address: Option<IpAddr>,
    user_agent: String,
    resource: String,
    verb: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Key {
    User { user: String, user_agent: String, resource: String, verb: &'static str },
    Source { address: Option<IpAddr>, user_agent: String },
}

/// Why a read failed. The message must hold nothing of the request's credentials or query.
#[derive(Debug)]
pub(crate) struct Cause {
    pub(crate) code: u16,
    pub(crate) reason: String,
    pub(crate) message: String,
}

/// A run of failures, with the client and the cause of the last.
pub(crate) struct FailureRun {
    client: Client,
    cause: Cause,
    count: u64,
    first: Timestamp,
    last: Timestamp,
    /// The wall clock of an edge box jumps, so quiet is measured by this.
    seen: Instant,
}

/// A row of `/debug/clients`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StuckClient {
    pub(super) user: String,
    pub(super) address: String,
    pub(super) user_agent: String,
    pub(super) resource: String,
    pub(super) verb: String,
    pub(super) code: u16,
    pub(super) reason: String,
    pub(super) cause: String,
    pub(super) count: u64,
    pub(super) first_time: String,
    pub(super) last_time: String,
}

pub(crate) struct StuckClients {
    table: Mutex<Table>,
    /// Lets a success pass without the lock while nobody is failing.
    occupied: AtomicBool,
    stuck: Gauge,
    episodes: Counter,
}

/// Anyone who reaches the port can fill the strangers' share, so it is kept apart.
#[derive(Default)]
struct Table {
    known: Share,
    strangers: Share,
}

type Share = HashMap<Key, FailureRun>;

impl Client {
    pub(crate) fn new(user: &str, address: Option<IpAddr>, agent: &str, resource: &str, verb: &'static str) -> Self {
        let [user, user_agent, resource] = [user, agent, resource].map(|text| clipped(text, MAX_NAME_BYTES));
        Client { user, address, user_agent, resource, verb }
    }

    fn is_known(&self) -> bool {
        !["", ANONYMOUS].contains(&self.user.as_str())
    }

    fn source(&self) -> Key {
        Key::Source { address: self.address, user_agent: self.user_agent.clone() }
    }

    fn key(&self) -> Key {
        if self.user.is_empty() {
            return self.source();
        }
        let Client { user, user_agent, resource, verb, .. } = self.clone();
        Key::User { user, user_agent, resource, verb }
    }

    fn has_the_owner_of(&self, other: &Client) -> bool {
        if self.is_known() { self.user == other.user } else { self.address == other.address }
    }
}

impl FailureRun {
    fn is_stuck(&self) -> bool {
        self.count >= FAILURES_TO_BE_STUCK
    }

    fn is_over(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.seen) >= QUIET
    }

    fn row(&self) -> StuckClient {
        let Client { user, address, user_agent, resource, verb } = self.client.clone();
        StuckClient {
            user,
            address: address.map(|address| address.to_string()).unwrap_or_default(),
            user_agent,
            resource,
            verb: verb.to_owned(),
            code: self.cause.code,
            reason: self.cause.reason.clone(),
            cause: self.cause.message.clone(),
            count: self.count,
            first_time: time::format(self.first),
            last_time: time::format(self.last),
        }
    }
}

impl Table {
    fn share(&mut self, client: &Client) -> (&mut Share, usize) {
        if client.is_known() { (&mut self.known, KNOWN_CAPACITY) } else { (&mut self.strangers, STRANGER_CAPACITY) }
    }

    /// Whoever is heard from as a user no longer lacks credentials.
    fn note_authenticated(&mut self, client: &Client) {
        if client.is_known() && !self.strangers.is_empty() {
            self.strangers.remove(&client.source());
        }
    }
}

/// One user, or one address, gets a quarter of a share and then displaces its own entries. Clients that are stuck and
/// clients that have only begun to fail are each sure of half, so that neither kind can shut the other out.
fn make_room(share: &mut Share, capacity: usize, client: &Client, now: Instant) {
    share.retain(|_, episode| !episode.is_over(now));
    let mut rivals: Vec<_> = share.iter().filter(|(_, other)| client.has_the_owner_of(&other.client)).collect();
    if rivals.len() < capacity / 4 {
        if share.len() < capacity {
            return;
        }
        rivals = share.iter().collect();
    }
    let mostly_stuck = rivals.iter().filter(|(_, other)| other.is_stuck()).count() * 2 > rivals.len();
    rivals.retain(|(_, other)| other.is_stuck() == mostly_stuck);
    if let Some(key) = rivals.into_iter().min_by_key(|(_, other)| other.seen).map(|(key, _)| key.clone()) {
        share.remove(&key);
    }
}

impl StuckClients {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        StuckClients {
            table: Mutex::default(),
            occupied: AtomicBool::new(false),
            stuck: metrics.register("coracle_stuck_clients", "Clients whose lists or watches keep failing"),
            episodes: metrics.register("coracle_stuck_client_episodes", "Times that a client has become stuck"),
        }
    }

    /// While this is false, a success need not be reported.
    pub(crate) fn has_failures(&self) -> bool {
        self.occupied.load(Ordering::Relaxed)
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = self.table.lock();
        let outcome = change(&mut table);
        self.occupied.store(!table.known.is_empty() || !table.strangers.is_empty(), Ordering::Relaxed);
        outcome
    }

    /// A read has begun well: a page with more to come, or the start of a watch. Tells whether the client is failing.
    pub(crate) fn began(&self, client: &Client) -> bool {
        self.has_failures()
            && self.edit(|table| {
                table.note_authenticated(client);
                table.share(client).0.contains_key(&client.key())
            })
    }

    /// Ends the client's episode, and gives it back.
    pub(crate) fn succeeded(&self, client: &Client) -> Option<FailureRun> {
        if !self.has_failures() {
            return None;
        }
        self.edit(|table| {
            table.note_authenticated(client);
            table.share(client).0.remove(&client.key())
        })
    }

    /// `resumed` is an episode that this same read was taken to have ended, before it failed after all.
    pub(crate) fn failed(&self, client: Client, mut cause: Cause, resumed: Option<FailureRun>, now: Instant) {
        cause.message = clipped(&cause.message, MAX_CAUSE_BYTES);
        let newly_stuck = self.edit(|table| {
            table.note_authenticated(&client);
            let (key, (share, capacity)) = (client.key(), table.share(&client));
            let earlier = share.remove(&key);
            if earlier.is_none() {
                make_room(share, capacity, &client, now);
            }
            let (last, earlier) = (Timestamp::now(), earlier.or(resumed).filter(|earlier| !earlier.is_over(now)));
            let (count, first) = earlier.map_or((1, last), |earlier| (earlier.count + 1, earlier.first));
            let episode = FailureRun { client, cause, count, first, last, seen: now };
            let row = (count == FAILURES_TO_BE_STUCK).then(|| episode.row());
            share.insert(key, episode);
            row
        });
        if let Some(StuckClient { user, address, user_agent, resource, verb, code, cause, .. }) = newly_stuck {
            self.episodes.inc();
            tracing::warn!(user, address, user_agent, resource, verb, code, cause, "a client is stuck");
        }
    }

    /// The stuck clients, those with the most failures first. It also brings the gauge up to date.
    pub(crate) fn list(&self, now: Instant) -> Vec<StuckClient> {
        let mut rows: Vec<StuckClient> = self.edit(|Table { known, strangers }| {
            known.retain(|_, episode| !episode.is_over(now));
            strangers.retain(|_, episode| !episode.is_over(now));
            known.values().chain(strangers.values()).filter(|episode| episode.is_stuck()).map(FailureRun::row).collect()
        });
        rows.sort_by_cached_key(|row| {
            (
                Reverse(row.count),
                [&row.user, &row.address, &row.user_agent, &row.resource, &row.verb].map(String::clone),
            )
        });
        self.stuck.set(rows.len() as i64);
        rows
    }
}
