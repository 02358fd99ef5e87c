//! What is kept of each object between decisions.

mod interner;
mod meta;
mod node;
mod outline;
mod pod;

use std::hash::BuildHasher;

use coracle_schema::Text;
use coracle_storage::Entry;

pub use self::interner::Interner;
pub use self::meta::{Labels, Meta, Owner};
pub use self::node::{Node, Readiness, SIMULATED};
pub use self::outline::Outline;
pub use self::pod::{DeviceClaim, JOB_TRACKING, JobRun, Phase, Pod, PodSpec, VolumeClaim};
use crate::{Document, Kind};

/// The ways to find digests other than by their key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Index {
    /// By the uid of the controller. Those without one are under their namespace.
    Controller,
    /// By a node's name.
    Node,
    /// By the key of a PersistentVolumeClaim.
    Claim,
    /// By the key of a ResourceClaim.
    DeviceClaim,
    /// By the name of a PersistentVolume.
    Volume,
    /// By the name of a storage class, for what is not bound yet.
    UnboundClass,
    /// By the key of a Service.
    Service,
    /// By the key of a ServiceAccount.
    Account,
    /// By the name of a pool of devices.
    Pool,
    /// By a [`label_place`]: a pod under each of its labels, and a Service under one that it selects.
    Label,
}

/// A hash, which is short enough to be held inline. So whoever looks something up by it has to check the labels.
pub fn label_place(namespace: &str, name: &str, value: &str) -> Text {
    let hash = foldhash::fast::FixedState::default().hash_one((namespace, name, value));
    let mut place = Text::new();
    (0..8).for_each(|shift| place.push(char::from((hash >> (shift * 7)) as u8 & 0x7f)));
    place
}

pub trait Digest: Send + Sync + Sized + 'static {
    fn read(object: &Document, interner: &mut Interner) -> Self;

    fn meta(&self) -> &Meta;

    /// Where it is found, besides under its controller.
    fn places(&self) -> Vec<(Index, Text)> {
        Vec::new()
    }

    /// Tells without parsing whether an object is of interest.
    fn wants(_kind: &Kind, _entry: &Entry) -> bool {
        true
    }

    /// Whether [`Self::read`] looks at nothing but the metadata of this kind.
    fn reads_only_metadata(_kind: &Kind) -> bool {
        false
    }
}
