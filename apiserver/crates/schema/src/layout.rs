//! What is worked out once about a built-in struct, so that no request has to: the orders of its fields by name and in
//! protobuf.

use crate::Text;
use crate::normalize::appears_when_unset;
use crate::positions::{MAX_FIELDS, Positions};
use crate::types::{Field, Type};

#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// The fields that are written even when unset.
    pub always: Positions,
    /// The positions of the fields, in the order of their names.
    by_name: Box<[u8]>,
    /// Where each position stands in `by_name`.
    ranks: Box<[u8]>,
    /// For each field, the step to it in `fieldsV1`.
    pub steps: Box<[Text]>,
    /// The records of the struct's message, in the order of their numbers.
    pub wire: Box<[Record]>,
}

/// One numbered part of a message.
#[derive(Debug)]
pub(crate) struct Record {
    pub number: u32,
    pub content: Content,
}

#[derive(Debug)]
pub(crate) enum Content {
    Field {
        position: usize,
        is_sent_when_unset: bool,
    },
    /// A struct whose fields JSON shows as those of the outer one.
    Inlined(Box<[Record]>),
}

impl Record {
    /// That of its field, or of the first one in its inlined struct.
    pub fn first_position(&self) -> usize {
        match &self.content {
            Content::Field { position, .. } => *position,
            Content::Inlined(inner) => inner[0].first_position(),
        }
    }
}

impl Layout {
    pub fn of(fields: &[Field]) -> Self {
        assert!(fields.len() <= MAX_FIELDS, "a struct of the type table has too many fields");
        let positions = 0..fields.len();
        let mut by_name: Box<[u8]> = (0..fields.len() as u8).collect();
        by_name.sort_by_key(|position| &fields[usize::from(*position)].name);
        let mut ranks = by_name.clone();
        (0..).zip(&by_name).for_each(|(rank, position)| ranks[usize::from(*position)] = rank);
        let mut sent: Vec<usize> = positions.clone().filter(|position| !fields[*position].numbers.is_empty()).collect();
        sent.sort_by_key(|position| &fields[*position].numbers);
        let always = positions.filter(|position| appears_when_unset(&fields[*position])).collect();
        let steps = fields.iter().map(|field| crate::managed::step_to(&field.name)).collect();
        Layout { always, by_name, ranks, steps, wire: records(fields, &sent, 0) }
    }

    /// The same positions, in the order of their fields' names.
    #[inline]
    pub fn by_name(&self, positions: Positions) -> ByName<'_> {
        let ranks = positions.map(|position| usize::from(self.ranks[position])).collect();
        ByName { by_name: &self.by_name, ranks }
    }
}

/// For fields whose numbers agree up to `level`. Those that go on past it sit in an inlined struct's message.
fn records(fields: &[Field], sent: &[usize], level: usize) -> Box<[Record]> {
    let numbers = |position: &usize| &fields[*position].numbers[level..];
    let record = |group: &[usize]| {
        let (position, field) = (group[0], &fields[group[0]]);
        let is_nothing_when_unset =
            field.pointer || field.wrapped || matches!(field.ty, Type::List(_) | Type::Map(_) | Type::Bytes);
        let content = match numbers(&position) {
            [_] => Content::Field { position, is_sent_when_unset: !is_nothing_when_unset },
            _ => Content::Inlined(records(fields, group, level + 1)),
        };
        Record { number: numbers(&position)[0], content }
    };
    sent.chunk_by(|left, right| numbers(left)[0] == numbers(right)[0]).map(record).collect()
}

#[derive(Clone)]
pub struct ByName<'a> {
    by_name: &'a [u8],
    ranks: Positions,
}

impl Iterator for ByName<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.ranks.next().map(|rank| self.by_name[rank].into())
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl DoubleEndedIterator for ByName<'_> {
    fn next_back(&mut self) -> Option<usize> {
        self.ranks.next_back().map(|rank| self.by_name[rank].into())
    }
}
