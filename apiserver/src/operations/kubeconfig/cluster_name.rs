//! What a kubeconfig calls its cluster. kubectl merges files by their entries' names, and keeps only the first of each.

use std::fmt;
use std::str::FromStr;

const DEFAULT: &str = "coracle";
const MAX_BYTES: usize = 253;

/// Letters, digits and `-._:/@`, so that it needs no quotes in a shell. `coracle` by default.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterName(String);

impl ClusterName {
    /// The name of the cluster's entry and of its context, as YAML.
    pub(super) fn entry(&self) -> String {
        if self.0 == DEFAULT { self.0.clone() } else { super::quoted(&self.0) }
    }

    /// The name of a user's entry, as YAML. The same user has another certificate in each cluster.
    pub(super) fn user_entry(&self, user: &str) -> String {
        if self.0 == DEFAULT { super::quoted(user) } else { super::quoted(&format!("{user}@{self}")) }
    }
}

impl Default for ClusterName {
    fn default() -> Self {
        ClusterName(DEFAULT.to_owned())
    }
}

impl FromStr for ClusterName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:/@".contains(c));
        let is_valid = is_plain && text.starts_with(char::is_alphanumeric) && text.len() <= MAX_BYTES;
        let name = is_valid.then(|| ClusterName(text.to_owned()));
        name.ok_or("give up to 253 letters, digits and -._:/@, beginning with a letter or a digit")
    }
}

impl fmt::Display for ClusterName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
