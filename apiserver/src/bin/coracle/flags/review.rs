//! Reads the flags of `coracle serve` as kube-apiserver would, and takes out those that clap is not to see.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::{Arg, ArgAction, Command};

use super::stock::{self, Class, Form, Stock};

/// The flags that have no effect, each with the reason. They are known before there is a log.
#[derive(Default)]
pub struct Ignored(BTreeMap<String, &'static str>);

impl Ignored {
    pub fn log(self) {
        for (name, reason) in self.0 {
            tracing::warn!("--{name} is ignored: {reason}");
        }
    }
}

#[derive(Default)]
pub(super) struct Review {
    /// For clap. A long flag and its value are one word.
    pub(super) words: Vec<OsString>,
    pub(super) ignored: Ignored,
    pub(super) refusals: Vec<String>,
}

/// A long flag, or any other word.
pub(crate) struct Word {
    /// Without its dashes, and empty for any other word.
    pub(crate) name: String,
    pub(crate) value: Option<OsString>,
}

fn own<'a>(serve: &'a Command, name: &str) -> Option<&'a Arg> {
    let is_alias = |flag: &Arg| flag.get_all_aliases().is_some_and(|aliases| aliases.contains(&name));
    serve.get_arguments().find(|flag| flag.get_long() == Some(name) || is_alias(flag))
}

/// Joins each flag with its value. As in kube-apiserver, `_` in a name stands for `-`, and an empty word for nothing.
pub(crate) fn split(serve: &Command, words: impl IntoIterator<Item = OsString>) -> Vec<Word> {
    let (mut words, mut found) = (words.into_iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let Some(flag) = word.as_bytes().strip_prefix(b"--").filter(|flag| !matches!(flag, [] | [b'=', ..])) else {
            found.extend((!word.is_empty()).then(|| Word { name: String::new(), value: Some(word) }));
            continue;
        };
        let mut parts = flag.splitn(2, |byte| *byte == b'=');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default()).replace('_', "-");
        let needs_value = match own(serve, &name) {
            Some(flag) => {
                flag.get_action().takes_values() && flag.get_num_args().is_none_or(|count| count.min_values() > 0)
            }
            None => stock::find(&name).is_some_and(|flag| flag.form != Form::Bool),
        };
        let is_value = |next: &OsString| match needs_value {
            true => !next.as_bytes().starts_with(b"--"),
            false => !next.is_empty() && !next.as_bytes().starts_with(b"-"),
        };
        let value = parts.next().map(|value| OsStr::from_bytes(value).to_owned()).or_else(|| words.next_if(is_value));
        found.push(Word { name, value });
    }
    found
}

impl Word {
    fn joined(&self) -> OsString {
        match (self.name.as_str(), &self.value) {
            ("", word) => word.clone().unwrap_or_default(),
            (name, None) => format!("--{name}").into(),
            (name, Some(value)) => [OsStr::new(&format!("--{name}=")), value].into_iter().collect(),
        }
    }

    /// Templates write `--flag=` for a flag that is not set.
    fn unsets(&self, flag: &Arg) -> bool {
        let is_optional = matches!(flag.get_action(), ArgAction::Set) && flag.get_default_values().is_empty();
        is_optional && self.value.as_ref().is_some_and(|value| value.is_empty())
    }
}

impl Review {
    pub(super) fn of(serve: &Command, words: &[Word]) -> Self {
        let mut review = Review::default();
        let last_places: BTreeMap<&str, usize> = words.iter().map(|word| word.name.as_str()).zip(0..).collect();
        for (place, word) in words.iter().enumerate() {
            let last = last_places[word.name.as_str()];
            match (own(serve, &word.name), stock::find(&word.name)) {
                (Some(flag), _) if words[last].unsets(flag) => {
                    review.ignored.0.insert(word.name.clone(), "its value is empty");
                }
                (Some(flag), _) if word.unsets(flag) => {}
                (None, Some(flag)) if place == last || flag.form == Form::List => review.class(flag, word),
                (None, Some(_)) => {}
                _ => review.words.push(word.joined()),
            }
        }
        review
    }

    fn class(&mut self, flag: &Stock, word: &Word) {
        let (name, bare) = (flag.name, (flag.form == Form::Bool).then_some("true".into()));
        let text = word.value.as_ref().map(|value| value.to_string_lossy()).or(bare);
        let value = text.ok_or_else(|| "give a value".to_owned()).and_then(|text| flag.form.canonical(&text));
        match (value, flag.class) {
            (Err(problem), _) => self.refusals.push(format!("bad value for --{name}: {problem}")),
            (Ok(_), Class::Ignored(reason)) => drop(self.ignored.0.insert(name.to_owned(), reason)),
            (Ok(value), Class::Refused { harmless, .. }) if harmless.contains(&value.as_str()) => {}
            (Ok(value), Class::Refused { cure, .. }) => {
                let shown = if flag.form == Form::Bool { format!("{name}={value}") } else { name.to_owned() };
                self.refusals.push(format!("--{shown} is not supported: {cure}"));
            }
        }
    }
}
