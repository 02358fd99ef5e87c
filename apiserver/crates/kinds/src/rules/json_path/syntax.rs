//! Reads a path into its steps.

use coracle_schema::Value;

use super::Step;

/// Characters that end a field's name.
const DELIMITERS: &[char] = &[' ', '\t', '\r', '\n', '.', ',', '[', ']', '$', '@', '{', '}'];
const COMPARISON_SIGNS: [char; 4] = ['!', '<', '>', '='];
/// Filters and unions hold paths of their own.
const MAX_NESTING: usize = 16;

type Parsed<T> = Result<T, String>;

pub(super) fn template(path: &str) -> Parsed<Vec<Vec<Step>>> {
    let (mut sections, mut rest) = (Vec::new(), Some(path));
    while let Some(text) = rest {
        let (steps, after) = section(text, 0)?;
        sections.push(steps);
        rest = after.split_once('{').map(|(_plain_text, next)| next);
    }
    Ok(sections)
}

/// The steps up to a closing brace, and the text after it.
fn section(mut rest: &str, nesting: usize) -> Parsed<(Vec<Step>, &str)> {
    if nesting > MAX_NESTING {
        return Err(format!("more than {MAX_NESTING} nested filters"));
    }
    let mut steps = Vec::new();
    while let Some(first) = rest.chars().next() {
        let tail = &rest[first.len_utf8()..];
        let step;
        (step, rest) = match first {
            '}' => return Ok((steps, tail)),
            '\r' | '\n' => return Err("unclosed action".into()),
            ' ' | '$' | '@' => {
                rest = tail;
                continue;
            }
            '.' => match tail.strip_prefix('.') {
                None => member(tail),
                Some(_) if matches!(steps.last(), Some(Step::Descendants)) => {
                    return Err("invalid multiple recursive descent".into());
                }
                Some(after) if after.starts_with(is_word_start) => {
                    steps.push(Step::Descendants);
                    member(after)
                }
                Some(after) => (Step::Descendants, after),
            },
            '[' => match tail.strip_prefix("?(") {
                Some(condition) => filter(condition, nesting)?,
                None => {
                    let (indices, after) = tail.split_once(']').ok_or("unterminated array")?;
                    steps.extend(bracket(indices, nesting)?);
                    rest = after;
                    continue;
                }
            },
            '"' | '\'' => {
                let (quoted, after) = split_unescaped(tail, &[first]).ok_or("unterminated quoted string")?;
                (Step::Literal(unquote(quoted)?), &after[1..])
            }
            '+' | '-' | '0'..='9' => {
                let after = tail.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
                let text = &rest[..rest.len() - after.len()];
                let number = text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<f64>().map(Value::from));
                (Step::Literal(number.map_err(|_| format!("cannot parse number {text}"))?), after)
            }
            _ if is_word_start(first) => {
                let (word, after) = rest.split_at(rest.find(DELIMITERS).unwrap_or(rest.len()));
                (
                    word.parse::<bool>().map_or_else(|_| Step::Word(word.into()), |flag| Step::Literal(flag.into())),
                    after,
                )
            }
            _ => return Err(format!("unrecognized character in action: U+{:04X} {first:?}", u32::from(first))),
        };
        steps.push(step);
    }
    Ok((steps, ""))
}

fn nested(text: &str, nesting: usize) -> Parsed<Vec<Step>> {
    Ok(section(text, nesting + 1)?.0)
}

fn is_word_start(letter: char) -> bool {
    letter == '_' || letter.is_alphanumeric()
}

/// Splits before the first of `ends` that has no backslash before it.
fn split_unescaped<'t>(text: &'t str, ends: &[char]) -> Option<(&'t str, &'t str)> {
    let mut escaped = false;
    let end = text.find(|letter| {
        let is_end = !escaped && ends.contains(&letter);
        escaped = !escaped && letter == '\\';
        is_end
    });
    end.map(|at| text.split_at(at))
}

fn member(text: &str) -> (Step, &str) {
    let (name, after) = split_unescaped(text, DELIMITERS).unwrap_or((text, ""));
    (if name == "*" { Step::Children } else { Step::Member(name.replace('\\', "")) }, after)
}

/// The escapes are JSON's, and either quote may stand inside the other.
fn unquote(quoted: &str) -> Parsed<Value> {
    let json = quoted.replace("\\'", "'").replace("\\\"", "\"").replace('"', "\\\"");
    serde_json::from_str(&format!("\"{json}\"")).map_err(|_| format!("unquote string {quoted} error invalid syntax"))
}

/// A wildcard, a quoted path, a position, a slice, or several of those.
fn bracket(inner: &str, nesting: usize) -> Parsed<Vec<Step>> {
    if inner.contains(',') {
        let choices = inner.split(',').map(|choice| bracket(choice.trim_matches(' '), nesting));
        return Ok(vec![Step::Union(choices.collect::<Parsed<_>>()?)]);
    }
    if let Some(key) = inner.strip_prefix('\'').and_then(|key| key.strip_suffix('\'')).filter(|key| !key.contains('\''))
    {
        return nested(&format!(".{key}"), nesting);
    }
    let bound = |text: &str| match text.parse::<i64>() {
        _ if text.is_empty() => Ok(None),
        Ok(number) if !text.starts_with('+') => Ok(Some(number)),
        _ => Err(format!("invalid array index {inner}")),
    };
    let bounds: Vec<_> = if inner == "*" { ":" } else { inner }.splitn(3, ':').map(bound).collect::<Parsed<_>>()?;
    let from = bounds[0].unwrap_or(0);
    let to = bounds.get(1).copied().unwrap_or(Some(from.saturating_add(1)).filter(|&end| end != 0));
    Ok(vec![Step::Slice(from, to, bounds.get(2).copied().flatten().unwrap_or(1))])
}

/// `text` follows `[?(`. A parenthesis inside the first quoted text does not end the condition.
fn filter(text: &str, nesting: usize) -> Parsed<(Step, &str)> {
    let mut rest = text.trim_start_matches(|letter| !['"', '\'', ')'].contains(&letter));
    if let Some(quote) = rest.chars().next().filter(|&letter| letter != ')') {
        rest = split_unescaped(&rest[1..], &[quote]).map_or("", |(_, after)| after);
    }
    let (_, closing) = rest.split_at(rest.find(')').ok_or("unterminated filter")?);
    let after = closing.strip_prefix(")]").ok_or("unclosed array expect ]")?;
    let condition = &text[..text.len() - closing.len()];

    let (left, comparison) = condition.split_at(condition.find(COMPARISON_SIGNS).unwrap_or(condition.len()));
    let right = comparison.trim_start_matches(COMPARISON_SIGNS);
    if left.is_empty() || right.is_empty() {
        return Ok((Step::Filter(nested(condition, nesting)?, None), after));
    }
    let operator = comparison[..comparison.len() - right.len()].to_owned();
    Ok((Step::Filter(nested(left, nesting)?, Some((operator, nested(right, nesting)?))), after))
}
