//! The Table form, which is what `kubectl get` prints.

use coracle_kinds::columns::{self, Column};
use coracle_registry::{ApiError, Derivation, Endpoint, Object, scale_type};
use coracle_schema::{Cursor, Type, Value, json};
use jiff::Timestamp;

use super::encodings::{self, METADATA_KIND};
use super::query::Query;

const SCALE_COLUMNS: &[Column] = &[
    columns::NAME,
    Column::integer("Desired", "The number of replicas asked for."),
    Column::integer("Available", "The number of replicas that exist."),
    columns::AGE,
];

/// How much of its object a row carries.
#[derive(Clone, Copy, PartialEq)]
enum Include {
    Nothing,
    Metadata,
    Object,
}

#[derive(Clone, Copy, PartialEq)]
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
        let opening = self.open(metadata, self.with_columns.then(|| endpoint.resource().strategy.column_definitions()));
        Ok(close(opening, &self.rows(endpoint, objects)?))
    }

    /// Each with a comma before it.
    pub(super) fn rows(&self, endpoint: &Endpoint, objects: &[Object]) -> Result<Vec<u8>, ApiError> {
        let (resource, now, mut out) = (endpoint.resource(), Timestamp::now(), Vec::with_capacity(16 << 10));
        for object in objects {
            write_cells_of(endpoint, object, now, &mut out)?;
            let mut write = |derivation, api_version, kind| {
                encodings::write_json(endpoint, object, derivation, Some((api_version, kind)), &mut out)
            };
            match self.include {
                Include::Nothing => out.extend_from_slice(b"null"),
                Include::Object => write(Derivation::Json, &resource.api_version, &resource.kind)?,
                Include::Metadata => write(Derivation::MetadataJson, self.api_version, METADATA_KIND)?,
            }
            out.push(b'}');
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
        self.write_row(cells, scale, scale_type(), &mut row);
        close(self.open(&version_of(scale), Some(definitions)), &row)
    }

    /// A bookmark. Clients look for its annotations in the object of its one row.
    pub(super) fn placeholder(&self, object: &Value) -> Vec<u8> {
        let mut row = Vec::new();
        self.write_row(Vec::new(), object, &Type::Any, &mut row);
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

    fn write_row(&self, cells: Vec<Value>, object: &Value, ty: &Type, out: &mut Vec<u8>) {
        out.extend(row_opening(cells, Vec::new()));
        out.extend(match self.include {
            Include::Nothing => b"null".to_vec(),
            Include::Object => json::encode(object, ty),
            Include::Metadata => {
                let kind = METADATA_KIND;
                let partial = json!({"kind": kind, "apiVersion": self.api_version, "metadata": object["metadata"]});
                json::encode(&partial, Type::kind("meta.k8s.io/v1", kind).unwrap_or(&Type::Any))
            }
        });
        out.push(b'}');
    }
}

/// All of a row that comes before its object.
fn row_opening(cells: Vec<Value>, conditions: Vec<Value>) -> Vec<u8> {
    let mut out = [&br#",{"cells":"#[..], &json::encode(&cells.into(), &Type::Any)].concat();
    if !conditions.is_empty() {
        out.extend_from_slice(br#","conditions":"#);
        out.extend(json::encode(&conditions.into(), &Type::Any));
    }
    out.extend_from_slice(br#","object":"#);
    out
}

/// Only the ages change while a revision lasts, so the rest is kept with it. An empty text notes that it cannot be.
fn write_cells_of(endpoint: &Endpoint, object: &Object, now: Timestamp, out: &mut Vec<u8>) -> Result<(), ApiError> {
    let resource = endpoint.resource();
    let opening_at = |now: Timestamp| {
        let stored = object.stored_value(resource)?;
        let cursor = Cursor::unnamed(&stored, &resource.stored_ty);
        Ok::<_, ApiError>(row_opening(resource.strategy.cells(&cursor, now), resource.strategy.row_conditions(&cursor)))
    };
    let kept = object.encoded(endpoint.slot(Derivation::Cells), || match object.mentions(columns::AGE_MARK)? {
        true => Ok(Vec::new()),
        false => opening_at(columns::ANY_TIME),
    })?;
    match str::from_utf8(&kept) {
        Ok("") | Err(_) => out.extend(opening_at(now)?),
        Ok(kept) => columns::fill_in_ages(kept, now, out),
    }
    Ok(())
}

fn version_of(object: &Value) -> Value {
    json!({"resourceVersion": object["metadata"]["resourceVersion"]})
}

fn close(mut out: Vec<u8>, rows: &[u8]) -> Vec<u8> {
    out.extend_from_slice(rows.get(1..).unwrap_or_default());
    out.extend_from_slice(b"]}");
    out
}
