//! Compares the clauses of `"%d of %s".format([a, b])` with its list, if both are written out.

use std::collections::HashMap;

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr};

use super::Type;
use super::checker::Problems;
use super::syntax::string_literal;

/// The letters of a clause, the types that it takes, and what is said about the others.
const CLAUSES: [(&str, &str, &str); 7] = [
    (
        "s",
        "string bool bytes int uint double map list type duration timestamp null",
        "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and \
         timestamps",
    ),
    ("d", "int uint", "decimal clause can only be used on integers"),
    ("f", "double string", "fixed-point clause can only be used on doubles"),
    ("e", "double string", "scientific clause can only be used on doubles"),
    ("b", "int uint bool", "only integers and bools can be formatted as binary"),
    ("xX", "int uint string bytes", "only integers, byte buffers, and strings can be formatted as hex"),
    ("o", "int uint", "octal clause can only be used on integers"),
];

pub(super) fn check(call: &CallExpr, types: &HashMap<u64, Type>, problems: &mut Problems) {
    if let Some(template) = call.target.as_deref().and_then(string_literal)
        && let [IdedExpr { id, expr: Expr::List(list) }] = call.args.as_slice()
        && let Err((culprit, problem)) = compare(template, &list.elements, types)
    {
        problems.add(culprit.unwrap_or(*id), problem);
    }
}

/// A problem comes with the id of the value that it is about, if it is about one.
fn compare(template: &str, values: &[IdedExpr], types: &HashMap<u64, Type>) -> Result<(), (Option<u64>, String)> {
    let mut used = 0;
    let mut rest = template;
    while let Some((_, clause)) = rest.split_once('%') {
        if let Some(after) = clause.strip_prefix('%') {
            rest = after;
            continue;
        }
        let value = values.get(used).ok_or_else(|| (None, format!("index {used} out of range")))?;
        used += 1;
        let unparsed = |problem: &str| (None, format!("could not parse formatting clause: {problem}"));
        let mut letters = match clause.strip_prefix('.') {
            Some(digits) if digits.starts_with(|c: char| c.is_ascii_digit()) => {
                digits.trim_start_matches(|c: char| c.is_ascii_digit()).chars()
            }
            Some(_) => return Err(unparsed("error while parsing precision")),
            None => clause.chars(),
        };
        let letter = letters.next().ok_or_else(|| (None, "unexpected end of string".to_owned()))?;
        rest = letters.as_str();
        let (_, accepted, rule) = (CLAUSES.iter().find(|clause| clause.0.contains(letter)))
            .ok_or_else(|| unparsed(&format!("unrecognized formatting clause \"{letter}\"")))?;
        if let Some((id, ty)) = misfit(value, accepted, types) {
            return Err((Some(id), format!("error during formatting: {rule}, was given {ty:#}")));
        }
    }
    if used < values.len() {
        let count = values.len();
        return Err((None, format!("too many arguments supplied to string.format (expected {used}, got {count})")));
    }
    Ok(())
}

/// The value, or a member that is written out in it, whose type is not among the `accepted`.
fn misfit<'t>(value: &IdedExpr, accepted: &str, types: &'t HashMap<u64, Type>) -> Option<(u64, &'t Type)> {
    let ty = types.get(&value.id)?;
    if !accepted.split(' ').chain(["dyn"]).any(|name| name == ty.parts().0) {
        return Some((value.id, ty));
    }
    match &value.expr {
        Expr::List(list) => list.elements.iter().find_map(|item| misfit(item, accepted, types)),
        Expr::Map(map) => map.entries.iter().find_map(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => misfit(&entry.value, accepted, types),
            EntryExpr::StructField(_) => None,
        }),
        _ => None,
    }
}
