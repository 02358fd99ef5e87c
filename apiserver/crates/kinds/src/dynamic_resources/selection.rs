//! Device selectors and driver configuration, which classes and claims both have.

use coracle_schema::Cursor;

use super::attributes::MAX_PROPERTIES;
use super::identifiers;
use crate::rules::cel::{Environment, stored_expressions};
use crate::rules::declared;
use crate::{Feature, FieldErrors};

const MAX_SELECTORS: usize = 32;
const MAX_EXPRESSION_BYTES: usize = 10 * 1024;
const MAX_COST: u64 = 1_000_000;
const MAX_OPAQUE_BYTES: usize = 10 * 1024;

const DEVICE: &str = "
    device: kubernetes.DRADevice
    kubernetes.DRADevice/driver: string
    kubernetes.DRADevice/attributes: map(string, map(string, any))
    kubernetes.DRADevice/capacity: map(string, map(string, kubernetes.Quantity))
";

/// Known only where devices can be shared.
const SHARING: &str = "kubernetes.DRADevice/allowMultipleAllocations: bool";

/// `are_stored` is for selectors that an update leaves alone. They may come from a release that knows more.
pub(super) fn validate_selectors(selectors: &Cursor<'_>, are_stored: bool, errors: &mut FieldErrors) {
    let mut environment = Environment::default().declare(DEVICE).with_bindings().with_budget(MAX_COST, MAX_PROPERTIES);
    if are_stored {
        environment = environment.with_stored(stored_expressions(selectors.value(), &["expression"]));
    }
    if are_stored || errors.release().has(Feature::DRAConsumableCapacity) {
        environment = environment.declare(SHARING);
    }
    for selector in identifiers::at_most(selectors, MAX_SELECTORS, errors) {
        let expression = selector.get("cel.expression");
        if !selector.get("cel").exists() {
            errors.required(selector.get("cel"), "");
        } else if expression.len() > MAX_EXPRESSION_BYTES {
            errors.too_long(expression, MAX_EXPRESSION_BYTES);
        } else if let Some(ty) = environment.validate(&expression, expression.str(), errors)
            && !ty.may_be(&["bool", "any"])
        {
            errors.invalid(&expression, format_args!("must evaluate to bool or the unknown type, not {ty:#}"));
        }
    }
}

/// Checks the `opaque` part of one entry of a `config` list.
pub(super) fn validate_configuration(entry: &Cursor<'_>, errors: &mut FieldErrors) {
    let Some(opaque) = entry.get("opaque").present() else { return errors.required(entry.get("opaque"), "") };
    let (driver, parameters) = (opaque.get("driver"), opaque.get("parameters"));
    declared::validate_driver_name(&driver, errors);
    if parameters.exists() {
        validate_driver_data(&parameters, errors);
    } else {
        errors.required(parameters, "");
    }
}

/// JSON that only a driver understands. It may be secret, so it is never quoted.
pub(super) fn validate_driver_data(data: &Cursor<'_>, errors: &mut FieldErrors) {
    if data.value().to_string().len() > MAX_OPAQUE_BYTES {
        errors.too_long(data, MAX_OPAQUE_BYTES);
    } else if !data.value().is_object() {
        errors.invalid_value(data, "<value omitted>", "must be a valid JSON object");
    }
}
