//! OpenAPI documents as the protobuf messages of the gnostic project, which Go clients ask for.
//!
//! The messages mirror the JSON, so a table of shapes drives the conversion. It covers the parts of OpenAPI that
//! Kubernetes' documents use, and a member outside of them is an error.

mod v2;
mod v3;

use std::collections::BTreeMap;
use std::thread;

use serde_json::value::RawValue;

use crate::error::{DecodeError, quote};
use crate::normalize::too_deep;
use crate::protobuf::wire::Writer;
use crate::{Value, json, yaml};

/// The deepest schema takes more stack than a thread has by default. Only touched pages cost memory.
const STACK_BYTES: usize = 32 << 20;

/// Converts a Swagger document to an `openapi.v2.Document`.
pub fn v2_protobuf(json: &[u8]) -> Result<Vec<u8>, DecodeError> {
    convert(json, &v2::DOCUMENT)
}

/// Converts an OpenAPI 3 document to an `openapi.v3.Document`.
pub(super) fn v3_protobuf(json: &[u8]) -> Result<Vec<u8>, DecodeError> {
    convert(json, &v3::DOCUMENT)
}

/// How a JSON value becomes records under a field number.
enum Shape {
    /// A string, a boolean or an integer, as it is.
    Plain,
    Double,
    /// Any value, as YAML text in a message.
    Yaml,
    /// A record for each item of an array, or one for any other value.
    Each(&'static Shape),
    /// A message whose only field, of this number, holds the value.
    Within(u32, &'static Shape),
    /// A message with a record of this number for each member. A record holds the member's name and its value.
    Named(u32, &'static Shape),
    /// A message with these members, and the number for those whose names start with `x-`.
    Object(&'static [(&'static str, u32, Shape)], u32),
    /// A message with nothing in it.
    Empty,
    /// Depends on the value.
    Choice(fn(&Node<'_>) -> &'static Shape),
}

/// A JSON value with only its top level parsed, so that a document of megabytes never becomes a tree.
struct Node<'a> {
    text: &'a str,
    members: BTreeMap<String, &'a RawValue>,
    depth: usize,
}

impl<'a> Node<'a> {
    fn new(raw: &'a RawValue, depth: usize) -> Result<Self, DecodeError> {
        if depth > json::STORED_DEPTH {
            return Err(too_deep());
        }
        let text = raw.get();
        let members = if text.starts_with('{') { parse(text.as_bytes())? } else { BTreeMap::new() };
        Ok(Node { text, members, depth })
    }

    fn child(&self, raw: &'a RawValue) -> Result<Node<'a>, DecodeError> {
        Node::new(raw, self.depth + 1)
    }

    fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    fn is_reference(&self) -> bool {
        self.members.contains_key("$ref")
    }
}

pub(super) fn parse<'a, T: serde::Deserialize<'a>>(text: &'a [u8]) -> Result<T, DecodeError> {
    serde_json::from_slice(text).map_err(|cause| DecodeError::new(format!("malformed OpenAPI document: {cause}")))
}

fn convert(json: &[u8], document: &Shape) -> Result<Vec<u8>, DecodeError> {
    let work = || {
        let mut out = Writer::default();
        write_content(&mut out, &Node::new(parse(json)?, 0)?, document)?;
        Ok(out.0)
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().name("openapi".into()).stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let worker = worker.map_err(|error| DecodeError::new(format!("cannot start a thread: {error}")))?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn write(out: &mut Writer, number: u32, node: &Node<'_>, shape: &Shape) -> Result<(), DecodeError> {
    match shape {
        Shape::Plain => match parse(node.text.as_bytes())? {
            Value::String(text) => out.bytes(number, text.as_bytes()),
            Value::Bool(flag) => out.integer(number, flag.into()),
            _ => out.integer(number, parse(node.text.as_bytes())?),
        },
        Shape::Double => out.double(number, parse(node.text.as_bytes())?),
        Shape::Each(item) if node.text.starts_with('[') => {
            for raw in parse::<Vec<&RawValue>>(node.text.as_bytes())? {
                write(out, number, &node.child(raw)?, item)?;
            }
        }
        Shape::Each(item) => write(out, number, node, item)?,
        Shape::Choice(choose) => write(out, number, node, choose(node))?,
        _ => out.message(number, |out| write_content(out, node, shape))?,
    }
    Ok(())
}

fn write_content(out: &mut Writer, node: &Node<'_>, shape: &Shape) -> Result<(), DecodeError> {
    match shape {
        Shape::Empty => {}
        Shape::Yaml => out.bytes(2, &yaml::encode(&json::read(node.text.as_bytes())?)),
        Shape::Within(number, inner) => write(out, *number, node, inner)?,
        Shape::Named(number, value) if node.is_object() => {
            for (name, raw) in &node.members {
                write_named(out, *number, name, &node.child(raw)?, value)?;
            }
        }
        Shape::Object(fields, extensions) if node.is_object() => {
            for (name, raw) in &node.members {
                let member = node.child(raw)?;
                match fields.iter().find(|field| field.0 == name) {
                    Some((_, number, shape)) => write(out, *number, &member, shape)?,
                    None if name.starts_with("x-") && *extensions != NO_EXTENSIONS => {
                        write_named(out, *extensions, name, &member, &Shape::Yaml)?;
                    }
                    None => return Err(DecodeError::new(format!("unsupported OpenAPI member {}", quote(name)))),
                }
            }
        }
        _ => return Err(DecodeError::new("malformed OpenAPI document: an object is expected")),
    }
    Ok(())
}

const NO_EXTENSIONS: u32 = 0;

fn write_named(out: &mut Writer, number: u32, name: &str, node: &Node<'_>, shape: &Shape) -> Result<(), DecodeError> {
    out.message(number, |entry| {
        entry.bytes(1, name.as_bytes());
        write(entry, 2, node, shape)
    })
}

const STRINGS: Shape = Shape::Each(&Shape::Plain);
const EXTERNAL_DOCS: Shape = Shape::Object(&[("description", 1, Shape::Plain), ("url", 2, Shape::Plain)], 3);
const SECURITY: Shape = Shape::Each(&Shape::Named(1, &Shape::Within(1, &STRINGS)));
