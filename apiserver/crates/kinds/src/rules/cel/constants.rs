//! Calls whose literal arguments are sure to make them fail, such as `duration("soon")`.

use cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue};

use super::checker::Checker;
use super::syntax::{operands, string_literal};
use super::{format, regex};

/// The seconds from 1970 to the start of the year 1, and to the end of 9999.
const TIMESTAMPS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

pub(super) fn check(checker: &mut Checker<'_>, function: &str, call: &CallExpr) {
    let Some(first) = call.args.first() else { return };
    if function == "format" {
        return format::check(call, &checker.types, &mut checker.literal_problems);
    }
    if is_refused(function, first) {
        checker.literal_problems.add(first.id, format_args!("invalid {function} argument"));
    }
    let failure = match function {
        "matches" | "find" | "findAll" => {
            let pattern = operands(call).nth(1).and_then(string_literal);
            pattern.and_then(|pattern| {
                Some(format!("error parsing regexp: {}: `{pattern}`", regex::check(pattern).err()?))
            })
        }
        _ => conversion_failure(function, first),
    };
    checker.unbuildable = checker.unbuildable.take().or(failure);
}

/// Only the first argument is looked at, even in `matches(text, pattern)`.
fn is_refused(function: &str, argument: &IdedExpr) -> bool {
    let Expr::Literal(literal) = &argument.expr else { return false };
    match (function, literal) {
        ("matches", LiteralValue::String(pattern)) => regex::check(pattern).is_err(),
        ("duration", LiteralValue::String(text)) => coracle_schema::duration::parse(text).is_err(),
        ("duration", LiteralValue::Int(_)) => true,
        // The last day of 9999 is beyond the range of the time library, but is a common way to say "never".
        ("timestamp", LiteralValue::String(text)) => {
            coracle_schema::time::parse(&text.replacen("9999-", "9998-", 1)).is_err()
        }
        ("timestamp", LiteralValue::Int(seconds)) => !TIMESTAMPS.contains(seconds.inner()),
        _ => false,
    }
}

fn conversion_failure(target: &str, argument: &IdedExpr) -> Option<String> {
    let Expr::Literal(literal) = &argument.expr else { return None };
    let fails = |failed: bool, problem: &str| failed.then(|| problem.to_owned());
    match (target, literal) {
        (_, LiteralValue::String(text)) => {
            let converts = match target {
                "int" => text.parse::<i64>().is_ok(),
                "uint" => text.parse::<u64>().is_ok() && !text.starts_with('+'),
                // Go also reads hexadecimal numbers, and digits in groups.
                "double" => text.replace('_', "").parse::<f64>().is_ok() || text.to_ascii_lowercase().contains("0x"),
                "bool" => "1 t T true True TRUE 0 f F false False FALSE".split(' ').any(|word| word == text.inner()),
                _ => true,
            };
            fails(!converts, &format!("type conversion error from 'string' to '{target}'"))
        }
        ("uint", LiteralValue::Int(number)) => fails(*number.inner() < 0, "unsigned integer overflow"),
        ("uint", LiteralValue::Double(number)) => {
            fails(!(0.0..u64::MAX as f64).contains(number.inner()), "unsigned integer overflow")
        }
        ("int", LiteralValue::UInt(number)) => fails(i64::try_from(*number.inner()).is_err(), "integer overflow"),
        ("int", LiteralValue::Double(number)) => fails(number.inner().abs() >= i64::MAX as f64, "integer overflow"),
        ("string", LiteralValue::Bytes(bytes)) => {
            fails(str::from_utf8(bytes.inner()).is_err(), "invalid UTF-8 in bytes, cannot convert to string")
        }
        _ => None,
    }
}
