//! Derives the labels and selectable fields that the store keeps beside a record.

use std::sync::Arc;

use coracle_kinds::Resource;
use coracle_schema::json::Picker;
use coracle_schema::{Cursor, Value};
use coracle_storage::{Attributes, Describe};

use super::record::{NO_RECORD, body};

/// The one field, besides name and namespace, by which objects and watchers are indexed: each kubelet reads its own pods.
pub(super) const INDEXED_FIELD: &str = "spec.nodeName";

pub(super) struct Describer {
    /// A custom resource's selectable fields change with its definition, so only its labels are kept.
    built_in: Option<Arc<Resource>>,
    picker: Picker,
}

impl Describer {
    pub(super) fn of(resource: &Arc<Resource>) -> Self {
        let built_in = resource.custom.is_none().then(|| resource.clone());
        let strategies = built_in.iter().map(|resource| &resource.strategy);
        let fields = strategies.flat_map(|it| it.selectable_fields().iter().chain(it.selection_sources()));
        Describer {
            picker: Picker::new(fields.copied().chain(["metadata.labels", "metadata.deletionTimestamp"])),
            built_in,
        }
    }
}

/// Those of an object in its stored version. `built_in` is its resource, unless that is a custom one.
pub(super) fn attributes(built_in: Option<&Resource>, value: &Value) -> Attributes {
    let labels = value["metadata"]["labels"].as_object().into_iter().flatten();
    let fields = built_in.into_iter().flat_map(|resource| {
        let (strategy, object) = (&resource.strategy, Cursor::unnamed(value, &resource.stored_ty));
        strategy.selectable_fields().iter().map(move |&field| (field, strategy.field_value(&object, field)))
    });
    Attributes::new(labels.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default())), fields)
        .being_deleted(!value["metadata"]["deletionTimestamp"].is_null())
}

impl Describe for Describer {
    fn describe(&self, _key: &str, record: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>> {
        if let [NO_RECORD, why @ ..] = record {
            return Err(String::from_utf8_lossy(why).into());
        }
        Ok(attributes(self.built_in.as_deref(), &self.picker.read(body(record)?)?))
    }

    fn indexed_field(&self) -> Option<&str> {
        self.built_in.as_ref()?.strategy.selectable_fields().contains(&INDEXED_FIELD).then_some(INDEXED_FIELD)
    }

    fn is_confidential(&self) -> bool {
        self.built_in.as_ref().is_some_and(|resource| resource.kind == "Secret")
    }
}
