//! Lets `kubectl` move between client-side and server-side apply, through the annotation that the first one keeps.

use super::changes::Changes;
use super::field_set::FieldSet;
use super::shape::Shape;
use super::{conformity, step};
use crate::{Members, Value, json};

/// The manager of `kubectl apply --server-side`.
pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// What validation allows for all annotations together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The fields that still are as client-side apply left them. Taking those over is no conflict.
pub(super) fn unchanged_fields(shape: Shape, live: &Value) -> FieldSet {
    let text = live["metadata"]["annotations"][ANNOTATION].as_str().unwrap_or_default();
    let api_version = live["apiVersion"].as_str().unwrap_or_default();
    let applied = json::read(text.as_bytes()).ok();
    let Some(applied) = applied.filter(|applied| conformity::check(applied, shape.ty, api_version).is_ok()) else {
        return FieldSet::default();
    };
    // kube-apiserver does not compare with an object that repeats a list key.
    if !conformity::problems(live, shape.ty).is_empty() {
        return FieldSet::default();
    }
    let since = Changes::between(shape, &applied, live);
    let mut fields = shape.fields(&applied);
    fields.subtract(&since.written);
    fields.subtract(&since.removed);
    fields
}

/// Keeps the annotation true, where there is one, so that client-side apply can carry on from it.
pub(super) fn refresh(object: &mut Value, config: &Value) {
    if object["metadata"]["annotations"][ANNOTATION].as_str().is_none_or(str::is_empty) {
        return;
    }
    let Some(annotations) = annotations_of(object) else { return };
    let mut config = config.clone();
    if let Some(own) = annotations_of(&mut config) {
        own.remove(ANNOTATION);
        own.values_mut().filter(|value| value.is_null()).for_each(|value| *value = "".into());
    } else if let Some(Value::Object(metadata)) = config.get_mut("metadata") {
        metadata.remove("annotations");
    }
    annotations.insert(ANNOTATION.to_owned(), (step::json_text(&config) + "\n").into());
    let bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    if bytes > MAX_ANNOTATION_BYTES {
        annotations.remove(ANNOTATION);
    }
}

fn annotations_of(object: &mut Value) -> Option<&mut Members> {
    object.get_mut("metadata")?.get_mut("annotations")?.as_object_mut()
}
