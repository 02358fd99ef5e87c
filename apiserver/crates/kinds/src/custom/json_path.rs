//! kubectl's dialect of JSONPath, as printer columns use it: `.status.conditions[?(@.type=="Ready")].status`.

use std::cmp::Ordering;

use serde_json::Value;

/// Filters may hold paths with filters of their own.
const MAX_NESTING: usize = 4;
const MAX_RESULTS: usize = 10_000;

pub(super) struct JsonPath(Vec<Step>);

enum Step {
    Member(String),
    Children,
    Descendants,
    /// From one index up to another. Negative ones count from the end.
    Slice(i64, Option<i64>),
    /// Without a comparison, the items in which the path exists.
    Filter(JsonPath, Option<(&'static [Ordering], Value)>),
}

const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

impl JsonPath {
    pub(super) fn parse(text: &str) -> Option<Self> {
        Self::parse_nested(text, 0)
    }

    fn parse_nested(text: &str, nesting: usize) -> Option<Self> {
        let (mut steps, mut rest) = (Vec::new(), text.trim().trim_start_matches(['$', '@']));
        while !rest.is_empty() && nesting < MAX_NESTING {
            if let Some((filter, after)) = rest.strip_prefix("[?(").and_then(|rest| rest.split_once(")]")) {
                steps.push(parse_filter(filter, nesting)?);
                rest = after;
            } else if let Some(bracketed) = rest.strip_prefix('[') {
                let (inner, after) = bracketed.split_once(']')?;
                steps.push(parse_bracket(inner)?);
                rest = after;
            } else if rest.starts_with("..") {
                steps.push(Step::Descendants);
                rest = &rest[1..];
            } else {
                rest = rest.strip_prefix('.')?;
                let mut escaped = false;
                let end = rest.find(|c| {
                    let ends = !escaped && ".[".contains(c);
                    escaped = !escaped && c == '\\';
                    ends
                });
                let name;
                (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
                match name {
                    "" => {}
                    "*" => steps.push(Step::Children),
                    _ => steps.push(Step::Member(name.replace('\\', ""))),
                }
            }
        }
        rest.is_empty().then_some(JsonPath(steps))
    }

    pub(super) fn first<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        let mut found = vec![root];
        for step in &self.0 {
            found = found.into_iter().flat_map(|value| step.apply(value)).take(MAX_RESULTS).collect();
        }
        found.first().copied()
    }
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn parse_bracket(inner: &str) -> Option<Step> {
    let index = |text: &str| if text.is_empty() { Some(None) } else { text.trim().parse::<i64>().ok().map(Some) };
    Some(match (unquoted(inner), inner.split_once(':')) {
        (Some(name), _) => Step::Member(name.replace('\\', "")),
        _ if inner == "*" => Step::Slice(0, None),
        (_, Some((from, to))) => Step::Slice(index(from)?.unwrap_or(0), index(to.split(':').next()?)?),
        _ => {
            let index = index(inner.split(',').next()?)??;
            Step::Slice(index, index.checked_add(1).filter(|&end| end != 0))
        }
    })
}

fn parse_filter(filter: &str, nesting: usize) -> Option<Step> {
    let Some((path, comparison)) = filter.find(['=', '!', '<', '>']).map(|at| filter.split_at(at)) else {
        return Some(Step::Filter(JsonPath::parse_nested(filter, nesting + 1)?, None));
    };
    let (literal, accepted) =
        COMPARISONS.iter().find_map(|(sign, accepted)| Some((comparison.strip_prefix(sign)?.trim(), *accepted)))?;
    let literal = unquoted(literal).map(Value::from).or_else(|| literal.parse().ok())?;
    Some(Step::Filter(JsonPath::parse_nested(path, nesting + 1)?, Some((accepted, literal))))
}

fn children(value: &Value) -> Vec<&Value> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|members| members.values()))
        .collect()
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

impl Step {
    fn apply<'v>(&self, value: &'v Value) -> Vec<&'v Value> {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        match self {
            Step::Member(name) => value.get(name).into_iter().collect(),
            Step::Children => children(value),
            Step::Descendants => {
                let (mut found, mut pending) = (Vec::new(), vec![value]);
                while let Some(next) = pending.pop() {
                    found.push(next);
                    pending.extend(children(next).into_iter().rev());
                }
                found
            }
            Step::Slice(from, to) => {
                let position =
                    |index: i64| usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
                let range = position(*from).zip(to.map_or(Some(items.len()), position));
                range.and_then(|(from, to)| items.get(from..to)).into_iter().flatten().collect()
            }
            Step::Filter(path, comparison) => {
                let holds = |found| {
                    comparison.as_ref().is_none_or(|(accepted, literal)| {
                        compare(found, literal).is_some_and(|order| accepted.contains(&order))
                    })
                };
                items.iter().filter(|item| path.first(item).is_some_and(holds)).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn paths_find_their_first_value() {
        let object = json!({"a.b": 1, "list": [{"type": "A", "n": 1}, {"type": "B", "n": 2, "more": {"deep": 3}}]});
        for (path, expected) in [
            (r".a\.b", Some(1)),
            (".['a.b']", Some(1)),
            (".list[*].n", Some(1)),
            (".list[-1].n", Some(2)),
            (".list[-1:].n", Some(2)),
            (".list[2].n", None),
            (r#".list[?(@.type == "B")].n"#, Some(2)),
            (".list[?(@.type!='A')].n", Some(2)),
            (".list[?(@.n>1)].more.*", Some(3)),
            (".list[?(@.more)].n", Some(2)),
            ("..deep", Some(3)),
        ] {
            assert_eq!(
                super::JsonPath::parse(path).unwrap().first(&object).and_then(|v| v.as_i64()),
                expected,
                "{path}"
            );
        }
        assert!(super::JsonPath::parse(".a[").is_none());
    }
}
