//! Checks the CEL rules of a schema when its definition is written: their fields, their types and their cost.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_schema::{Cursor, Path, Value, json};

use crate::custom::rules::{KEYWORD, MAX_REQUEST_BYTES, REASONS, resolve_field_path};
use crate::custom::schema::Schema;
use crate::rules::cel::shape::Shape;
use crate::rules::cel::{self, Refusal, RuleScope};
use crate::{CauseType, FieldErrors};

const MAX_RULE_COST: u64 = 10_000_000;
const MAX_SCHEMA_COST: u64 = 100_000_000;
/// How many of the dearest expressions are named when the schema as a whole costs too much.
const MAX_BLAMED: usize = 4;

/// `errors` holds the schema's other problems. Rules are compiled only if it is `sound`, and not above a problem.
/// `old` is the stored spec, on an update.
pub(super) fn validate(root: &Cursor<'_>, sound: bool, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let stored = cel::stored_expressions(old.map_or(&Value::Null, Cursor::value), &["rule", "messageExpression"]);
    let mut walk = Walk { sound, stored, errors, of_expressions: FieldErrors::default(), costs: Vec::new() };
    walk.visit(root, &Schema::root(root.value()), &Position { repeats: Some(1), uncorrelated: None });
    let Walk { of_expressions, mut costs, .. } = walk;
    errors.append(of_expressions);
    let total = costs.iter().map(|(cost, _)| *cost).fold(0, u64::saturating_add);
    if total > MAX_SCHEMA_COST {
        costs.sort_by_key(|(cost, _)| Reverse(*cost));
        for (_, path) in costs.iter().take(MAX_BLAMED).filter(|(cost, _)| *cost >= MAX_SCHEMA_COST / 100) {
            errors.forbidden(
                path,
                "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema",
            );
        }
        errors.forbidden(
            root,
            excess(&format!("{KEYWORD} estimated rule cost total for entire OpenAPIv3 schema"), total, MAX_SCHEMA_COST),
        );
    }
}

fn excess(subject: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".to_owned(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    let advice = "try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared";
    format!("{subject} exceeds budget by factor of {factor}x ({advice})")
}

#[derive(Clone)]
struct Position {
    /// How often the value can occur in one object, if the lists and maps around it have limits.
    repeats: Option<u64>,
    /// The outermost list around it whose items have no past.
    uncorrelated: Option<Path>,
}

struct Walk<'e> {
    sound: bool,
    stored: Arc<BTreeSet<String>>,
    errors: &'e mut FieldErrors,
    /// Kept apart, since they do not keep other rules from being compiled.
    of_expressions: FieldErrors,
    costs: Vec<(u64, Path)>,
}

