//! Which nodes can reach the devices of a slice. The slice says so for all of them, or leaves it to each.

use coracle_schema::{Cursor, Value};

use crate::FieldErrors;
use crate::rules::{names, node_selector};

const WAYS: [&str; 3] = ["nodeName", "nodeSelector", "allNodes"];
const PER_DEVICE: &str = "perDeviceNodeSelection";

/// Checks a slice's spec.
pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    const OF_SLICE: &str =
        "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    const IF_PER_DEVICE: &str = "`perDeviceNodeSelection` is set to true in the ResourceSlice spec";
    let terms = spec.get("nodeSelector.nodeSelectorTerms");
    if spec.get("nodeSelector").exists() && terms.len() != 1 {
        errors.invalid(&terms, "must have exactly one node selector term");
    }
    let ways = [WAYS.as_slice(), &[PER_DEVICE]].concat();
    validate_choice(spec, &ways, OF_SLICE, ", but multiple fields are set", errors);
    for device in spec.get("devices").items() {
        if spec.get(PER_DEVICE).bool() {
            let rule =
                format!("exactly one of `nodeName`, `nodeSelector`, or `allNodes` is required when {IF_PER_DEVICE}");
            validate_choice(&device, &WAYS, &rule, "", errors);
        } else if WAYS.iter().any(|way| device.get(way).exists()) {
            let rule = format!("`nodeName`, `nodeSelector` and `allNodes` can only be set if {IF_PER_DEVICE}");
            errors.invalid_value(&device, Value::Null, rule);
        }
    }
}

fn validate_choice(holder: &Cursor<'_>, ways: &[&str], rule: &str, if_several: &str, errors: &mut FieldErrors) {
    let mut chosen = Vec::new();
    for way in ways {
        let Some(field) = holder.get(way).present() else { continue };
        match field.value() {
            Value::Bool(false) => errors.invalid(&field, "must be either unset or set to true"),
            Value::String(name) if name.is_empty() => {
                errors.invalid(&field, "must be either unset or set to a non-empty string");
            }
            _ => {
                match *way {
                    "nodeName" => errors.check(&field, names::dns_subdomain),
                    "nodeSelector" => node_selector::validate(&field, false, errors),
                    _ => {}
                }
                chosen.push(format!("`{way}`"));
            }
        }
    }
    match chosen.len() {
        0 => errors.required(holder, rule),
        1 => {}
        _ => errors.invalid_value(holder, format!("{{{}}}", chosen.join(", ")), format_args!("{rule}{if_several}")),
    }
}
