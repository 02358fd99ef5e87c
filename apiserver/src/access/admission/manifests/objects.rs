//! Reads and checks the objects in manifests. They may depend on nothing that is in the store.

use std::collections::BTreeMap;
use std::path::Path;

use coracle_kinds::rules::names::MANIFEST_SUFFIX;
use coracle_kinds::{Release, Resource};
use coracle_registry::meta;
use coracle_schema::{Type, Value, json, yaml};

use super::files::Files;
use crate::base::values::{items, text};

/// The rules of a kind, but for the one that keeps clients from using the names of manifests. That has a gate.
pub(super) fn rules_for(resource: &Resource) -> Resource {
    let mut rules = resource.clone();
    rules.release = Release::bare(resource.release.minor());
    rules
}

/// By kind and name. An error is one line.
pub(super) fn read(files: &Files, kinds: &[Resource]) -> Result<Vec<Value>, String> {
    let mut found = Found { kinds, objects: BTreeMap::new() };
    for (path, line, document) in files.documents() {
        let parsed = yaml::parse(document.as_bytes()).map_err(|error| error.to_string());
        let taken = parsed.and_then(strictly).and_then(|document| found.take_document(document, path));
        taken.map_err(|why| format!("{path:?}, the document at line {line}: {why}").replace(char::is_control, " "))?;
    }
    for ((kind, name), (path, object)) in &found.objects {
        let (Some(policy_kind), policy) = (kind.strip_suffix("Binding"), text(&object["spec"]["policyName"])) else {
            continue;
        };
        if !found.objects.contains_key(&(policy_kind, policy.to_owned())) {
            return Err(format!(
                "{path:?}: binding {name:?} references policy {policy:?} which does not exist in the manifest directory"
            ));
        }
    }
    Ok(found.objects.into_values().map(|(_, object)| object).collect())
}

fn strictly(decoded: json::Decoded) -> Result<Value, String> {
    match decoded.strict_errors.is_empty() {
        true => Ok(decoded.value),
        false => Err(format!("strict decoding error: {}", decoded.strict_errors.join(", "))),
    }
}

struct Found<'a> {
    kinds: &'a [Resource],
    objects: BTreeMap<(&'a str, String), (&'a Path, Value)>,
}

impl<'a> Found<'a> {
    /// An object, a list of one kind, a `List` of any of these, or nothing.
    fn take_document(&mut self, document: Value, path: &'a Path) -> Result<(), String> {
        let mut pending = Vec::from_iter(Some(&document).filter(|document| !document.is_null()));
        while let Some(next) = pending.pop() {
            let [api_version, kind] = ["apiVersion", "kind"].map(|field| text(&next[field]));
            let named = |kind: &str| self.kinds.iter().find(|it| it.api_version == api_version && it.kind == kind);
            match (named(kind), kind.strip_suffix("List")) {
                (Some(resource), _) => self.take(resource, next, path)?,
                (_, Some(item)) if (api_version, item) == ("v1", "") || named(item).is_some() => {
                    check_list(next)?;
                    match named(item) {
                        Some(resource) => items(&next["items"]).try_for_each(|item| self.take(resource, item, path))?,
                        None => pending.extend(items(&next["items"])),
                    }
                }
                _ => {
                    let wanted: Vec<_> =
                        self.kinds.iter().map(|it| format!("{} {}", it.api_version, it.kind)).collect();
                    let wanted = wanted.join(" or ");
                    return Err(format!("unsupported resource type {kind:?} in {api_version:?}; expected {wanted}"));
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, resource: &'a Resource, given: &Value, path: &'a Path) -> Result<(), String> {
        let decoded = json::decode(&json::encode(given, &Type::Any), &resource.ty);
        let mut object = strictly(decoded.map_err(|error| error.to_string())?)?;
        let name = meta(&object, "name").to_owned();
        let about = |why: &dyn std::fmt::Display| format!("{} {name:?}: {why}", resource.kind);
        if !name.ends_with(MANIFEST_SUFFIX) {
            return Err(about(&format_args!("must have a name ending with {MANIFEST_SUFFIX:?}")));
        }
        resource.set_defaults(&mut object).map_err(|error| about(&error))?;
        resource.check(resource.strategy.as_ref(), &mut object, None).map_err(|error| about(&error))?;
        if let Some(field) = reference_to_store(&object) {
            return Err(about(&format_args!("{field} is not supported for static manifests")));
        }
        match self.objects.insert((&resource.kind, name.clone()), (path, object)) {
            Some((earlier, _)) => Err(about(&format_args!("duplicate name, which is also in {earlier:?}"))),
            None => Ok(()),
        }
    }
}

/// A misspelt `items` must not read as an empty list.
fn check_list(list: &Value) -> Result<(), String> {
    let mut fields = list.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    match fields.find(|name| !["apiVersion", "kind", "metadata", "items"].contains(name)) {
        Some(unknown) => Err(format!("strict decoding error: unknown field {unknown:?}")),
        None if list["items"].is_null() || list["items"].is_array() => Ok(()),
        None => Err("items must be a list".to_owned()),
    }
}

fn reference_to_store(object: &Value) -> Option<&'static str> {
    let has_service = items(&object["webhooks"]).any(|webhook| !webhook["clientConfig"]["service"].is_null());
    let references = [
        ("clientConfig.service", has_service),
        ("spec.paramKind", !object["spec"]["paramKind"].is_null()),
        ("spec.paramRef", !object["spec"]["paramRef"].is_null()),
    ];
    references.into_iter().find_map(|(field, is_set)| is_set.then_some(field))
}
