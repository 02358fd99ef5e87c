//! The members of an object, in the order of their names.

use std::cmp::Ordering;
use std::collections::{BTreeMap, btree_map};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};
use std::{fmt, slice};

use ecow::EcoVec;

use super::{Fields, Text, Value};
use crate::layout::ByName;
use crate::positions::Positions;
use crate::types::Struct;

pub(super) type Member = (Text, Value);

/// Up to here, comparing lengths along the row beats a binary search.
const SHORT_ROW: usize = 24;
/// Adding to or removing from a longer row would make a patch quadratic.
const LONGEST_CHANGING_ROW: usize = 128;

/// Clones share their members until one of them changes.
#[derive(Clone)]
pub struct Members(pub(super) Form);

#[derive(Clone)]
pub(super) enum Form {
    Fields(Arc<Fields>),
    /// Sorted by name, but for the last `empties`. Those are no members: they name the lists and maps that were given as
    /// `[]` or `{}`, which are otherwise the same as absent ones.
    Row {
        row: EcoVec<Member>,
        empties: u8,
        normalized: Normalized,
    },
    Tree(Arc<BTreeMap<Text, Value>>),
    Verbatim {
        document: Arc<Document>,
        normalized: Normalized,
    },
}

/// The text of an object, whose syntax has been checked.
pub(super) struct Document {
    text: Text,
    parsed: OnceLock<Members>,
}

/// The type for which an object is known to be normalized, and the depth down to which it may stand.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Normalized {
    /// 0 for none.
    pub(crate) ty: u16,
    pub(crate) depth: u16,
}

/// As `str` is ordered. Most names differ in their first byte, and then need no call of `memcmp`.
#[inline]
pub(super) fn compare(left: &str, right: &str) -> Ordering {
    match (left.as_bytes().first(), right.as_bytes().first()) {
        (Some(left), Some(right)) if left != right => left.cmp(right),
        _ if same_name(left, right) => Ordering::Equal,
        _ => left.cmp(right),
    }
}

#[inline(always)]
fn position(row: &[Member], name: &str) -> Option<usize> {
    if row.len() > SHORT_ROW {
        return row.binary_search_by(|(own, _)| compare(own, name)).ok();
    }
    row.iter().position(|(own, _)| own.len() == name.len() && same_name(own, name))
}

/// `==`, without a call of `memcmp` for the lengths that most names have.
#[inline(always)]
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk::<N>() && left.last_chunk::<N>() == right.last_chunk::<N>()
    }
    let (left, right) = (left.as_bytes(), right.as_bytes());
    left.len() == right.len()
        && match left.len() {
            4..8 => same_ends::<4>(left, right),
            8..16 => same_ends::<8>(left, right),
            16..=32 => same_ends::<16>(left, right),
            _ => left == right,
        }
}

impl Members {
    pub const fn new() -> Self {
        Self::of_sorted(EcoVec::new())
    }

    /// The names must be distinct.
    pub(super) const fn of_sorted(row: EcoVec<Member>) -> Self {
        Members(Form::Row { row, empties: 0, normalized: Normalized { ty: 0, depth: 0 } })
    }

    /// An object that keeps its text until it is changed. `text` must be JSON that [`crate::json::read`] takes.
    pub(crate) fn verbatim(text: Text, parsed: Option<Members>) -> Self {
        let document = Document { text, parsed: parsed.map(OnceLock::from).unwrap_or_default() };
        Members(Form::Verbatim { document: Arc::new(document), normalized: Normalized::default() })
    }

    /// The text that the object came as, if it has kept that.
    pub fn text(&self) -> Option<&str> {
        if let Form::Verbatim { document, .. } = &self.0 { Some(&document.text) } else { None }
    }

    #[inline]
    pub(crate) fn as_fields(&self) -> Option<&Fields> {
        if let Form::Fields(fields) = &self.0 { Some(fields) } else { None }
    }

