//! Compares a value with a pattern.
//!
//! An object pattern lists the fields that matter, and `null` there means absent. An array pattern lists every item. In
//! a string, `...` stands for any text. Keys that start with `$` are the operators of [`operator`].

use anyhow::{Context, Result, bail, ensure};
use coracle_conformance::is_like;
use serde_json::Value;

/// Fails with every difference. `name` is what the messages call the value.
pub fn check(name: &str, value: &Value, pattern: &Value) -> Result<()> {
    let found = differences(name, value, pattern)?;
    ensure!(found.is_empty(), "{}", found.join("; "));
    Ok(())
}

/// An `Err` is a fault in the pattern, so that `$not` cannot turn one into a match.
fn differences(path: &str, value: &Value, pattern: &Value) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let mismatch = || format!("{path} is {}, expected {}", brief(value), brief(pattern));
    match (pattern, value) {
        (Value::Object(wanted), _) if wanted.keys().any(|key| key.starts_with('$')) => {
            for (name, argument) in wanted {
                if !operator(name, argument, value)? {
                    found.push(format!("{path} is {}, expected {name} {}", brief(value), brief(argument)));
                }
            }
        }
        (Value::Object(wanted), Value::Object(fields)) => {
            for (key, pattern) in wanted {
                let path = format!("{path}.{key}");
                match (fields.get(key), pattern) {
                    (None, Value::Null) => {}
                    (None, _) => found.push(format!("{path} is absent, expected {}", brief(pattern))),
                    (Some(value), Value::Null) => found.push(format!("{path} is {}, expected none", brief(value))),
                    (Some(value), _) => found.extend(differences(&path, value, pattern)?),
                }
            }
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            for (index, (item, pattern)) in items.iter().zip(wanted).enumerate() {
                found.extend(differences(&format!("{path}[{index}]"), item, pattern)?);
            }
        }
        (Value::String(wanted), Value::String(text)) => found.extend((!is_like(text, wanted)).then(mismatch)),
        _ => found.extend((pattern != value).then(mismatch)),
    }
    Ok(found)
}

fn matches(value: &Value, pattern: &Value) -> Result<bool> {
    Ok(differences("", value, pattern)?.is_empty())
}

fn operator(name: &str, argument: &Value, value: &Value) -> Result<bool> {
    let arguments = || argument.as_array().with_context(|| format!("{name} takes a list"));
    let all = |test: &dyn Fn(&Value) -> Result<bool>, values: &[Value]| {
        values.iter().try_fold(true, |so_far, value| anyhow::Ok(test(value)? && so_far))
    };
    let any = |test: &dyn Fn(&Value) -> Result<bool>, values: &[Value]| {
        all(&|value| Ok(!test(value)?), values).map(|none| !none)
    };
    let items = value.as_array();
    let has = |pattern: &Value| any(&|item| matches(item, pattern), items.map_or(&[], Vec::as_slice));
    Ok(match name {
        "$is" => value == argument,
        "$not" => !matches(value, argument)?,
        "$all" => all(&|pattern| matches(value, pattern), arguments()?)?,
        "$oneOf" => any(&|pattern| matches(value, pattern), arguments()?)?,
        "$has" => all(&has, arguments()?)?,
        "$unordered" => items.map(Vec::len) == Some(arguments()?.len()) && all(&has, arguments()?)?,
        "$each" => items.map_or(Ok(false), |items| all(&|item| matches(item, argument), items))?,
        "$only" => {
            let wanted = argument.as_object().context("$only takes an object")?;
            let no_others = value.as_object().is_some_and(|fields| fields.keys().all(|key| wanted.contains_key(key)));
            matches(value, argument)? && no_others
        }
        "$length" => length(value).map_or(Ok(false), |length| matches(&length.into(), argument))?,
        "$above" => number(value) > Some(number(argument).context("$above takes a number")?),
        "$atLeast" => number(value) >= Some(number(argument).context("$atLeast takes a number")?),
        _ => bail!("{name} is not an operator, and cannot stand beside one"),
    })
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.len()),
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => Some(fields.len()),
        _ => None,
    }
}

/// Resource versions are numbers in strings.
fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn brief(value: &Value) -> String {
    let text = value.to_string();
    if text.len() > 900 { format!("{text:.900}[cut]") } else { text }
}

#[cfg(test)]
mod tests {
    fn matches(value: &str, pattern: &str) -> anyhow::Result<bool> {
        super::matches(&serde_saphyr::from_str(value)?, &serde_saphyr::from_str(pattern)?)
    }

    #[test]
    fn each_pattern_takes_one_value_and_refuses_another() {
        for (pattern, taken, refused) in [
            ("{a: 1}", "{a: 1, b: 2}", "{b: 2}"),
            ("{a: null}", "{}", "{a: null}"),
            ("{}", "{a: 1}", "[]"),
            ("[1, 2]", "[1, 2]", "[1, 2, 3]"),
            ("'1'", "'1'", "1"),
            ("ab", "ab", "abc"),
            ("a...b...b", "a-bb", "ab"),
            ("'...'", "a", "''"),
            ("{$is: {a: 1}}", "{a: 1}", "{a: 1, b: 2}"),
            ("{$not: 1}", "2", "1"),
            ("{$all: [a..., '...b']}", "ab", "a"),
            ("{$oneOf: [1, 2]}", "2", "3"),
            ("{$has: [1, 3]}", "[3, 2, 1]", "[1, 2]"),
            ("{$unordered: [1, 2]}", "[2, 1]", "[2, 1, 3]"),
            ("{$each: 1}", "[1, 1]", "[1, 2]"),
            ("{$only: {a: x...}}", "{a: xy}", "{a: xy, b: 1}"),
            ("{$length: 2}", "[1, 2]", "[1]"),
            ("{$above: '9'}", "'10'", "'9'"),
            ("{$atLeast: 9}", "9", "x"),
        ] {
            assert!(matches(taken, pattern).unwrap(), "{pattern} refuses {taken}");
            assert!(!matches(refused, pattern).unwrap(), "{pattern} takes {refused}");
        }
    }

    #[test]
    fn a_misspelt_operator_is_never_a_match() {
        assert!(matches("1", "{$not: {$hsa: [1]}}").is_err());
    }
}
