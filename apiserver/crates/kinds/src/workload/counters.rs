//! The `status` subresource of a workload whose status is a set of pod counts.

use coracle_schema::{Cursor, Editor};

use crate::gate::Gate;
use crate::{Context, Feature, FieldErrors, Strategy};

const COLLISIONS: &str = "status.collisionCount";
const TERMINATING: Gate = Gate(Feature::DeploymentReplicaSetTerminatingReplicas, &["status.terminatingReplicas"]);

pub(crate) struct Counters {
    /// The paths that a status update may not change.
    pub kept: &'static [&'static str],
    /// The counts that may not exceed `replicas`.
    pub parts: &'static [&'static str],
    /// The other counts.
    pub others: &'static [&'static str],
    /// How a message names `readyReplicas` as the bound of `availableReplicas`, if the kind has the two.
    pub ready_bound: Option<&'static str>,
}

impl Strategy for Counters {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        self.kept.iter().for_each(|path| object.copy(path, old));
        if self.others.contains(&"terminatingReplicas") {
            TERMINATING.apply(object, Some(old), context.release);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let status = object.get("status");
        super::validate_non_negative(&status, self.others, errors);
        super::validate_non_negative(&status, self.parts, errors);
        let mut at_most = |field: &str, bound: &str, name: &str| {
            if status.get(field).int() > status.get(bound).int() {
                errors.invalid(&status.get(field), format_args!("cannot be greater than {name}"));
            }
        };
        self.parts.iter().for_each(|field| at_most(field, "replicas", "status.replicas"));
        if let Some(name) = self.ready_bound {
            at_most("availableReplicas", "readyReplicas", name);
        }
        if self.others.contains(&"collisionCount") {
            let (new, old) = (object.get(COLLISIONS), old.get(COLLISIONS));
            // An unset count is less than any that is set.
            if new.opt_int() < old.opt_int() {
                errors.invalid(&new, "cannot be decremented");
            }
        }
    }

    fn reset_fields(&self) -> &[&str] {
        self.kept
    }
}
