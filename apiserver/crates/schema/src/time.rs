//! Timestamps in RFC 3339, read as strictly as Go reads them and written in UTC.

use jiff::civil::{self, DateTime};
use jiff::{SignedDuration, Timestamp};

use crate::error::{DecodeError, quote_bytes};

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
/// Go's zero time, which stands for "not set".
const UNSET: DateTime = civil::datetime(1, 1, 1, 0, 0, 0, 0);

/// Writes whole seconds: `2025-01-02T03:04:05Z`.
pub fn format(time: Timestamp) -> String {
    Precision::Seconds.write(jiff::tz::Offset::UTC.to_datetime(time))
}

/// Writes microseconds: `2025-01-02T03:04:05.000006Z`.
pub fn format_micro(time: Timestamp) -> String {
    Precision::Micros.write(jiff::tz::Offset::UTC.to_datetime(time))
}

/// Reads a time with any number of decimals. The last hours of the year 9999 read as [`Timestamp::MAX`].
pub fn parse(text: &str) -> Result<Timestamp, DecodeError> {
    let time = Precision::Seconds.read(text)?;
    Ok(jiff::tz::Offset::UTC.to_timestamp(time).unwrap_or(Timestamp::MAX))
}

/// The two forms of a time in an object. They work on civil times in UTC, which reach the end of 9999.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Seconds,
    Micros,
}

impl Precision {
    /// The text as it is stored, or nothing if it spells the unset time.
    pub(crate) fn canonical(self, text: &str) -> Result<Option<String>, DecodeError> {
        let time = self.read(text)?;
        // Nearly every time comes as it is stored, and writing it is what costs.
        let is_canonical =
            text.len() == self.length() && text.ends_with('Z') && !text.contains(',') && time.year() != 1;
        Ok(if is_canonical { Some(text.to_owned()) } else { self.write_if_set(time) })
    }

    fn length(self) -> usize {
        match self {
            Precision::Seconds => "2006-01-02T15:04:05Z".len(),
            Precision::Micros => "2006-01-02T15:04:05.000000Z".len(),
        }
    }

    pub(crate) fn to_unix(self, text: &str) -> Option<(i64, i32)> {
        let time = self.read(text).ok()?;
        let whole = time.with().subsec_nanosecond(0).build().ok()?;
        Some((whole.duration_since(EPOCH).as_secs(), time.subsec_nanosecond()))
    }

    pub(crate) fn text_of_unix(self, seconds: i64, nanos: i32) -> Result<Option<String>, DecodeError> {
        let nanos = if self == Precision::Micros { nanos } else { 0 };
        let time = shift(EPOCH, SignedDuration::from_secs(seconds))
            .and_then(|time| shift(time, SignedDuration::from_nanos(nanos.into())))
            .ok_or_else(|| DecodeError::new(format!("the time {seconds} is outside of the years 0 to 9999")))?;
        Ok(self.write_if_set(time))
    }

    fn write_if_set(self, time: DateTime) -> Option<String> {
        let unit =
            if self == Precision::Micros { SignedDuration::from_micros(1) } else { SignedDuration::from_secs(1) };
        let unset = time.year() == 1 && time.duration_since(UNSET) < unit;
        (!unset).then(|| self.write(time))
    }

    fn write(self, time: DateTime) -> String {
        match self {
            Precision::Seconds => format!("{time:.0}Z"),
            Precision::Micros => format!("{time:.6}Z"),
        }
    }

