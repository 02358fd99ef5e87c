//! Builds a value from JSON text under the guidance of its type, noting what a strict reader would refuse.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Decoded;
use super::scanner::{Scanner, Token};
use crate::error::{DecodeError, Fault, go_name, quote};
use crate::normalize::MAX_STRICT_ERRORS;
use crate::scalar;
use crate::types::{Struct, Type};

enum Step<'a> {
    Field(&'a Struct, &'a str),
    Key(Cow<'a, str>),
    Index(usize),
}

/// A syntax error ends the reading at once. A value of the wrong type does not, since a later syntax error outranks it.
pub(super) struct Decoder<'a> {
    scanner: Scanner<'a>,
    path: Vec<Step<'a>>,
    strict_errors: Vec<String>,
    /// Bounds the work that repeats of one long path can cause.
    strict_budget: usize,
    /// The first fault, and whether it comes from a type with a syntax of its own. Go reports those before others.
    fault: Option<(Fault, bool)>,
}

impl<'a> Decoder<'a> {
    pub(super) fn run(scanner: Scanner<'a>, ty: &'a Type) -> Result<Decoded, DecodeError> {
        let mut decoder =
            Decoder { scanner, path: Vec::new(), strict_errors: Vec::new(), strict_budget: 4 << 20, fault: None };
        let mut value = Value::Null;
        decoder.read(&mut value, ty, false)?;
        decoder.scanner.finish()?;
        match decoder.fault {
            Some((fault, _)) => Err(fault.into()),
            None => Ok(Decoded { value, strict_errors: decoder.strict_errors }),
        }
    }

    /// Reads one value into `target`, which holds what an earlier field of the same name left there.
    fn read(&mut self, target: &mut Value, ty: &'a Type, pointer: bool) -> Result<(), DecodeError> {
        let token = self.scanner.token()?;
        match (&token, ty) {
            (Token::Object, Type::Struct(definition)) => self.read_struct(target, definition),
            (Token::Object, Type::Map(map)) => self.read_map(target, &map.element),
            (Token::Array, Type::List(list)) => self.read_list(target, &list.element),
            (Token::Object | Token::Array, _) if ty.is_open() => self.read_open(target, &token, ty),
            (Token::Array, Type::Bytes) => self.read_byte_list(target),
            _ => {
                self.scanner.skip(&token)?;
                if let Err(fault) = store_scalar(target, token, ty, pointer) {
                    self.refuse(fault, ty);
                }
                Ok(())
            }
        }
    }

    fn read_struct(&mut self, target: &mut Value, definition: &'a Struct) -> Result<(), DecodeError> {
        let (mut members, mut seen) = take_members(target);
        while let Some(key) = self.scanner.next_key()? {
            let Some(field) = definition.field(&key) else {
                match &definition.rest {
                    Some(rest) => self.read_entry(&mut members, &mut seen, key, rest)?,
                    None => self.skip_unknown(key)?,
                }
                continue;
            };
            self.path.push(Step::Field(definition, &field.name));
            let slot = self.slot(&mut members, &mut seen, key);
            self.read(slot, &field.ty, field.pointer)?;
            self.path.pop();
        }
        *target = Value::Object(members);
        Ok(())
    }

    fn read_map(&mut self, target: &mut Value, element: &'a Type) -> Result<(), DecodeError> {
        let (mut members, mut seen) = take_members(target);
        while let Some(key) = self.scanner.next_key()? {
            self.read_entry(&mut members, &mut seen, key, element)?;
        }
        *target = Value::Object(members);
        Ok(())
    }

    fn read_entry(
        &mut self,
        members: &mut Map<String, Value>,
        seen: &mut Seen<'a>,
        key: Cow<'a, str>,
        ty: &'a Type,
    ) -> Result<(), DecodeError> {
        self.path.push(Step::Key(key.clone()));
        let slot = self.slot(members, seen, key);
        *slot = Value::Null;
        self.read(slot, ty, false)?;
        self.path.pop();
        Ok(())
    }

    fn skip_unknown(&mut self, key: Cow<'a, str>) -> Result<(), DecodeError> {
        self.path.push(Step::Key(key));
        self.note("unknown");
        self.path.pop();
        let token = self.scanner.token()?;
        self.scanner.skip(&token)
    }

