//! Durations in Go's notation, such as `1h30m` and `1.5s`.

use jiff::SignedDuration;

use crate::error::{DecodeError, quote_bytes};

const MICROSECOND: u128 = 1_000;
const MILLISECOND: u128 = 1_000_000;
const SECOND: u128 = 1_000_000_000;
const MINUTE: u128 = 60 * SECOND;
const HOUR: u128 = 60 * MINUTE;

/// Reads a sign and a run of numbers with units. As in Go, the total must fit 64 bits of nanoseconds.
pub fn parse(text: &str) -> Result<SignedDuration, DecodeError> {
    let error = |what: &str| DecodeError::new(format!("time: {what} duration {}", quote_bytes(text)));
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    match rest {
        "0" => return Ok(SignedDuration::ZERO),
        "" => return Err(error("invalid")),
        _ => {}
    }
    let mut total: i128 = 0;
    while !rest.is_empty() {
        let whole = take_while(&mut rest, |letter| letter.is_ascii_digit());
        let mut fraction = "";
        if let Some(after_point) = rest.strip_prefix('.') {
            rest = after_point;
            fraction = take_while(&mut rest, |letter| letter.is_ascii_digit());
        }
        let whole = match whole {
            "" if !fraction.is_empty() => 0,
            digits => digits.parse::<u64>().map_err(|_| error("invalid"))?,
        };
        let unit = match take_while(&mut rest, |letter| letter != '.' && !letter.is_ascii_digit()) {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => MICROSECOND,
            "ms" => MILLISECOND,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            "" => return Err(error("missing unit in")),
            unknown => return Err(error(&format!("unknown unit {} in", quote_bytes(unknown)))),
        };
        let part = fraction.bytes().rev().fold(0, |part, digit| (part + u128::from(digit - b'0') * unit) / 10);
        total = total.saturating_add_unsigned(u128::from(whole) * unit + part);
        if total > 1 << 63 {
            return Err(error("invalid"));
        }
    }
    let nanos = i64::try_from(if text.starts_with('-') { -total } else { total }).map_err(|_| error("invalid"))?;
    Ok(SignedDuration::from_nanos(nanos))
}

/// Writes `1h0m0s`, `1.5s`, `20ms` or `0s`.
pub fn format(duration: SignedDuration) -> String {
    let sign = if duration.is_negative() { "-" } else { "" };
    let nanos = duration.as_nanos().unsigned_abs();
    let seconds = decimal(nanos % MINUTE, SECOND);
    match nanos {
        0 => "0s".to_owned(),
        1..MICROSECOND => format!("{sign}{nanos}ns"),
        MICROSECOND..MILLISECOND => format!("{sign}{}\u{b5}s", decimal(nanos, MICROSECOND)),
        MILLISECOND..SECOND => format!("{sign}{}ms", decimal(nanos, MILLISECOND)),
        SECOND..MINUTE => format!("{sign}{seconds}s"),
        MINUTE..HOUR => format!("{sign}{}m{seconds}s", nanos / MINUTE),
        _ => format!("{sign}{}h{}m{seconds}s", nanos / HOUR, nanos % HOUR / MINUTE),
    }
}

fn decimal(nanos: u128, unit: u128) -> String {
    let text = format!("{}.{:0width$}", nanos / unit, nanos % unit, width = unit.ilog10() as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn take_while<'a>(text: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|letter| !wanted(letter)).unwrap_or(text.len()));
    *text = rest;
    taken
}
