//! Builds a value from JSON text under the guidance of its type, noting what a strict reader would refuse.

use std::borrow::Cow;
use std::collections::HashSet;

use super::Decoded;
use super::scanner::{Scanner, Token};
use crate::error::{DecodeError, Fault, go_name, quote};
use crate::normalize::{MAX_STRICT_ERRORS, normalized_as, settle_decoded};
use crate::positions::Positions;
use crate::types::{Struct, Type};
use crate::value::{Fields, OpenObjects};
use crate::{Members, Value, scalar};

enum Step<'a> {
    Field(&'a Struct, &'a str),
    Key(Cow<'a, str>),
    Index(usize),
}

/// A syntax error ends the reading at once. A value of the wrong type does not, since a later syntax error outranks it.
pub(super) struct Decoder<'a> {
    scanner: Scanner<'a>,
    open: OpenObjects,
    path: Vec<Step<'a>>,
    strict_errors: Vec<String>,
    /// Bounds the work that repeats of one long path can cause.
    strict_budget: usize,
    /// The first fault, and whether it comes from a type with a syntax of its own. Go reports those before others.
    fault: Option<(Fault, bool)>,
}

impl<'a> Decoder<'a> {
    pub(super) fn run(scanner: Scanner<'a>, ty: &'a Type) -> Result<Decoded, DecodeError> {
        let mut decoder = Decoder {
            scanner,
            open: OpenObjects::default(),
            path: Vec::with_capacity(16),
            strict_errors: Vec::new(),
            strict_budget: 4 << 20,
            fault: None,
        };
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
        if matches!(ty, Type::Raw | Type::Fields) && self.scanner.peek()? == b'{' {
            return self.read_document(target, ty);
        }
        let token = self.scanner.token()?;
        match (&token, ty) {
            (Token::Object, Type::Struct(definition)) => match ty.as_built_in() {
                Some(definition) => self.read_fields(target, definition),
                None => self.read_object(target, Some(definition), definition.rest.as_ref()),
            },
            (Token::Object, Type::Map(map)) => self.read_map(target, ty, &map.element),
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

    fn read_fields(&mut self, target: &mut Value, definition: &'static Struct) -> Result<(), DecodeError> {
        let (is_repeated, mut seen) = (target.is_object(), Positions::NONE);
        let mut fields = Fields::resume(target, definition, self.path.len());
        while let Some(key) = self.scanner.next_key()? {
            let Some(position) = definition.position(&key) else {
                self.skip_unknown(key)?;
                continue;
            };
            let field = &definition.fields[position];
            self.path.push(Step::Field(definition, &field.name));
            if seen.has(position) {
                self.note("duplicate");
            }
            seen.add(position);
            self.read(fields.slot(position), &field.ty, field.pointer)?;
            self.path.pop();
        }
        // Looking at the earlier members again with each repeat would be quadratic.
        if !is_repeated {
            settle_decoded(&mut fields, |_| true);
        }
        *target = fields.into();
        Ok(())
    }

    fn read_map(&mut self, target: &mut Value, ty: &Type, element: &'a Type) -> Result<(), DecodeError> {
        self.read_object(target, None, Some(element))?;
        let members = target.make_object();
        // Only a null among the scalars of a map has yet to be normalized.
        if !members.values().any(Value::is_null) {
            members.set_normalized(normalized_as(ty, self.path.len()).unwrap_or_default());
        }
        Ok(())
    }

    /// `rest` is the type of the members that are no fields.
    fn read_object(
        &mut self,
        target: &mut Value,
        definition: Option<&'a Struct>,
        rest: Option<&'a Type>,
    ) -> Result<(), DecodeError> {
        // The names read so far are kept apart only when the object merges into an earlier one.
        let mut seen = target.is_object().then(HashSet::new);
        let mut object = self.open.open(target.take());
        while let Some(key) = self.scanner.next_key()? {
            let field = definition.and_then(|definition| Some((definition, definition.field(&key)?)));
            let (name, step, ty, pointer) = match (field, rest) {
                (Some((owner, field)), _) => {
                    (field.name.clone(), Step::Field(owner, &field.name), &field.ty, field.pointer)
                }
                (None, Some(rest)) => (key.as_ref().into(), Step::Key(key.clone()), rest, false),
                (None, None) => {
                    self.skip_unknown(key)?;
                    continue;
                }
            };
            self.path.push(step);
            let (place, was_there) = self.open.place(&mut object, name);
            if seen.as_mut().map_or(was_there, |seen| !seen.insert(key)) {
                self.note("duplicate");
            }
            let mut value = if field.is_some() { self.open.value(place).take() } else { Value::Null };
            self.read(&mut value, ty, pointer)?;
            *self.open.value(place) = value;
            self.path.pop();
        }
        *target = self.open.close(object).into();
        Ok(())
    }

    /// An embedded object keeps its text. A `fieldsV1` is most of a request, and is only ever read as text.
    fn read_document(&mut self, target: &mut Value, ty: &'a Type) -> Result<(), DecodeError> {
        let (start, depth) = (self.scanner.rest(), self.path.len());
        let parsed = match ty {
            Type::Fields => self.scanner.raw().map(|_| None)?,
            _ => self.read(target, &Type::Json, false).map(|()| target.as_object().cloned())?,
        };
        *target = super::document(&start[..start.len() - self.scanner.rest().len()], parsed, depth);
        Ok(())
    }

    fn skip_unknown(&mut self, key: Cow<'a, str>) -> Result<(), DecodeError> {
        self.path.push(Step::Key(key));
        self.note("unknown");
        self.path.pop();
        let token = self.scanner.token()?;
        self.scanner.skip(&token)
    }

    /// A repeated list takes the new length, and its items merge into the old ones.
    fn read_list(&mut self, target: &mut Value, element: &'a Type) -> Result<(), DecodeError> {
        let (mut earlier, list) = (std::mem::take(target.make_array()).into_iter(), self.open.open_list());
        let mut index = 0;
        while self.scanner.next_item()? {
            let mut item = earlier.next().unwrap_or_default();
            self.path.push(Step::Index(index));
            self.read(&mut item, element, false)?;
            self.path.pop();
            self.open.push(item);
            index += 1;
        }
        *target = self.open.close_list(list).into();
        Ok(())
    }

    /// Embedded documents are opaque to a strict reader, so only `Any` has its duplicates noted.
    fn read_open(&mut self, target: &mut Value, opening: &Token<'_>, ty: &'a Type) -> Result<(), DecodeError> {
        let strict = matches!(ty, Type::Any);
        let held_back = if strict { 0 } else { std::mem::take(&mut self.strict_budget) };
        *target = Value::Null;
        match opening {
            Token::Object => self.read_object(target, None, Some(ty))?,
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

    #[cold]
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

    #[cold]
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
        Token::Array | Token::Object if matches!(ty, Type::Quantity) => Value::Object(Members::new()),
        Token::Array | Token::Object => return Err(Fault::mismatch(token.shape_name(), go_name(ty))),
    };
    if target.is_null() || ty.is_open() || matches!((ty, &*target), (Type::String, Value::String(_))) {
        Ok(())
    } else {
        scalar::normalize(target, ty)
    }
}
