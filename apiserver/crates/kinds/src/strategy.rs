//! The points at which a kind plugs into the generic verbs.

use std::collections::BTreeMap;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::{FieldErrors, NamespaceGate, Release};

/// Who made a request.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct User {
    pub name: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    pub fn new(name: impl Into<String>, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        User { name: name.into(), groups: groups.into_iter().map(Into::into).collect(), ..User::default() }
    }
}

/// What rules may know besides the object.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Context<'a> {
    pub now: Timestamp,
    pub user: &'a User,
    pub release: Release,
}

impl<'a> Context<'a> {
    pub fn new(now: Timestamp, user: &'a User, release: Release) -> Self {
        Context { now, user, release }
    }
}

/// The rules of one kind, or of one subresource that writes a part of it.
///
/// Every method sees a normalized object in its stored version. Metadata has been dealt with: a strategy adds
/// only what is special. A subresource's strategy is asked about updates alone, and never for defaults.
#[allow(unused_variables)]
pub trait Strategy: Send + Sync + 'static {
    /// Why an object that fits its type is a bad request all the same, if it is one.
    fn unreadable(&self, object: &Cursor<'_>) -> Option<String> {
        None
    }

    /// Runs on every object that arrives, and once more before it is stored, so it must be idempotent.
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {}

    /// Advice on a new object as the client sent it, about things that [`Self::prepare_create`] rewrites.
    fn arrival_warnings(&self, object: &Cursor<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Clears what a client may not set, and sets what the server owns: status, generation, fields behind gates.
    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {}

    /// Restores what this endpoint may not change. The generation is still the old one.
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {}

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {}

    /// Replaces [`Self::validate`] on updates, since stored objects may break rules that hold for new ones.
    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
    }

    /// What the write needs its namespace to allow. The object need not be prepared yet. `old` is set on updates.
    fn namespace_gate(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>) -> Option<NamespaceGate> {
        None
    }

    /// Advice on a valid object, sent in Warning headers. `old` is set on updates.
    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, release: Release) -> Vec<String> {
        Vec::new()
    }

    /// Puts a valid object in its final form.
    fn canonicalize(&self, object: &mut Editor<'_>) {}

    /// The paths that [`Self::prepare_update`] restores, which no field manager can own through this endpoint.
    fn reset_fields(&self) -> &[&str] {
        &[]
    }

    /// The seconds that a deletion waits, given those that the client asked for. `None` if the kind never waits.
    fn grace_period(&self, object: &Cursor<'_>, requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Whether something other than `metadata.finalizers` keeps a deleted object in the store.
    fn holds_deletion(&self, object: &Cursor<'_>) -> bool {
        false
    }

    /// Records in the object that its deletion has begun, besides `metadata.deletionTimestamp`.
    fn mark_deleting(&self, object: &mut Editor<'_>) {}

    /// Why the object may never be deleted, if that is so.
    fn forbid_deletion(&self, object: &Cursor<'_>) -> Option<String> {
        None
    }

    /// The warning for a deletion that does not say what is to happen to dependents.
    fn default_propagation_warning(&self) -> Option<&str> {
        None
    }

    /// The fields that a selector may name, besides `metadata.name` and `metadata.namespace`.
    fn selectable_fields(&self) -> &[&str] {
        &[]
    }

    /// What [`Self::field_value`] reads besides the selectable fields themselves. It is shown nothing else.
    fn selection_sources(&self) -> &[&str] {
        &[]
    }

    /// The message that refuses any other field, for a kind that has some of its own.
    fn unselectable(&self, field: &str) -> String {
        format!("field label not supported: {field}")
    }

    /// The text that a selector compares a selectable field by.
    fn field_value(&self, object: &Cursor<'_>, field: &str) -> String {
        columns::text(&object.get(field))
    }

    fn columns(&self) -> &[Column] {
        &[columns::NAME, columns::CREATED_AT]
    }

    /// The columns as a Table lists them.
    fn column_definitions(&self) -> Vec<Value> {
        self.columns().iter().map(Column::definition).collect()
    }

    /// One cell for each column.
    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("metadata.creationTimestamp").value().clone()]
    }

    /// The `conditions` of the object's Table row.
    fn row_conditions(&self, object: &Cursor<'_>) -> Vec<Value> {
        Vec::new()
    }
}

/// A served form of an object that is stored in another version or group.
///
/// The caller sets `apiVersion` on the result of a conversion, and normalizes it.
#[allow(unused_variables)]
pub trait Conversion: Send + Sync + 'static {
    /// The defaults of the served version.
    fn set_defaults(&self, served: &mut Editor<'_>) {}

    fn to_stored(&self, served: Value) -> Value;

    fn to_served(&self, stored: Value) -> Value;

    /// The stored name of a field that a selector gives in the served version, or `None` if it may not be used.
    fn stored_field<'a>(&self, field: &'a str) -> Option<&'a str> {
        Some(field)
    }
}
