//! Sets of completion indexes, written as `1,3-5,7`.

use std::fmt;
use std::ops::RangeInclusive;

use coracle_schema::Cursor;

use crate::FieldErrors;

#[derive(Debug, Clone, Default)]
pub struct Indexes(Vec<RangeInclusive<i64>>);

impl Indexes {
    /// Indexes must rise, and be less than `completions`.
    pub fn parse(text: &str, completions: i64) -> Result<Self, String> {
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
            let last = last.map_or(Ok(first), |last| after(Some(first), last))?;
            let joined = ranges.pop_if(|previous| previous.end() + 1 == first);
            ranges.push(joined.map_or(first, |previous| *previous.start())..=last);
        }
        Ok(Indexes(ranges))
    }

    /// Reports a field, called `name`, that does not parse.
    pub(super) fn check(field: &Cursor<'_>, name: &str, completions: i64, errors: &mut FieldErrors) -> Option<Self> {
        let parsed = Self::parse(field.str(), completions);
        parsed.inspect_err(|problem| errors.invalid(field, format_args!("error parsing {name}: {problem}"))).ok()
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|range| range.end() - range.start() + 1).sum()
    }

    pub fn contains(&self, index: i64) -> bool {
        self.0.get(self.0.partition_point(|range| *range.end() < index)).is_some_and(|range| range.contains(&index))
    }

    pub fn insert(&mut self, index: i64) {
        let first = self.0.partition_point(|range| range.end() + 1 < index);
        let past = self.0.partition_point(|range| *range.start() <= index + 1);
        let touching = &self.0[first..past];
        let start = touching.first().map_or(index, |range| index.min(*range.start()));
        let end = touching.last().map_or(index, |range| index.max(*range.end()));
        self.0.splice(first..past, [start..=end]);
    }

    /// Those that are less than `completions`.
    pub fn below(self, completions: i64) -> Self {
        let cut = self.0.into_iter().map(|range| *range.start()..=(completions - 1).min(*range.end()));
        Indexes(cut.filter(|range| !range.is_empty()).collect())
    }

    /// The first index from this one on that is not in the set.
    pub fn next_outside(&self, mut index: i64) -> i64 {
        while let Some(range) =
            self.0.get(self.0.partition_point(|range| *range.end() < index)).filter(|range| range.contains(&index))
        {
            index = range.end() + 1;
        }
        index
    }

    pub fn count_shared(&self, other: &Self) -> i64 {
        let overlaps = self.0.iter().flat_map(|own| {
            let later = &other.0[other.0.partition_point(|theirs| theirs.end() < own.start())..];
            let touching = later.iter().take_while(|theirs| theirs.start() <= own.end());
            touching.map(|theirs| own.end().min(theirs.end()) - own.start().max(theirs.start()) + 1)
        });
        overlaps.sum()
    }

    /// The lowest index that is in both sets.
    pub(super) fn first_shared(&self, other: &Self) -> Option<i64> {
        self.0.iter().find_map(|range| {
            let next = other.0.get(other.0.partition_point(|theirs| theirs.end() < range.start()))?;
            (next.start() <= range.end()).then(|| *next.start().max(range.start()))
        })
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |range: &RangeInclusive<i64>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) if first + 1 == *last => format!("{first},{last}"),
            (first, last) => format!("{first}-{last}"),
        };
        out.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_joins_its_neighbours() {
        for (before, index, after) in [
            ("", 3, "3"),
            ("1", 2, "1,2"),
            ("1,2", 3, "1-3"),
            ("0,1,3,4", 2, "0-4"),
            ("0,5-7", 6, "0,5-7"),
            ("0,7", 3, "0,3,7"),
        ] {
            let mut indexes = Indexes::parse(before, 10).unwrap();
            indexes.insert(index);
            assert_eq!(indexes.to_string(), after);
        }
    }
}
