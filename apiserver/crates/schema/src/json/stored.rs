//! Reads JSON that the server wrote itself, and that so needs no judging.

use super::scanner::{Scanner, Token};
use crate::error::DecodeError;
use crate::normalize::normalized_as;
use crate::value::OpenObjects;
use crate::{Type, Value, scalar};

pub(super) struct Reader<'a> {
    pub(super) scanner: Scanner<'a>,
    pub(super) open: OpenObjects,
}

impl Reader<'_> {
    /// What has a type is taken to be normalized for it.
    pub(super) fn read(&mut self, ty: Option<&Type>, depth: usize) -> Result<Value, DecodeError> {
        if matches!(ty, Some(Type::Raw | Type::Fields)) && self.scanner.peek()? == b'{' {
            return Ok(super::document(self.scanner.raw()?, None, depth));
        }
        Ok(match self.scanner.token()? {
            Token::Null => Value::Null,
            Token::Bool(flag) => flag.into(),
            Token::String(text) => text.into(),
            Token::Number(literal) => scalar::number(literal, &Type::Json)?,
            Token::Array => {
                let (list, element) = (self.open.open_list(), ty.and_then(Type::element));
                while self.scanner.next_item()? {
                    let item = self.read(element, depth + 1)?;
                    self.open.push(item);
                }
                self.open.close_list(list).into()
            }
            Token::Object => self.read_object(ty, depth)?,
        })
    }

    fn read_object(&mut self, ty: Option<&Type>, depth: usize) -> Result<Value, DecodeError> {
        let (definition, rest) = (ty.and_then(Type::as_struct), ty.and_then(Type::element));
        let (mut object, mut fits) = (self.open.open(Value::Null), true);
        while let Some(key) = self.scanner.next_key()? {
            let field = definition.and_then(|definition| definition.field(&key));
            let member_type = field.map(|field| &field.ty).or(rest);
            fits &= definition.is_none() || member_type.is_some();
            let value = self.read(member_type, depth + 1)?;
            let (place, _) = self.open.place(&mut object, field.map_or_else(|| key.into(), |field| field.name.clone()));
            *self.open.value(place) = value;
        }
        let mut members = self.open.close(object);
        if let Some(known) = ty.filter(|_| fits).and_then(|ty| normalized_as(ty, depth)) {
            members.set_normalized(known);
        }
        Ok(members.into())
    }
}
