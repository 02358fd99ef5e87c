//! Label selectors, from a query's text or from an object's `LabelSelector`.

use std::collections::BTreeSet;
use std::fmt;

use coracle_schema::{Cursor, Path, Value, json};

use super::SelectorError;
use crate::FieldErrors;
use crate::rules::names;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Equals,
    NotEquals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Greater,
    Less,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Requirement {
    key: String,
    operator: Operator,
    values: BTreeSet<String>,
}

impl Requirement {
    pub(super) fn new(key: &str, operator: Operator, values: &[&str]) -> Result<Self, SelectorError> {
        let mut errors = FieldErrors::default();
        errors.check_text("key", key, joined(names::qualified_name));
        match (operator, values) {
            (Operator::In | Operator::NotIn, []) => {
                errors.invalid_value(
                    "values",
                    coracle_schema::Value::Null,
                    "for 'in', 'notin' operators, values set can't be empty",
                );
            }
            (Operator::Exists | Operator::DoesNotExist, [_, ..]) => {
                errors.invalid_value("values", values, "values set must be empty for exists and does not exist");
            }
            (Operator::Greater | Operator::Less, [value]) if value.parse::<i64>().is_err() => {
                errors.invalid_value("values[0]", *value, "for 'Gt', 'Lt' operators, the value must be an integer");
            }
            _ => {}
        }
        for (index, value) in values.iter().enumerate() {
            errors.check_text(Path::from("values").index(index).key(key), value, joined(names::label_value));
        }
        if !errors.is_empty() {
            return Err(SelectorError(errors.to_string()));
        }
        Ok(Requirement { key: key.to_owned(), operator, values: values.iter().map(|&v| v.to_owned()).collect() })
    }

    fn matches(&self, label: Option<&str>) -> bool {
        let listed = || label.is_some_and(|label| self.values.contains(label));
        let numbers = || Some((label?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::Equals | Operator::In => listed(),
            Operator::NotEquals | Operator::NotIn => !listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::Greater => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::Less => numbers().is_some_and(|(label, bound)| label < bound),
        }
    }
}

/// A rule that reports all its problems as one.
pub(super) fn joined(rule: fn(&str) -> Vec<String>) -> impl Fn(&str) -> Vec<String> {
    move |text| {
        let problems = rule(text);
        names::unless(problems.is_empty(), || problems.join("; "))
    }
}

/// Requirements that must all hold. The empty selector matches everything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LabelSelector(Vec<Requirement>);

impl LabelSelector {
    pub(super) fn new(mut requirements: Vec<Requirement>) -> Self {
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        LabelSelector(requirements)
    }

    /// Reads a `meta/v1` LabelSelector. An absent one reads as empty: where it means "nothing", check for that first.
    pub fn from_object(selector: &Cursor<'_>) -> Result<Self, SelectorError> {
        let mut requirements = Self::from_labels(&selector.get("matchLabels"))?.0;
        for expression in selector.get("matchExpressions").items() {
            let operator = match expression.get("operator").str() {
                "In" => Operator::In,
                "NotIn" => Operator::NotIn,
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                other => return Err(SelectorError(format!("{other:?} is not a valid label selector operator"))),
            };
            let values: Vec<&str> = expression.get("values").strings().collect();
            requirements.push(Requirement::new(expression.get("key").str(), operator, &values)?);
        }
        Ok(Self::new(requirements))
    }

    /// Reads a plain map of labels, as a Service's selector is.
    pub fn from_labels(labels: &Cursor<'_>) -> Result<Self, SelectorError> {
        let requirements = labels.entries().map(|(key, value)| Requirement::new(key, Operator::Equals, &[value.str()]));
        Ok(Self::new(requirements.collect::<Result<_, _>>()?))
    }

    /// The requirements as `matchExpressions`, which have no way to say `<` and `>`.
    pub fn expressions(&self) -> Vec<Value> {
        let expression = |Requirement { key, operator, values }: &Requirement| {
            Some(match operator {
                Operator::Equals | Operator::In => json!({"key": key, "operator": "In", "values": values}),
                Operator::NotEquals | Operator::NotIn => json!({"key": key, "operator": "NotIn", "values": values}),
                Operator::Exists => json!({"key": key, "operator": "Exists"}),
                Operator::DoesNotExist => json!({"key": key, "operator": "DoesNotExist"}),
                Operator::Greater | Operator::Less => return None,
            })
        };
        self.0.iter().filter_map(expression).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `lookup` gives the value of a label.
    pub fn matches<'a>(&self, lookup: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|requirement| requirement.matches(lookup(&requirement.key)))
    }

    /// Matches against a map of labels in an object.
    pub fn matches_labels(&self, labels: &Cursor<'_>) -> bool {
        self.matches(|key| labels.value()[key].as_str())
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, operator, values }) in self.0.iter().enumerate() {
            let values = values.iter().map(String::as_str).collect::<Vec<_>>().join(",");
            out.write_str(if index > 0 { "," } else { "" })?;
            match operator {
                Operator::Equals => write!(out, "{key}={values}"),
                Operator::NotEquals => write!(out, "{key}!={values}"),
                Operator::In => write!(out, "{key} in ({values})"),
                Operator::NotIn => write!(out, "{key} notin ({values})"),
                Operator::Exists => write!(out, "{key}"),
                Operator::DoesNotExist => write!(out, "!{key}"),
                Operator::Greater => write!(out, "{key}>{values}"),
                Operator::Less => write!(out, "{key}<{values}"),
            }?;
        }
        Ok(())
    }
}
