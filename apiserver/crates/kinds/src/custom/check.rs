//! Checks a value against the OpenAPI keywords of its schema.

use std::cmp::{Ordering, Reverse};

use coracle_schema::{Cursor, Members, Number, Path, Value, json};

use super::formats;
use super::schema::{Limits, Schema};
use crate::{CauseType, FieldErrors};

/// `old` is what the value was, where that can be told. What an update leaves alone is not checked again, so that a
/// stricter schema does not lock existing objects.
pub(crate) fn check(schema: &Schema, value: &Value, old: Option<&Value>, path: &Path, errors: &mut FieldErrors) {
    if old.is_some_and(|old| json::same(old, value)) {
        return;
    }
    let is_checked = formats::is_checked(&schema.json_type, &schema.format);
    let format = if is_checked { &*schema.format } else { "" };
    let place = Place { value, path, json_type: &schema.json_type, format };
    place.check_type(schema, errors);
    if let Value::Number(number) = value {
        place.check_range("Checked", number.as_i64(), number.as_f64().unwrap_or_default(), errors);
    }
    if let Some(limits) = &schema.limits {
        place.check_allowed(limits, errors);
        if !value.is_null() {
            place.check_alternatives(limits, errors);
        }
        match value {
            Value::String(text) => place.check_string(text, limits, errors),
            Value::Number(number) => place.check_number(number, limits, errors),
            Value::Array(items) => place.check_count(items.len(), limits.item_count, "items", errors),
            Value::Object(members) => place.check_members(members, limits, errors),
            _ => {}
        }
    }
    match (value, &schema.items) {
        (Value::String(text), _) if !formats::matches(format, text) => place.mistyped(format, text, errors),
        (Value::Array(items), Some(item_schema)) => {
            let past = schema.correlate(old);
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| check(item_schema, item, past(item), &path.index(index), errors));
        }
        (Value::Object(members), _) => {
            for (name, member) in members {
                if schema.forbids_additional && !schema.properties.contains_key(name) {
                    errors.invalid_value(
                        path,
                        name.as_str(),
                        format_args!("{} in body is a forbidden property", path.child(name)),
                    );
                } else if let Some(member_schema) = schema.member(name) {
                    check(member_schema, member, old.and_then(|old| old.get(name)), &path.child(name), errors);
                }
            }
        }
        _ => {}
    }
}

/// How many parts of a value a schema speaks about. In the reference, a number or a list breaks a tie.
fn reach(schema: &Schema, value: &Value) -> usize {
    let members = schema.properties.iter().filter_map(|(name, property)| Some((&**property, value.get(name)?)));
    let items =
        schema.items.iter().flat_map(|item| value.as_array().into_iter().flatten().map(move |value| (&**item, value)));
    let own = if value.is_number() || value.is_array() { 6 } else { 5 };
    own + members.chain(items).map(|(schema, value)| reach(schema, value)).sum::<usize>()
}

struct Place<'a> {
    value: &'a Value,
    path: &'a Path,
    json_type: &'a str,
    /// Empty unless it is checked.
    format: &'a str,
}

