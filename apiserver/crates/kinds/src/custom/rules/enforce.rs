//! Holds a value to the rules of its schema, parents first, within one budget.

use std::ops::ControlFlow::{self, Break, Continue};

use coracle_schema::{Path, Value, json};

use super::{Rule, field_path};
use crate::custom::schema::Schema;
use crate::rules::cel::{Budget, Error, Inputs};
use crate::{CauseType, FieldErrors};

const MAX_MESSAGE_BYTES: usize = 5 << 10;
const STOPPED: &str = "no further validation rules will be run";

/// Rules rely on the types and sizes that the schema promises, so they do not run after these.
const BLOCKING: [CauseType; 5] =
    [CauseType::NotSupported, CauseType::Required, CauseType::TooLong, CauseType::TooMany, CauseType::TypeInvalid];

/// `errors` holds what is wrong with the object so far.
pub(crate) fn check_object(schema: &Schema, object: &Value, old: Option<&Value>, errors: &mut FieldErrors) {
    if schema.has_rules && errors.iter().any(|error| BLOCKING.contains(&error.cause)) {
        let advice = "correct the existing errors to complete validation";
        return errors.invalid_value(
            "",
            Value::Null,
            format_args!("some validation rules were not checked because the object was invalid; {advice}"),
        );
    }
    run(Mode::Ratcheting, schema, object, old, &Path::default(), errors);
}

/// The rules that an update breaks only with values that it leaves alone. They are warned about.
pub(crate) fn excused(schema: &Schema, object: &Value, old: &Value) -> Vec<String> {
    let mut broken = FieldErrors::default();
    run(Mode::OnlyExcused, schema, object, Some(old), &Path::default(), &mut broken);
    broken.iter().map(|error| format!("{}: {}", error.field, error.message)).collect()
}

/// A default must be valid both when it stays and when it first appears.
pub(crate) fn check_default(schema: &Schema, default: &Value, path: &Path, errors: &mut FieldErrors) {
    let before = errors.len();
    for old in [Some(default), None] {
        if errors.len() == before {
            run(Mode::Strict, schema, default, old, path, errors);
        }
    }
}

fn run(mode: Mode, schema: &Schema, value: &Value, old: Option<&Value>, path: &Path, errors: &mut FieldErrors) {
    let mut walk = Walk { mode, budget: Budget::new(Budget::PER_OBJECT), errors };
    // A walk that stops early has said why.
    let _ = walk.visit(schema, value, old, false, path);
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Strict,
    Ratcheting,
    OnlyExcused,
}

struct Walk<'e> {
    mode: Mode,
    budget: Budget,
    errors: &'e mut FieldErrors,
}

