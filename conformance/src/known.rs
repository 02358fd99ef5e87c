//! The committed list of differences from the reference, on which a comparison of two servers passes.

use std::cell::Cell;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::is_like;

const COMMITTED: &str = include_str!("../known-differences.yaml");

/// One way in which two servers' answers to one request differ.
pub struct Finding<'a> {
    /// What the request was about, such as `deployments.apps/v1`.
    pub subject: &'a str,
    /// What is special about the request, such as `/spec/replicas = 0`. An entry has to match one of these.
    pub request: &'a [String],
    pub difference: &'a str,
}

/// Each list holds patterns, of which one has to match.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    reason: String,
    subjects: Vec<String>,
    requests: Vec<String>,
    differences: Vec<String>,
    #[serde(skip)]
    matches: Cell<usize>,
}

impl Entry {
    fn covers(&self, finding: &Finding<'_>) -> bool {
        let fits = |patterns: &[String], text: &str| patterns.iter().any(|pattern| is_like(text, pattern));
        fits(&self.subjects, finding.subject)
            && finding.request.iter().any(|part| fits(&self.requests, part))
            && fits(&self.differences, finding.difference)
    }
}

pub struct KnownDifferences(Vec<Entry>);

impl KnownDifferences {
    /// Those in `conformance/known-differences.yaml`.
    pub fn committed() -> Result<Self> {
        Self::parse(COMMITTED).context("cannot use known-differences.yaml")
    }

    fn parse(text: &str) -> Result<Self> {
        let entries: Vec<Entry> = serde_saphyr::from_str(text)?;
        for Entry { reason, subjects, requests, differences, .. } in &entries {
            ensure!(!reason.trim().is_empty(), "an entry for {subjects:?} gives no reason");
            for patterns in [subjects, requests, differences] {
                let is_narrow = |pattern: &String| !pattern.replace("...", "").trim().is_empty();
                ensure!(
                    !patterns.is_empty() && patterns.iter().all(is_narrow),
                    "{patterns:?} matches nothing or everything, in the entry: {reason}"
                );
            }
        }
        Ok(Self(entries))
    }

    /// Whether the difference is a known one. It then counts towards [`Self::summary`].
    pub fn covers(&self, finding: &Finding<'_>) -> bool {
        let entry = self.0.iter().find(|entry| entry.covers(finding));
        entry.inspect(|entry| entry.matches.set(entry.matches.get() + 1)).is_some()
    }

    /// A line for each entry that was met, with how often.
    pub fn summary(&self) -> String {
        let met = self.0.iter().filter(|entry| entry.matches.get() > 0);
        met.map(|entry| format!("known, met {} times: {}\n", entry.matches.get(), entry.reason.trim())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "- {reason: why, subjects: [pods/v1], requests: ['... = []'], differences: [left 422...]}";

    #[test]
    fn an_entry_has_to_match_in_each_part() {
        let known = KnownDifferences::parse(ENTRY).unwrap();
        let covers = |subject, request: &str, difference| {
            known.covers(&Finding { subject, request: &["other".to_owned(), request.to_owned()], difference })
        };
        assert!(!covers("nodes/v1", "/a = []", "left 422"));
        assert!(!covers("pods/v1", "/a = [1]", "left 422"));
        assert!(!covers("pods/v1", "/a = []", "left 200"));
        assert_eq!(known.summary(), "");
        assert!(covers("pods/v1", "/a = []", "left 422"));
        assert_eq!(known.summary(), "known, met 1 times: why\n");
    }

    #[test]
    fn an_entry_needs_a_reason_and_narrow_patterns() {
        for (part, replacement) in [("why", "''"), ("[pods/v1]", "[]"), ("left 422...", "'...'"), ("reason", "cause")] {
            assert!(KnownDifferences::parse(&ENTRY.replace(part, replacement)).is_err(), "{part}");
        }
        KnownDifferences::committed().unwrap();
    }
}
