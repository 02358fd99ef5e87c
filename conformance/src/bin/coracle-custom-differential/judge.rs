//! Sends requests to both servers, and keeps count of the answers and of the differences that are not known.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use coracle_conformance::{Answer, Client, Finding, KnownDifferences};
use futures_util::future::try_join;
use serde_json::Value;

use crate::Options;
use crate::outcome::differences;
use crate::step::Step;

/// What the list of known differences calls the generated resources.
const SUBJECT: &str = "custom resources";
const MAX_LINES: usize = 6;
const MAX_WIDTH: usize = 320;

pub struct Judge<'a> {
    pub servers: [Client; 2],
    options: &'a Options,
    known: KnownDifferences,
    /// For each action, how often it was sent and how often the reference accepted it.
    counts: RefCell<BTreeMap<String, [usize; 2]>>,
    unknown: Cell<usize>,
    printed: RefCell<BTreeSet<String>>,
}

impl<'a> Judge<'a> {
    pub fn new(servers: [Client; 2], options: &'a Options) -> Result<Self> {
        let (known, counts, unknown, printed) =
            (KnownDifferences::committed()?, RefCell::default(), Cell::default(), RefCell::default());
        Ok(Judge { servers, options, known, counts, unknown, printed })
    }

    /// `live` is the object as each server last showed it.
    pub async fn ask(&self, step: &Step, live: &[Value; 2]) -> Result<[Answer; 2]> {
        let [left, right] = &self.servers;
        Ok(try_join(step.send(left, &live[0]), step.send(right, &live[1])).await?.into())
    }

    pub fn differences(&self, answers: &[Answer; 2]) -> Vec<String> {
        differences(answers, self.options.messages)
    }

    /// `context` is what it takes to understand a difference, such as the definition.
    pub fn record(&self, step: &Step, accepted: bool, mut found: Vec<String>, context: impl FnOnce() -> Value) {
        let mut counts = self.counts.borrow_mut();
        let [sent, taken] = counts.entry(step.action.clone()).or_default();
        (*sent, *taken) = (*sent + 1, *taken + usize::from(accepted));

        let request = &[std::slice::from_ref(&step.action), &step.circumstances].concat();
        found.retain(|difference| !self.known.covers(&Finding { subject: SUBJECT, request, difference }));
        self.unknown.set(self.unknown.get() + usize::from(!found.is_empty()));
        // A path, or the start of two messages. The group is random, and is written in hex.
        let class = |text: &String| format!("{:.120}", text.replace(|c: char| c.is_ascii_hexdigit(), ""));
        found.retain(|difference| self.printed.borrow_mut().insert(class(difference)));
        if found.is_empty() {
            return;
        }
        println!("{SUBJECT}, {}: {} {}", request.join(", "), step.method, step.target);
        if self.options.verbose {
            found.iter().for_each(|difference| println!("    {difference}"));
            println!("    sent {}\n    context {}", step.body, context());
        } else {
            found.iter().take(MAX_LINES).for_each(|difference| println!("    {difference:.MAX_WIDTH$}"));
        }
    }

    /// Prints the totals. "Accepted" shows that agreement is more than both servers refusing.
    pub fn passes(&self) -> bool {
        println!("{:<28}{:>9}{:>9}", "Request", "Sent", "Accepted");
        for (action, [sent, accepted]) in self.counts.borrow().iter() {
            println!("{action:<28}{sent:>9}{accepted:>9}");
        }
        println!("{}{} requests showed a difference that is not known", self.known.summary(), self.unknown.get());
        self.unknown.get() == 0
    }
}
