//! `matches`, `find` and `findAll`.

use std::collections::HashMap;

use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};
use super::strings::{list_of, most};
use crate::custom::pattern::Pattern;
use crate::rules::cel::regex;

/// How many compiled patterns one evaluation keeps.
const MAX_KEPT: usize = 8;
const COMPILING_WORK: usize = 8192;

/// For a pattern that comes from data.
pub(in super::super) fn compile<'p>(
    source: &str,
    kept: &'p mut HashMap<String, Pattern>,
    meter: &mut Meter,
) -> Result<&'p Pattern, Error> {
    if !kept.contains_key(source) {
        // Counted repetitions and Unicode classes are what makes a short pattern a large program.
        let growth = [source.contains('{'), source.contains(r"\p") || source.contains(r"\P")]
            .map(|found| if found { 32 } else { 1 });
        meter.bytes((COMPILING_WORK + 64 * source.len()).saturating_mul(growth[0] * growth[1]))?;
        regex::check(source).map_err(|problem| failed(format_args!("error parsing regexp: {problem}: `{source}`")))?;
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
    }
    Ok(kept.entry(source.to_owned()).or_insert_with(|| Pattern::new(source)))
}

pub(in super::super) fn search<'a>(
    name: &str,
    text: &str,
    pattern: &Pattern,
    limit: &[Value<'_>],
    meter: &mut Meter,
) -> Outcome<'a> {
    let regex = pattern.regex().map_err(|problem| failed(format_args!("error parsing regexp: {problem}")))?;
    match name {
        "matches" => Ok(Value::Bool(regex.is_match(text))),
        "find" => Ok(Value::text(regex.find_all(text, 1).pop().unwrap_or_default())),
        _ => list_of(regex.find_all(text, most(limit)?).into_iter(), meter),
    }
}
