//! The position of a write in the store's history.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

/// One counter orders all writes of a store. Clients know it as `resourceVersion`.
///
/// A fresh store is at revision 1, because clients use 0 to mean "any".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(u64);

impl Revision {
    pub(crate) const FIRST: Self = Self(1);

    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    pub const fn get(self) -> u64 {
        self.0
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub(crate) fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Revision {
    type Err = ParseIntError;

    /// Accepts decimal digits only.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // `u64` takes a leading plus sign, which Kubernetes refuses. A sign alone yields the fitting error.
        let text = if text.starts_with('+') { "+" } else { text };
        text.parse().map(Self)
    }
}
