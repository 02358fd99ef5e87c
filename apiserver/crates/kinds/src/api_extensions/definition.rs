//! CustomResourceDefinition.

use std::collections::{BTreeSet, HashSet};

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use super::{keywords, names, versions};
use crate::columns::{self, Column};
use crate::rules::{conditions, generation};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const APPROVAL: &str = "api-approved.kubernetes.io";
const APPROVAL_HELP: &str = "see https://github.com/kubernetes/enhancements/pull/1111";

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Scope", "Whether the objects are in namespaces."),
    Column::string("Versions", "The versions that are served."),
    columns::CREATED_AT,
    Column::string("Group", "The API group.").wide(),
    Column::string("Kind", "The kind of the objects.").wide(),
    Column::string("ShortNames", "The short names of the resource.").wide(),
    Column::new("Established", "boolean", "Whether the resource is served.").wide(),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
        Definition,
    );
    let resource =
        Resource { names_on_update: false, standard_finalizers: false, unconditional_update: false, ..resource };
    resource.short_names(&["crd", "crds"]).categories(&["api-extensions"]).status(Status)
}

struct Definition;
struct Status;

fn storage_version(definition: &Cursor<'_>) -> Option<String> {
    let version = definition.get("spec.versions").items().find(|version| version.get("storage").bool())?;
    Some(version.get("name").str().to_owned())
}

fn record_storage_version(definition: &mut Editor<'_>) {
    let stored = definition.get("status.storedVersions");
    if let Some(version) =
        storage_version(&definition.view()).filter(|version| stored.strings().all(|other| other != version))
    {
        definition.push("status.storedVersions", version);
    }
}

