//! The release of Kubernetes that a server answers as: a minor, and the feature gates that are on.

mod choice;
mod feature;
mod table;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::LazyLock;

pub use choice::BadGates;
pub use feature::Feature;

/// One of the minors that can be served, such as 1.35.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minor(u8);

impl Minor {
    pub const OLDEST: Minor = Minor(34);
    pub const NEWEST: Minor = Minor(37);

    pub fn all() -> impl Iterator<Item = Minor> {
        (Minor::OLDEST.0..=Minor::NEWEST.0).map(Minor)
    }

    /// 35 for 1.35.
    pub fn number(self) -> u8 {
        self.0
    }
}

impl Display for Minor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "1.{}", self.0)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} cannot be served; give one of {choices}", choices = Minor::all().map(|minor| minor.to_string()).collect::<Vec<_>>().join(", "))]
pub struct UnknownMinor(String);

impl FromStr for Minor {
    type Err = UnknownMinor;

    fn from_str(text: &str) -> Result<Self, UnknownMinor> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        Minor::all().find(|minor| minor.to_string() == bare).ok_or_else(|| UnknownMinor(text.to_owned()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Release {
    minor: Minor,
    /// A bit for each [`Feature`] that is on.
    features: [u64; 2],
}

impl Release {
    /// With the gates that are on by default.
    pub fn of(minor: Minor) -> Self {
        let on = table::gates(minor).filter(|gate| gate.is_on).filter_map(|gate| Feature::named(gate.name));
        on.fold(Release::bare(minor), Release::with)
    }

    /// With every gate off. Its defaults are those that all releases share.
    pub fn bare(minor: Minor) -> Self {
        Release { minor, features: [0; 2] }
    }

    fn with(mut self, feature: Feature) -> Self {
        self.features[feature as usize / 64] |= 1 << (feature as usize % 64);
        self
    }

    pub fn minor(self) -> Minor {
        self.minor
    }

    /// Whether it is 1.`number` or later. That is for the few rules that have no gate.
    pub fn is_at_least(self, number: u8) -> bool {
        self.minor.0 >= number
    }

    pub fn has(self, feature: Feature) -> bool {
        self.features[feature as usize / 64] & (1 << (feature as usize % 64)) != 0
    }
}

impl Default for Release {
    fn default() -> Self {
        static NEWEST: LazyLock<Release> = LazyLock::new(|| Release::of(Minor::NEWEST));
        *NEWEST
    }
}
