//! The ways to say what an object should become, and the record of who set which field.

use std::sync::Arc;

use coracle_kinds::custom::{Origin, same_content};
use coracle_kinds::{FieldErrors, Resource};
use coracle_schema::managed::{self, ApplyError};
use coracle_schema::patch::{self, PatchError};
use coracle_schema::{Type, Value, json, normalize, unknown_fields};

use super::conversions::Conversions;
use super::{Call, Endpoint, meta};
use crate::{ApiError, Reason, Subject};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchKind {
    Json,
    Merge,
    Strategic,
}

/// What the client sent.
pub enum Change {
    /// A whole, normalized object.
    Replace(Value),
    Patch {
        kind: PatchKind,
        patch: Value,
        /// What field validation has against the patch document itself.
        problems: Vec<String>,
    },
    Apply {
        config: Value,
        force: bool,
        /// The keys that the body gave twice.
        repeated: Vec<String>,
    },
}

/// The kind of object that a request reads and writes: the resource's own, or a Scale.
pub(super) struct View<'a> {
    pub(super) ty: &'a Type,
    pub(super) ownership: &'a Type,
    pub(super) api_version: &'a str,
    pub(super) kind: &'a str,
    pub(super) reset_fields: &'a [&'a str],
    /// Set for the resource's own kind, which has defaults and may have other versions.
    pub(super) endpoint: Option<&'a Endpoint>,
    /// Set if a webhook converts between those versions.
    pub(super) conversions: Option<&'a Conversions>,
}

impl Change {
    /// The object that the change asks for, with its defaults and its `managedFields`.
    pub(super) fn resolve(&self, view: &View<'_>, call: &Call, live: Option<&Value>) -> Result<Value, ApiError> {
        match self {
            Change::Replace(object) => {
                let mut object = object.clone();
                drop_repeated_owners(call, &mut object);
                view.track(call, live, object)
            }
            Change::Patch { kind, patch, problems } => {
                let mut object = live.cloned().unwrap_or_default();
                match kind {
                    PatchKind::Json => patch::json(&mut object, patch),
                    PatchKind::Merge => patch::merge(&mut object, patch),
                    PatchKind::Strategic => patch::strategic(&mut object, patch, view.ty),
                }?;
                view.accept_patched(call, &mut object, *kind, problems).map_err(|why| {
                    // The reference quotes the whole patched object, which may be a Secret.
                    let mut errors = FieldErrors::default();
                    errors.invalid_value("patch", "", why);
                    ApiError::invalid(Subject::default(), &errors)
                })?;
                // A patch is recorded as it was sent, with any owners that it repeats.
                let mut object = view.track(call, live, object)?;
                drop_repeated_owners(call, &mut object);
                Ok(object)
            }
            Change::Apply { config, force, repeated } => {
                view.check_applied_kind(config)?;
                let mut object = view.with_writer(call, |writer| writer.apply(live, config, *force))?;
                call.check_fields(repeated).map_err(|_| {
                    let opening = "error strict decoding YAML: error converting YAML to JSON: yaml: unmarshal errors";
                    ApiError::bad_request(format_args!("{opening}:\n  {}", repeated.join("\n  ")))
                })?;
                // A custom object that was stored in another version lacks this one's defaults until it changes.
                let is_unchanged =
                    |live: &Value| same_content(live, &object) && json::same(&with_owners_of(&object, live), &object);
                let stays = view.is_custom() && live.is_some_and(is_unchanged);
                normalize(&mut object, view.ty).map_err(ApiError::bad_request)?;
                if !stays {
                    view.set_defaults(&mut object, Origin::Applied)?;
                }
                Ok(object)
            }
        }
    }

    /// Whether this is an apply that leaves `live` as it is but for its owners, both as written and in its `outcome`.
    pub(super) fn applies_nothing(&self, view: &View<'_>, call: &Call, live: &Value, outcome: &Value) -> bool {
        let Change::Apply { config, .. } = self else { return false };
        let is_live = |object: &Value| with_owners_of(object, live) == *object;
        is_live(outcome)
            && view.with_writer(call, |writer| writer.apply(Some(live), config, true)).is_ok_and(|it| is_live(&it))
    }
}