    /// Makes the object one of a built-in struct, which stands at `depth`. Members that are no fields of it are dropped.
    pub(crate) fn make_fields(&mut self, definition: &'static Struct, depth: usize) -> &mut Fields {
        if !self.as_fields().is_some_and(|fields| fields.is_of(definition)) {
            self.0 = Form::Fields(Fields::of(self, definition, depth).into());
        }
        let Form::Fields(fields) = &mut self.0 else { unreachable!("it has just been made one") };
        Arc::make_mut(fields)
    }

    /// Whether it is a built-in struct that no clone shares, so that borrowing a member copies nothing.
    pub(crate) fn is_unshared_struct(&self) -> bool {
        matches!(&self.0, Form::Fields(fields) if Arc::strong_count(fields) == 1)
    }

    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        match &self.0 {
            Form::Fields(fields) => Iter::Fields(fields, fields.definition.layout.by_name(fields.present())),
            Form::Row { row, empties, .. } => Iter::Row(row[..row.len() - usize::from(*empties)].iter()),
            Form::Tree(tree) => Iter::Tree(tree.iter()),
            Form::Verbatim { document, .. } => document.members().iter(),
        }
    }

    pub fn len(&self) -> usize {
        self.as_fields().map_or_else(|| self.iter().len(), |fields| fields.values().len())
    }

    pub fn is_empty(&self) -> bool {
        match self.text() {
            Some(text) => text[1..].trim_ascii_start().starts_with('}'),
            None => self.len() == 0,
        }
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Text> + Clone {
        self.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        match &self.0 {
            Form::Fields(fields) => fields.get(fields.definition.position(name)?),
            Form::Row { row, empties, .. } => {
                let row = &row[..row.len() - usize::from(*empties)];
                position(row, name).map(|at| &row[at].1)
            }
            Form::Tree(tree) => tree.get(name),
            Form::Verbatim { document, .. } => document.members().get(name),
        }
    }

    /// Each name that either object has, in order, with its value in both.
    pub fn paired<'a>(
        &'a self,
        other: &'a Members,
    ) -> impl Iterator<Item = (&'a Text, Option<&'a Value>, Option<&'a Value>)> {
        let (mut own, mut other) = (self.iter().peekable(), other.iter().peekable());
        std::iter::from_fn(move || {
            let order = match (own.peek(), other.peek()) {
                (Some(left), Some(right)) => compare(left.0, right.0),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let (left, right) = (own.next_if(|_| order.is_le()), other.next_if(|_| order.is_ge()));
            Some((left.or(right)?.0, left.map(|member| member.1), right.map(|member| member.1)))
        })
    }

    /// Whether both have the same names, with values that are `alike`.
    #[inline]
    pub(crate) fn is_like(&self, other: &Members, alike: impl Fn(&Value, &Value) -> bool) -> bool {
        match self.as_fields().zip(other.as_fields()).filter(|(own, other)| own.is_of(other.definition)) {
            Some((own, other)) => {
                own.present() == other.present() && own.values().iter().zip(other.values()).all(|(a, b)| alike(a, b))
            }
            None => self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.0 == b.0 && alike(a.1, b.1)),
        }
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.get(name)?;
        Some(self.slot(name))
    }

    /// The place of a member, which is null if it is new.
    pub fn slot(&mut self, name: &str) -> &mut Value {
        self.slot_named(name, || name.into())
    }

    /// [`Self::slot`], for a caller that can make the name without an allocation.
    pub(crate) fn slot_named(&mut self, name: &str, own_name: impl FnOnce() -> Text) -> &mut Value {
        if let Some((definition, position)) = self.place_of(name) {
            return self.make_fields(definition, 0).slot(position);
        }
        let is_long = matches!(&self.0, Form::Row { row, .. } if row.len() > LONGEST_CHANGING_ROW);
        match self.open(is_long && !self.contains_key(name)) {
            Open::Row(row, empties) => {
                let members = &row[..row.len() - usize::from(*empties)];
                let at = position(members, name)
                    .ok_or_else(|| members.partition_point(|(own, _)| compare(own, name).is_lt()));
                let at = at.unwrap_or_else(|at| {
                    row.insert(at, (own_name(), Value::Null));
                    at
                });
                &mut row.make_mut()[at].1
            }
            Open::Tree(tree) => tree.entry(own_name()).or_default(),
        }
    }

    /// Where a built-in struct has or would have this member.
    #[inline]
    fn place_of(&self, name: &str) -> Option<(&'static Struct, usize)> {
        let definition = self.as_fields()?.definition;
        Some((definition, definition.position(name)?))
    }

    /// Adds a member unless there is one of that name.
    pub fn insert_missing(&mut self, name: &str, value: Value) {
        if !self.contains_key(name) {
            *self.slot(name) = value;
        }
    }

    /// Gives what was there before.
    pub fn insert(&mut self, name: impl Into<Text>, value: Value) -> Option<Value> {
        let name = name.into();
        let was_there = self.contains_key(&name);
        Some(std::mem::replace(self.slot_named(&name, || name.clone()), value)).filter(|_| was_there)
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.get(name)?;
        if let Some((definition, position)) = self.place_of(name) {
            return self.make_fields(definition, 0).remove(position);
        }
        let is_long = self.len() > LONGEST_CHANGING_ROW;
        match self.open(is_long) {
            Open::Row(row, empties) => {
                position(&row[..row.len() - usize::from(*empties)], name).map(|at| row.remove(at).1)
            }
            Open::Tree(tree) => tree.remove(name),
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &mut Value) -> bool) {
        match self.open(false) {
            Open::Row(row, empties) => {
                let mut left = row.len() - usize::from(*empties);
                row.retain(|(name, value)| {
                    let is_member = left > 0;
                    left = left.saturating_sub(1);
                    !is_member || keep(name, value)
                });
            }
            Open::Tree(tree) => tree.retain(|name, value| keep(name, value)),
        }
    }

    /// Offers each member for a change, and removes those for which `change` says `false`. Unlike [`Self::retain`],
    /// this keeps sharing the object unless it does change.
    pub fn revise<E>(&mut self, mut change: impl FnMut(&Text, &mut Value) -> Result<bool, E>) -> Result<(), E> {
        for (name, original) in &self.clone() {
            let mut member = original.clone();
            if !change(name, &mut member)? {
                self.remove(name);
            } else if !member.is_unchanged(original) {
                *self.slot(name) = member;
            }
        }
        Ok(())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Value)> {
        let (row, tree) = match self.open(false) {
            Open::Row(row, empties) => {
                let length = row.len() - usize::from(*empties);
                (&mut row.make_mut()[..length], None)
            }
            Open::Tree(tree) => (Default::default(), Some(tree)),
        };
        row.iter_mut().map(|(name, value)| (&*name, value)).chain(tree.into_iter().flatten())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.iter_mut().map(|(_, value)| value)
    }

    /// The fields that the client gave as `[]` or `{}`. Normalizing makes those null or drops them, as storage does.
    pub fn given_empty(&self) -> impl Iterator<Item = &str> {
        let notes = match &self.0 {
            Form::Row { row, empties, .. } => &row[row.len() - usize::from(*empties)..],
            _ => &[],
        };
        let (fields, positions) =
            self.as_fields().map_or((&[][..], Positions::NONE), |it| (&it.definition.fields, it.given_empty));
        notes.iter().map(|(name, _)| name).chain(positions.map(|position| &fields[position].name)).map(Text::as_str)
    }

    pub(crate) fn set_given_empty(&mut self, name: &str, is_given_empty: bool) {
        let known = self.given_empty().position(|own| own == name);
        if known.is_some() == is_given_empty {
            return;
        }
        if let Some((definition, position)) = self.place_of(name) {
            let notes = &mut self.make_fields(definition, 0).given_empty;
            return if is_given_empty { notes.add(position) } else { notes.remove(position) };
        }
        let Open::Row(row, empties) = self.open(false) else { return };
        match (known, empties.checked_add(1)) {
            (Some(at), _) => {
                row.remove(row.len() - usize::from(*empties) + at);
                *empties -= 1;
            }
            (None, Some(more)) => {
                row.push((name.into(), Value::Null));
                *empties = more;
            }
            (None, None) => {}
        }
    }

    #[inline]
    pub(crate) fn normalized(&self) -> Normalized {
        match &self.0 {
            Form::Row { normalized, .. } | Form::Verbatim { normalized, .. } => *normalized,
            Form::Fields(_) | Form::Tree(_) => Normalized::default(),
        }
    }

    pub(crate) fn set_normalized(&mut self, known: Normalized) {
        if let Form::Row { normalized, .. } | Form::Verbatim { normalized, .. } = &mut self.0 {
            *normalized = known;
        }
    }

    #[inline]
    pub(super) fn is_shared_with(&self, other: &Members) -> bool {
        match (&self.0, &other.0) {
            (Form::Row { row: left, .. }, Form::Row { row: right, .. }) => std::ptr::eq::<[Member]>(&**left, &**right),
            (Form::Fields(left), Form::Fields(right)) => Arc::ptr_eq(left, right),
            (Form::Tree(left), Form::Tree(right)) => Arc::ptr_eq(left, right),
            (Form::Verbatim { document: left, .. }, Form::Verbatim { document: right, .. }) => {
                Arc::ptr_eq(left, right) || left.text == right.text
            }
            _ => false,
        }
    }

    /// Every change but that of one field of a built-in struct comes through here. The object stops counting as normalized.
    fn open(&mut self, as_tree: bool) -> Open<'_> {
        if let Form::Verbatim { document, .. } = &self.0 {
            *self = document.members().clone();
        }
        if let Form::Fields(fields) = &self.0 {
            let members = self.iter().map(|(name, value)| (name.clone(), value.clone()));
            let row = members.chain(self.given_empty().map(|name| (name.into(), Value::Null))).collect();
            self.0 = Form::Row { row, empties: fields.given_empty.len() as u8, normalized: Normalized::default() };
        }
        if as_tree && matches!(self.0, Form::Row { .. }) {
            self.0 = Form::Tree(Arc::new(std::mem::take(self).into_iter().collect()));
        }
        match &mut self.0 {
            Form::Row { row, empties, normalized } => {
                *normalized = Normalized::default();
                Open::Row(row, empties)
            }
            Form::Tree(tree) => Open::Tree(Arc::make_mut(tree)),
            Form::Fields(_) | Form::Verbatim { .. } => unreachable!("it has just been made a row"),
        }
    }
}

