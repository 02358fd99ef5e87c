//! `"%s has %d".format([name, count])`.

use super::super::collections::List;
use super::super::meter::Meter;
use super::super::value::Value;
use super::super::{Error, failed};
use super::convert::to_text;
use super::strings::quote;

const MAX_PRECISION: usize = 1000;

pub(super) fn format(template: &str, values: &List<'_>, meter: &mut Meter) -> Result<String, Error> {
    let (mut out, mut rest, mut used) = (String::new(), template, 0);
    while let Some((plain, clause)) = rest.split_once('%') {
        out.push_str(plain);
        if let Some(after) = clause.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let value = values.get(used).ok_or_else(|| failed(format_args!("index {used} out of range")))??;
        used += 1;
        let (precision, after) = match clause.strip_prefix('.') {
            Some(digits) => {
                let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
                let precision =
                    digits[..digits.len() - after.len()].parse().ok().filter(|&count| count <= MAX_PRECISION);
                (
                    precision
                        .ok_or_else(|| failed("could not parse formatting clause: error while parsing precision"))?,
                    after,
                )
            }
            None => (6, clause),
        };
        let mut letters = after.chars();
        let letter = letters.next().ok_or_else(|| failed("unexpected end of string"))?;
        rest = letters.as_str();
        meter.bytes(2 * value.size() + precision)?;
        out.push_str(&render(letter, precision, &value, meter)?);
    }
    Ok(out + rest)
}

fn render(letter: char, precision: usize, value: &Value<'_>, meter: &mut Meter) -> Result<String, Error> {
    let whole = match *value {
        Value::Int(number) => Some(i128::from(number)),
        Value::Uint(number) => Some(number.into()),
        Value::Bool(flag) if letter == 'b' => Some(flag.into()),
        _ => None,
    };
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(match (letter, value, whole.map(|whole| (if whole < 0 { "-" } else { "" }, whole.unsigned_abs()))) {
        ('s', Value::List(_) | Value::Map(_), _) => member(value, meter)?,
        ('s', ..) => to_text(value)?,
        ('X', ..) => render('x', precision, value, meter)?.to_uppercase(),
        ('d', _, Some((sign, size))) => format!("{sign}{size}"),
        ('b', _, Some((sign, size))) => format!("{sign}{size:b}"),
        ('o', _, Some((sign, size))) => format!("{sign}{size:o}"),
        ('x', _, Some((sign, size))) => format!("{sign}{size:x}"),
        ('x', Value::Str(text), _) => hex(text.as_bytes()),
        ('x', Value::Bytes(bytes), _) => hex(bytes),
        ('f' | 'e', Value::Double(number), _) if number.is_infinite() => {
            if *number < 0.0 { "-∞" } else { "∞" }.to_owned()
        }
        ('f', Value::Double(number), _) => grouped(&format!("{number:.precision$}")),
        ('e', Value::Double(number), _) => scientific(*number),
        _ => {
            return Err(failed(format_args!(
                "error during formatting: %{letter} cannot be used on {}",
                value.type_name()
            )));
        }
    })
}

/// `1234.5` as `1,234.5`.
fn grouped(number: &str) -> String {
    let mut text = number.to_owned();
    let first = usize::from(number.starts_with('-'));
    let point = number.find('.').unwrap_or(number.len());
    (first + 1..point).rev().skip(2).step_by(3).for_each(|place| text.insert(place, ','));
    text
}

/// The reference typesets the power of ten, and always gives six decimals.
fn scientific(number: f64) -> String {
    let plain = format!("{number:.6e}");
    let Some((digits, exponent)) = plain.split_once('e') else { return plain };
    let sign = if exponent.starts_with('-') { "⁻" } else { "" };
    let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    let raised: String = format!("{:0>2}", exponent.trim_start_matches('-')).chars().filter_map(raise).collect();
    format!("{digits}×10{sign}{raised}")
}

/// Inside a list or a map, a value is written as an expression.
fn member(value: &Value<'_>, meter: &mut Meter) -> Result<String, Error> {
    let text = match value {
        Value::List(list) => {
            let items = list.iter().map(|item| member(&item?, meter));
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Value::Map(map) => {
            let entries =
                map.iter().map(|(key, value)| Ok(format!("{}:{}", member(&key, meter)?, member(&value?, meter)?)));
            let mut entries = entries.collect::<Result<Vec<_>, Error>>()?;
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Str(text) => quote(text),
        Value::Bytes(_) => format!("b{}", quote(&to_text(value)?)),
        Value::Double(number) if number.is_finite() => format!("{number:.6}"),
        Value::Double(_) => quote(&to_text(value)?),
        Value::Time(time) => format!("timestamp(\"{time}\")"),
        Value::Duration(_) => format!("duration(\"{}\")", to_text(value)?),
        _ => to_text(value)?,
    };
    meter.values(1)?;
    meter.bytes(text.len())?;
    Ok(text)
}
