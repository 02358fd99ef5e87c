//! What a run found for each resource: how often the servers differed, and each distinct unknown difference.

use std::collections::BTreeSet;

use coracle_conformance::{Answer, Finding, KnownDifferences};
use serde_json::Value;

use crate::generator::Generated;
use crate::outcome::Difference;
use crate::subject::Subject;

const MAX_LINES: usize = 6;
const MAX_WIDTH: usize = 320;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    Create,
    Update,
    Status,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    sent: usize,
    accepted: usize,
    /// Requests whose differences are all on the list of known ones.
    known: usize,
    differed: usize,
}

impl Tally {
    fn cells(self) -> [String; 4] {
        [self.sent, self.accepted, self.known, self.differed].map(|count| count.to_string())
    }
}

/// The first request that showed a difference.
struct Example {
    cause: String,
    lines: Vec<String>,
    object: Value,
}

pub struct Report {
    name: String,
    has_seeds: bool,
    /// By [`Write`].
    tallies: [Tally; 3],
    classes: BTreeSet<String>,
    examples: Vec<Example>,
    notes: Vec<String>,
}

impl Report {
    pub fn new(subject: &Subject) -> Self {
        Self {
            name: subject.name(),
            has_seeds: !subject.seeds.is_empty(),
            tallies: Default::default(),
            classes: BTreeSet::new(),
            examples: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn record(
        &mut self,
        write: Write,
        seed: &Value,
        sent: &Generated,
        accepted: bool,
        mut found: Vec<Difference>,
        known: &KnownDifferences,
    ) {
        let agreed = found.is_empty();
        if !agreed {
            let request = sent.traits(seed);
            found.retain(|one| {
                !known.covers(&Finding { subject: &self.name, request: &request, difference: &one.text })
            });
        }
        let tally = &mut self.tallies[write as usize];
        tally.sent += 1;
        tally.accepted += usize::from(accepted);
        tally.known += usize::from(!agreed && found.is_empty());
        tally.differed += usize::from(!found.is_empty());
        let new = found.into_iter().filter(|difference| self.classes.insert(difference.class.clone()));
        let lines: Vec<String> = new.map(|difference| difference.text).collect();
        if !lines.is_empty() {
            let changes = if sent.changes.is_empty() { "unchanged".to_owned() } else { sent.changes.join("; ") };
            let cause = format!("{write:?} {}: {changes}", seed["metadata"]["name"]);
            self.examples.push(Example { cause, lines, object: sent.object.clone() });
        }
    }

    /// Records a fault of a seed, which is no difference between the servers.
    pub fn note(&mut self, seed: &Value, what: &str, answer: &Answer) {
        self.notes.push(format!("seed {} {what}: {}", seed["metadata"]["name"], answer.body["message"]));
    }

    pub fn passes(&self) -> bool {
        self.has_seeds && self.tallies.iter().all(|tally| tally.differed == 0)
    }

    pub fn differences(&self, verbose: bool) -> String {
        let (max_lines, max_width) = if verbose { (usize::MAX, usize::MAX) } else { (MAX_LINES, MAX_WIDTH) };
        let mut lines: Vec<String> = self.notes.iter().map(|note| format!("{} {note}", self.name)).collect();
        for example in &self.examples {
            lines.push(format!("{} {}", self.name, example.cause));
            lines.extend(example.lines.iter().take(max_lines).map(|line| format!("    {line}")));
            if example.lines.len() > max_lines {
                lines.push(format!("    and {} more", example.lines.len() - max_lines));
            }
            lines.extend(verbose.then(|| format!("    sent {}", example.object)));
        }
        let printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
        lines.iter().flat_map(|line| line.chars().take(max_width).map(printable).chain(['\n'])).collect()
    }

    fn verdict(&self) -> &'static str {
        match (self.has_seeds, self.passes()) {
            (false, _) => "no seeds",
            (true, false) => "differs",
            (true, true) => "ok",
        }
    }
}

/// "Accepted" counts what the reference accepted, and shows that agreement is more than both refusing.
pub fn table(reports: &[Report]) -> String {
    let row = |name: &str, cells: Vec<String>, verdict: &str| {
        format!("{name:<66}{}  {verdict}\n", cells.iter().map(|cell| format!("{cell:>9}")).collect::<String>())
    };
    let cells = |tallies: [Tally; 3]| tallies.into_iter().flat_map(Tally::cells).collect();
    let headings =
        ["Creates", "Updates", "Statuses"].into_iter().flat_map(|write| [write, "Accepted", "Known", "Differ"]);
    let mut text = row("Resource", headings.map(str::to_owned).collect(), "Result");
    let mut totals = [Tally::default(); 3];
    for report in reports {
        text += &row(&report.name, cells(report.tallies), report.verdict());
        for (total, tally) in totals.iter_mut().zip(report.tallies) {
            total.sent += tally.sent;
            total.accepted += tally.accepted;
            total.known += tally.known;
            total.differed += tally.differed;
        }
    }
    text + &row("All", cells(totals), if reports.iter().all(Report::passes) { "ok" } else { "failed" })
}
