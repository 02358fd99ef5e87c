//! `services/status`, where a load balancer's controller reports its addresses.

use coracle_schema::{Cursor, Editor};

use super::ServiceShape;
use crate::rules::load_balancer;
use crate::{Context, FieldErrors, Release, Strategy};

pub(super) struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let points = object.get(load_balancer::INGRESS);
        if !points.is_empty() && !ServiceShape::of(&object.get("spec")).load_balancer {
            return errors.forbidden(points, "may only be used when `spec.type` is 'LoadBalancer'");
        }
        points.items().for_each(|point| load_balancer::validate_point(&point, validate_mode, errors));
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        load_balancer::warnings(object)
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

fn validate_mode(point: &Cursor<'_>, errors: &mut FieldErrors) {
    let mode = point.get("ipMode");
    match (!point.get("ip").is_empty(), mode.exists()) {
        (true, true) => errors.one_of(&mode, &["Proxy", "VIP"]),
        (true, false) => errors.required(&mode, "must be specified when `ip` is set"),
        (false, true) => errors.forbidden(&mode, "may not be specified when `ip` is not set"),
        (false, false) => {}
    }
}
