//! Namespaces end in two steps: a deletion marks them, and they go once they are empty.

use coracle_registry::Behaviour;

pub(super) struct Namespace;

impl Behaviour for Namespace {
    fn terminates_first(&self) -> bool {
        true
    }
}