enum Open<'a> {
    Row(&'a mut EcoVec<Member>, &'a mut u8),
    Tree(&'a mut BTreeMap<Text, Value>),
}

impl Document {
    fn members(&self) -> &Members {
        self.parsed.get_or_init(|| match crate::json::read(self.text.as_bytes()) {
            Ok(Value::Object(members)) => members,
            // Only a number beyond the range of a float gets here, in a `fieldsV1` that makes no sense anyway.
            _ => Members::new(),
        })
    }
}

/// The members in the order of their names.
#[derive(Clone)]
pub enum Iter<'a> {
    Fields(&'a Fields, ByName<'a>),
    Row(slice::Iter<'a, Member>),
    Tree(btree_map::Iter<'a, Text, Value>),
}

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a Text, &'a Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Iter::Fields(fields, positions) => fields.member(positions.next()?),
            Iter::Row(row) => row.next().map(|(name, value)| (name, value)),
            Iter::Tree(tree) => tree.next(),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Iter::Fields(_, positions) => positions.size_hint(),
            Iter::Row(row) => row.size_hint(),
            Iter::Tree(tree) => tree.size_hint(),
        }
    }
}

impl DoubleEndedIterator for Iter<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        match self {
            Iter::Fields(fields, positions) => fields.member(positions.next_back()?),
            Iter::Row(row) => row.next_back().map(|(name, value)| (name, value)),
            Iter::Tree(tree) => tree.next_back(),
        }
    }
}

