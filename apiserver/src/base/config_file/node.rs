//! Hands a parsed document to serde, with the line of each part.
//!
//! The YAML crate's own deserializer is compiled anew for each type, which adds megabytes to a binary whose code is
//! most of its idle memory. It would also read YAML by other rules than request bodies are.

use std::fmt::{self, Display};
use std::marker::PhantomData;

use coracle_schema::Value;
use coracle_schema::yaml::Lines;
use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{self, Expected, IntoDeserializer, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

const SPANNED: &str = "$spanned";

/// A value that remembers its line.
#[derive(Debug, Clone)]
pub(crate) struct Spanned<T> {
    pub(crate) value: T,
    pub(super) line: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("line {}: {message}", line.unwrap_or(1))]
pub(super) struct Misfit {
    message: String,
    pub(super) line: Option<usize>,
}

impl de::Error for Misfit {
    fn custom<T: Display>(message: T) -> Self {
        Misfit { message: message.to_string(), line: None }
    }

    /// Leaves the value out.
    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        Self::custom(format_args!("expected {}", if expected.starts_with("struct ") { "fields" } else { &expected }))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    content: Content<'a>,
    line: usize,
    lines: Option<&'a Lines>,
}

#[derive(Clone, Copy)]
enum Content<'a> {
    Value(&'a Value),
    Key(&'a str),
    Line,
}

impl<'a> Node<'a> {
    pub(super) fn root(value: &'a Value, lines: &'a Lines) -> Self {
        Node { content: Content::Value(value), line: lines.line(), lines: Some(lines) }
    }

    fn child(self, content: Content<'a>, lines: Option<&'a Lines>) -> Self {
        Node { content, line: lines.map_or(self.line, Lines::line), lines }
    }

    fn items(self, items: &'a [Value]) -> std::vec::IntoIter<Self> {
        let item = |(index, item)| self.child(Content::Value(item), self.lines.and_then(|lines| lines.item(index)));
        items.iter().enumerate().map(item).collect::<Vec<_>>().into_iter()
    }

    /// A member without a value counts as absent, unless it is the only one, as in `- identity:`.
    fn members(self, members: &'a coracle_schema::Members) -> std::vec::IntoIter<(Self, Self)> {
        let member = |(key, value): (&'a coracle_schema::Text, &'a Value)| {
            let lines = self.lines.and_then(|lines| lines.member(key));
            (self.child(Content::Key(key), lines), self.child(Content::Value(value), lines))
        };
        let given = members.iter().filter(|(_, value)| !value.is_null() || members.len() == 1);
        given.map(member).collect::<Vec<_>>().into_iter()
    }

    fn locate(self) -> impl FnOnce(Misfit) -> Misfit {
        let line = self.line;
        move |misfit| Misfit { line: misfit.line.or(Some(line)), ..misfit }
    }
}

impl<'de> IntoDeserializer<'de, Misfit> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.content {
            Content::Line => visitor.visit_u64(self.line as u64),
            Content::Key(text) => visitor.visit_str(text),
            Content::Value(Value::String(text)) => visitor.visit_str(text),
            Content::Value(Value::Null) => visitor.visit_unit(),
            Content::Value(Value::Bool(flag)) => visitor.visit_bool(*flag),
            Content::Value(Value::Number(number)) => match number.as_i64() {
                Some(whole) => visitor.visit_i64(whole),
                None => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Content::Value(Value::Array(items)) => visitor.visit_seq(SeqDeserializer::new(self.items(items))),
            Content::Value(Value::Object(members)) => visitor.visit_map(MapDeserializer::new(self.members(members))),
        }
        .map_err(self.locate())
    }

    /// A struct is never a list, though serde would take its fields by position.
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Misfit> {
        match self.content {
            Content::Value(Value::Object(members)) => visitor.visit_map(MapDeserializer::new(self.members(members))),
            _ => Err(de::Error::invalid_type(Unexpected::Unit, &visitor)),
        }
        .map_err(self.locate())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if matches!(self.content, Content::Value(Value::Null)) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Misfit> {
        if name != SPANNED {
            return visitor.visit_newtype_struct(self);
        }
        visitor.visit_seq(SeqDeserializer::new(vec![Node { content: Content::Line, ..self }, self].into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Misfit> {
        match self.content {
            Content::Value(Value::String(name)) => visitor.visit_enum(StrDeserializer::new(name)),
            _ => Err(de::Error::custom("expected a name")),
        }
        .map_err(self.locate())
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct
        map identifier ignored_any
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(node: D) -> Result<Self, D::Error> {
        struct Pair<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Pair<T> {
            type Value = Spanned<T>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a part of a configuration file")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Spanned<T>, A::Error> {
                let (line, value) = (pair.next_element()?, pair.next_element()?);
                line.zip(value).map(|(line, value)| Spanned { value, line }).ok_or(de::Error::invalid_length(0, &self))
            }
        }

        node.deserialize_newtype_struct(SPANNED, Pair(PhantomData))
    }
}
