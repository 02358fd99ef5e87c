//! Lists and maps, which are either views of JSON or built by an expression.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_schema::Value as Json;

use super::value::{Outcome, Text, Value};
use super::{Error, failed};
use crate::rules::cel::shape::{Form, Order, Shape};

pub(super) struct Built<T> {
    content: T,
    pub(super) nesting: usize,
}

#[derive(Clone)]
pub(super) enum List<'a> {
    Json(&'a [Json], Option<&'a Shape>),
    Built(Arc<Built<(Vec<Value<'a>>, &'a Order)>>),
}

impl<'a> List<'a> {
    pub(super) fn of(items: Vec<Value<'a>>) -> Value<'a> {
        List::ordered(items, &Order::Position)
    }

    pub(super) fn ordered(items: Vec<Value<'a>>, order: &'a Order) -> Value<'a> {
        let nesting = 1 + items.iter().map(Value::nesting).max().unwrap_or_default();
        Value::List(List::Built(Arc::new(Built { content: (items, order), nesting })))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            List::Json(items, _) => items.len(),
            List::Built(built) => built.content.0.len(),
        }
    }

    pub(super) fn order(&self) -> &'a Order {
        match self {
            List::Json(_, Some(Shape { form: Form::List(_, order), .. })) => order,
            List::Json(..) => &Order::Position,
            List::Built(built) => built.content.1,
        }
    }

    pub(super) fn get(&self, index: usize) -> Option<Outcome<'a>> {
        match self {
            List::Json(items, shape) => Some(Value::read(items.get(index)?, shape.and_then(Shape::element))),
            List::Built(built) => built.content.0.get(index).cloned().map(Ok),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Outcome<'a>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

/// Numbers that are equal are the same key, whatever their types.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Bool(bool),
    Whole(i128),
    Fraction(u64),
    Str(Arc<str>),
}

impl Key {
    pub(super) fn of(value: &Value<'_>) -> Result<Key, Error> {
        Ok(match value {
            Value::Bool(flag) => Key::Bool(*flag),
            Value::Int(number) => Key::Whole((*number).into()),
            Value::Uint(number) => Key::Whole((*number).into()),
            Value::Double(number) if number.fract() == 0.0 && number.abs() < 1e30 => Key::Whole(*number as i128),
            Value::Double(number) => Key::Fraction(number.to_bits()),
            Value::Str(Text::Shared(text)) => Key::Str(text.clone()),
            Value::Str(text) => Key::Str(Arc::from(&**text)),
            other => return Err(failed(format_args!("unsupported key type: {}", other.type_name()))),
        })
    }
}

pub(super) type Entries<'a> = BTreeMap<Key, (Value<'a>, Value<'a>)>;

#[derive(Clone)]
pub(super) enum Map<'a> {
    Json(&'a coracle_schema::Members, Option<&'a Shape>),
    Built(Arc<Built<Entries<'a>>>),
    /// A device's properties by their domain. Looking up a domain that it lacks gives an empty map.
    Domains(Arc<Built<Entries<'a>>>),
}

impl<'a> Map<'a> {
    pub(super) fn of(content: Entries<'a>) -> Value<'a> {
        let nesting = 1 + content.values().map(|(_, value)| value.nesting()).max().unwrap_or_default();
        Value::Map(Map::Built(Arc::new(Built { content, nesting })))
    }

    /// Each value is a map of scalars.
    pub(super) fn of_domains(content: Entries<'a>) -> Value<'a> {
        Value::Map(Map::Domains(Arc::new(Built { content, nesting: 2 })))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Map::Json(members, _) => members.len(),
            Map::Built(built) | Map::Domains(built) => built.content.len(),
        }
    }

    /// What an expression finds under a key. An object's fields have escaped names, and a null one is absent.
    pub(super) fn get(&self, key: &Value<'_>) -> Option<Outcome<'a>> {
        match (self, key) {
            (Map::Json(members, Some(Shape { form: Form::Object(fields), .. })), Value::Str(name)) => {
                let (name, shape) = fields.get(&**name)?;
                Some(Value::read(members.get(name).filter(|member| !member.is_null())?, Some(shape)))
            }
            _ => self.entry(key),
        }
    }

    /// The value for a key that [`Map::iter`] gave.
    pub(super) fn entry(&self, key: &Value<'_>) -> Option<Outcome<'a>> {
        match (self, key) {
            (Map::Json(members, shape), Value::Str(name)) => Some(read_member(name, members.get(name)?, *shape)),
            (Map::Json(..), _) => None,
            (Map::Built(built) | Map::Domains(built), _) => {
                built.content.get(&Key::of(key).ok()?).map(|(_, value)| Ok(value.clone()))
            }
        }
    }

    pub(super) fn iter(&self) -> Box<dyn Iterator<Item = (Value<'a>, Outcome<'a>)> + '_> {
        match self {
            &Map::Json(members, shape) => Box::new(
                members
                    .iter()
                    .map(move |(name, member)| (Value::Str(Text::Borrowed(name)), read_member(name, member, shape))),
            ),
            Map::Built(built) | Map::Domains(built) => {
                Box::new(built.content.values().map(|(key, value)| (key.clone(), Ok(value.clone()))))
            }
        }
    }
}

fn read_member<'a>(name: &str, member: &'a Json, owner: Option<&'a Shape>) -> Outcome<'a> {
    Value::read(member, owner.and_then(|owner| owner.member(name)))
}