impl Walk<'_> {
    fn visit(&mut self, node: &Cursor<'_>, schema: &Schema, position: &Position) {
        if !schema.has_rules {
            return;
        }
        let times = |count: Option<u64>| position.repeats.zip(count).map(|(outer, inner)| outer.saturating_mul(inner));
        if let Some(items) = &schema.items {
            let uncorrelated =
                position.uncorrelated.clone().or_else(|| (&*schema.list_type != "map").then(|| node.path().clone()));
            self.visit(
                &node.get("items"),
                items,
                &Position { repeats: times(schema.most(|limits| limits.item_count)), uncorrelated },
            );
        }
        let mut members = position.clone();
        if let Some(values) = &schema.additional {
            members.repeats = times(schema.most(|limits| limits.member_count));
            self.visit(&node.get("additionalProperties"), values, &members);
        }
        schema
            .properties
            .iter()
            .for_each(|(name, property)| self.visit(&node.get("properties").key(name), property, &members));

        let rules = node.get(KEYWORD);
        rules.items().for_each(|rule| validate_fields(&rule, schema, self.errors));
        let here = format!("{}.", node.path());
        if rules.is_empty() || !self.sound || self.errors.iter().any(|error| error.field.starts_with(&here)) {
            return;
        }
        match schema.shape() {
            Some(shape) => rules.items().for_each(|rule| self.compile(&rule, shape, position)),
            None => {
                let why = "unable to convert structural schema to CEL declarations";
                let detail = format!("internal error: failed to construct type information for {KEYWORD} rules: {why}");
                self.of_expressions.add(CauseType::Internal, &rules, None, detail);
            }
        }
    }

    fn compile(&mut self, rule: &Cursor<'_>, shape: &Shape, position: &Position) {
        let (test, message, optional) = (rule.get("rule"), rule.get("messageExpression"), rule.get("optionalOldSelf"));
        let (scope, release) = (RuleScope::new(shape, optional.bool(), &self.stored), self.errors.release());
        let mut refusal = None;
        let mut is_transition = false;
        match scope.analyse(test.str(), release) {
            Ok(found) if found.ty.may_be(&["bool"]) => {
                is_transition = found.uses_old_self;
                let repeats = position.repeats.unwrap_or(MAX_REQUEST_BYTES / (shape.min_json + 1));
                self.spend("rule", &test, found.max_cost.saturating_mul(repeats));
                match (!message.is_empty()).then(|| scope.analyse(message.str(), release)) {
                    None => {}
                    Some(Ok(found)) if found.ty.may_be(&["string"]) => {
                        self.spend("messageExpression", &message, found.max_cost)
                    }
                    Some(Ok(_)) => refusal = Some((&message, "messageExpression must evaluate to a string".to_owned())),
                    Some(Err(Refusal::Unbuildable(why))) => {
                        refusal = Some((&message, format!("messageExpression instantiation failed: {why}")))
                    }
                    Some(Err(why)) => {
                        refusal = Some((&message, format!("messageExpression compilation failed: {why}")))
                    }
                }
            }
            Ok(_) => refusal = Some((&test, "cel expression must evaluate to a bool".to_owned())),
            Err(Refusal::Unbuildable(why)) => refusal = Some((&test, format!("program instantiation failed: {why}"))),
            Err(why) => refusal = Some((&test, format!("compilation failed: {why}"))),
        }
        let errors = &mut self.of_expressions;
        if let Some((field, detail)) = refusal {
            errors.invalid_value(field, json!({"Rule": test.str()}), detail);
        }
        match &position.uncorrelated {
            Some(list) if is_transition => errors.invalid(
                &test,
                format_args!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}"),
            ),
            _ if !is_transition && optional.exists() => {
                errors.invalid(&optional, "may not be set if oldSelf is not used in rule")
            }
            _ => {}
        }
    }

    fn spend(&mut self, noun: &str, field: &Cursor<'_>, cost: u64) {
        if cost > MAX_RULE_COST {
            self.of_expressions.forbidden(field, excess(&format!("estimated {noun} cost"), cost, MAX_RULE_COST));
        }
        self.costs.push((cost, field.path().clone()));
    }
}

fn validate_fields(rule: &Cursor<'_>, schema: &Schema, errors: &mut FieldErrors) {
    let [test, message, expression, reason, field_path] =
        ["rule", "message", "messageExpression", "reason", "fieldPath"].map(|name| rule.get(name));
    let is_blank = |field: &Cursor<'_>| !field.is_empty() && field.str().trim().is_empty();
    let has_breaks = |text: &str| text.contains(['\n', '\r']);
    if test.str().trim().is_empty() {
        errors.required(&test, "rule is not specified");
    } else if is_blank(&message) {
        errors.invalid(&message, "must be non-empty if specified");
    } else if has_breaks(message.str().trim()) {
        errors.invalid(&message, "must not contain line breaks");
    } else if has_breaks(test.str().trim()) && message.is_empty() {
        errors.required(&message, "message must be specified if rule contains line breaks");
    }
    if is_blank(&expression) {
        errors.required(&expression, "messageExpression must be non-empty if specified");
    }
    if reason.exists() {
        errors.one_of(&reason, &REASONS.map(CauseType::reason));
    }
    if is_blank(&field_path) {
        errors.invalid(&field_path, "must be non-empty if specified");
    }
    if has_breaks(field_path.str()) {
        errors.invalid(&field_path, "must not contain line breaks");
    }
    if resolve_field_path(schema, field_path.str()).is_none() {
        errors.invalid(&field_path, "must be a valid path");
    }
}
