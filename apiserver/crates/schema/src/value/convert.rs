//! Values from Rust's own types, and comparisons with those.

use std::borrow::Cow;

use super::{Items, Members, Number, Text, Value};

macro_rules! wrap {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Value {
                Value::$variant(source.into())
            }
        }
    )*};
}

wrap!(Bool: bool);
wrap!(Number: Number, i32, i64, u8, u16, u32, u64, usize);
wrap!(String: Text, &Text, &str, String, Cow<'_, str>);
wrap!(Array: Items);
wrap!(Object: Members);

/// What is not finite is null.
impl From<f64> for Value {
    fn from(float: f64) -> Value {
        Number::from_f64(float).into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Value {
        source.map_or(Value::Null, T::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Value {
        items.into_iter().collect()
    }
}

impl<T: Into<Value> + Clone> From<&[T]> for Value {
    fn from(items: &[T]) -> Value {
        items.iter().cloned().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::Array(items.into_iter().map(T::into).collect())
    }
}

impl<Name: Into<Text>, T: Into<Value>> FromIterator<(Name, T)> for Value {
    fn from_iter<I: IntoIterator<Item = (Name, T)>>(members: I) -> Value {
        Value::Object(members.into_iter().map(|(name, value)| (name, value.into())).collect())
    }
}

macro_rules! compare {
    ($($other:ty => |$value:ident, $them:ident| $equal:expr;)*) => {$(
        impl PartialEq<$other> for Value {
            fn eq(&self, $them: &$other) -> bool {
                let $value = self;
                $equal
            }
        }
    )*};
}

compare! {
    str => |value, other| value.as_str() == Some(other);
    &str => |value, other| value.as_str() == Some(*other);
    String => |value, other| value.as_str() == Some(other);
    bool => |value, other| value.as_bool() == Some(*other);
    i32 => |value, other| value.as_i64() == Some((*other).into());
    i64 => |value, other| value.as_i64() == Some(*other);
}

impl PartialEq<bool> for &Value {
    fn eq(&self, other: &bool) -> bool {
        **self == *other
    }
}

impl PartialEq<i32> for &Value {
    fn eq(&self, other: &i32) -> bool {
        **self == *other
    }
}
