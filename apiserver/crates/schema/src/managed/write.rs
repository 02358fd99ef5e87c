//! One write to an object, and what it does to the owners of the fields that it changes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::changes::Changes;
use super::entries::{self, Entries, Entry, Owner};
use super::field_set::FieldSet;
use super::shape::Shape;
use super::{Convert, step};
use crate::{Type, Value, normalize, time};

/// Metadata that names the object or that the server keeps.
const UNOWNED_METADATA: [&str; 8] =
    ["creationTimestamp", "generation", "managedFields", "name", "namespace", "resourceVersion", "selfLink", "uid"];

/// Who writes an object, when, and through which endpoint.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub(super) ty: &'a Type,
    pub(super) api_version: &'a str,
    pub(super) manager: &'a str,
    now: Timestamp,
    subresource: &'a str,
    ignored: &'a [&'a str],
    is_ignored_in: &'a dyn Fn(&str) -> bool,
    converter: Option<&'a dyn Convert>,
}

impl<'a> Write<'a> {
    /// A write by `manager` of an object that has the type `ty` in `api_version`.
    pub fn new(ty: &'a Type, api_version: &'a str, manager: &'a str, now: Timestamp) -> Self {
        let manager = if manager.is_empty() { "unknown" } else { manager };
        Write {
            ty,
            api_version,
            manager,
            now,
            subresource: "",
            ignored: &[],
            is_ignored_in: &|_| true,
            converter: None,
        }
    }

    /// The subresource that is written, such as `status`.
    #[must_use]
    pub fn subresource(self, subresource: &'a str) -> Self {
        Write { subresource, ..self }
    }

