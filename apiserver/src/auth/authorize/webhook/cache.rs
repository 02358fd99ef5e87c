//! A webhook's recent answers, by the digest of their question.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::auth::Decision;

const GENERATION: usize = 4096;
const MAX_REASON_BYTES: usize = 1024;

type Key = [u8; 32];

struct Answer {
    decision: Decision,
    given: Instant,
    ttl: Duration,
}

/// Two generations. When the young one is full, the old one is forgotten, except for what was asked for meanwhile.
#[derive(Default)]
pub(super) struct Cache(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<Key, Answer>,
    old: HashMap<Key, Answer>,
}

impl Generations {
    fn insert(&mut self, key: Key, answer: Answer) {
        if self.young.len() >= GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, answer);
    }
}

impl Cache {
    pub(super) fn get(&self, key: &Key) -> Option<Decision> {
        let mut generations = self.0.lock();
        let (young, old) = (generations.young.remove(key), generations.old.remove(key));
        let answer = young.or(old).filter(|answer| answer.given.elapsed() < answer.ttl)?;
        let decision = answer.decision.clone();
        generations.insert(*key, answer);
        Some(decision)
    }

    pub(super) fn put(&self, key: Key, decision: &Decision, ttl: Duration) {
        if !ttl.is_zero() && decision.reason.len() <= MAX_REASON_BYTES {
            self.0.lock().insert(key, Answer { decision: decision.clone(), given: Instant::now(), ttl });
        }
    }
}
