//! What a move has copied and what it has not, so that nothing is left out in silence.

use std::collections::BTreeMap;
use std::fmt::Display;

use coracle_storage::Revision;

use super::{Outcome, Tally, UNSERVED, refusal};

/// How many unreadable objects an error names.
const NAMED: usize = 10;

/// What was moved. `Display` gives the summary of `coracle migrate`.
#[derive(Debug)]
#[non_exhaustive]
pub struct MigrationReport {
    /// How many objects of each resource were copied, and found equal afterwards.
    pub copied: BTreeMap<String, u64>,
    /// One for each kind of key that was not copied as an object.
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
    unreadable: Vec<String>,
    unreadable_count: u64,
}

impl Findings {
    pub(super) fn remark(&mut self, remark: String) {
        *self.remarks.entry(remark).or_default() += 1;
    }

    pub(super) fn cannot_read(&mut self, key: &str, why: impl Display) {
        self.unreadable_count += 1;
        if self.unreadable.len() < NAMED {
            self.unreadable.push(format!("\n  {key:?}: {}", why.to_string().replace(char::is_control, " ")));
        }
    }

    pub(super) fn check_all_readable(&self) -> Outcome<()> {
        if self.unreadable_count == 0 {
            return Ok(());
        }
        Err(refusal(format_args!(
            "{} of the source's objects cannot be read; give their keys with --encryption-provider-config, \
             or mend or delete them, and run this again:{}",
            self.unreadable_count,
            self.unreadable.concat()
        )))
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
