//! Selections of pods.

use std::hash::{Hash, Hasher};

use coracle_cluster::Labels;
use coracle_kinds::selector::LabelSelector;
use coracle_schema::{Cursor, Text, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector(pub LabelSelector);

impl Hash for Selector {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_string().hash(state);
    }
}

impl Selector {
    /// `None` if it selects nothing, as an absent or broken selector does.
    pub fn read(selector: &Value) -> Option<Self> {
        LabelSelector::from_object(&Cursor::untyped(selector).present()?).ok().map(Selector)
    }

    pub fn selects(selector: &Option<Self>, labels: &Labels) -> bool {
        selector.as_ref().is_some_and(|selector| labels.satisfy(&selector.0))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PodSelector {
    pub labels: Option<Selector>,
    pub namespaces: Box<[Text]>,
    /// Selects namespaces besides the named ones.
    pub namespace_labels: Option<Selector>,
}

impl PodSelector {
    pub fn within(namespace: &str, labels: Option<Selector>) -> Self {
        PodSelector { labels, namespaces: [namespace.into()].into(), namespace_labels: None }
    }
}
