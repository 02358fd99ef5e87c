//! The format of a file of cases.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

type Fields = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "let")]
    variables: Fields,
    #[serde(default)]
    setup: Vec<Fields>,
    cases: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    beyond: Option<String>,
    needs: Option<Need>,
    since: Option<String>,
    until: Option<String>,
    /// Makes one case per entry, with that entry's variables.
    variants: Option<BTreeMap<String, Fields>>,
    steps: Vec<Fields>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    /// The garbage collector, the namespace controller and their like.
    Controllers,
    /// Minutes, on a server with the default compaction interval.
    Time,
}

pub struct Case {
    /// `file/name`, with `/variant` after it for a variant.
    pub name: String,
    /// Why kube-apiserver fails this case.
    pub beyond: Option<String>,
    pub needs: Option<Need>,
    /// The minors in which it holds, such as 36 for 1.36.
    pub minors: RangeInclusive<u8>,
    pub variables: Fields,
    /// The rows of each step. They are independent, so one failure does not hide the next.
    pub steps: Vec<Vec<Step>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    #[serde(rename = "do")]
    pub request: Option<String>,
    pub body: Option<Value>,
    pub from: Option<Value>,
    pub text: Option<String>,
    pub protobuf: Option<Value>,
    #[serde(rename = "type")]
    pub content_type: Option<String>,
    pub accept: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub anonymous: bool,

    pub code: Option<Value>,
    pub fails: Option<String>,
    pub invalid: Option<Value>,
    pub message: Option<Value>,
    pub want: Option<Value>,
    pub names: Option<Value>,
    pub warnings: Option<Value>,
    pub want_headers: Option<Value>,

    pub open: Option<String>,
    pub read: Option<String>,
    pub events: Option<Vec<Value>>,
    #[serde(default)]
    pub ends: bool,

    #[serde(rename = "as")]
    pub save: Option<String>,
    pub headers_as: Option<String>,
    #[serde(rename = "for")]
    pub repeat: Option<Repeat>,
    #[serde(default)]
    pub concurrently: bool,
    pub tally: Option<Value>,
    #[serde(default)]
    pub eventually: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Repeat {
    Times(u16),
    Values(Vec<Value>),
}

impl Repeat {
    pub fn values(&self) -> Vec<Value> {
        match self {
            Self::Times(count) => (0..*count).map(|index| index.to_string().into()).collect(),
            Self::Values(values) => values.clone(),
        }
    }
}

fn minor(version: Option<&str>, unbounded: u8) -> Result<u8> {
    let number = version.map_or(Some(unbounded), |version| version.strip_prefix("1.")?.parse().ok());
    number.context("`since` and `until` take a version such as \"1.36\"")
}

impl Case {
    pub fn parse_file(file: &str, text: &str) -> Result<Vec<Self>> {
        let parsed: File = serde_saphyr::from_str(text).with_context(|| format!("cannot read {file}.yaml"))?;
        let mut cases = Vec::new();
        for entry in &parsed.cases {
            let name = format!("{file}/{}", entry.name);
            let variants = match &entry.variants {
                Some(all) => all.iter().map(|(variant, own)| (format!("{name}/{variant}"), own.clone())).collect(),
                None => vec![(name.clone(), Fields::new())],
            };
            ensure!(!entry.steps.is_empty() && !variants.is_empty(), "{name} checks nothing");
            for (name, own) in variants {
                let steps = parsed.setup.iter().chain(&entry.steps).map(rows).collect::<Result<_>>();
                let steps = steps.with_context(|| format!("cannot read {name}"))?;
                let variables = parsed.variables.clone().into_iter().chain(own).collect();
                let minors = minor(entry.since.as_deref(), u8::MIN)?..=minor(entry.until.as_deref(), u8::MAX)?;
                cases.push(Self { name, beyond: entry.beyond.clone(), needs: entry.needs, minors, variables, steps });
            }
        }
        Ok(cases)
    }

    pub fn listing(&self) -> String {
        match (&self.beyond, self.needs) {
            (Some(reason), _) => format!("{} (beyond kube-apiserver: {reason})", self.name),
            (None, Some(Need::Controllers)) => format!("{} (needs controllers)", self.name),
            (None, Some(Need::Time)) => format!("{} (needs --slow)", self.name),
            (None, None) => self.name.clone(),
        }
    }
}

/// Lays each row of `each` over the step's other fields.
fn rows(step: &Fields) -> Result<Vec<Step>> {
    let mut shared = step.clone();
    let rows: Vec<Fields> = shared.remove("each").map_or_else(|| Ok(vec![Fields::new()]), serde_json::from_value)?;
    ensure!(!rows.is_empty(), "`each` has no rows");
    rows.into_iter().map(|row| Step::parse(shared.clone().into_iter().chain(row).collect())).collect()
}

impl Step {
    /// Refuses a step with an expectation that would never be looked at.
    fn parse(fields: Fields) -> Result<Self> {
        let step: Self = serde_json::from_value(fields.into())?;
        ensure!(step.request.is_some() != step.read.is_some(), "a step needs either `do` or `read`");
        let on_body = [&step.want, &step.names, &step.invalid, &step.message, &step.tally];
        let on_body = on_body.iter().any(|field| field.is_some()) || step.fails.is_some();
        ensure!(!(on_body && step.is_stream()), "a watch is checked with `events` and `ends` only");
        let on_head = step.code.is_some() || step.warnings.is_some() || step.want_headers.is_some();
        ensure!(!(on_head && step.read.is_some()), "`read` is checked with `events` and `ends` only");
        ensure!(!(step.concurrently && step.is_stream()), "watches cannot be read `concurrently`");
        ensure!(step.tally.is_none() || step.concurrently, "`tally` needs `concurrently`");
        ensure!(step.repeat.as_ref().is_none_or(|repeat| !repeat.values().is_empty()), "`for` has no values");
        Ok(step)
    }

    pub fn is_stream(&self) -> bool {
        self.open.is_some() || self.read.is_some() || self.events.is_some() || self.ends
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_that_would_check_less_than_they_say_are_refused() {
        for (steps, expected) in [
            ("", "checks nothing"),
            ("{do: GET /, wnat: 1}", "unknown field `wnat`"),
            ("{want: 1}", "either `do` or `read`"),
            ("{do: GET /, each: []}", "no rows"),
            ("{do: GET /, for: 0}", "no values"),
            ("{do: GET /, events: [], want: 1}", "`events` and `ends` only"),
            ("{read: w, code: 200}", "`events` and `ends` only"),
        ] {
            let error = Case::parse_file("f", &format!("cases: [{{name: c, steps: [{steps}]}}]")).err().unwrap();
            assert!(format!("{error:#}").contains(expected), "{steps}: {error:#}");
        }
    }
}
