//! Makes a pattern small by giving it few characters to tell apart.
//!
//! A program matches bytes, so `\p{L}` takes hundreds of states, and `\p{L}{256}` megabytes. But a pattern treats most
//! characters alike. One of each such kind stands in for the others, in the pattern's classes and in the text. It has
//! their length in UTF-8, so a match has the same place in both texts.

use std::borrow::Cow;
use std::collections::BTreeSet;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// A pattern with more different classes keeps all its characters, since sorting them would take long.
const MAX_CLASSES: usize = 64;
const LENGTHS: [(char, char); 3] = [('\u{80}', '\u{7ff}'), ('\u{800}', '\u{ffff}'), ('\u{10000}', char::MAX)];

/// The ranges of characters that have a stand-in, in order: the first, the last and the stand-in.
pub(super) struct Alphabet(Vec<(char, char, char)>);

fn class_of(ranges: impl IntoIterator<Item = (char, char)>) -> ClassUnicode {
    ClassUnicode::new(ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last)))
}

/// The parser's limit on nesting bounds the recursion.
fn survey<'h>(pattern: &'h Hir, classes: &mut Vec<&'h ClassUnicode>, literals: &mut BTreeSet<char>) {
    match pattern.kind() {
        HirKind::Literal(text) => literals.extend(String::from_utf8_lossy(&text.0).chars()),
        HirKind::Class(Class::Unicode(class))
            if !class.is_ascii() && classes.len() <= MAX_CLASSES && !classes.contains(&class) =>
        {
            classes.push(class)
        }
        other => other.subs().iter().for_each(|part| survey(part, classes, literals)),
    }
}

impl Alphabet {
    pub(super) fn of(pattern: &Hir) -> Self {
        let (mut classes, mut literals) = (Vec::new(), BTreeSet::new());
        survey(pattern, &mut classes, &mut literals);
        if !(1..=MAX_CLASSES).contains(&classes.len()) {
            return Alphabet(Vec::new());
        }
        let literals = class_of(literals.into_iter().map(|literal| (literal, literal)));
        let mut kinds = Vec::from(LENGTHS.map(|length| class_of([length])));
        kinds.iter_mut().for_each(|kind| kind.difference(&literals));
        for class in classes {
            let halves = kinds.into_iter().flat_map(|kind| {
                let (mut inside, mut outside) = (kind.clone(), kind);
                inside.intersect(class);
                outside.difference(class);
                [inside, outside]
            });
            kinds = halves.filter(|kind| !kind.ranges().is_empty()).collect();
        }
        let ranges = kinds
            .iter()
            .flat_map(|kind| kind.iter().map(|range| (range.start(), range.end(), kind.ranges()[0].start())));
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_unstable();
        Alphabet(ranges)
    }

    /// The pattern for texts that [`Self::spell`] has given.
    pub(super) fn narrow(&self, pattern: Hir) -> Hir {
        let mut unused = class_of(self.0.iter().map(|&(first, last, _)| (first, last)));
        unused.difference(&class_of(self.0.iter().map(|&(.., stand_in)| (stand_in, stand_in))));
        without(pattern, &unused)
    }

    pub(super) fn spell<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.0.is_empty() || text.is_ascii() {
            return text.into();
        }
        let stand_in = |letter: char| match self.0.get(self.0.partition_point(|&(_, last, _)| last < letter)) {
            Some(&(first, _, stand_in)) if first <= letter => stand_in,
            _ => letter,
        };
        text.chars().map(stand_in).collect()
    }
}

fn without(pattern: Hir, unused: &ClassUnicode) -> Hir {
    let all = |parts: Vec<Hir>| parts.into_iter().map(|part| without(part, unused)).collect();
    match pattern.into_kind() {
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(unused);
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(bytes) => Hir::class(bytes),
        HirKind::Repetition(mut repetition) => {
            repetition.sub = Box::new(without(*repetition.sub, unused));
            Hir::repetition(repetition)
        }
        HirKind::Capture(group) => without(*group.sub, unused),
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(all(parts)),
        HirKind::Literal(text) => Hir::literal(text.0),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Empty => Hir::empty(),
    }
}