impl ExactSizeIterator for Iter<'_> {}

impl<'a> IntoIterator for &'a Members {
    type Item = (&'a Text, &'a Value);
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

impl IntoIterator for Members {
    type Item = Member;
    type IntoIter = ecow::vec::IntoIter<Member>;

    fn into_iter(self) -> Self::IntoIter {
        match self.0 {
            Form::Row { row, empties: 0, .. } => row.into_iter(),
            _ => self.iter().map(|(name, value)| (name.clone(), value.clone())).collect::<EcoVec<_>>().into_iter(),
        }
    }
}

/// Of a repeated name the last counts.
impl<Name: Into<Text>> FromIterator<(Name, Value)> for Members {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(members: I) -> Self {
        members.into_iter().map(|(name, value)| (name.into(), value)).collect::<Vec<_>>().into()
    }
}

impl From<Vec<Member>> for Members {
    fn from(mut row: Vec<Member>) -> Self {
        row.sort_by(|left, right| compare(&left.0, &right.0));
        row.dedup_by(|later, earlier| {
            let is_repeated = later.0 == earlier.0;
            if is_repeated {
                std::mem::swap(later, earlier);
            }
            is_repeated
        });
        Members::of_sorted(row.into())
    }
}

impl<Name: Into<Text>> Extend<(Name, Value)> for Members {
    fn extend<I: IntoIterator<Item = (Name, Value)>>(&mut self, members: I) {
        members.into_iter().for_each(|(name, value)| drop(self.insert(name, value)));
    }
}

impl Default for Members {
    fn default() -> Self {
        Members::new()
    }
}

impl PartialEq for Members {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || self.is_like(other, Value::eq)
    }
}

