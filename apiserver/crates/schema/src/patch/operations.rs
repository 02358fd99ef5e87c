//! JSON Patch (RFC 6902), with the leniencies that Kubernetes clients rely on.
//!
//! A missing member of an existing object reads as null, so it can be tested, replaced and copied. A missing
//! `value` is null. Negative indexes count from the end of a list. Text before a path's first `/` is ignored.

use super::{PatchError, wrong_type};
use crate::Value;
use crate::normalize::MAX_DEPTH;

const MAX_OPERATIONS: usize = 10_000;
/// Each `copy` can double the object, so a small patch could otherwise fill the memory.
const MAX_COPIED_BYTES: usize = 3 << 20;

/// Applies an `application/json-patch+json` document.
pub fn json(object: &mut Value, patch: &Value) -> Result<(), PatchError> {
    let operations = match patch {
        Value::Null => return Ok(()),
        Value::Array(operations) => operations,
        other => return Err(wrong_type("a JSON patch", "an array", other)),
    };
    let operations = operations.iter().map(Operation::read).collect::<Result<Vec<_>, _>>()?;
    if operations.len() > MAX_OPERATIONS {
        return Err(PatchError::TooLarge(format!(
            "The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {}",
            operations.len()
        )));
    }
    let mut allowance = MAX_COPIED_BYTES;
    for (index, operation) in operations.iter().enumerate() {
        operation.run(object, &mut allowance).map_err(|fault| {
            let (op, path) = (operation.op.unwrap_or_default(), operation.path.unwrap_or_default());
            let why = format!("operation {index} ({op:?} at {path:?}) {fault}");
            if matches!(fault, Fault::TestFailed) { PatchError::TestFailed(why) } else { PatchError::Rejected(why) }
        })?;
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("is none of add, remove, replace, move, copy and test")]
    Unknown,
    #[error("needs a {0:?} that starts with \"/\"")]
    NoPointer(&'static str),
    #[error("names a place that the object does not have")]
    Missing,
    #[error("found another value")]
    TestFailed,
    #[error("passes the limit of {MAX_COPIED_BYTES} copied bytes")]
    CopiedTooMuch,
    #[error("nests the object more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("replaces the whole object with something that is no object")]
    NoObject,
}

struct Operation<'a> {
    op: Option<&'a str>,
    path: Option<&'a str>,
    from: Option<&'a str>,
    value: &'a Value,
}

impl<'a> Operation<'a> {
    fn read(operation: &'a Value) -> Result<Self, PatchError> {
        if !operation.is_object() && !operation.is_null() {
            return Err(wrong_type("an operation", "an object", operation));
        }
        let text = |name: &str| match &operation[name] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.as_str())),
            other => Err(wrong_type(&format!("an operation's {name:?}"), "a string", other)),
        };
        Ok(Operation { op: text("op")?, path: text("path")?, from: text("from")?, value: &operation["value"] })
    }

    fn run(&self, object: &mut Value, allowance: &mut usize) -> Result<(), Fault> {
        let path = || Pointer::parse(self.path).ok_or(Fault::NoPointer("path"));
        let from = || Pointer::parse(self.from).ok_or(Fault::NoPointer("from"));
        let whole = self.path == Some("");
        match self.op.unwrap_or_default() {
            "test" => {
                let found = if whole { &*object } else { path()?.get(object)? };
                crate::json::same(found, self.value).then_some(()).ok_or(Fault::TestFailed)
            }
            "replace" if whole => {
                *object = self.value.as_object().ok_or(Fault::NoObject)?.clone().into();
                Ok(())
            }
            op @ ("add" | "replace") => {
                let path = path()?;
                measure(self.value, path.depth())?;
                if op == "add" { path.add(object, self.value.clone()) } else { path.set(object, self.value.clone()) }
            }
            "remove" => path()?.remove(object).map(drop),
            op @ ("move" | "copy") => {
                let (from, path) = (from()?, path()?);
                // A move that goes deeper has to be measured, so it draws on the allowance as a copy does.
                if op == "copy" || path.depth() > from.depth() {
                    let bytes = measure(from.get(object)?, path.depth())?;
                    *allowance = allowance.checked_sub(bytes).ok_or(Fault::CopiedTooMuch)?;
                }
                let value = if op == "copy" { from.get(object)?.clone() } else { from.remove(object)? };
                path.add(object, value)
            }
            _ => Err(Fault::Unknown),
        }
    }
}

/// Roughly the length of a value as JSON, if it can stand inside `depth` containers.
fn measure(value: &Value, depth: usize) -> Result<usize, Fault> {
    match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => Err(Fault::TooDeep),
        Value::Array(items) => items.iter().try_fold(2, |sum, item| Ok(sum + 1 + measure(item, depth + 1)?)),
        Value::Object(members) => {
            members.iter().try_fold(2, |sum, (name, member)| Ok(sum + name.len() + 4 + measure(member, depth + 1)?))
        }
        Value::String(text) => Ok(text.len() + 2),
        _ => Ok(4),
    }
}

/// A JSON Pointer to something inside the object.
struct Pointer {
    parents: Vec<String>,
    last: String,
}

impl Pointer {
    fn parse(text: Option<&str>) -> Option<Self> {
        let tokens = text?.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~"));
        let mut parents: Vec<String> = tokens.collect();
        let last = parents.pop()?;
        Some(Pointer { parents, last })
    }

    fn depth(&self) -> usize {
        self.parents.len() + 1
    }

    fn parent<'v>(&self, object: &'v mut Value) -> Result<&'v mut Value, Fault> {
        self.parents.iter().try_fold(object, |value, token| child(value, token))
    }

    fn get<'v>(&self, object: &'v mut Value) -> Result<&'v Value, Fault> {
        match self.parent(object)? {
            Value::Object(members) => Ok(members.get(&self.last).unwrap_or(&Value::Null)),
            parent => Ok(child(parent, &self.last)?),
        }
    }

    fn set(&self, object: &mut Value, value: Value) -> Result<(), Fault> {
        match self.parent(object)? {
            Value::Object(members) => drop(members.insert(self.last.clone(), value)),
            parent => *child(parent, &self.last)? = value,
        }
        Ok(())
    }

    fn add(&self, object: &mut Value, value: Value) -> Result<(), Fault> {
        match self.parent(object)? {
            Value::Object(members) => drop(members.insert(self.last.clone(), value)),
            Value::Array(items) if self.last == "-" => items.push(value),
            Value::Array(items) => items.insert(position(&self.last, items.len() + 1)?, value),
            _ => return Err(Fault::Missing),
        }
        Ok(())
    }

    fn remove(&self, object: &mut Value) -> Result<Value, Fault> {
        match self.parent(object)? {
            Value::Object(members) => members.remove(&self.last).ok_or(Fault::Missing),
            Value::Array(items) => Ok(items.remove(position(&self.last, items.len())?)),
            _ => Err(Fault::Missing),
        }
    }
}

fn child<'v>(parent: &'v mut Value, token: &str) -> Result<&'v mut Value, Fault> {
    let child = match parent {
        Value::Object(members) => members.get_mut(token),
        Value::Array(items) => position(token, items.len()).ok().and_then(|index| items.get_mut(index)),
        _ => None,
    };
    child.ok_or(Fault::Missing)
}

/// Which of `count` places a token names. The result is below `count`.
fn position(token: &str, count: usize) -> Result<usize, Fault> {
    let index: isize = token.parse().map_err(|_| Fault::Missing)?;
    let start = if index < 0 { count } else { 0 };
    start.checked_add_signed(index).filter(|&index| index < count).ok_or(Fault::Missing)
}
