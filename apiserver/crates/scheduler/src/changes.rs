//! The sorts of change that may let a pod fit.

use std::ops::{BitOr, BitOrAssign};

/// A set of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Changes(u8);

impl Changes {
    pub const NONE: Changes = Changes(0);
    pub const NODES: Changes = Changes(1);
    /// A pod left a node, or needs less of it.
    pub const DEPARTURES: Changes = Changes(2);
    pub const ARRIVALS: Changes = Changes(4);
    pub const PODS: Changes = Changes::DEPARTURES.and(Changes::ARRIVALS);
    pub const STORAGE: Changes = Changes(8);
    pub const DEVICES: Changes = Changes(16);

    pub const fn and(self, other: Changes) -> Changes {
        Changes(self.0 | other.0)
    }

    pub fn overlap(self, other: Changes) -> bool {
        self.0 & other.0 != 0
    }

    pub fn when(self, condition: bool) -> Changes {
        if condition { self } else { Changes::NONE }
    }
}

impl BitOr for Changes {
    type Output = Changes;

    fn bitor(self, other: Changes) -> Changes {
        self.and(other)
    }
}

impl BitOrAssign for Changes {
    fn bitor_assign(&mut self, other: Changes) {
        *self = self.and(other);
    }
}
