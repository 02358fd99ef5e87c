//! StatefulSet: numbered pods, each with a lasting name and claims of its own.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::core::{claim_spec, persistent_volume_claim};
use crate::gate::Gate;
use crate::ratchet::Ratchet;
use crate::rules::{names, pod_count};
use crate::workload::counters::Counters;
use crate::workload::{self, TEMPLATE, table};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy, Subresource, pod_spec};

const CLAIMS: &str = "volumeClaimTemplates";
const KNOWN_STRATEGIES: &str = "must be 'RollingUpdate' or 'OnDelete'";
const RETENTIONS: [&str; 2] =
    ["persistentVolumeClaimRetentionPolicy.whenDeleted", "persistentVolumeClaimRetentionPolicy.whenScaled"];
const MAX_UNAVAILABLE: Gate =
    Gate(Feature::MaxUnavailableStatefulSet, &["spec.updateStrategy.rollingUpdate.maxUnavailable"]);

const COLUMNS: &[Column] = &[columns::NAME, table::READY, columns::AGE, table::CONTAINERS, table::IMAGES];

const STATUS: Counters = Counters {
    kept: &["spec"],
    parts: &["readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas"],
    others: &["replicas", "observedGeneration", "collisionCount"],
    ready_bound: Some("status.readyReplicas"),
};

pub(super) fn resource(release: Release) -> Resource {
    let resource = super::workload("StatefulSet", "statefulsets", "sts", StatefulSet);
    Resource { name_rule: names::label_name, defaults_on_read: release.has(MAX_UNAVAILABLE.0), ..resource }
        .with(Subresource::scale(workload::selector_text))
        .status(STATUS)
}

struct StatefulSet;

impl Strategy for StatefulSet {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        let mut spec = object.edit("spec");
        spec.default("replicas", 1);
        spec.default("revisionHistoryLimit", 10);
        spec.default("podManagementPolicy", "OrderedReady");
        RETENTIONS.iter().for_each(|field| spec.default(field, "Retain"));
        // A strategy that names its type gets no `rollingUpdate` of its own accord.
        if spec.get("updateStrategy.type").is_empty() {
            spec.set("updateStrategy.type", "RollingUpdate");
            spec.default("updateStrategy.rollingUpdate", json!({}));
        }
        spec.with("updateStrategy.rollingUpdate", |rolling| {
            rolling.default("partition", 0);
            if release.has(MAX_UNAVAILABLE.0) {
                rolling.default("maxUnavailable", 1);
            }
        });
        pod_spec::set_template_defaults(&mut spec.edit("template"), release);
        spec.each(CLAIMS, |claim| {
            claim.set("apiVersion", "v1");
            claim.set("kind", "PersistentVolumeClaim");
            persistent_volume_claim::set_defaults(claim);
        });
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        MAX_UNAVAILABLE.apply(object, None, context.release);
        workload::prepare_create(object, TEMPLATE, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        MAX_UNAVAILABLE.apply(object, Some(old), context.release);
        workload::prepare_update(object, old, TEMPLATE, context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        validate_changeable(&spec, errors);
        spec.get(CLAIMS).items().for_each(|claim| claim_spec::validate_spec(&claim.get("spec"), errors));
        if !spec.get("serviceName").is_empty() {
            errors.check(&spec.get("serviceName"), names::dns_label);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        validate_changeable(&spec, errors);
        for field in ["selector", CLAIMS, "serviceName", "podManagementPolicy"] {
            errors.immutable(&spec.get(field), &old.get("spec").get(field));
        }
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let mut warnings = workload::template_warnings(object, old, TEMPLATE);
        for claim in object.get("spec").get(CLAIMS).items() {
            let path = if old.is_some() { claim.path().child("Spec") } else { claim.path().clone() };
            warnings.extend(claim_spec::spec_warnings(&claim.get("spec").at(path)));
        }
        if object.get("spec.revisionHistoryLimit").int() < 0 {
            let advice = "a negative value retains all historical revisions; a value >= 0 is recommended";
            warnings.push(format!("spec.revisionHistoryLimit: {advice}"));
        }
        warnings
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        table::row(object, [table::ready(object)], now, TEMPLATE, None)
    }
}

/// The rules that hold on updates too.
fn validate_changeable(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let management = spec.get("podManagementPolicy");
    if !matches!(management.str(), "OrderedReady" | "Parallel") {
        errors.invalid(&management, "must be 'OrderedReady' or 'Parallel'");
    }
    let (strategy, rolling) = (spec.get("updateStrategy"), spec.get("updateStrategy.rollingUpdate"));
    match strategy.get("type").str() {
        "OnDelete" if rolling.exists() => errors.invalid(&rolling, "only allowed for updateStrategy 'RollingUpdate'"),
        "OnDelete" => {}
        "RollingUpdate" => validate_rolling_update(&rolling, errors),
        // It is behind a gate that is off.
        "Recreate" => errors.ratchet(Ratchet::RecreateStrategy, |errors| errors.invalid(&strategy, KNOWN_STRATEGIES)),
        _ => errors.invalid(&strategy, KNOWN_STRATEGIES),
    }
    RETENTIONS.iter().for_each(|field| errors.one_of(&spec.get(field), &["Retain", "Delete"]));
    workload::validate_non_negative(spec, &["replicas", "minReadySeconds", "ordinals.start"], errors);
    if workload::validate_selector(spec, "statefulset", "", errors) {
        let (template, effective) = (spec.get("template"), as_the_controller_uses_it(spec));
        let effective = Cursor::new(&effective, template.ty()).at(&template);
        errors.ratchet(Ratchet::StatefulSetTemplate, |errors| pod_spec::validate_template(&effective, errors));
        if errors.waives(Ratchet::StatefulSetTemplate) {
            pod_spec::validate_template_metadata(&effective, errors);
        }
    }
    workload::validate_lasts(&spec.get("template"), "StatefulSet", errors);
}

fn validate_rolling_update(rolling: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.non_negative(&rolling.get("partition"));
    if let Some(unavailable) = rolling.get("maxUnavailable").present() {
        pod_count::validate_share(&unavailable, errors);
        if pod_count::is_zero(&unavailable) {
            errors.invalid(&unavailable, "cannot be 0");
        }
    }
}

/// The controller names each pod itself, and gives it a volume for each claim, in place of any of the same name.
fn as_the_controller_uses_it(spec: &Cursor<'_>) -> Value {
    let mut claimed = HashSet::new();
    let names = spec.get(CLAIMS).items().map(|claim| claim.get("metadata.name").str());
    let mut volumes: Vec<Value> = names
        .filter(|name| claimed.insert(*name))
        .map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}))
        .collect();
    let own = spec.get("template.spec.volumes").items().filter(|volume| !claimed.contains(volume.get("name").str()));
    volumes.extend(own.map(|volume| volume.value().clone()));

    let mut template = spec.get("template").value().clone();
    let mut editor = Editor::new(&mut template, spec.get("template").ty());
    editor.set("spec.volumes", volumes);
    editor.remove("spec.hostname");
    editor.remove("spec.subdomain");
    template
}
