//! The values of CEL. Those that come from JSON borrow it, and are read only as far as an expression looks.

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::{Quantity, Value as Json};
use ipnet::IpNet;

use super::collections::{List, Map};
use super::functions::authorizer::{AccessCheck, Decision, Stage};
use super::functions::time::{self, Time};
use super::functions::{convert, url::Url};
use super::meter::Meter;
use super::{Error, failed};
use crate::rules::cel::shape::{Form, Shape};

/// How deep an expression may nest the values that it builds. Dropping and comparing them recurses.
const MAX_NESTING: usize = 250;

pub(super) type Outcome<'a> = Result<Value<'a>, Error>;

#[derive(Clone)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Text<'a>),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Time(Time),
    List(List<'a>),
    Map(Map<'a>),
    /// Such as `Object.spec{replicas: 1}`: the name of its type, and its fields.
    Object(Arc<(Arc<str>, Value<'a>)>),
    Optional(Option<Arc<Value<'a>>>),
    Type(&'static str),
    Url(Arc<Url>),
    Ip(IpAddr),
    Cidr(IpNet),
    /// With whether it is written in whole units. `1000m` is not, and so is no integer to the reference.
    Quantity(Arc<Quantity>, bool),
    Semver(Arc<semver::Version>),
    Format(&'static str),
    Access(Stage, Arc<AccessCheck>),
    Decision(Arc<Decision>),
    /// `variables` in a policy.
    Variables,
}

#[derive(Clone)]
pub(super) enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Borrowed(text) => text,
            Text::Shared(text) => text,
        }
    }
}

impl<'a> Value<'a> {
    pub(super) fn text(text: impl Into<Arc<str>>) -> Self {
        Value::Str(Text::Shared(text.into()))
    }

    pub(super) fn optional(value: Option<Value<'a>>) -> Self {
        Value::Optional(value.map(Arc::new))
    }

    pub(super) fn read(json: &'a Json, shape: Option<&'a Shape>) -> Outcome<'a> {
        let form = shape.map_or(&Form::Dynamic, |shape| &shape.form);
        let unreadable = |format: &str, text: &str| failed(format_args!("Invalid {format} formatted string {text}"));
        Ok(match (json, form) {
            (Json::Null, _) => Value::Null,
            (Json::Bool(flag), Form::Dynamic | Form::Bool) => Value::Bool(*flag),
            (Json::Number(number), Form::Dynamic | Form::Int | Form::Double) => {
                let float = number.as_f64().unwrap_or_default();
                match (number.as_i64(), form) {
                    (Some(whole), Form::Dynamic | Form::Int) => Value::Int(whole),
                    (None, Form::Int) if float.fract() == 0.0 => Value::Int(float as i64),
                    (None, Form::Int) => return Err(failed("invalid data, expected int, got float64")),
                    _ => Value::Double(float),
                }
            }
            (Json::String(text), Form::Dynamic | Form::String) => Value::Str(Text::Borrowed(text)),
            (Json::String(text), Form::Bytes) => {
                // The reference reads the alphabet for URLs here, though it validates the standard one.
                let decoded = base64::prelude::BASE64_URL_SAFE.decode(text);
                Value::Bytes(decoded.map_err(|_| unreadable("byte", text))?.into())
            }
            (Json::String(text), Form::Duration) => Value::Duration(
                time::spoken_duration(text).ok_or_else(|| failed(format_args!("Invalid duration {text}")))?,
            ),
            (Json::String(text), Form::Date) => {
                Value::Time(Time::parse(&format!("{text}T00:00:00Z")).ok_or_else(|| unreadable("date", text))?)
            }
            (Json::String(text), Form::DateTime) => {
                Value::Time(Time::parse(text).ok_or_else(|| unreadable("date-time", text))?)
            }
            (Json::Array(items), Form::Dynamic | Form::List(..)) => Value::List(List::Json(items, shape)),
            (Json::Object(members), Form::Dynamic | Form::Map(_) | Form::Object(_)) => {
                Value::Map(Map::Json(members, shape))
            }
            _ => return Err(failed("invalid data, the value does not have the type that its schema gives it")),
        })
    }

    pub(super) fn to_json(&self, meter: &mut Meter) -> Result<Json, Error> {
        meter.values(1)?;
        meter.bytes(self.size())?;
        Ok(match self {
            Value::Null | Value::Optional(None) => Json::Null,
            Value::Optional(Some(value)) => value.to_json(meter)?,
            Value::Object(object) => object.1.to_json(meter)?,
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number) => (*number).into(),
            Value::Uint(number) => (*number).into(),
            Value::Double(number) => (*number).into(),
            Value::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Value::List(list) => Json::Array(list.iter().map(|item| item?.to_json(meter)).collect::<Result<_, _>>()?),
            Value::Map(map) => {
                let mut members = coracle_schema::Members::new();
                for (key, value) in map.iter() {
                    meter.bytes(key.size())?;
                    members.insert(convert::to_text(&key)?, value?.to_json(meter)?);
                }
                Json::Object(members)
            }
            other => convert::to_text(other)?.into(),
        })
    }

    pub(super) fn as_bool(&self) -> Result<bool, Error> {
        if let Value::Bool(flag) = self { Ok(*flag) } else { Err(Error::NoOverload) }
    }

    /// The bytes of a text, or the items of a list or map.
    pub(super) fn size(&self) -> usize {
        match self {
            Value::Str(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(list) => list.len(),
            Value::Map(map) => map.len(),
            Value::Optional(Some(value)) => value.size(),
            _ => 1,
        }
    }

    pub(super) fn nesting(&self) -> usize {
        match self {
            Value::List(List::Built(built)) => built.nesting,
            Value::Map(Map::Built(built) | Map::Domains(built)) => built.nesting,
            Value::Object(object) => 1 + object.1.nesting(),
            Value::Optional(Some(value)) => 1 + value.nesting(),
            _ => 0,
        }
    }

    pub(super) fn bounded(self) -> Outcome<'a> {
        if self.nesting() > MAX_NESTING { Err(failed("a value is nested too deeply")) } else { Ok(self) }
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null_type",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Uint(_) => "uint",
            Value::Double(_) => "double",
            Value::Str(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::Duration(_) => "google.protobuf.Duration",
            Value::Time(_) => "google.protobuf.Timestamp",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Object(_) => "object",
            Value::Optional(_) => "optional_type",
            Value::Type(_) => "type",
            Value::Url(_) => "kubernetes.URL",
            Value::Ip(_) => "net.IP",
            Value::Cidr(_) => "net.CIDR",
            Value::Quantity(..) => "kubernetes.Quantity",
            Value::Semver(_) => "kubernetes.Semver",
            Value::Format(_) => "kubernetes.NamedFormat",
            Value::Access(stage, _) => stage.type_name(),
            Value::Decision(_) => "kubernetes.authorization.Decision",
            Value::Variables => "kubernetes.variables",
        }
    }
}
