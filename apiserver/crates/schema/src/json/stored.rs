//! Reads JSON that the server wrote itself, and that so needs no judging.

use super::scanner::{Scanner, Token};
use crate::error::DecodeError;
use crate::normalize::normalized_as;
use crate::positions::Positions;
use crate::value::{Fields, OpenObjects};
use crate::{Struct, Type, Value, scalar};

pub(super) struct Reader<'a> {
    pub(super) scanner: Scanner<'a>,
    pub(super) open: OpenObjects,
}

impl Reader<'_> {
    /// What has a type is taken to be normalized for it.
    pub(super) fn read(&mut self, ty: Option<&Type>, depth: usize) -> Result<Value, DecodeError> {
        if matches!(ty, Some(Type::Raw | Type::Fields)) && self.scanner.peek()? == b'{' {
            return Ok(super::document(self.scanner.stored_object()?, None, depth));
        }
        Ok(match self.scanner.token()? {
            Token::Array => {
                let (list, element) = (self.open.open_list(), ty.and_then(Type::element));
                while self.scanner.next_item()? {
                    let item = self.read(element, depth + 1)?;
                    self.open.push(item);
                }
                self.open.close_list(list).into()
            }
            Token::Object => match ty.and_then(Type::as_built_in) {
                Some(definition) => self.read_fields(definition, depth)?,
                None => self.read_object(ty, depth)?,
            },
            other => scalar::of_token(other)?,
        })
    }

    fn read_fields(&mut self, definition: &'static Struct, depth: usize) -> Result<Value, DecodeError> {
        let mut fields = Fields::new(definition, depth);
        while let Some(key) = self.scanner.next_key()? {
            match definition.position(&key) {
                Some(position) => {
                    *fields.slot(position) = self.read(Some(&definition.fields[position].ty), depth + 1)?
                }
                None => _ = self.scanner.raw()?,
            }
        }
        fields.changed = Positions::NONE;
        Ok(fields.into())
    }

    fn read_object(&mut self, ty: Option<&Type>, depth: usize) -> Result<Value, DecodeError> {
        let (definition, rest) = (ty.and_then(Type::as_struct), ty.and_then(Type::element));
        let mut object = self.open.open(Value::Null);
        while let Some(key) = self.scanner.next_key()? {
            let field = definition.and_then(|definition| definition.field(&key));
            let value = self.read(field.map(|field| &field.ty).or(rest), depth + 1)?;
            let (place, _) = self.open.place(&mut object, key.into());
            *self.open.value(place) = value;
        }
        let mut members = self.open.close(object);
        members.set_normalized(ty.and_then(|ty| normalized_as(ty, depth)).unwrap_or_default());
        Ok(members.into())
    }
}
