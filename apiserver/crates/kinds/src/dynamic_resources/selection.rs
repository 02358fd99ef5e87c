//! Device selectors and driver configuration, which classes and claims both have.

use coracle_schema::Cursor;

use super::identifiers;
use crate::FieldErrors;
use crate::rules::cel::Environment;

const MAX_SELECTORS: usize = 32;
const MAX_EXPRESSION_BYTES: usize = 10 * 1024;
const MAX_COST: u64 = 1_000_000;
const MAX_OPAQUE_BYTES: usize = 10 * 1024;
/// The most attributes and capacities that one device has.
pub(super) const MAX_PROPERTIES: usize = 32;

const DEVICE: &str = "
    device: kubernetes.DRADevice
    kubernetes.DRADevice/driver: string
    kubernetes.DRADevice/attributes: map(string, map(string, any))
    kubernetes.DRADevice/capacity: map(string, map(string, kubernetes.Quantity))
";

pub(super) fn validate_selectors(selectors: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.max_items(selectors, MAX_SELECTORS);
    let environment = Environment::default().declare(DEVICE).with_bindings().with_budget(MAX_COST, MAX_PROPERTIES);
    for selector in selectors.items() {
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
    identifiers::validate_driver(&driver, driver.str(), errors);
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
