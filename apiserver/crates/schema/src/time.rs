//! Timestamps in RFC 3339, read as strictly as Go reads them and written in UTC.

use std::ops::Range;

use jiff::civil::{self, DateTime};
use jiff::{SignedDuration, Timestamp};

use crate::error::{DecodeError, quote_bytes};

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
/// Go's zero time, which stands for "not set".
const UNSET: DateTime = civil::datetime(1, 1, 1, 0, 0, 0, 0);

/// Where the numbers stand in a stored time, from the year to the microseconds.
const PLACES: [Range<usize>; 7] = [0..4, 5..7, 8..10, 11..13, 14..16, 17..19, 20..26];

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
        Ok(self.write_if_set(self.read(text)?))
    }

    /// Nearly every time comes as it is stored.
    pub(crate) fn is_canonical(self, text: &str) -> bool {
        self.read_plain(text).is_some_and(|time| time.year() != 1)
    }

    /// A valid time in the very form that [`Self::write`] gives.
    fn read_plain(self, text: &str) -> Option<DateTime> {
        let (text, pattern) = (text.as_bytes(), self.pattern());
        let fits = |(byte, wanted): (&u8, &u8)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        if text.len() != pattern.len() || !text.iter().zip(pattern).fold(true, |all, pair| all & fits(pair)) {
            return None;
        }
        let number = |place: Range<usize>| decimal(text.get(place).unwrap_or_default().iter().copied());
        let [year, month, day, hour, minute, second, micros] = PLACES.map(number);
        DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, second as i8, micros * 1000).ok()
    }

    fn pattern(self) -> &'static [u8] {
        match self {
            Precision::Seconds => b"0000-00-00T00:00:00Z",
            Precision::Micros => b"0000-00-00T00:00:00.000000Z",
        }
    }

    pub(crate) fn to_unix(self, text: &str) -> Option<(i64, i32)> {
        let time = Precision::Micros.read_plain(text).or_else(|| self.read(text).ok())?;
        let of_day = (i64::from(time.hour()) * 60 + i64::from(time.minute())) * 60 + i64::from(time.second());
        Some((time.date().duration_since(EPOCH.date()).as_secs() + of_day, time.subsec_nanosecond()))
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
        let mut text = self.pattern().to_vec();
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i32::from);
        let numbers = [time.year().into(), month, day, hour, minute, second, time.subsec_nanosecond() / 1000];
        for (place, mut number) in PLACES.into_iter().zip(numbers.map(i32::unsigned_abs)) {
            for digit in text.get_mut(place).unwrap_or_default().iter_mut().rev() {
                (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
            }
        }
        String::from_utf8(text).unwrap_or_default()
    }

    fn read(self, text: &str) -> Result<DateTime, DecodeError> {
        if let Some(time) = self.read_plain(text) {
            return Ok(time);
        }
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
