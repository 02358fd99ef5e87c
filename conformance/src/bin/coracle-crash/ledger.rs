//! What the server has promised, and whether a state keeps those promises. It does no I/O.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version {
    /// Tells one write's content from any other's.
    pub stamp: u64,
    pub revision: u64,
}

pub struct State {
    pub revision: u64,
    pub objects: BTreeMap<String, Version>,
}

pub struct Ledger {
    known: State,
    /// The stamp of each unanswered write, or `None` for a delete. It may or may not have happened.
    under_way: BTreeMap<String, Option<u64>>,
    /// The revision at the last start. Every write since must have a later one, and one of its own.
    started_at: u64,
    used: HashSet<u64>,
    pub acknowledged: u64,
    pub cut_short: usize,
}

impl Ledger {
    pub fn new(known: State) -> Self {
        let started_at = known.revision;
        Self { known, under_way: BTreeMap::new(), started_at, used: HashSet::new(), acknowledged: 0, cut_short: 0 }
    }

    pub fn revision_of(&self, name: &str) -> Option<u64> {
        self.known.objects.get(name).map(|version| version.revision)
    }

    pub fn send(&mut self, name: &str, stamp: Option<u64>) {
        self.under_way.insert(name.to_owned(), stamp);
    }

    pub fn acknowledge(&mut self, name: &str, version: Option<Version>) -> Result<()> {
        self.acknowledged += 1;
        self.accept(name, version)
    }

    fn accept(&mut self, name: &str, version: Option<Version>) -> Result<()> {
        let sent = self.under_way.remove(name);
        ensure!(
            sent == Some(version.map(|version| version.stamp)),
            "a write was lost: {name} is {version:?}, and was acknowledged as {:?}",
            self.known.objects.get(name)
        );
        let Some(version @ Version { revision, .. }) = version else {
            self.known.objects.remove(name);
            return Ok(());
        };
        ensure!(revision > self.started_at && self.used.insert(revision), "revision {revision} was reused for {name}");
        self.known.revision = self.known.revision.max(revision);
        self.known.objects.insert(name.to_owned(), version);
        Ok(())
    }

    /// Checks the state after a crash, and goes on from it.
    pub fn settle(&mut self, found: State) -> Result<()> {
        self.cut_short += self.under_way.len();
        let names: Vec<String> = self.known.objects.keys().chain(found.objects.keys()).cloned().collect();
        for name in names {
            if self.known.objects.get(&name) != found.objects.get(&name) {
                self.accept(&name, found.objects.get(&name).copied())?;
            }
        }
        let (before, after) = (self.known.revision, found.revision);
        ensure!(after >= before, "the revision went back from {before} to {after}");
        (self.started_at, self.known) = (after, found);
        self.under_way.clear();
        self.used.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a` was acknowledged with stamp 1 at revision 11, and a write of stamp 2 was under way.
    fn settled(revision: u64, a: Option<(u64, u64)>) -> Result<Ledger> {
        let mut ledger = Ledger::new(State { revision: 10, objects: BTreeMap::new() });
        ledger.send("a", Some(1));
        ledger.acknowledge("a", Some(Version { stamp: 1, revision: 11 }))?;
        ledger.send("a", Some(2));
        let objects = a.map(|(stamp, revision)| ("a".to_owned(), Version { stamp, revision })).into_iter().collect();
        ledger.settle(State { revision, objects }).map(|()| ledger)
    }

    #[test]
    fn only_an_unanswered_write_may_go_either_way() {
        assert!(settled(11, Some((1, 11))).is_ok() && settled(12, Some((2, 12))).is_ok());
        for (revision, a) in [(12, None), (12, Some((0, 9))), (12, Some((2, 11))), (10, Some((1, 11)))] {
            assert!(settled(revision, a).is_err(), "{revision} {a:?}");
        }
    }

    #[test]
    fn a_revision_from_before_the_crash_is_refused() {
        let mut ledger = settled(12, Some((1, 11))).unwrap();
        ledger.send("b", Some(3));
        assert!(ledger.acknowledge("b", Some(Version { stamp: 3, revision: 12 })).is_err());
    }
}
