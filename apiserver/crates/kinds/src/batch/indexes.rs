//! Sets of completion indexes, written as `1,3-5,7`.

use std::ops::RangeInclusive;

use coracle_schema::Cursor;

use crate::FieldErrors;

pub(super) struct Indexes(Vec<RangeInclusive<i64>>);

impl Indexes {
    /// Indexes must rise, and be less than `completions`.
    pub(super) fn parse(text: &str, completions: i64) -> Result<Self, String> {
        let mut ranges: Vec<RangeInclusive<i64>> = Vec::new();
        for fragment in text.split(',').filter(|_| !text.is_empty()) {
            if fragment.matches('-').count() > 1 {
                let rule = "an index interval can have at most two parts separated by '-'";
                return Err(format!("the fragment {fragment:?} violates the requirement that {rule}"));
            }
            let after = |previous: Option<i64>, text: &str| match (text.parse::<i64>(), previous) {
                (Err(_), _) => Err(format!("cannot convert string to integer for index: {text:?}")),
                (Ok(index), _) if index >= completions => Err(format!("too large index: {text:?}")),
                (Ok(index), Some(previous)) if index <= previous => {
                    Err(format!("non-increasing order, previous: {previous}, current: {index}"))
                }
                (Ok(index), _) => Ok(index),
            };
            let (first, last) = fragment.split_once('-').map_or((fragment, None), |(first, last)| (first, Some(last)));
            let first = after(ranges.last().map(|range| *range.end()), first)?;
            ranges.push(first..=last.map_or(Ok(first), |last| after(Some(first), last))?);
        }
        Ok(Indexes(ranges))
    }

    /// Reports a field, called `name`, that does not parse.
    pub(super) fn check(field: &Cursor<'_>, name: &str, completions: i64, errors: &mut FieldErrors) -> Option<Self> {
        let parsed = Self::parse(field.str(), completions);
        parsed.inspect_err(|problem| errors.invalid(field, format_args!("error parsing {name}: {problem}"))).ok()
    }

    pub(super) fn count(&self) -> i64 {
        self.0.iter().map(|range| range.end() - range.start() + 1).sum()
    }

    /// The lowest index that is in both sets.
    pub(super) fn first_shared(&self, other: &Self) -> Option<i64> {
        self.0.iter().find_map(|range| {
            let next = other.0.get(other.0.partition_point(|theirs| theirs.end() < range.start()))?;
            (next.start() <= range.end()).then(|| *next.start().max(range.start()))
        })
    }
}