impl Walk<'_> {
    /// `unchanged` says whether a value around this one is as it was.
    fn visit(
        &mut self,
        schema: &Schema,
        value: &Value,
        old: Option<&Value>,
        unchanged: bool,
        path: &Path,
    ) -> ControlFlow<()> {
        if !schema.has_rules || value.is_null() {
            return Continue(());
        }
        let old = old.filter(|old| !old.is_null());
        let unchanged = unchanged || (self.mode != Mode::Strict && old.is_some_and(|old| json::same(old, value)));
        for rule in &schema.rules {
            self.apply(rule, schema, [Some(value), old], unchanged, path)?;
        }
        match (value, &schema.items) {
            (Value::Array(items), Some(item_schema)) if item_schema.has_rules => {
                let past = schema.correlate(old);
                (0..).zip(items).try_for_each(|(index, item)| {
                    self.visit(item_schema, item, past(item), unchanged, &path.index(index))
                })
            }
            (Value::Object(members), _) => members.iter().try_for_each(|(name, member)| {
                let Some(member_schema) = schema.member(name).filter(|member| member.has_rules) else {
                    return Continue(());
                };
                let path = if schema.properties.contains_key(name) { path.child(name) } else { path.key(name) };
                self.visit(member_schema, member, old.and_then(|old| old.get(name)), unchanged, &path)
            }),
            _ => Continue(()),
        }
    }

    fn apply(
        &mut self,
        rule: &Rule,
        schema: &Schema,
        [value, old]: [Option<&Value>; 2],
        unchanged: bool,
        path: &Path,
    ) -> ControlFlow<()> {
        // Writing the definition refuses a rule on a value without a shape.
        let Some(shape) = schema.shape() else { return Continue(()) };
        let program = match rule.test.program() {
            Ok(program) => program,
            Err(error) => return self.fail(schema, path, &error, format!("rule compile error: {error}")),
        };
        let is_transition = program.mentions("oldSelf");
        let is_excused = unchanged && !is_transition;
        if (is_transition && old.is_none() && !rule.optional_old_self)
            || (self.mode == Mode::OnlyExcused && !is_excused)
        {
            return Continue(());
        }
        let inputs = Inputs::default().with_shaped("self", value, shape, false).with_shaped(
            "oldSelf",
            old,
            shape,
            rule.optional_old_self,
        );
        let error = match program.evaluate(&inputs, &mut self.budget) {
            Ok(Value::Bool(true)) => return Continue(()),
            Ok(_) if is_excused && self.mode == Mode::Ratcheting => return Continue(()),
            Ok(_) => return self.report(rule, schema, value, &inputs, path),
            Err(error) => error,
        };
        let name = rule.name();
        let detail = match error {
            Error::OutOfBudget => error.to_string(),
            Error::CostLimit => format!("'{error}': {STOPPED} due to call cost exceeds limit for rule: {name}"),
            Error::NoOverload => format!(
                "'{error}': call arguments did not match a supported operator, function or macro signature for rule: {name}"
            ),
            _ => format!("{error} evaluating rule: {name}"),
        };
        self.fail(schema, path, &error, detail)
    }

    /// For a rule that has no verdict.
    fn fail(&mut self, schema: &Schema, path: &Path, error: &Error, detail: String) -> ControlFlow<()> {
        self.errors.invalid_value(path, &*schema.json_type, detail);
        if matches!(error, Error::OutOfBudget | Error::CostLimit) { Break(()) } else { Continue(()) }
    }

    /// For a rule that is broken.
    fn report(
        &mut self,
        rule: &Rule,
        schema: &Schema,
        value: Option<&Value>,
        inputs: &Inputs<'_>,
        path: &Path,
    ) -> ControlFlow<()> {
        let below = field_path::resolve(schema, &rule.field_path).filter(|_| !rule.field_path.is_empty());
        let path = below.map_or_else(|| path.clone(), |below| path.child(&below.to_string()));
        let mut message =
            if rule.message.is_empty() { format!("failed rule: {}", rule.name()) } else { rule.name().to_owned() };
        if let Some(expression) = &rule.message_expression {
            match expression.program().and_then(|program| program.evaluate(inputs, &mut self.budget)) {
                Ok(Value::String(text))
                    if (1..=MAX_MESSAGE_BYTES).contains(&text.trim().len()) && !text.trim().contains('\n') =>
                {
                    message = text.trim().to_owned();
                }
                Err(error @ Error::OutOfBudget) => {
                    let detail =
                        format!("messageExpression evaluation failed due to running out of cost budget, {STOPPED}");
                    return self.fail(schema, &path, &error, detail);
                }
                Err(error @ Error::CostLimit) => {
                    let detail = format!(
                        "{STOPPED} due to call cost exceeds limit for messageExpression: {:?}",
                        expression.text
                    );
                    return self.fail(schema, &path, &error, detail);
                }
                // The fixed message stands in for one that cannot be computed or shown.
                _ => {}
            }
        }
        let shown = value.filter(|_| !["object", "array"].contains(&&*schema.json_type));
        match rule.reason {
            CauseType::Duplicate => self.errors.add(rule.reason, path, shown, ""),
            CauseType::Invalid => self.errors.add(rule.reason, path, shown, message),
            reason => self.errors.add(reason, path, None, message),
        }
        Continue(())
    }
}