    /// Dotted paths that the endpoint resets. Nothing at or below them changes owner.
    #[must_use]
    pub fn ignoring(self, ignored: &'a [&'a str]) -> Self {
        Write { ignored, ..self }
    }

    /// Says in which other versions the ignored paths keep their owners too. Without it, they do in all.
    #[must_use]
    pub fn ignoring_elsewhere(self, is_ignored_in: &'a dyn Fn(&str) -> bool) -> Self {
        Write { is_ignored_in, ..self }
    }

    /// Keeps track of managers that write other versions of the kind.
    #[must_use]
    pub fn converting(self, converter: &'a dyn Convert) -> Self {
        Write { converter: Some(converter), ..self }
    }

    /// Sets the `managedFields` of `new`, which is created or replaces `live`. Both are normalized.
    ///
    /// A list that the client sent is the starting point, if it makes sense and no subresource is written. An object
    /// that has no entries is not tracked until it is first applied. As in kube-apiserver, one that gains a
    /// list item without any of its keys keeps the stored entries as they are.
    pub fn update(&self, live: Option<&Value>, new: &mut Value) {
        let sent = Some(entries::take_list(new)).filter(|_| self.subresource.is_empty());
        let stored = live.map(entries::list_of).unwrap_or_default();
        let own_list = match sent.filter(|sent| sent != stored) {
            Some(sent) if entries::asks_for_reset(&sent) => Some(Entries::new()),
            Some(sent) => entries::decode(&sent).filter(|entries| !entries.is_empty()),
            None => None,
        };
        if live.is_some() && own_list.as_ref().map_or(stored.is_null(), Entries::is_empty) {
            return;
        }
        let old = live.map_or_else(|| Cow::Owned(self.blank(new)), Cow::Borrowed);
        let changes = self.changes(self.ty, &old, new);
        if changes.pathless {
            return entries::put_list(new, stored.clone());
        }
        let (mut entries, kept) = match own_list {
            Some(entries) => (entries, Vec::new()),
            None => self.concerned(stored, &changes),
        };
        if live.is_none() || !entries.is_empty() || !kept.is_empty() {
            self.record_changes(&mut entries, changes, &old, new);
            entries::put_list(new, entries::encode_beside(entries, kept));
        }
    }

    /// The entries of a stored list that these changes may alter, and the others, which need not be read.
    fn concerned(&self, stored: &Value, changes: &Changes) -> (Entries, Vec<Value>) {
        let is_concerned = |entry: &Value| {
            entry["apiVersion"] != self.api_version
                || (entry["manager"] == self.manager && entry["subresource"].as_str().unwrap_or("") == self.subresource)
                || changes.written.may_meet(&entry["fieldsV1"])
                || changes.removed.may_meet(&entry["fieldsV1"])
        };
        // The schema of a custom kind may have changed, and with it what any entry means.
        let some = self.ty.as_built_in().is_some().then(|| entries::decode_some(stored, is_concerned));
        some.flatten().unwrap_or_else(|| (entries::decode(stored).unwrap_or_default(), Vec::new()))
    }

    pub(super) fn record_update(&self, entries: &mut Entries, old: &Value, new: &Value) {
        self.record_changes(entries, self.changes(self.ty, old, new), old, new);
    }

    fn record_changes(&self, entries: &mut Entries, changes: Changes, old: &Value, new: &Value) {
        if changes.pathless {
            return entries.clear();
        }
        self.take_over(entries, &changes, old, new);
        let mut written = changes.written;
        drop_unowned(&mut written);
        if !written.is_empty() {
            let owner = Owner { updates: Some(self.api_version.to_owned()), ..self.applier() };
            let mut fields = entries.remove(&owner).map(|entry| entry.fields).unwrap_or_default();
            fields.add(written);
            entries.insert(owner, Entry { api_version: self.api_version.to_owned(), time: self.time(), fields });
        }
        entries::fold_oldest_updates(entries);
    }

    /// Takes what was written or removed away from its owners, and tells what each lost by being overwritten.
    pub(super) fn take_over(
        &self,
        entries: &mut Entries,
        changes: &Changes,
        old: &Value,
        new: &Value,
    ) -> BTreeMap<Owner, FieldSet> {
        let mut elsewhere = BTreeMap::new();
        let mut lost = BTreeMap::new();
        entries.retain(|owner, entry| {
            let (ty, changes) = if entry.api_version == self.api_version {
                (self.ty, changes)
            } else {
                let seen_there = elsewhere.entry(entry.api_version.clone()).or_insert_with_key(|version| {
                    let ((old, ty), (new, _)) = (self.view(old, version)?, self.view(new, version)?);
                    let there = if (self.is_ignored_in)(version) { *self } else { self.ignoring(&[]) };
                    Some((ty, there.changes(ty, &old, &new)))
                });
                let Some((ty, changes)) = seen_there else { return false };
                (*ty, &*changes)
            };
            Shape::of(ty).coarsen(&mut entry.fields);
            let overwritten = changes.written.intersection(&entry.fields);
            entry.fields.subtract(&overwritten);
            entry.fields.subtract(&changes.removed);
            if !overwritten.is_empty() {
                lost.insert(owner.clone(), overwritten);
            }
            !entry.fields.is_empty()
        });
        lost
    }

    pub(super) fn changes(&self, ty: &Type, old: &Value, new: &Value) -> Changes {
        let mut changes = Changes::between(Shape::of(ty), old, new);
        self.drop_ignored(&mut changes.written);
        self.drop_ignored(&mut changes.removed);
        changes
    }

    pub(super) fn drop_ignored(&self, fields: &mut FieldSet) {
        self.ignored.iter().for_each(|path| fields.cut(path));
    }

    /// An object as it looks in `version`, with its type there.
    pub(super) fn view<'v>(&self, object: &'v Value, version: &str) -> Option<(Cow<'v, Value>, &'a Type)> {
        if version == self.api_version && object["apiVersion"].as_str().is_none_or(|own| own == version) {
            return Some((Cow::Borrowed(object), self.ty));
        }
        self.converter?.convert(object, version).map(|(converted, ty)| (Cow::Owned(converted), ty))
    }

    /// What a create starts from. Structs that are always there, such as `spec`, are in it, so nobody adds them.
    pub(super) fn blank(&self, like: &Value) -> Value {
        let named = Value::from_iter([
            ("apiVersion", self.api_version.into()),
            ("kind", like["kind"].clone()),
            ("metadata", Value::from(crate::Members::new())),
        ]);
        let mut blank = named.clone();
        normalize(&mut blank, self.ty).map_or(named, |()| blank)
    }

    pub(super) fn applier(&self) -> Owner {
        Owner { manager: self.manager.to_owned(), updates: None, subresource: self.subresource.to_owned() }
    }

    pub(super) fn time(&self) -> Option<String> {
        Some(time::format(self.now))
    }

    pub(super) fn by(self, manager: &'a str) -> Self {
        Write { manager, ..self }
    }
}

/// Takes out the fields that no manager can own.
pub(super) fn drop_unowned(fields: &mut FieldSet) {
    fields.edit_children(|step, child| match step::member_name(step) {
        Some("apiVersion" | "kind") => child.here = false,
        Some("metadata") => {
            child.here = false;
            child.edit_children(|step, child| {
                child.here &= !step::member_name(step).is_some_and(|name| UNOWNED_METADATA.contains(&name));
            });
        }
        _ => {}
    });
}
