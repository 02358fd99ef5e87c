//! What the first round of mutation leaves for the second. There is no third.
//!
//! In the second, every built-in plugin runs again. A webhook or a policy does only if it asks for reinvocation, and the
//! object has changed since its turn.

use std::collections::HashSet;

use coracle_schema::Value;

#[derive(Default)]
pub(crate) struct Rounds {
    pub(super) is_second: bool,
    /// Set by a plugin that has changed the object.
    pub(super) wants_second: bool,
    pub(super) webhooks: Turns,
    pub(super) policies: Turns,
}

/// Those of one plugin's webhooks or policies that ask for reinvocation.
#[derive(Default)]
pub(super) struct Turns {
    /// Those that have seen the object as it is,
    current: Vec<String>,
    /// and those that have not.
    outdated: HashSet<String>,
    /// The object as the plugin left it, if any is current.
    left: Option<Value>,
}

impl Rounds {
    /// Whether to run the chain again.
    pub(super) fn advance(&mut self) -> bool {
        !std::mem::replace(&mut self.is_second, true) && self.wants_second
    }
}

impl Turns {
    pub(super) fn begin(&mut self, object: &Value) {
        if self.left.take().is_some_and(|left| left != *object) {
            self.object_changed();
        }
    }

    pub(super) fn is_outdated(&self, identity: &str) -> bool {
        self.outdated.contains(identity)
    }

    pub(super) fn has_seen(&mut self, identity: String) {
        self.current.push(identity);
    }

    pub(super) fn object_changed(&mut self) {
        self.outdated.extend(self.current.drain(..));
    }

    pub(super) fn end(&mut self, object: &Value) {
        self.left = (!self.current.is_empty()).then(|| object.clone());
    }
}