impl Eq for Members {}

impl Hash for Members {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.len());
        self.iter().for_each(|member| member.hash(state));
    }
}

impl fmt::Debug for Members {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_struct_behaves_as_a_sorted_map() {
        let definition = crate::Type::named("api.core.v1.PodSpec").unwrap().as_built_in().unwrap();
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut members, mut model, mut notes) = (Members::new(), BTreeMap::new(), BTreeMap::new());
            for step in 0..300 {
                let name = random.choice(&definition.fields).unwrap().name.clone();
                let before = (members.clone(), model.clone());
                match random.u8(..100) {
                    0..10 => _ = members.make_fields(definition, 0),
                    10 => members.retain(|_, _| true),
                    11 => assert!(members.insert("stray", 1.into()).is_none() && members.remove("stray").is_some()),
                    12..20 => {
                        notes.insert(name.clone(), random.bool());
                        members.set_given_empty(&name, notes[&name]);
                    }
                    20..50 => assert_eq!(members.remove(&name), model.remove(&name), "seed {seed}"),
                    _ => assert_eq!(members.insert(&name, step.into()), model.insert(name, step.into()), "seed {seed}"),
                }
                assert!(members.iter().eq(&model) && before.0.iter().eq(&before.1), "seed {seed}, step {step}");
                assert!(members.iter().rev().eq(model.iter().rev()), "seed {seed}, step {step}");
                assert_eq!(members == before.0, model == before.1, "seed {seed}, step {step}");
                assert!(notes.iter().all(|(name, noted)| members.given_empty().any(|it| it == name) == *noted));
            }
        }
    }

    #[test]
    fn every_form_behaves_as_a_sorted_map() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let names = [4, 30, 600][seed as usize % 3];
            let mut members = Members::verbatim(r#"{"2":0, "1":0}"#.into(), None);
            let mut model = BTreeMap::from(["1", "2"].map(|name| (Text::from(name), Value::from(0))));
            for step in 0..1500 {
                let (name, before) = (Text::from(random.u32(..names).to_string()), (members.clone(), model.clone()));
                match random.u8(..100) {
                    0 => {
                        members.retain(|own, _| *own != name);
                        model.remove(&name);
                    }
                    1..5 => members.set_given_empty(&name, random.bool()),
                    5..30 => assert_eq!(members.remove(&name), model.remove(&name), "seed {seed}"),
                    _ => assert_eq!(members.insert(&name, step.into()), model.insert(name, step.into()), "seed {seed}"),
                }
                assert!(members.iter().eq(&model) && before.0.iter().eq(&before.1), "seed {seed}, step {step}");
            }
        }
    }
}
