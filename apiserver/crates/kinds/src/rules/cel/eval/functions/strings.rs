//! Functions on strings. Positions count code points.

use super::super::collections::List;
use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};
use super::{interpolate, reading};

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    use Value::{Bool, Int, Str};
    let [Str(text), arguments @ ..] = operands else { return Err(Error::NoOverload) };
    let text: &str = text;
    Ok(match (name, arguments) {
        ("contains", [Str(part)]) => Bool(text.contains(&**part)),
        ("startsWith", [Str(part)]) => Bool(text.starts_with(&**part)),
        ("endsWith", [Str(part)]) => Bool(text.ends_with(&**part)),
        ("lowerAscii", []) => Value::text(text.to_ascii_lowercase()),
        ("upperAscii", []) => Value::text(text.to_ascii_uppercase()),
        ("trim", []) => Value::text(text.trim()),
        ("strings.quote", []) => Value::text(quote(text)),
        ("jsonpatch.escapeKey", []) => {
            meter.bytes(text.len())?;
            Value::text(text.replace('~', "~0").replace('/', "~1"))
        }
        ("charAt", [Int(index)]) => {
            let start = offset(text, *index)?;
            meter.bytes(start / 4)?;
            Value::text(text[start..].chars().take(1).collect::<String>())
        }
        ("substring", [Int(start)]) => Value::text(&text[offset(text, *start)?..]),
        ("substring", [Int(start), Int(end)]) if start > end => {
            return Err(failed(format_args!("invalid substring range. start: {start}, end: {end}")));
        }
        ("substring", [Int(start), Int(end)]) => Value::text(&text[offset(text, *start)?..offset(text, *end)?]),
        ("indexOf" | "lastIndexOf", [Str(part)]) => search(name, text, part, None)?,
        ("indexOf" | "lastIndexOf", [Str(part), Int(from)]) => search(name, text, part, Some(*from))?,
        ("replace", [Str(old), Str(new), limit @ ..]) => {
            let count = text.matches(&**old).take(most(limit)?).count();
            meter.bytes(count.saturating_mul(new.len()))?;
            Value::text(text.replacen(&**old, new, count))
        }
        ("split", [Str(separator), limit @ ..]) if separator.is_empty() => {
            let count = most(limit)?.min(text.chars().count());
            let starts = || text.char_indices().map(|(start, _)| start).take(count);
            let ends = starts().skip(1).chain([text.len()]);
            list_of(starts().zip(ends).map(|(start, end)| &text[start..end]), meter)?
        }
        ("split", [Str(separator), limit @ ..]) => list_of(text.splitn(most(limit)?, &**separator), meter)?,
        ("format", [Value::List(values)]) => Value::text(interpolate::format(text, values, meter)?),
        _ => return Err(Error::NoOverload),
    })
}

/// An optional last argument that limits a count. A negative one sets no limit.
pub(super) fn most(limit: &[Value<'_>]) -> Result<usize, Error> {
    match limit {
        [] => Ok(usize::MAX),
        [Value::Int(limit)] => Ok(usize::try_from(*limit).unwrap_or(usize::MAX)),
        _ => Err(Error::NoOverload),
    }
}

pub(super) fn list_of<'a>(texts: impl Iterator<Item = impl AsRef<str>>, meter: &mut Meter) -> Outcome<'a> {
    let items = texts.map(|text| meter.values(2).map(|()| Value::text(text.as_ref())));
    Ok(List::of(items.collect::<Result<_, _>>()?))
}

pub(super) fn join<'a>(list: &List<'_>, separator: &str, meter: &mut Meter) -> Outcome<'a> {
    meter.values(list.len())?;
    let mut joined = String::new();
    for (index, item) in list.iter().enumerate() {
        let Value::Str(item) = item? else { return Err(Error::NoOverload) };
        meter.bytes(item.len() + separator.len())?;
        joined.extend([if index == 0 { "" } else { separator }, &item]);
    }
    meter.charge(reading(2 * joined.chars().count()))?;
    Ok(Value::text(joined))
}

/// Where the code point with this index starts. The end of the text has an index too.
fn offset(text: &str, index: i64) -> Result<usize, Error> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    usize::try_from(index)
        .ok()
        .and_then(|index| starts.nth(index))
        .ok_or_else(|| failed(format_args!("index out of range: {index}")))
}

fn search<'a>(name: &str, text: &str, part: &str, from: Option<i64>) -> Outcome<'a> {
    let start = match from.map(|from| (from, offset(text, from))) {
        Some((from @ 0.., _)) if part.is_empty() => return Ok(Value::Int(from)),
        Some((0.., Err(_))) => return Ok(Value::Int(-1)),
        Some((_, Ok(start))) if start == text.len() => return Ok(Value::Int(-1)),
        start => start.map(|(_, start)| start).transpose()?,
    };
    let found = match (name, start) {
        ("indexOf", _) => text[start.unwrap_or(0)..].find(part).map(|found| found + start.unwrap_or(0)),
        (_, None) => text.rfind(part),
        (_, Some(start)) => text[..text.floor_char_boundary(start + part.len())].rfind(part),
    };
    Ok(Value::Int(found.map_or(-1, |found| text[..found].chars().count() as i64)))
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\u{7}\u{8}\u{c}\n\r\t\u{b}\\\"".chars().zip("abfnrtv\\\"".chars()).find(|(special, _)| *special == c) {
            Some((_, letter)) => quoted.extend(['\\', letter]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}
