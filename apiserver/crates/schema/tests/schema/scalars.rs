//! Quantities, times and durations.

use coracle_schema::{Quantity, duration, time};

use crate::shown;

fn quantity(text: &str) -> Quantity {
    text.parse().unwrap()
}

#[test]
fn quantities_print_canonically() {
    for (text, expected) in [
        ("0.1", "100m"),
        ("1000", "1k"),
        ("1.5Gi", "1536Mi"),
        ("1024Mi", "1Gi"),
        ("0.5Ki", "512"),
        ("12e4", "120e3"),
        ("0.0000000001", "1n"),
        ("-0.0000000001", "-1n"),
        ("+1", "+1"),
        ("1.500", "1.500"),
        ("9Ei", "9223372036854775807"),
        ("1000E", "1e21"),
        ("1234567890123456789012345678901234567891000", "1234567890123456789012345678901234567891k"),
        ("-123456789012345678901234567899.9999999981", "-123456789012345678901234567899999999999n"),
        ("10e2147483647", "100e2147483646"),
        ("1000e2147483647", "10000e2147483646"),
        ("1e-2147483648", "1e-9"),
        ("1K", "error: unable to parse quantity's suffix"),
        ("1e4294967296", "error: unable to parse quantity's suffix"),
    ] {
        assert_eq!(shown(text.parse::<Quantity>().map(|amount| amount.to_string())), expected, "{text}");
    }
}

#[test]
fn quantities_compare_by_amount() {
    let rising = ["-1e2000000000", "-1Ki", "-1k", "0", "1n", "999m", "1", "1k", "1Ki", "8Ei", "1e40", "1e2000000000"];
    assert!(rising.map(quantity).is_sorted_by(|left, right| left < right));
    assert_eq!(quantity("1Ki"), Quantity::from(1024));
    assert_eq!(quantity("1e2000000000") + quantity("1n") - quantity("1n"), quantity("1e2000000000"));
}

#[test]
fn whole_values_round_away_from_zero_and_saturate() {
    for (text, whole, milli) in [
        ("1500u", 1, 2),
        ("-1500u", -1, -2),
        ("2Ki", 2048, 2_048_000),
        ("1e18", 1_000_000_000_000_000_000, i64::MAX),
        ("-1e999999", i64::MIN, i64::MIN),
    ] {
        assert_eq!((quantity(text).value(), quantity(text).milli_value()), (whole, milli), "{text}");
    }
}

#[test]
fn times_are_written_in_utc() {
    for (text, expected) in [
        ("2025-01-02T03:04:05.6789019+01:30", "2025-01-02T01:34:05.678901Z"),
        ("1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500000Z"),
        ("2025-02-29T00:00:00Z", r#"error: parsing time "2025-02-29T00:00:00Z": day out of range"#),
        ("2025-01-01T00:00:60Z", r#"error: parsing time "2025-01-01T00:00:60Z": second out of range"#),
        ("2025-01-01", r#"error: parsing time "2025-01-01" as "2006-01-02T15:04:05Z07:00": cannot parse "" as "T""#),
    ] {
        assert_eq!(shown(time::parse(text).map(time::format_micro)), expected);
    }
    assert_eq!(time::format(time::parse("2025-01-02T03:04:05.9Z").unwrap()), "2025-01-02T03:04:05Z");
    assert_eq!(time::parse("9999-12-31T23:59:59Z"), Ok(jiff::Timestamp::MAX));
}

#[test]
fn durations_are_written_as_go_writes_them() {
    for (text, expected) in [
        ("0", "0s"),
        ("90m", "1h30m0s"),
        ("-1.5s", "-1.5s"),
        ("1500ns", "1.5\u{b5}s"),
        ("5", r#"error: time: missing unit in duration "5""#),
        ("1d", r#"error: time: unknown unit "d" in duration "1d""#),
        ("3000000h", r#"error: time: invalid duration "3000000h""#),
    ] {
        assert_eq!(shown(duration::parse(text).map(duration::format)), expected);
    }
}