impl Place<'_> {
    fn should(&self, shown: impl Into<Value>, rule: impl std::fmt::Display, errors: &mut FieldErrors) {
        errors.invalid_value(self.path, shown, format_args!("{} in body should {rule}", self.path));
    }

    fn mistyped(&self, expected: &str, found: &str, errors: &mut FieldErrors) {
        let detail = format!("{} in body must be of type {expected}: {found:?}", self.path);
        errors.add(CauseType::TypeInvalid, self.path, Some(&found.into()), detail);
    }

    fn check_type(&self, schema: &Schema, errors: &mut FieldErrors) {
        let found = match self.value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_i64() => "integer",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        let whole = self.value.as_f64().is_some_and(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(53));
        let expected = if schema.int_or_string { "integer,string" } else { &schema.json_type };
        let fits =
            |name: &str| name == found || (name == "integer" && whole) || (name == "number" && found == "integer");
        // The reference leaves a text or a list to the format, if there is one, and a format says nothing of a list.
        let is_numeric = ["integer", "number"].iter().any(|name| expected.starts_with(name));
        if !self.format.is_empty() && !expected.split(',').any(fits) {
            match found {
                "string" | "array" if !is_numeric => return,
                "string" | "array" | "null" => {}
                "integer" => return self.mistyped(self.format, "int64", errors),
                "number" => return self.mistyped(self.format, "float64", errors),
                _ => return self.mistyped(self.format, "", errors),
            }
        }
        if !(expected.is_empty() || expected.split(',').any(fits) || (schema.nullable && found == "null")) {
            self.mistyped(expected, found, errors);
        }
    }

    fn check_allowed(&self, limits: &Limits, errors: &mut FieldErrors) {
        if !limits.allows(self.value) {
            let texts: Vec<String> = limits
                .allowed
                .iter()
                .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                .collect();
            let field = Cursor::untyped(self.value).at(self.path);
            errors.not_supported(&field, &texts.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    /// Only the first problem of a string is reported.
    fn check_string(&self, text: &str, limits: &Limits, errors: &mut FieldErrors) {
        let length = text.chars().count() as i64;
        match (limits.length, &limits.pattern) {
            ([_, Some(most)], _) if length > most => errors.too_long(self.path, most.max(0) as usize),
            ([Some(least), _], _) if length < least => {
                self.should(text, format_args!("be at least {least} chars long"), errors)
            }
            (_, Some(pattern)) => match pattern.regex() {
                Ok(regex) if regex.is_match(text) => {}
                Ok(_) => self.should(text, format_args!("match '{}'", pattern.source), errors),
                Err(why) => {
                    self.should(text, format_args!("match '{}, but pattern is invalid: {why}'", pattern.source), errors)
                }
            },
            _ => {}
        }
    }

    /// Whether a number, which is the value or one of its limits, fits the type and its format. The cause has no field.
    fn check_range(&self, role: &str, whole: Option<i64>, float: f64, errors: &mut FieldErrors) -> bool {
        let whole = whole.or((float.fract() == 0.0 && float.abs() < 2f64.powi(63)).then_some(float as i64));
        let fits = match (self.json_type, self.format) {
            ("integer", "int32") => whole.is_some_and(|whole| i32::try_from(whole).is_ok()),
            ("integer", _) => whole.is_some(),
            ("number", "float") => (float as f32).is_finite(),
            _ => true,
        };
        if !fits {
            let Place { json_type, format, path, .. } = self;
            let form = if format.is_empty() { "(default format)".to_owned() } else { format!("with format {format}") };
            errors.invalid_value("", "", format_args!("{role} value must be of type {json_type} {form} in {path}"));
        }
        fits
    }

    /// An integer is held against limits that have lost their fractions, unless its type cannot hold them.
    fn check_number(&self, number: &Number, limits: &Limits, errors: &mut FieldErrors) {
        let float = number.as_f64().unwrap_or_default();
        let adapt = |role: &str, limit: f64, errors: &mut FieldErrors| {
            let whole = self.check_range(role, None, limit, errors).then(|| number.as_i64()).flatten();
            (whole, if whole.is_some() { limit.trunc() } else { limit })
        };
        if let Some((whole, factor)) = limits.multiple_of.map(|factor| adapt("MultipleOf", factor, errors)) {
            let quotient = float / factor;
            if factor <= 0.0 {
                let detail = format!("factor MultipleOf declared for {} must be positive: {factor}", self.path);
                errors.invalid_value(self.path, factor as i64, detail);
            } else if whole.map_or((quotient - quotient.round()).abs() > 1e-9, |whole| whole % factor as i64 != 0) {
                self.should(self.value.clone(), format_args!("be a multiple of {factor}"), errors);
            }
        }
        for (bound, role, beyond, comparison) in [
            (limits.minimum, "Minimum boundary", Ordering::Less, "greater"),
            (limits.maximum, "Maximum boundary", Ordering::Greater, "less"),
        ] {
            let Some((bound, exclusive)) = bound else { continue };
            let (whole, bound) = adapt(role, bound, errors);
            let order = whole.map_or(float.partial_cmp(&bound), |whole| Some(i128::from(whole).cmp(&(bound as i128))));
            if order == Some(beyond) || (exclusive && order == Some(Ordering::Equal)) {
                let or_equal = if exclusive { "" } else { " or equal to" };
                self.should(self.value.clone(), format_args!("be {comparison} than{or_equal} {bound}"), errors);
            }
        }
    }

    fn check_count(&self, count: usize, [least, most]: [Option<i64>; 2], noun: &str, errors: &mut FieldErrors) {
        if let Some(least) = least.filter(|&least| (count as i64) < least) {
            self.should(count, format_args!("have at least {least} {noun}"), errors);
        }
        if let Some(most) = most.filter(|&most| count as i64 > most) {
            errors.too_many(self.path, count, most.max(0) as usize);
        }
    }

    fn check_members(&self, members: &Members, limits: &Limits, errors: &mut FieldErrors) {
        self.check_count(members.len(), limits.member_count, "properties", errors);
        for name in limits.required.iter().filter(|name| !members.contains_key(name)) {
            errors.required(self.path.child(name), "");
        }
    }

    /// A failed combination is reported without a field, beside the problems of the first alternative that
    /// reaches furthest into the value.
    fn check_alternatives(&self, limits: &Limits, errors: &mut FieldErrors) {
        let release = errors.release();
        let attempt = |schema: &Schema| {
            let mut problems = FieldErrors::under(release);
            check(schema, self.value, None, self.path, &mut problems);
            problems
        };
        let mut fail = |rule: String, details: Vec<FieldErrors>| {
            errors.invalid_value("", "", format_args!("{:?} must {rule}", self.path.to_string()));
            details.into_iter().for_each(|details| errors.append(details));
        };
        let [all, any, one] =
            [&limits.all_of, &limits.any_of, &limits.one_of].map(|list| list.iter().map(attempt).collect::<Vec<_>>());
        let passed = |outcomes: &[FieldErrors]| outcomes.iter().filter(|outcome| outcome.is_empty()).count();
        let closest = |schemas: &[Schema], outcomes: Vec<FieldErrors>| {
            let best = schemas.iter().zip(outcomes).min_by_key(|(schema, _)| Reverse(reach(schema, self.value)));
            best.into_iter().map(|(_, outcome)| outcome).collect()
        };
        if !any.is_empty() && passed(&any) == 0 {
            fail("validate at least one schema (anyOf)".to_owned(), closest(&limits.any_of, any));
        }
        match passed(&one) {
            0 if !one.is_empty() => fail(
                "validate one and only one schema (oneOf). Found none valid".to_owned(),
                closest(&limits.one_of, one),
            ),
            count @ 2.. => {
                fail(format!("validate one and only one schema (oneOf). Found {count} valid alternatives"), Vec::new())
            }
            _ => {}
        }
        if passed(&all) < all.len() {
            let none = if passed(&all) == 0 { ". None validated" } else { "" };
            fail(format!("validate all the schemas (allOf){none}"), all);
        }
        if limits.not.as_ref().is_some_and(|schema| attempt(schema).is_empty()) {
            fail("not validate the schema (not)".to_owned(), Vec::new());
        }
    }
}
