//! Get, list and watch.

use std::sync::Arc;

use coracle_kinds::selector::{FieldSelector, LabelSelector};
use coracle_schema::Value;
use coracle_storage::{At, Attributes, Entry, Revision, Selection, Start, Watch};

use super::custom::as_written;
use super::describer::INDEXED_FIELD;
use super::field_filter::holds;
use super::{Endpoint, Object, long_work};
use crate::ApiError;

#[derive(Debug, Clone, Default)]
pub struct Selectors {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
}

/// One page of a list.
#[derive(Default)]
pub struct Listing {
    pub items: Vec<Object>,
    pub revision: Option<Revision>,
    pub continue_token: Option<String>,
    pub remaining: Option<u64>,
}

impl Selectors {
    /// Whether no field but the name and the namespace is named.
    pub(super) fn is_on_metadata(&self) -> bool {
        self.fields.requirements.iter().all(|term| term.field.starts_with("metadata."))
    }

    fn matches_labels(&self, attributes: &Attributes) -> bool {
        self.labels.matches(|label| attributes.label(label))
    }

    fn matches(&self, key: &str, attributes: &Attributes) -> bool {
        self.matches_labels(attributes)
            && self.fields.matches(|field| match field {
                "metadata.name" => Some(super::split_key(key).1),
                "metadata.namespace" => Some(super::split_key(key).0),
                other => attributes.field(other),
            })
    }
}

impl Endpoint {
    pub async fn get(&self, namespace: &str, name: &str, not_older_than: Option<Revision>) -> Result<Object, ApiError> {
        let found = match self.computed()? {
            Some(all) => all
                .into_iter()
                .find(|value| super::meta(value, "name") == name)
                .map(|value| Object::loose(self.resource(), value)),
            None => self.collection().get(&self.key(namespace, name), not_older_than).await?.map(Object::Stored),
        };
        found.ok_or_else(|| ApiError::not_found(self.subject(name)))
    }

    /// The present state of an object, parsed.
    pub async fn find(&self, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        let Some(entry) = self.collection().get(&self.key(namespace, name), None).await? else { return Ok(None) };
        self.value(&self.converted(Object::Stored(entry)).await?).map(Some)
    }

    /// Lists one namespace, or all of them if `namespace` is empty.
    pub async fn list(
        &self,
        namespace: &str,
        selectors: &Selectors,
        at: At,
        limit: Option<usize>,
    ) -> Result<Listing, ApiError> {
        self.page(namespace, selectors, at, limit, |selection| selection).await
    }

    pub(super) async fn page(
        &self,
        namespace: &str,
        selectors: &Selectors,
        at: At,
        limit: Option<usize>,
        shape: impl FnOnce(Selection) -> Selection,
    ) -> Result<Listing, ApiError> {
        let selectors = self.in_stored_terms(selectors)?;
        if let Some(all) = self.computed()? {
            let selected = all.into_iter().filter(|value| {
                selectors.labels.matches(|label| value["metadata"]["labels"][label].as_str())
                    && selectors.fields.matches(|field| value["metadata"][field.strip_prefix("metadata.")?].as_str())
            });
            let items = selected.map(|value| Object::loose(self.resource(), value)).collect();
            return Ok(Listing { items, ..Listing::default() });
        }
        let field_filter = self.field_filter(&selectors);
        if self.custom().is_some() && !selectors.is_on_metadata() {
            long_work::announce(0).await;
        }
        let selection = shape(self.selection(namespace, selectors));
        let mut page = self.collection().list(&selection, at, limit).await?;
        if let Some(field_filter) = field_filter {
            page.entries = field_filter.entries(page.entries).await?;
        }
        Ok(Listing {
            items: page.entries.into_iter().map(Object::Stored).collect(),
            revision: Some(page.revision),
            continue_token: page.next.map(|token| token.to_string()),
            remaining: page.remaining,
        })
    }

    /// The caller passes the events through [`Self::field_filter`], if there is one.
    pub async fn watch(&self, namespace: &str, selectors: &Selectors, start: Start) -> Result<Watch, ApiError> {
        let selection = self.selection(namespace, self.in_stored_terms(selectors)?);
        Ok(self.collection().watch(selection, start).await?)
    }

    fn computed(&self) -> Result<Option<Vec<Value>>, ApiError> {
        self.served.behaviour.as_ref().map_or(Ok(None), |behaviour| behaviour.computed(self))
    }

    fn in_stored_terms(&self, selectors: &Selectors) -> Result<Selectors, ApiError> {
        let mut selectors = selectors.clone();
        for term in &mut selectors.fields.requirements {
            term.field = self.resource().selectable(&term.field).map_err(ApiError::bad_request)?.to_owned();
        }
        Ok(selectors)
    }

    /// Narrows the keys to look at as far as the selectors allow, and filters the rest.
    fn selection(&self, namespace: &str, selectors: Selectors) -> Selection {
        let fields = &selectors.fields;
        let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
        let namespace = namespace.or(fields.exact("metadata.namespace")).filter(|_| self.resource().namespaced);
        let mut selection = match (namespace, fields.exact("metadata.name")) {
            (Some(namespace), Some(name)) => Selection::key(self.key(namespace, name)),
            (None, Some(name)) if !self.resource().namespaced => Selection::key(name),
            (Some(namespace), None) => Selection::prefix(self.key(namespace, "")),
            (None, _) => Selection::all(),
        };
        if let Some(node) = fields.exact(INDEXED_FIELD).filter(|_| self.custom().is_none()) {
            selection = selection.indexed(INDEXED_FIELD, node);
        }
        if selectors.labels.is_empty() && fields.requirements.is_empty() {
            return selection;
        }
        if self.custom().is_none() || selectors.is_on_metadata() {
            return selection.matching(move |key, attributes| selectors.matches(key, attributes));
        }
        let (versions, filtered_later) = (self.served.versions.clone(), self.field_filter(&selectors).is_some());
        selection.filter(Arc::new(move |entry: &Entry| {
            let object = Object::Loose { record: entry.value().clone(), revision: None };
            // A record that cannot be read is selected, so that converting it reports the failure.
            let fields_hold =
                || as_written(&versions, &object).ok().is_none_or(|value| holds(&selectors.fields, &value));
            selectors.matches_labels(entry.attributes()) && (filtered_later || fields_hold())
        }))
    }
}
