//! A set of the fields of one built-in struct, by their positions in it.

use std::ops::{BitAnd, BitOr, Sub};

/// No built-in struct has more fields.
pub(crate) const MAX_FIELDS: usize = u64::BITS as usize;

/// It iterates in ascending order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Positions(u64);

impl Positions {
    pub(crate) const NONE: Positions = Positions(0);

    #[inline]
    pub(crate) fn has(self, position: usize) -> bool {
        self.0 >> position & 1 != 0
    }

    #[inline]
    pub(crate) fn add(&mut self, position: usize) {
        self.0 |= 1 << position;
    }

    #[inline]
    pub(crate) fn remove(&mut self, position: usize) {
        self.0 &= !(1 << position);
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn count_below(self, position: usize) -> usize {
        Positions(self.0 & ((1 << position) - 1)).len()
    }

    /// Whether `position` is above all that are in the set.
    #[inline]
    pub(crate) fn ends_before(self, position: usize) -> bool {
        self.0 >> position == 0
    }
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.0.count_ones() as usize;
        (count, Some(count))
    }
}

impl DoubleEndedIterator for Positions {
    fn next_back(&mut self) -> Option<usize> {
        let highest = self.0.checked_ilog2()? as usize;
        self.remove(highest);
        Some(highest)
    }
}

impl ExactSizeIterator for Positions {}

impl FromIterator<usize> for Positions {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(positions: I) -> Self {
        Positions(positions.into_iter().fold(0, |bits, position| bits | 1 << position))
    }
}

impl BitOr for Positions {
    type Output = Positions;

    fn bitor(self, other: Positions) -> Positions {
        Positions(self.0 | other.0)
    }
}

impl BitAnd for Positions {
    type Output = Positions;

    fn bitand(self, other: Positions) -> Positions {
        Positions(self.0 & other.0)
    }
}

impl Sub for Positions {
    type Output = Positions;

    fn sub(self, other: Positions) -> Positions {
        Positions(self.0 & !other.0)
    }
}