/// A copy of `object` with the `managedFields` of `source`.
pub(super) fn with_owners_of(source: &Value, object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        match source["metadata"].get("managedFields") {
            Some(entries) => metadata.insert("managedFields".to_owned(), entries.clone()),
            None => metadata.remove("managedFields"),
        };
    }
    object
}

impl View<'_> {
    /// Completes a normalized object, and records the caller as the manager of what it changes.
    pub(super) fn track(&self, call: &Call, live: Option<&Value>, mut object: Value) -> Result<Value, ApiError> {
        self.set_defaults(&mut object, Origin::Client)?;
        coracle_schema::show_empty_lists(&mut object, self.ty);
        let Some(resource) = self.endpoint.map(Endpoint::resource).filter(|resource| resource.conversion.is_some())
        else {
            self.with_writer(call, |writer| writer.update(live, &mut object));
            return Ok(object);
        };
        // The caller also owns what the way to the stored version and back adds. That trip may lose detail, so only
        // its entries are kept.
        let stored = resource.to_stored(object.clone()).map_err(ApiError::bad_request)?;
        let mut as_read = with_owners_of(&object, &resource.to_served(stored).map_err(ApiError::bad_request)?);
        self.with_writer(call, |writer| writer.update(live, &mut as_read));
        Ok(with_owners_of(&as_read, &object))
    }

    fn set_defaults(&self, object: &mut Value, origin: Origin) -> Result<(), ApiError> {
        object.set_type(self.api_version, self.kind);
        let Some(resource) = self.endpoint.map(Endpoint::resource) else { return Ok(()) };
        resource
            .set_defaults_from(object, origin)
            .map_err(|why| ApiError::rejected(resource, meta(object, "name"), why))
    }

    fn is_custom(&self) -> bool {
        self.endpoint.is_some_and(|endpoint| endpoint.custom().is_some())
    }

    fn with_writer<T>(&self, call: &Call, write: impl FnOnce(managed::Write<'_>) -> T) -> T {
        let versions = Versions(self.endpoint.map_or(&[], |endpoint| &endpoint.served.versions), self.conversions);
        let writer = managed::Write::new(self.ownership, self.api_version, &call.field_manager, jiff::Timestamp::now());
        // For a custom kind the reference looks to other versions only on a subresource, and only to those that have it.
        let is_ignored_in = |api_version: &str| {
            let mut with_it = versions.0.iter().filter(|version| version.subresource(&call.subresource).is_some());
            !self.is_custom() || with_it.any(|version| version.api_version == api_version)
        };
        let writer = writer.ignoring(self.reset_fields).ignoring_elsewhere(&is_ignored_in);
        write(writer.subresource(&call.subresource).converting(&versions))
    }

    fn accept_patched(
        &self,
        call: &Call,
        object: &mut Value,
        kind: PatchKind,
        problems: &[String],
    ) -> Result<(), String> {
        let mut problems = problems.to_vec();
        problems.extend(unknown_fields(object, self.ty).iter().map(|path| format!("unknown field {path:?}")));
        normalize(object, self.ty).map_err(|error| error.to_string())?;
        if let Some(custom) = self.endpoint.and_then(|endpoint| endpoint.resource().custom.as_ref()) {
            let pruned = custom.prune(object).map_err(|error| error.to_string())?;
            problems.extend(pruned.iter().map(|path| format!("unknown field {path:?}")));
        }
        for (field, expected) in [("apiVersion", self.api_version), ("kind", self.kind)] {
            // A strategic merge patch cannot change these, so what it says about them is ignored.
            if kind != PatchKind::Strategic && object[field].as_str().is_some_and(|given| given != expected) {
                return Err(format!("{field} must stay {expected:?}"));
            }
        }
        call.check_fields(&problems)
    }

    fn check_applied_kind(&self, config: &Value) -> Result<(), ApiError> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| config[field].as_str().unwrap_or_default());
        if (api_version, kind) == (self.api_version, self.kind) {
            return Ok(());
        }
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Err(ApiError::bad_request(format_args!("invalid object type: {group}/{version}, Kind={kind}")))
    }
}

