//! The Pod Security levels that a namespace's labels ask for.

use std::fmt;

pub(super) const PREFIX: &str = "pod-security.kubernetes.io/";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

const LEVELS: [(Level, &str); 3] =
    [(Level::Privileged, "privileged"), (Level::Baseline, "baseline"), (Level::Restricted, "restricted")];

/// A level as one release of Kubernetes defined it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Standard {
    pub(super) level: Level,
    /// The 30 of `v1.30`, or `None` for the latest.
    pub(super) minor: Option<u64>,
}

impl fmt::Display for Standard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = LEVELS[self.level as usize].1;
        match self.minor {
            Some(minor) => write!(out, "{level}:v1.{minor}"),
            None => write!(out, "{level}:latest"),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Policy {
    pub(super) enforce: Standard,
    pub(super) audit: Standard,
    pub(super) warn: Standard,
}

/// A label that cannot be read.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct BadLabel {
    pub(crate) key: &'static str,
    pub(crate) value: String,
    pub(crate) rule: &'static str,
}

/// The labels for the level and the version of each mode, in the order of [`Policy::standards`].
pub(super) const LABELS: [[&str; 2]; 3] = [
    ["pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/enforce-version"],
    ["pod-security.kubernetes.io/audit", "pod-security.kubernetes.io/audit-version"],
    ["pod-security.kubernetes.io/warn", "pod-security.kubernetes.io/warn-version"],
];

impl Policy {
    pub(super) fn standards(&self) -> [Standard; 3] {
        [self.enforce, self.audit, self.warn]
    }

    /// Lays labels over this policy. A level that cannot be read is enforced as the strictest, and is otherwise off.
    pub(super) fn with_labels<'a>(mut self, label: impl Fn(&str) -> Option<&'a str>) -> (Policy, Vec<BadLabel>) {
        let mut bad = Vec::new();
        let modes = [
            (&mut self.enforce, Level::Restricted),
            (&mut self.audit, Level::Privileged),
            (&mut self.warn, Level::Privileged),
        ];
        for ((standard, fallback), [level_key, version_key]) in modes.into_iter().zip(LABELS) {
            if let Some(text) = label(level_key) {
                standard.level = level(text).unwrap_or_else(|| {
                    let rule = "must be one of privileged, baseline, restricted";
                    bad.push(BadLabel { key: level_key, value: text.to_owned(), rule });
                    fallback
                });
            }
            if let Some(text) = label(version_key) {
                standard.minor = minor(text);
                if standard.minor.is_none() && text != "latest" {
                    bad.push(BadLabel {
                        key: version_key,
                        value: text.to_owned(),
                        rule: r#"must be "latest" or "v1.x""#,
                    });
                }
            }
        }
        (self, bad)
    }

    /// The same for a namespace, where the authors of workloads are by default warned of what will be enforced.
    pub(super) fn of_namespace<'a>(self, label: impl Fn(&str) -> Option<&'a str>) -> (Policy, Vec<BadLabel>) {
        let (mut policy, bad) = self.with_labels(&label);
        let [[enforce, _], _, [warn, warn_version]] = LABELS;
        if label(warn).is_none() && label(enforce).and_then(level) > Some(policy.warn.level) {
            policy.warn.level = policy.enforce.level;
            if label(warn_version).is_none() {
                policy.warn.minor = policy.enforce.minor;
            }
        }
        (policy, bad)
    }

    /// The policy that the `defaults` of a PodSecurityConfiguration give. Their keys are labels without the prefix.
    pub(crate) fn from_defaults<'a>(default: impl Fn(&str) -> Option<&'a str>) -> Result<Policy, BadLabel> {
        let (policy, bad) = Policy::default().with_labels(|label| default(label.strip_prefix(PREFIX)?));
        match bad.into_iter().next() {
            Some(bad) => Err(BadLabel { key: bad.key.trim_start_matches(PREFIX), ..bad }),
            None => Ok(policy),
        }
    }

    pub(crate) fn is_default_key(key: &str) -> bool {
        LABELS.as_flattened().iter().any(|label| label.strip_prefix(PREFIX) == Some(key))
    }
}

fn level(text: &str) -> Option<Level> {
    LEVELS.iter().find(|(_, name)| *name == text).map(|(level, _)| *level)
}

fn minor(text: &str) -> Option<u64> {
    let digits = text.strip_prefix("v1.")?;
    digits.parse().ok().filter(|minor: &u64| minor.to_string() == digits)
}