impl Strategy for Definition {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        let kind = object.get("spec.names.kind").str().to_owned();
        object.default("spec.names.singular", kind.to_lowercase());
        if !kind.is_empty() {
            object.default("spec.names.listKind", format!("{kind}List"));
        }
        object.default("spec.conversion", json!({"strategy": "None"}));
        let webhook = object.get("spec.conversion.webhook");
        if !webhook.get("clientConfig").exists() && webhook.get("conversionReviewVersions").is_empty() {
            object.remove("spec.conversion.webhook");
        }
        object.with("spec.conversion.webhook.clientConfig.service", |service| service.default("port", 443));
        if object.get("status.storedVersions").is_empty() {
            record_storage_version(object);
        }
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        generation::start(object);
        record_storage_version(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
        generation::raise_on_change(object, old, &["spec"]);
        record_storage_version(object);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let expected = format!("{}.{}", object.get("spec.names.plural").str(), object.get("spec.group").str());
        for name in ["metadata.generateName", "metadata.name"].map(|field| object.get(field)) {
            if !name.is_empty() && name.str() != expected {
                errors.invalid(&name, r#"must be spec.names.plural+"."+spec.group"#);
            }
        }
        validate_spec(object, None, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(object, Some(old), errors);
        let established = conditions::is_true(&old.get("status.conditions"), "Established");
        // A placeholder may stand until a real bundle is injected, but may not replace one that works.
        let [bundle, old_bundle] = [object, old].map(|one| one.get("spec.conversion.webhook.clientConfig.caBundle"));
        let calls_webhook = object.get("spec.conversion.strategy").str() == "Webhook";
        if established && calls_webhook && is_usable_bundle(&old_bundle) && !is_usable_bundle(&bundle) {
            let field = bundle.at("spec.conversion.webhookClientConfig.caBundle");
            errors.invalid(&field, "unable to load root certificates: unable to parse bytes as PEM block");
        }
        let fixed = ["spec.group", "spec.names.plural", "spec.scope", "spec.names.kind"];
        fixed[..if established { 4 } else { 2 }]
            .iter()
            .for_each(|field| errors.immutable(&object.get(field), &old.get(field)));
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let of = |definition: &Cursor<'_>| -> BTreeSet<String> {
            let schemas = definition.get("spec.versions").items().map(|version| version.get("schema.openAPIV3Schema"));
            schemas.flat_map(|schema| keywords::warnings(schema.value())).collect()
        };
        Vec::from_iter(&of(object) - &old.map(of).unwrap_or_default())
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, _: Timestamp) -> Vec<Value> {
        let label = |version: Cursor<'_>| {
            format!("{}{}", version.get("name").str(), if version.get("storage").bool() { "(storage)" } else { "" })
        };
        let served = object.get("spec.versions").items().filter(|version| version.get("served").bool());
        let text = |path: &str| Value::from(object.get(path).str());
        vec![
            columns::name(object),
            text("spec.scope"),
            Vec::from_iter(served.map(label).collect::<BTreeSet<_>>()).join(",").into(),
            text("metadata.creationTimestamp"),
            text("spec.group"),
            text("spec.names.kind"),
            Vec::from_iter(object.get("spec.names.shortNames").strings()).join(",").into(),
            conditions::is_true(&object.get("status.conditions"), "Established").into(),
        ]
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn mark_deleting(&self, object: &mut Editor<'_>) {
        if object.get("metadata.finalizers").strings().all(|finalizer| finalizer != crate::custom::CLEANUP_FINALIZER) {
            object.push("metadata.finalizers", crate::custom::CLEANUP_FINALIZER);
        }
        let condition = json!({
            "type": "Terminating",
            "status": "True",
            "reason": "InstanceDeletionPending",
            "message": "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon",
            "lastTransitionTime": object.get("metadata.deletionTimestamp").value(),
        });
        object.retain("status.conditions", |other| other.get("type").str() != "Terminating");
        object.push("status.conditions", condition);
    }
}

/// `observedGeneration` is kept whatever CRDObservedGenerationTracking says, as in the reference. No server sets it.
impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        names::validate_forms(&object.get("status.acceptedNames"), errors);
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

fn is_usable_bundle(bundle: &Cursor<'_>) -> bool {
    bundle.is_empty() || openssl::x509::X509::stack_from_pem(&bundle.bytes()).is_ok_and(|all| !all.is_empty())
}

fn validate_spec(object: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let spec = object.get("spec");
    names::validate_group(&spec.get("group"), errors);
    if errors.require(&spec.get("scope")) {
        errors.one_of(&spec.get("scope"), &["Cluster", "Namespaced"]);
    }
    versions::validate(&spec, old.map(|old| old.get("spec")).as_ref(), errors);
    names::validate(&spec.get("names"), errors);
    versions::validate_conversion(&spec, errors);
    validate_stored_versions(object, errors);
    validate_approval(object, old, errors);
    let preserves = spec.get("preserveUnknownFields");
    if preserves.bool() {
        let advice = "set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
        errors.invalid(&preserves, format_args!("cannot set to true, {advice}"));
    }
}

fn validate_stored_versions(object: &Cursor<'_>, errors: &mut FieldErrors) {
    let stored = object.get("status.storedVersions");
    if stored.is_empty() {
        errors.invalid(&stored, "must have at least one stored version");
    }
    let versions = object.get("spec.versions").items();
    // A repeated name is stored for its first version only.
    let mut unclaimed: HashSet<&str> = stored.strings().collect();
    for version in versions.clone() {
        let name = version.get("name").str();
        if !unclaimed.remove(name) && version.get("storage").bool() && !stored.is_empty() {
            errors.invalid(&stored, format_args!("must have the storage version {name}"));
        }
    }
    for missing in stored.items().filter(|name| versions.clone().all(|version| version.get("name").str() != name.str()))
    {
        let name = missing.str();
        let detail = format!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until a \
             storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"
        );
        errors.invalid(&missing, detail);
    }
}

/// Kubernetes' own groups need a link to their review, or an admission that they have none.
fn validate_approval(object: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let annotation = object.get("metadata.annotations").key(APPROVAL);
    let unchanged = old.is_some_and(|old| old.get("metadata.annotations").key(APPROVAL).value() == annotation.value());
    if unchanged || !crate::custom::is_protected_group(object.get("spec.group").str()) {
        return;
    }
    let rule = format!("protected groups must have approval annotation {APPROVAL:?}");
    let is_url =
        annotation.str().split_once("://").is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty());
    if annotation.is_empty() {
        errors.required(&annotation, format_args!("{rule}, {APPROVAL_HELP}"));
    } else if !is_url && !annotation.str().starts_with("unapproved") {
        errors.invalid(
            &annotation,
            format_args!(r#"{rule} with either a URL or a reason starting with "unapproved", {APPROVAL_HELP}"#),
        );
    }
}
