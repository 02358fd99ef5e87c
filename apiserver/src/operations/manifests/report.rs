//! Shows each bad file as a failing health check, `manifest/FILE`, which is how `coracle status` learns of it.

use std::collections::BTreeMap;

use coracle_runtime::health::{Health, Registered, Severity};

use super::files::ROOT;
use super::objects::Fault;
use crate::operations::diagnostics::clipped;

/// Each check is a line of `/readyz` and a series of `/metrics`.
const MAX_CHECKS: usize = 100;
const MAX_MESSAGE_BYTES: usize = 900;

/// For each bad file, its first fault and how many it has.
#[derive(Default)]
pub(super) struct Problems(BTreeMap<String, (Fault, usize)>);

impl Problems {
    /// The line 0 stands for the whole file.
    pub(super) fn add(&mut self, file: &str, fault: Fault) {
        let (first, count) = self.0.entry(file.to_owned()).or_insert((fault.clone(), 0));
        (*first, *count) = (fault.min(first.clone()), *count + 1);
    }

    fn messages(self) -> BTreeMap<String, String> {
        let unnamed = self.0.len().saturating_sub(MAX_CHECKS);
        let describe = |(file, (Fault { line, message }, count))| {
            let place = if line == 0 { String::new() } else { format!("line {line}: ") };
            let more = if count > 1 { format!(" (and {} more in this file)", count - 1) } else { String::new() };
            let message = clipped(&message, MAX_MESSAGE_BYTES).replace(char::is_control, " ");
            (file, format!("{place}{message}{more}"))
        };
        let mut messages: BTreeMap<_, _> = self.0.into_iter().take(MAX_CHECKS).map(describe).collect();
        if unnamed > 0 {
            messages.entry(ROOT.to_owned()).or_insert(format!("{unnamed} more files are bad"));
        }
        messages
    }
}

pub(super) struct Report {
    health: Health,
    /// By the file.
    shown: BTreeMap<String, (String, Registered)>,
}

impl Report {
    pub(super) fn new(health: Health) -> Self {
        Report { health, shown: BTreeMap::new() }
    }

    pub(super) fn show(&mut self, problems: Problems) {
        let mut earlier = std::mem::take(&mut self.shown);
        for (file, error) in problems.messages() {
            let check = match earlier.remove(&file) {
                Some((same, check)) if same == error => check,
                _ => {
                    tracing::error!(file, error, "a manifest cannot be applied");
                    let (name, reason) = (format!("manifest/{file}"), error.clone());
                    self.health.until_dropped(self.health.add(&name, Severity::Degraded, move || Err(reason.clone())))
                }
            };
            self.shown.insert(file, (error, check));
        }
    }
}
