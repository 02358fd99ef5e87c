//! The order in which the values of a range are offered.
//!
//! Manifests pin well-known Services, such as cluster DNS, to low values. So the low band goes last:
//!
//! ```text
//! first                                       last
//!   | low band | . . . . . . | random start . . |
//!        3            2               1
//! ```

use std::ops::Range;

const MIN_BAND: u128 = 16;

/// Every value of `range`, once. The low band is one in `share` of `size`, and at most `max_band`.
pub(super) fn offers(range: Range<u128>, size: u128, share: u128, max_band: u128) -> impl Iterator<Item = u128> {
    let band = if size <= MIN_BAND { 0 } else { (size / share).clamp(MIN_BAND, max_band) };
    let split = range.start.saturating_add(band).min(range.end);
    from_anywhere(split..range.end).chain(from_anywhere(range.start..split))
}

/// A random start finds a free value soon, and makes it unlikely that a value just freed is used again at once.
fn from_anywhere(range: Range<u128>) -> impl Iterator<Item = u128> {
    let start = if range.is_empty() { range.start } else { fastrand::u128(range.clone()) };
    (start..range.end).chain(range.start..start)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_value_is_offered_once_and_the_low_band_last() {
        for (size, band) in [(0, 0), (1, 0), (16, 0), (17, 16), (1024, 32), (8192, 128)] {
            let mut offered: Vec<u128> = super::offers(100..100 + size, size, 32, 128).collect();
            assert!(offered.iter().rev().take(band).all(|&value| value < 100 + band as u128), "{size}");
            offered.sort();
            assert_eq!(offered, (100..100 + size).collect::<Vec<_>>());
        }
    }
}
