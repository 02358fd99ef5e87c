//! Field selectors on a custom resource with a conversion webhook.
//!
//! Such a field may exist only after conversion, which the store's own filter cannot wait for. So these terms are
//! applied to what the store returns: a page may then be short, as the API allows.

use std::sync::Arc;

use coracle_kinds::columns;
use coracle_kinds::selector::FieldSelector;
use coracle_schema::Cursor;
use coracle_storage::{At, Entry, Event, Revision, Selection};

use super::{Endpoint, Object, Selectors};
use crate::ApiError;

pub struct FieldFilter {
    endpoint: Endpoint,
    fields: FieldSelector,
}

/// Whether the terms hold for a whole custom object.
pub(super) fn holds(fields: &FieldSelector, object: &coracle_schema::Value) -> bool {
    let object = Cursor::untyped(object);
    fields.requirements.iter().all(|term| (columns::text(&object.get(&term.field)) == term.value) == term.equal)
}

impl Endpoint {
    /// `None` if the store can apply the selectors itself.
    pub fn field_filter(&self, selectors: &Selectors) -> Option<FieldFilter> {
        let needed = self.custom()?.has_webhook() && !selectors.is_on_metadata();
        needed.then(|| FieldFilter { endpoint: self.clone(), fields: selectors.fields.clone() })
    }
}

impl FieldFilter {
    async fn verdicts(&self, entries: impl Iterator<Item = Arc<Entry>>) -> Result<Vec<bool>, ApiError> {
        let mut objects: Vec<Object> = entries.map(Object::Stored).collect();
        self.endpoint.convert_all(&mut objects).await?;
        objects.iter().map(|object| Ok(holds(&self.fields, &self.endpoint.value(object)?))).collect()
    }

    pub(super) async fn entries(&self, entries: Vec<Arc<Entry>>) -> Result<Vec<Arc<Entry>>, ApiError> {
        let verdicts = self.verdicts(entries.clone().into_iter()).await?;
        Ok(entries.into_iter().zip(verdicts).filter_map(|(entry, selected)| selected.then_some(entry)).collect())
    }

    /// An object that enters or leaves the selection is added or deleted.
    pub async fn events(&self, events: Vec<Event>) -> Result<Vec<Event>, ApiError> {
        // For each event, the states before and after it.
        let mut states = Vec::new();
        for event in &events {
            states.push(match event {
                Event::Added(entry) => [None, Some(entry.clone())],
                Event::Modified(entry) => [self.before(entry).await?, Some(entry.clone())],
                Event::Deleted { entry, .. } => [Some(entry.clone()), None],
                _ => [None, None],
            });
        }
        let present: Vec<Arc<Entry>> = states.iter().flatten().flatten().cloned().collect();
        let mut verdicts = self.verdicts(present.into_iter()).await?.into_iter();
        let filtered = events.into_iter().zip(states).filter_map(|(event, states)| {
            match (event, states.map(|state| state.filter(|_| verdicts.next() == Some(true)))) {
                (Event::Modified(_), [None, Some(after)]) => Some(Event::Added(after)),
                (Event::Modified(after), [Some(entry), None]) => {
                    Some(Event::Deleted { entry, revision: after.revision() })
                }
                (Event::Added(_) | Event::Modified(_) | Event::Deleted { .. }, [None, None]) => None,
                (event, _) => Some(event),
            }
        });
        Ok(filtered.collect())
    }

    async fn before(&self, entry: &Entry) -> Result<Option<Arc<Entry>>, ApiError> {
        let at = At::Exact(Revision::new(entry.revision().get().saturating_sub(1)));
        Ok(self.endpoint.collection().list(&Selection::key(entry.key()), at, None).await?.entries.pop())
    }
}
