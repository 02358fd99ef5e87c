//! Amounts such as `500m` and `1Gi`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use crate::Text;
use crate::error::DecodeError;

/// Sums and comparisons round digits past this many up. Two such numbers still add up within an `i128`.
const SIGNIFICANT_DIGITS: usize = 37;
/// Nothing is finer than a billionth.
const FINEST_EXPONENT: i64 = -9;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An exact amount that remembers its notation. Equality and order look at the amount alone.
#[derive(Clone, Default)]
pub struct Quantity {
    /// The amount is `mantissa * 10^exponent`. The mantissa ends in no zero, and zero has the exponent 0.
    mantissa: i128,
    exponent: i64,
    notation: Notation,
    /// Kubernetes echoes text that looks canonical at a glance, such as `+1` and `1.500`.
    spelling: Option<Text>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    fn new(mut mantissa: i128, mut exponent: i64, notation: Notation) -> Quantity {
        // Dividing 128 bits is slow, and seldom needed.
        let ends_in_zero = |number: i128| i64::try_from(number).map_or_else(|_| number % 10 == 0, |it| it % 10 == 0);
        while mantissa != 0 && ends_in_zero(mantissa) {
            mantissa = i64::try_from(mantissa).map_or_else(|_| mantissa / 10, |it| (it / 10).into());
            exponent += 1;
        }
        Quantity { mantissa, exponent: if mantissa == 0 { 0 } else { exponent }, notation, spelling: None }
    }

    /// What [`fmt::Display`] writes.
    pub(crate) fn to_text(&self) -> Text {
        self.spelling.clone().unwrap_or_else(|| ecow::eco_format!("{self}"))
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa == 0
    }

    pub fn is_negative(&self) -> bool {
        self.mantissa < 0
    }

    pub fn is_positive(&self) -> bool {
        self.mantissa > 0
    }

    /// The amount in whole units, rounded away from zero and held within the range of an `i64`.
    pub fn value(&self) -> i64 {
        saturate(self.in_units_of(0))
    }

    /// The nearest float, or an infinity.
    pub fn approximate(&self) -> f64 {
        format!("{}e{}", self.mantissa, self.exponent).parse().unwrap_or(f64::NAN)
    }

    /// The amount in thousandths, rounded like [`Quantity::value`].
    pub fn milli_value(&self) -> i64 {
        saturate(self.in_units_of(-3))
    }

    /// The amount rounded away from zero to whole thousandths, as resource lists hold it.
    #[must_use]
    pub fn round_up_to_milli(&self) -> Quantity {
        if self.exponent >= -3 { self.clone() } else { Quantity::new(self.in_units_of(-3), -3, self.notation) }
    }

    /// How many times `10^exponent` the amount is, rounded away from zero. Saturates.
    fn in_units_of(&self, exponent: i64) -> i128 {
        let shift = self.exponent - exponent;
        let factor = 10_i128.saturating_pow(shift.unsigned_abs().min(40) as u32);
        if shift >= 0 {
            self.mantissa.saturating_mul(factor)
        } else {
            self.mantissa / factor + (self.mantissa % factor).signum()
        }
    }

    /// The power of ten just above the amount.
    fn magnitude(&self) -> i64 {
        self.exponent + self.mantissa.unsigned_abs().checked_ilog10().map_or(0, |log| i64::from(log) + 1)
    }

    /// The finest unit in which both amounts fit the mantissa.
    fn common_exponent(&self, other: &Quantity) -> i64 {
        let coarsest = self.magnitude().max(other.magnitude()) - SIGNIFICANT_DIGITS as i64;
        self.exponent.min(other.exponent).max(coarsest)
    }

    fn combine(&self, other: &Quantity, operation: fn(i128, i128) -> i128) -> Quantity {
        let exponent = self.common_exponent(other);
        let notation = if self.is_zero() { other.notation } else { self.notation };
        Quantity::new(operation(self.in_units_of(exponent), other.in_units_of(exponent)), exponent, notation)
    }

