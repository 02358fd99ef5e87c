//! `pods/ephemeralcontainers`: adds debugging containers to a running pod.

use std::collections::HashMap;

use coracle_schema::{Cursor, Editor};

use crate::pod_spec::annotations;
use crate::{Context, FieldErrors, Strategy};

const LIST: &str = "spec.ephemeralContainers";

pub(super) struct EphemeralContainers;

impl Strategy for EphemeralContainers {
    fn prepare_update(&self, pod: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        let wanted = pod.remove(LIST);
        pod.copy("spec", old);
        pod.set(LIST, wanted);
        super::restore_surroundings(pod, old);
        super::settle_spec(pod, old, context.release);
    }

    fn validate_update(&self, pod: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        if annotations::is_mirror(pod) {
            return errors.forbidden("[]", "static pods do not support ephemeral containers");
        }
        super::validate_part(pod, errors);
        let by_name: HashMap<&str, Cursor<'_>> =
            pod.get(LIST).items().map(|one| (one.get("name").str(), one)).collect();
        for before in old.get(LIST).items() {
            let name = before.get("name").str();
            let fate = match by_name.get(name) {
                Some(now) if now.same(&before) => continue,
                Some(_) => "changed",
                None => "removed",
            };
            errors.forbidden(LIST, format_args!("existing ephemeral containers {name:?} may not be {fate}\n"));
        }
    }
}
