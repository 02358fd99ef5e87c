//! CSIDriver: what Kubernetes has to do for a storage driver, and what it may leave out.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use super::API_VERSION;
use crate::columns::{self, Column};
use crate::gate::{self, Gate};
use crate::rules::{generation, names};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const UPDATE_PERIOD: &str = "spec.nodeAllocatableUpdatePeriodSeconds";
const TOKEN_IN_SECRETS: &str = "spec.serviceAccountTokenInSecrets";
const PREVENT_SCHEDULING: &str = "spec.preventPodSchedulingIfMissing";
const GATES: &[Gate] = &[
    Gate(Feature::MutableCSINodeAllocatableCount, &[UPDATE_PERIOD]),
    Gate(Feature::CSIServiceAccountTokenSecrets, &[TOKEN_IN_SECRETS]),
    Gate(Feature::VolumeLimitScaling, &[PREVENT_SCHEDULING]),
];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::new("AttachRequired", "boolean", "Whether a volume is attached before it is mounted."),
    Column::new("PodInfoOnMount", "boolean", "Whether the driver is told about the pod."),
    Column::new("StorageCapacity", "boolean", "Whether the scheduler heeds the driver's capacity."),
    Column::string("TokenRequests", "The audiences of the tokens that the driver gets."),
    Column::new("RequiresRepublish", "boolean", "Whether mounts are refreshed from time to time."),
    Column::string("Modes", "The lifecycles of the driver's volumes."),
    columns::AGE,
];

pub(super) fn resource(release: Release) -> Resource {
    Resource {
        names_on_update: false,
        unconditional_update: false,
        returns_deleted: true,
        defaults_on_read: release.has(Feature::VolumeLimitScaling),
        ..Resource::cluster(API_VERSION, "CSIDriver", "csidrivers", Driver)
    }
}

struct Driver;

impl Strategy for Driver {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        if release.has(Feature::VolumeLimitScaling) {
            object.default(PREVENT_SCHEDULING, false);
        }
        let mut spec = object.edit("spec");
        spec.default("attachRequired", true);
        for flag in ["podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"] {
            spec.default(flag, false);
        }
        spec.default("fsGroupPolicy", "ReadWriteOnceWithFSType");
        spec.default("volumeLifecycleModes", json!(["Persistent"]));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        gate::apply_all(GATES, object, None, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        gate::apply_all(GATES, object, Some(old), context.release);
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.one_of(&object.get("spec.fsGroupPolicy"), &["File", "None", "ReadWriteOnceWithFSType"]);
        if object.get(UPDATE_PERIOD).opt_int().is_some_and(|seconds| seconds < 10) {
            errors.invalid(&object.get(UPDATE_PERIOD), "must be greater than or equal to 10 seconds");
        }
        if object.get(TOKEN_IN_SECRETS).exists() && object.get("spec.tokenRequests").is_empty() {
            let problem = "serviceAccountTokenInSecrets is set but no tokenRequests are specified";
            errors.invalid(&object.get(TOKEN_IN_SECRETS), problem);
        }
        let mut audiences = HashSet::new();
        for request in object.get("spec.tokenRequests").items() {
            let (audience, lifetime) = (request.get("audience"), request.get("expirationSeconds"));
            match lifetime.opt_int() {
                _ if !audiences.insert(audience.str()) => errors.duplicate(&audience),
                Some(..600) => errors.invalid(&lifetime, "may not specify a duration less than 10 minutes"),
                Some(seconds) if seconds > 1 << 32 => {
                    errors.invalid(&lifetime, "may not specify a duration larger than 2^32 seconds");
                }
                _ => {}
            }
        }
        let modes = object.get("spec.volumeLifecycleModes");
        modes.items().for_each(|mode| errors.one_of(&mode.at(&modes), &["Persistent", "Ephemeral"]));
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        let attach = object.get("spec.attachRequired").at("spec.attachedRequired");
        errors.immutable(&attach, &old.get("spec.attachRequired"));
        errors.immutable(&object.get("spec.volumeLifecycleModes"), &old.get("spec.volumeLifecycleModes"));
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, release: Release) -> Vec<String> {
        let tokens = object.get("spec.tokenRequests");
        let is_settled = tokens.is_empty()
            || object.get(TOKEN_IN_SECRETS).exists()
            || old.is_some_and(|old| object.get("spec").same(&old.get("spec")));
        names::unless(is_settled || !release.has(Feature::CSIServiceAccountTokenSecrets), || {
            format!(
                "{TOKEN_IN_SECRETS} is unset; if supported by this CSI driver, set to true to prevent possible logging \
                 of tokens in volume attributes"
            )
        })
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let spec = object.get("spec");
        let audiences: Vec<&str> = spec.get("tokenRequests").items().map(|token| token.get("audience").str()).collect();
        vec![
            columns::name(object),
            spec.get("attachRequired").bool().into(),
            spec.get("podInfoOnMount").bool().into(),
            spec.get("storageCapacity").bool().into(),
            if audiences.is_empty() { "<unset>".into() } else { audiences.join(",").into() },
            spec.get("requiresRepublish").bool().into(),
            Vec::from_iter(spec.get("volumeLifecycleModes").strings()).join(",").into(),
            columns::age(object, now),
        ]
    }
}
