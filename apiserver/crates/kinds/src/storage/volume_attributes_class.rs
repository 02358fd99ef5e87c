//! VolumeAttributesClass: settings of a volume, such as its speed, that a claim can switch between.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use super::{API_VERSION, parameters};
use crate::columns::{self, Column};
use crate::{FieldErrors, Resource, Strategy};

const COLUMNS: &[Column] =
    &[columns::NAME, Column::string("DriverName", "The CSI driver that reads the parameters."), columns::AGE];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(API_VERSION, "VolumeAttributesClass", "volumeattributesclasses", Class);
    Resource { returns_deleted: true, ..resource }.short_names(&["vac"])
}

struct Class;

impl Strategy for Class {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        parameters::validate(object, "driverName", errors);
        if object.get("parameters").is_empty() {
            errors.required("parameters", "must contain at least one key/value pair");
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        // Volumes that exist were made by the class as it was.
        for field in ["driverName", "parameters"].into_iter().filter(|field| !object.has_identical(field, old)) {
            errors.forbidden(field, format_args!("updates to {field} are forbidden."));
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("driverName").str().into(), columns::age(object, now)]
    }
}
