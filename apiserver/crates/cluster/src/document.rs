//! A whole object, for as long as one decision takes.

use std::ops::Deref;

use coracle_kinds::selector::LabelSelector;
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Value};

use crate::{Kind, Meta, kinds};

#[derive(Debug, Clone)]
pub struct Document {
    pub meta: Meta,
    pub value: Value,
}

impl Deref for Document {
    type Target = Meta;

    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl Document {
    pub fn new(kind: &'static Kind, value: Value) -> Self {
        Document { meta: Meta::read(kind, &value["metadata"]), value }
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor::unnamed(&self.value, self.kind.ty())
    }

    /// A field by its dotted path. In a debug build, one that the kind lacks panics.
    #[track_caller]
    pub fn get(&self, path: &str) -> Cursor<'_> {
        self.root().get(path)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][name].as_str()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.get("metadata.finalizers").strings().any(|finalizer| finalizer == name)
    }

    /// Whether the condition of this type is `True`.
    pub fn holds(&self, condition: &str) -> bool {
        conditions::is_true(&self.value, condition)
    }

    /// `None` if it selects nothing, as an absent or broken selector does.
    pub fn selector(&self) -> Option<LabelSelector> {
        let selector = Cursor::untyped(&self.value["spec"]["selector"]).present()?;
        match [&kinds::SERVICES, &kinds::REPLICATION_CONTROLLERS].contains(&self.kind) {
            true => LabelSelector::from_labels(&selector).ok(),
            false => LabelSelector::from_object(&selector).ok(),
        }
    }
}