    /// The number and suffix in powers of 1024, which only whole amounts from 1024 on have.
    fn binary_form(&self) -> Option<(i128, &'static str)> {
        if self.notation != Notation::Binary || self.exponent < 0 || self.magnitude() > SIGNIFICANT_DIGITS as i64 {
            return None;
        }
        let whole = Some(self.in_units_of(0)).filter(|whole| whole.abs() >= 1024)?;
        let power = (whole.trailing_zeros() as usize / 10).min(BINARY_SUFFIXES.len() - 1);
        Some((whole >> (10 * power), BINARY_SUFFIXES[power]))
    }
}

fn saturate(number: i128) -> i64 {
    number.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// A quantity's text, taken apart.
struct Parts<'a> {
    negative: bool,
    has_digits: bool,
    /// Without leading zeros.
    whole: &'a str,
    fraction: &'a str,
    notation: Notation,
    /// Of 1024 in binary notation, and else of 10.
    power: i64,
}

impl<'a> Parts<'a> {
    fn split(text: &'a str) -> Result<Self, DecodeError> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let unsigned = |text: &'a str| text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = digits(unsigned(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let after_letters = suffix.trim_start_matches(|letter| {
            matches!(letter, 'e' | 'E' | 'i' | 'n' | 'u' | 'm' | 'k' | 'K' | 'M' | 'G' | 'T' | 'P')
        });
        if text.is_empty() || !digits(unsigned(after_letters)).1.is_empty() {
            return Err(DecodeError::new(
                "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
            ));
        }
        let position =
            |suffixes: &[&str]| suffixes.iter().position(|known| known.bytes().eq(suffix.bytes())).map(|at| at as i64);
        let (notation, power) = position(&DECIMAL_SUFFIXES)
            .map(|at| (Notation::Decimal, 3 * at + FINEST_EXPONENT))
            .or_else(|| Some((Notation::Binary, position(&BINARY_SUFFIXES)?)))
            .or_else(|| Some((Notation::Exponent, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())))
            .ok_or_else(|| DecodeError::new("unable to parse quantity's suffix"))?;
        Ok(Parts {
            negative: text.starts_with('-'),
            has_digits: !whole.is_empty() || !fraction.is_empty(),
            whole: whole.trim_start_matches('0'),
            fraction,
            notation,
            power,
        })
    }

    /// The power of ten of the last digit.
    fn exponent(&self) -> i64 {
        (if self.notation == Notation::Binary { 0 } else { self.power }) - self.fraction.len() as i64
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0')
    }

    /// Whether Kubernetes reads the text in 64 bits. Only such text is echoed, or may go without digits.
    fn is_short(&self) -> bool {
        let length = self.whole.len().max(1) + self.fraction.len();
        match self.notation {
            Notation::Binary => self.fraction.is_empty() && length as i64 + 3 * self.power <= 14,
            _ => length <= 18 && self.exponent() >= FINEST_EXPONENT,
        }
    }

    fn is_echoed(&self) -> bool {
        if !self.is_short() || self.whole.is_empty() {
            return false;
        }
        let number = self.digits().fold(0_u64, |number, digit| number * 10 + u64::from(digit));
        match self.notation {
            Notation::Binary => number % 8 != 0,
            _ => self.exponent() % 3 == 0 && number % 1000 != 0,
        }
    }

    /// The canonical text of an amount that has more digits than the mantissa holds, so that storing it loses none.
    fn long_spelling(&self) -> Option<Text> {
        if self.notation == Notation::Binary || self.whole.len() + self.fraction.len() <= SIGNIFICANT_DIGITS {
            return None;
        }
        let mut digits: Vec<u8> = self.digits().collect();
        let too_fine = (FINEST_EXPONENT - self.exponent()).clamp(0, digits.len() as i64);
        if digits.split_off(digits.len() - too_fine as usize).iter().any(|digit| *digit != 0) {
            digits.insert(0, 0);
            let last = digits.iter().rposition(|digit| *digit != 9)?;
            digits[last] += 1;
            digits[last + 1..].fill(0);
        }
        let all: String = digits.iter().map(|digit| char::from(b'0' + digit)).collect();
        let significant = all.trim_matches('0');
        let exponent = self.exponent() + too_fine + (all.len() - all.trim_end_matches('0').len()) as i64;
        let sign = if self.negative { "-" } else { "" };
        (significant.len() > SIGNIFICANT_DIGITS)
            .then(|| format!("{sign}{significant}{}", Suffix(exponent, self.notation)).into())
    }

    /// The size of the amount. The work grows with the length of the text, never with the exponent.
    fn unsigned_amount(&self) -> Quantity {
        let factor: u128 = if self.notation == Notation::Binary { 1 << (10 * self.power) } else { 1 };
        if self.is_short() {
            let number = self.digits().fold(0_u64, |number, digit| number * 10 + u64::from(digit));
            return Quantity::new(i128::from(number) * factor as i128, self.exponent(), self.notation);
        }
        let (mut written, mut carry) = (self.digits().rev().peekable(), 0);
        let mut lowest_first = Vec::new();
        while carry > 0 || written.peek().is_some() {
            carry += u128::from(written.next().unwrap_or(0)) * factor;
            lowest_first.push((carry % 10) as u8);
            carry /= 10;
        }
        let length = lowest_first.iter().rposition(|digit| *digit != 0).map_or(0, |last| last + 1);
        let too_many = length.saturating_sub(SIGNIFICANT_DIGITS) as i64;
        let cut = too_many.max(FINEST_EXPONENT - self.exponent());
        let (dropped, kept) = lowest_first[..length].split_at(cut.min(length as i64) as usize);
        let mantissa = kept.iter().rev().fold(0, |number, digit| number * 10 + i128::from(*digit));
        let round_up = dropped.iter().any(|digit| *digit != 0);
        Quantity::new(mantissa + i128::from(round_up), self.exponent() + cut, self.notation)
    }
}

impl FromStr for Quantity {
    type Err = DecodeError;

    fn from_str(text: &str) -> Result<Quantity, DecodeError> {
        let parts = Parts::split(text)?;
        if !parts.has_digits && !parts.is_short() {
            return Err(DecodeError::new("unable to parse numeric part of quantity"));
        }
        let mut amount = parts.unsigned_amount();
        if parts.notation == Notation::Binary && !parts.is_short() {
            amount = amount.min(Quantity::new(i64::MAX.into(), 0, Notation::Binary));
            if amount.magnitude() <= 0 && !amount.is_zero() {
                amount.notation = Notation::Decimal;
            }
        }
        if parts.negative {
            amount.mantissa = -amount.mantissa;
        }
        amount.spelling = if parts.is_echoed() { Some(text.into()) } else { parts.long_spelling() };
        Ok(amount)
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(spelling) = &self.spelling {
            return out.write_str(spelling);
        }
        if let Some((number, suffix)) = self.binary_form() {
            return write!(out, "{number}{suffix}");
        }
        write!(out, "{}{}", self.mantissa, Suffix(self.exponent, self.notation))
    }
}

/// A power of ten, as zeros and a power of 1000.
struct Suffix(i64, Notation);

impl fmt::Display for Suffix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A larger exponent could not be read again.
        let exponent = self.0.min(i32::MAX.into()).div_euclid(3) * 3;
        (exponent..self.0).try_for_each(|_| out.write_str("0"))?;
        match DECIMAL_SUFFIXES.get(((exponent - FINEST_EXPONENT) / 3) as usize) {
            Some(suffix) if self.1 != Notation::Exponent || exponent == 0 => out.write_str(suffix),
            // Past `E` Kubernetes writes no suffix at all, which changes the amount.
            _ => write!(out, "e{exponent}"),
        }
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Quantity {
        Quantity::new(number.into(), 0, Notation::Decimal)
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        if self.exponent == other.exponent {
            return self.mantissa.cmp(&other.mantissa);
        }
        let sign = self.mantissa.signum();
        let signed_magnitude = |amount: &Quantity| sign * i128::from(amount.magnitude());
        let exponent = self.exponent.min(other.exponent);
        sign.cmp(&other.mantissa.signum())
            .then_with(|| signed_magnitude(self).cmp(&signed_magnitude(other)))
            .then_with(|| self.in_units_of(exponent).cmp(&other.in_units_of(exponent)))
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        (self.mantissa, self.exponent) == (other.mantissa, other.exponent)
    }
}

impl Eq for Quantity {}

impl Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        self.combine(&other, i128::saturating_add)
    }
}

impl Sub for Quantity {
    type Output = Quantity;

    fn sub(self, other: Quantity) -> Quantity {
        self.combine(&other, i128::saturating_sub)
    }
}
