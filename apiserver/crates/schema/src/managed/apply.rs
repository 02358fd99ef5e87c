//! Server-side apply, from the configuration to the object and its owners.

use std::borrow::Cow;

use super::entries::{self, Entry};
use super::shape::Shape;
use super::write::drop_unowned;
use super::{ApplyError, Write, conflicts, conformity, last_applied, merge};
use crate::Value;
use crate::json::same;

/// Stands in for whoever wrote an object that has no entries.
const EARLIER_WRITERS: &str = "before-first-apply";

impl Write<'_> {
    /// Applies `config`, as the client wrote it, to the normalized `live` object or to nothing.
    ///
    /// The result has its `managedFields`, and is still to be normalized and defaulted. With `force`, fields that
    /// would conflict change owner.
    pub fn apply(&self, live: Option<&Value>, config: &Value, force: bool) -> Result<Value, ApplyError> {
        conformity::check(config, self.ty, self.api_version).map_err(ApplyError::BadRequest)?;
        let shape = Shape::of(self.ty);
        let live = live.map_or_else(|| Cow::Owned(self.blank(config)), Cow::Borrowed);
        let mut entries = entries::of(&live);
        if entries.is_empty() {
            self.by(EARLIER_WRITERS).record_update(&mut entries, &self.blank(config), &live);
        }

        let mut fields = shape.fields(config);
        self.drop_ignored(&mut fields);
        let mut own = Entry { api_version: self.api_version.to_owned(), time: None, fields };
        let previous = entries.remove(&self.applier());
        let mut object = live.as_ref().clone();
        merge::overlay(shape, &mut object, config);
        if let Some(pruned) = previous.as_ref().and_then(|previous| self.prune(&object, previous, &own, &entries)) {
            object = pruned;
        }

        let mut contested = self.take_over(&mut entries, &self.changes(self.ty, &live, &object), &live, &object);
        if !force && !contested.is_empty() {
            if self.manager == last_applied::KUBECTL {
                let inherited = last_applied::unchanged_fields(shape, &live);
                contested.values_mut().for_each(|fields| fields.subtract(&inherited));
            }
            conflicts::refuse(&contested)?;
        }

        own.time = if same(&live, &object) { previous.and_then(|entry| entry.time) } else { self.time() };
        drop_unowned(&mut own.fields);
        entries.insert(self.applier(), own);
        entries::put_list(&mut object, entries::encode(entries));
        if self.manager == last_applied::KUBECTL {
            last_applied::refresh(&mut object, config);
        }
        Ok(object)
    }
}
