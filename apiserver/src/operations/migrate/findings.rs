//! What a move has copied and what it has not, so that nothing is left out in silence.

use std::collections::BTreeMap;
use std::fmt::Display;

use coracle_storage::Revision;

use super::{Migration, Outcome, Tally, UNSERVED, refusal};

/// How many objects an error names.
const NAMED: u64 = 10;

/// What was moved. `Display` gives the summary of `coracle migrate`.
#[derive(Debug)]
#[non_exhaustive]
pub struct MigrationReport {
    /// How many objects of each resource were copied, and found equal afterwards.
    pub copied: BTreeMap<String, u64>,
    /// One for each kind of key or field that was not copied as it was, and one on the cluster's keys.
    pub notes: Vec<String>,
    pub source_revision: u64,
    pub target_revision: u64,
}

/// What a copy has met.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) copied: Tally,
    /// How many keys each remark is about.
    remarks: BTreeMap<String, u64>,
    unreadable: Problems,
    losses: Problems,
    accepts_loss: bool,
}

#[derive(Default)]
struct Problems {
    count: u64,
    /// A line for each of the first few.
    named: String,
}

impl Problems {
    fn add(&mut self, key: &str, why: impl Display) {
        self.count += 1;
        if self.count <= NAMED {
            self.named += &format!("\n  {key:?}: {}", why.to_string().replace(char::is_control, " "));
        }
    }
}

impl Findings {
    pub(super) fn new(migration: &Migration) -> Self {
        Findings { accepts_loss: migration.accept_loss, ..Findings::default() }
    }

    pub(super) fn remark(&mut self, remark: String) {
        *self.remarks.entry(remark).or_default() += 1;
    }

    pub(super) fn cannot_read(&mut self, key: &str, why: impl Display) {
        self.unreadable.add(key, why);
    }

    /// `parts` are those of one object that the target is not going to hold. There may be none.
    pub(super) fn loses(&mut self, collection: &str, key: &str, parts: &[String]) {
        if self.accepts_loss {
            parts.iter().for_each(|part| self.remark(format!("dropped from {collection:?}: {}", part.escape_debug())));
        } else if !parts.is_empty() {
            self.losses.add(key, parts.join(", "));
        }
    }

    pub(super) fn check_whole(&self) -> Outcome<()> {
        let Findings { unreadable, losses, .. } = self;
        if unreadable.count > 0 {
            return Err(refusal(format_args!(
                "{} of the source's objects cannot be read; give their keys with --encryption-provider-config, \
                 or mend or delete them, and run this again:{}",
                unreadable.count, unreadable.named
            )));
        }
        if losses.count > 0 {
            return Err(refusal(format_args!(
                "{} of the source's objects hold something that the move would drop, such as a field that Kubernetes \
                 1.37 lacks (#N is protobuf's field number N); remove that, or give --accept-loss, and run this again:{}",
                losses.count, losses.named
            )));
        }
        Ok(())
    }

    pub(super) fn report(self, source: Revision, target: Revision) -> MigrationReport {
        let mut copied = self.copied.counts();
        copied.remove(UNSERVED);
        let notes = self.remarks.into_iter().map(|(remark, keys)| format!("{keys:>8}  {remark}")).collect();
        MigrationReport { copied, notes, source_revision: source.get(), target_revision: target.get() }
    }
}

impl Display for MigrationReport {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.copied
            .iter()
            .try_for_each(|(resource, count)| writeln!(out, "{count:>8}  {}", resource.escape_debug()))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        let Self { source_revision, target_revision, .. } = self;
        let total: u64 = self.copied.values().sum();
        write!(
            out,
            "Copied and checked {total} objects. The revision went from {source_revision} to {target_revision}."
        )
    }
}