    fn read(self, text: &str) -> Result<DateTime, DecodeError> {
        let mut reader = Reader { text, rest: text, precision: self };
        let year = reader.number("2006", 4, 9999, "year")?;
        reader.literal("-")?;
        let month = reader.number("01", 2, 12, "month")?;
        if month == 0 {
            return Err(reader.out_of_range("month"));
        }
        reader.literal("-")?;
        let day = reader.number("02", 2, 99, "day")?;
        reader.literal("T")?;
        let hour = reader.number("15", 1, 23, "hour")?;
        reader.literal(":")?;
        let minute = reader.number("04", 2, 59, "minute")?;
        reader.literal(":")?;
        let second = reader.number("05", 2, 59, "second")?;
        let nanos = reader.fraction()?;
        let offset = reader.offset()?;
        if !reader.rest.is_empty() {
            return Err(DecodeError::new(format!(
                "parsing time {}: extra text: {}",
                quote_bytes(text),
                quote_bytes(reader.rest)
            )));
        }
        let local = DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, second as i8, nanos)
            .map_err(|_| reader.out_of_range("day"))?;
        if offset.is_zero() {
            return Ok(local);
        }
        shift(local, -offset).ok_or_else(|| reader.out_of_range("year"))
    }
}

/// Moves a time, as long as it keeps a year of four digits.
fn shift(time: DateTime, by: SignedDuration) -> Option<DateTime> {
    time.checked_add(by).ok().filter(|moved| moved.year() >= 0)
}

/// Reads the parts of a time. Errors name a part by its place in Go's layout, such as `2006` for the year.
struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    precision: Precision,
}

impl Reader<'_> {
    fn number(&mut self, part: &str, fewest_digits: usize, greatest: i32, name: &str) -> Result<i32, DecodeError> {
        let length = count_digits(self.rest).min(part.len());
        if length < fewest_digits {
            return Err(self.expected(part));
        }
        let number = decimal(self.rest.bytes().take(length));
        self.rest = &self.rest[length..];
        if number > greatest { Err(self.out_of_range(name)) } else { Ok(number) }
    }

    fn literal(&mut self, part: &str) -> Result<(), DecodeError> {
        self.rest = self.rest.strip_prefix(part).ok_or_else(|| self.expected(part))?;
        Ok(())
    }

    fn fraction(&mut self) -> Result<i32, DecodeError> {
        let digits = self.rest.strip_prefix(['.', ',']).unwrap_or_default();
        let length = match (self.precision, count_digits(digits)) {
            (Precision::Micros, ..6) => return Err(self.expected(".000000")),
            (Precision::Micros, _) => 6,
            (Precision::Seconds, 0) => return Ok(0),
            (Precision::Seconds, length) => length,
        };
        self.rest = &digits[length..];
        Ok(decimal(digits.bytes().take(length).chain(std::iter::repeat(b'0')).take(9)))
    }

    fn offset(&mut self) -> Result<SignedDuration, DecodeError> {
        if let Some(rest) = self.rest.strip_prefix('Z') {
            self.rest = rest;
            return Ok(SignedDuration::ZERO);
        }
        let (sign, digits) = match *self.rest.as_bytes() {
            [sign @ (b'+' | b'-'), a, b, b':', c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_digit) => {
                (if sign == b'+' { 1 } else { -1 }, [[a, b], [c, d]])
            }
            _ => return Err(self.expected("Z07:00")),
        };
        self.rest = &self.rest[6..];
        match digits.map(|pair| decimal(pair.into_iter())) {
            [_, 61..=99] => Err(self.out_of_range("time zone offset minute")),
            [25..=99, _] => Err(self.out_of_range("time zone offset hour")),
            [hours, minutes] => Ok(SignedDuration::from_mins((sign * (hours * 60 + minutes)).into())),
        }
    }

    fn expected(&self, part: &str) -> DecodeError {
        let decimals = if self.precision == Precision::Micros { ".000000" } else { "" };
        let (text, rest) = (quote_bytes(self.text), quote_bytes(self.rest));
        DecodeError::new(format!(
            r#"parsing time {text} as "2006-01-02T15:04:05{decimals}Z07:00": cannot parse {rest} as "{part}""#
        ))
    }

    fn out_of_range(&self, name: &str) -> DecodeError {
        DecodeError::new(format!("parsing time {}: {name} out of range", quote_bytes(self.text)))
    }
}

fn count_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn decimal(digits: impl Iterator<Item = u8>) -> i32 {
    digits.fold(0, |number, digit| number * 10 + i32::from(digit - b'0'))
}
