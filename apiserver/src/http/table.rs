//! The Table form, which is what `kubectl get` prints.

use coracle_kinds::columns::{self, Column};
use coracle_registry::{ApiError, Endpoint, Object, scale_type};
use coracle_schema::{Cursor, Type, Value, json};
use jiff::Timestamp;

use super::query::Query;

const SCALE_COLUMNS: &[Column] = &[
    columns::NAME,
    Column::integer("Desired", "The number of replicas asked for."),
    Column::integer("Available", "The number of replicas that exist."),
    columns::AGE,
];

/// How much of its object a row carries.
#[derive(Clone, Copy)]
enum Include {
    Nothing,
    Metadata,
    Object,
}

#[derive(Clone)]
pub(super) struct Tables {
    api_version: &'static str,
    include: Include,
    with_columns: bool,
}

impl Tables {
    pub(super) fn new(api_version: &'static str, query: &Query) -> Result<Self, ApiError> {
        let include = match query.text("includeObject") {
            "" | "Metadata" => Include::Metadata,
            "Object" => Include::Object,
            "None" => Include::Nothing,
            other => {
                return Err(ApiError::bad_request(format_args!(
                    "Unable to convert to Table as requested: includeObject: Invalid value: {other:?}: \
                     must be 'Metadata', 'Object', 'None', or empty"
                )));
            }
        };
        Ok(Tables { api_version, include, with_columns: true })
    }

    pub(super) fn omit_columns(&mut self) {
        self.with_columns = false;
    }

    pub(super) fn render(
        &self,
        endpoint: &Endpoint,
        metadata: &Value,
        objects: &[Object],
    ) -> Result<Vec<u8>, ApiError> {
        let opening = self.open(metadata, Some(endpoint.resource().strategy.column_definitions()));
        Ok(close(opening, &self.rows(endpoint, objects)?))
    }

    /// Each with a comma before it.
    pub(super) fn rows(&self, endpoint: &Endpoint, objects: &[Object]) -> Result<Vec<u8>, ApiError> {
        let (resource, now, mut out) = (endpoint.resource(), Timestamp::now(), Vec::new());
        for object in objects {
            let stored = object.stored_value(resource)?;
            let cursor = Cursor::new(&stored, &resource.stored_ty);
            let (cells, conditions) =
                (resource.strategy.cells(&cursor, now), resource.strategy.row_conditions(&cursor));
            let served = resource.to_served(stored).map_err(ApiError::internal)?;
            self.write_row(cells, conditions, &served, &resource.ty, &mut out);
        }
        Ok(out)
    }

    pub(super) fn scale(&self, scale: &Value, is_custom: bool) -> Vec<u8> {
        let cursor = Cursor::new(scale, scale_type());
        let [desired, available] = ["spec.replicas", "status.replicas"].map(|field| cursor.get(field).int().into());
        let mut cells = vec![columns::name(&cursor), desired, available, columns::age(&cursor, Timestamp::now())];
        let mut definitions: Vec<Value> = SCALE_COLUMNS.iter().map(Column::definition).collect();
        if is_custom {
            // These are printer columns in the reference, and a Scale leaves out a desired count of zero.
            cells[1] = scale["spec"]["replicas"].clone();
            definitions[3]["type"] = "date".into();
        }
        let mut row = Vec::new();
        self.write_row(cells, Vec::new(), scale, scale_type(), &mut row);
        close(self.open(&version_of(scale), Some(definitions)), &row)
    }

    /// A bookmark. Clients look for its annotations in the object of its one row.
    pub(super) fn placeholder(&self, object: &Value) -> Vec<u8> {
        let mut row = Vec::new();
        self.write_row(Vec::new(), Vec::new(), object, &Type::Any, &mut row);
        close(self.open(&version_of(object), None), &row)
    }

    fn open(&self, metadata: &Value, columns: Option<Vec<Value>>) -> Vec<u8> {
        let columns = Value::from(columns.filter(|_| self.with_columns));
        let metadata: Value = metadata
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, value.clone()))
            .collect();
        let api_version = self.api_version;
        format!(r#"{{"kind":"Table","apiVersion":"{api_version}","metadata":{metadata},"columnDefinitions":{columns},"rows":["#).into_bytes()
    }

    fn write_row(&self, cells: Vec<Value>, conditions: Vec<Value>, object: &Value, ty: &Type, out: &mut Vec<u8>) {
        out.extend_from_slice(br#",{"cells":"#);
        out.extend(json::encode(&cells.into(), &Type::Any));
        if !conditions.is_empty() {
            out.extend_from_slice(br#","conditions":"#);
            out.extend(json::encode(&conditions.into(), &Type::Any));
        }
        out.extend_from_slice(br#","object":"#);
        out.extend(match self.include {
            Include::Nothing => b"null".to_vec(),
            Include::Object => json::encode(object, ty),
            Include::Metadata => {
                let kind = "PartialObjectMetadata";
                let partial = json!({"kind": kind, "apiVersion": self.api_version, "metadata": object["metadata"]});
                json::encode(&partial, Type::kind("meta.k8s.io/v1", kind).unwrap_or(&Type::Any))
            }
        });
        out.push(b'}');
    }
}

fn version_of(object: &Value) -> Value {
    json!({"resourceVersion": object["metadata"]["resourceVersion"]})
}

fn close(mut out: Vec<u8>, rows: &[u8]) -> Vec<u8> {
    out.extend_from_slice(rows.get(1..).unwrap_or_default());
    out.extend_from_slice(b"]}");
    out
}