/// Lets field ownership follow an object into the version that each manager wrote in.
///
/// As in kube-apiserver it does not follow into another group: a write to an Event in one of its two groups forgets
/// the managers of the other.
struct Versions<'a>(&'a [Arc<Resource>], Option<&'a Conversions>);

impl managed::Convert for Versions<'_> {
    fn convert(&self, object: &Value, api_version: &str) -> Option<(Value, &Type)> {
        let source = self.0.iter().find(|version| object["apiVersion"] == version.api_version)?;
        let target =
            self.0.iter().find(|version| version.api_version == api_version && version.group() == source.group())?;
        if target.custom.is_some() {
            if let Some(converted) = self.1.and_then(|conversions| conversions.get(object, api_version)) {
                return Some((converted, target.ownership()));
            }
            // Without a webhook's word, each field is taken to be where it is in the other version. Nothing is pruned,
            // since an apply takes the object through these versions and back.
            let mut object = object.clone();
            object["apiVersion"] = api_version.into();
            return Some((object, target.ownership()));
        }
        Some((target.to_served(source.to_stored(object.clone()).ok()?).ok()?, &target.ty))
    }
}

pub(super) fn drop_repeated_owners(call: &Call, object: &mut Value) {
    if object["metadata"]["ownerReferences"].items().len() < 2 {
        return;
    }
    let owners = object["metadata"]["ownerReferences"].make_array();
    let mut seen = std::collections::HashSet::new();
    let (distinct, repeated): (Vec<Value>, Vec<Value>) =
        owners.iter().cloned().partition(|owner| seen.insert(owner.to_string()));
    *owners = distinct.into();
    if !repeated.is_empty() {
        let uids: Vec<&str> = repeated.iter().filter_map(|owner| owner["uid"].as_str()).collect();
        call.warn(format!(
            ".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, and may \
             reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            uids.join(", ")
        ));
    }
}

/// Gives an object the namespace of its URL, and refuses one that names another namespace or object.
pub fn match_url(resource: &Resource, call: &Call, object: &mut Value) -> Result<(), ApiError> {
    let (namespace, name) = (meta(object, "namespace"), meta(object, "name"));
    if resource.namespaced && !namespace.is_empty() && namespace != call.namespace {
        let message = "the namespace of the provided object does not match the namespace sent on the request";
        return Err(ApiError::bad_request(message));
    }
    if !call.name.is_empty() && name != call.name {
        return Err(ApiError::bad_request(match name {
            "" => {
                format!("the name of the object ({} based on URL) was undeterminable: name must be provided", call.name)
            }
            _ => format!("the name of the object ({name}) does not match the name on the URL ({})", call.name),
        }));
    }
    if resource.namespaced {
        if namespace != call.namespace || namespace.is_empty() {
            object["metadata"]["namespace"] = call.namespace.as_str().into();
        }
    } else if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("namespace");
    }
    Ok(())
}

impl From<PatchError> for ApiError {
    fn from(error: PatchError) -> Self {
        match error {
            PatchError::Rejected(why) | PatchError::TestFailed(why) => ApiError::generic(
                Reason::Invalid,
                format_args!("the server rejected our request due to an error in our request: {why}"),
            ),
            PatchError::TooLarge(why) => ApiError::too_large(why),
            other => ApiError::bad_request(other),
        }
    }
}

impl From<ApplyError> for ApiError {
    fn from(error: ApplyError) -> Self {
        match error {
            ApplyError::Conflict { message, causes } => {
                causes.iter().fold(ApiError::new(Reason::Conflict, message), |error, (message, field)| {
                    error.with_cause("FieldManagerConflict", message, field)
                })
            }
            other => ApiError::bad_request(other),
        }
    }
}