    /// The place for a member, with a note if the object being read has named it before.
    fn slot<'m>(
        &mut self,
        members: &'m mut Map<String, Value>,
        seen: &mut Seen<'a>,
        key: Cow<'a, str>,
    ) -> &'m mut Value {
        let entry = members.entry(&*key);
        let repeated = match seen {
            Some(seen) => !seen.insert(key),
            None => matches!(entry, serde_json::map::Entry::Occupied(_)),
        };
        if repeated {
            self.note("duplicate");
        }
        entry.or_insert(Value::Null)
    }

    /// A repeated list takes the new length, and its items merge into the old ones.
    fn read_list(&mut self, target: &mut Value, element: &'a Type) -> Result<(), DecodeError> {
        let mut earlier = if let Value::Array(items) = target.take() { items } else { Vec::new() }.into_iter();
        let mut items = Vec::new();
        while self.scanner.next_item()? {
            let mut item = earlier.next().unwrap_or_default();
            self.path.push(Step::Index(items.len()));
            self.read(&mut item, element, false)?;
            self.path.pop();
            items.push(item);
        }
        *target = Value::Array(items);
        Ok(())
    }

    /// Embedded documents are opaque to a strict reader, so only `Any` has its duplicates noted.
    fn read_open(&mut self, target: &mut Value, opening: &Token<'_>, ty: &'a Type) -> Result<(), DecodeError> {
        let strict = matches!(ty, Type::Any);
        let held_back = if strict { 0 } else { std::mem::take(&mut self.strict_budget) };
        *target = Value::Null;
        match opening {
            Token::Object => self.read_map(target, ty)?,
            _ => self.read_list(target, ty)?,
        }
        self.strict_budget += held_back;
        Ok(())
    }

    /// Go also takes bytes as a list of numbers.
    fn read_byte_list(&mut self, target: &mut Value) -> Result<(), DecodeError> {
        self.read_open(target, &Token::Array, &Type::Json)?;
        if let Err(fault) = scalar::normalize(target, &Type::Bytes) {
            self.refuse(fault, &Type::Bytes);
        }
        Ok(())
    }

    fn note(&mut self, what: &str) {
        if self.strict_budget == 0 || self.strict_errors.len() >= MAX_STRICT_ERRORS {
            return;
        }
        let mut path = String::new();
        for (position, step) in self.path.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match step {
                Step::Field(_, name) => path.extend([dot, name]),
                Step::Key(key) => path.extend([dot, key]),
                Step::Index(index) => path.push_str(&format!("[{index}]")),
            }
        }
        let message = format!("{what} field {}", quote(&path));
        self.strict_budget = self.strict_budget.saturating_sub(message.len());
        if !self.strict_errors.contains(&message) {
            self.strict_errors.push(message);
        }
    }

    fn refuse(&mut self, fault: Fault, ty: &Type) {
        let urgent = matches!(ty, Type::Time | Type::MicroTime | Type::Duration | Type::Quantity | Type::IntOrString);
        if self.fault.as_ref().is_none_or(|(_, was_urgent)| urgent && !was_urgent) {
            let placed = self.path.iter().rev().fold(fault, |fault, step| match step {
                Step::Field(owner, name) => fault.within(owner, name),
                _ => fault,
            });
            self.fault = Some((placed, urgent));
        }
    }
}

/// The keys read so far, kept apart only when the object merges into an earlier one.
type Seen<'a> = Option<HashSet<Cow<'a, str>>>;

fn take_members<'a>(target: &mut Value) -> (Map<String, Value>, Seen<'a>) {
    match target.take() {
        Value::Object(members) => (members, Some(HashSet::new())),
        _ => (Map::new(), None),
    }
}

fn store_scalar(target: &mut Value, token: Token<'_>, ty: &Type, pointer: bool) -> Result<(), Fault> {
    use Type::{Bool, Double, Int32, Int64, Raw};
    *target = match token {
        // Null leaves alone what cannot be unset.
        Token::Null if !pointer && matches!(ty, Type::String | Bool | Int32 | Int64 | Double | Type::Struct(_)) => {
            return Ok(());
        }
        Token::Null if !pointer && matches!(ty, Raw) && target.is_object() => return Ok(()),
        Token::Null => Value::Null,
        Token::Bool(flag) => flag.into(),
        Token::String(text) => text.into(),
        Token::Number(literal) => {
            *target = scalar::number(literal, ty)?;
            return Ok(());
        }
        Token::Array | Token::Object if matches!(ty, Type::Quantity) => Value::Object(Map::new()),
        Token::Array | Token::Object => return Err(Fault::mismatch(token.shape_name(), go_name(ty))),
    };
    if target.is_null() || ty.is_open() { Ok(()) } else { scalar::normalize(target, ty) }
}
