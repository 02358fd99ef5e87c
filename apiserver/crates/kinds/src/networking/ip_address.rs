//! IPAddress: the claim of one object on one address, which is the claim's name.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use super::reference;
use crate::columns::{self, Column};
use crate::rules::{names, network};
use crate::{CauseType, FieldErrors, Resource, Strategy};

const COLUMNS: &[Column] = &[columns::NAME, Column::string("ParentRef", "The object that holds the address.")];

pub(super) fn resource() -> Resource {
    Resource {
        // Two spellings of one address would be two claims on it.
        name_rule: |name, _| network::strict_ip(name),
        ..Resource::cluster(super::V1, "IPAddress", "ipaddresses", IpAddress).short_names(&["ip"])
    }
}

struct IpAddress;

impl Strategy for IpAddress {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let parent = object.get("spec.parentRef");
        if !parent.exists() {
            return errors.required(&parent, "");
        }
        if let Some(group) = parent.get("group").present() {
            errors.check(&group, names::dns_subdomain);
        }
        reference::validate_segment(&parent.get("resource"), errors);
        reference::validate_segment(&parent.get("name"), errors);
        if let Some(namespace) = parent.get("namespace").present() {
            reference::validate_segment(&namespace, errors);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        let parent = object.get("spec.parentRef");
        if !parent.same(&old.get("spec.parentRef")) {
            errors.add(CauseType::Invalid, &parent, None, format_args!("{}: field is immutable", quoted(&parent)));
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let parent = object.get("spec.parentRef");
        let part = |field, separator| parent.get(field).opt_str().map(|text| format!("{separator}{text}"));
        let kind: String = [part("resource", ""), part("group", ".")].into_iter().flatten().collect();
        let place: String = [part("namespace", "/"), part("name", "/")].into_iter().flatten().collect();
        // The age has no column, and Kubernetes sends it all the same.
        vec![columns::name(object), format!("{}{place}", kind.to_lowercase()).into(), columns::age(object, now)]
    }
}

/// A parent as causes spell it: every field, under its name in Go.
fn quoted(parent: &Cursor<'_>) -> String {
    let fields = ["Group", "Resource", "Namespace", "Name"];
    let fields = fields.map(|field| format!("{field:?}:{}", Value::from(parent.get(&field.to_lowercase()).str())));
    if parent.exists() { format!("{{{}}}", fields.join(",")) } else { "null".to_owned() }
}
