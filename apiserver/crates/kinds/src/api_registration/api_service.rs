//! APIService: a group version, its rank in discovery, and the Service behind it unless it is local.

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{metadata, names};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Service", "The Service that answers for the group version, or Local."),
    Column::string("Available", "Whether requests are answered, and if not, why."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster("apiregistration.k8s.io/v1", "APIService", "apiservices", ApiService);
    Resource {
        name_rule: names::path_segment_name,
        standard_finalizers: false,
        unconditional_update: false,
        ..resource
    }
    .categories(&["api-extensions"])
    .status(Status)
}

struct ApiService;

impl Strategy for ApiService {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.with("spec.service", |service| service.default("port", 443));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        object.remove("status");
        if !object.get("spec.service").exists() {
            let local = json!({
                "type": "Available",
                "status": "True",
                "lastTransitionTime": coracle_schema::time::format(context.now),
                "reason": "Local",
                "message": "Local APIServices are always available",
            });
            object.push("status.conditions", local);
        }
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        let (group, version) = (spec.get("group"), spec.get("version"));
        let wanted = format!("{}.{}", version.str(), group.str());
        for name in [object.get("metadata.generateName"), object.get("metadata.name")] {
            if !name.is_empty() && name.str() != wanted && names::path_segment_name(name.str(), false).is_empty() {
                errors.invalid(&name, format_args!(r#"must be `spec.version+"."+spec.group`: {wanted:?}"#));
            }
        }
        if !group.is_empty() {
            errors.check(&group, names::dns_subdomain);
        } else if version.str() != "v1" {
            errors.required(&group, "only v1 may have an empty group and it better be legacy kube");
        }
        errors.check(&version, names::dns_1035_label);
        for (field, most) in [("groupPriorityMinimum", 20000), ("versionPriority", 1000)] {
            let priority = spec.get(field);
            if !(1..=most).contains(&priority.int()) {
                errors.invalid(&priority, format_args!("must be positive and less than {most}"));
            }
        }
        validate_connection(&spec, errors);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let service = object.get("spec.service").present().map_or("Local".to_owned(), |service| {
            format!("{}/{}", service.get("namespace").str(), service.get("name").str())
        });
        let condition = object.get("status.conditions").items().find(|each| each.get("type").str() == "Available");
        let available = match condition.map(|condition| (condition.get("status").str(), condition.get("reason").str()))
        {
            None => "Unknown".to_owned(),
            Some((status @ "True", _) | (status, "")) => status.to_owned(),
            Some((status, reason)) => format!("{status} ({reason})"),
        };
        vec![columns::name(object), service.into(), available.into(), columns::age(object, now)]
    }
}

fn validate_connection(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let (bundle, insecure) = (spec.get("caBundle"), spec.get("insecureSkipTLSVerify"));
    let Some(service) = spec.get("service").present() else {
        if !bundle.is_empty() {
            let size = format!("{} bytes", bundle.bytes().len());
            errors.invalid_value(&bundle, size, "local APIServices may not have a caBundle");
        }
        if insecure.bool() {
            errors.invalid(&insecure, "local APIServices may not have insecureSkipTLSVerify");
        }
        return;
    };
    errors.require(&service.get("namespace"));
    errors.require(&service.get("name"));
    let port = service.get("port");
    if !(1..=65535).contains(&port.int()) {
        errors.invalid(&port, "port is not valid: must be between 1 and 65535, inclusive");
    }
    if insecure.bool() && !bundle.is_empty() {
        errors.invalid(&insecure, "may not be true if caBundle is present");
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        for condition in object.get("status.conditions").items() {
            errors.one_of(&condition.get("status"), &["True", "False", "Unknown"]);
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }
}
