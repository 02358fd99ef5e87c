//! Finds what [`super::decode`] passes over or alters in a message.

use super::numbered;
use super::wire::{Payload, Reader};
use crate::layout::{Content, Record};
use crate::normalize::MAX_DEPTH;
use crate::types::{Struct, Type};
use crate::union;

/// Calls `found` for each field that the type lacks, and for each string that is not UTF-8. It is given the path, in
/// which an unknown field has its number, as in `spec.containers[0].#99`, and whether the value is zero or empty.
///
/// Damage ends the search in the message that has it. Decoding reports that.
pub fn find_unread(body: &[u8], ty: &Type, found: &mut dyn FnMut(&str, bool)) {
    Search { path: Vec::new(), found }.message(body, ty);
}

enum Step<'a> {
    Field(&'a str),
    Index(usize),
    Key(&'a [u8]),
    Unknown(u32),
}

struct Search<'a> {
    path: Vec<Step<'a>>,
    found: &'a mut dyn FnMut(&str, bool),
}

fn records(body: &[u8]) -> impl Iterator<Item = (u32, Payload<'_>)> {
    Reader::new(body).map_while(Result::ok)
}

impl<'a> Search<'a> {
    fn under(&mut self, step: Step<'a>, search: impl FnOnce(&mut Self)) {
        self.path.push(step);
        search(self);
        self.path.pop();
    }

    fn report(&mut self, is_empty: bool) {
        let steps = self.path.iter().map(|step| match step {
            Step::Field(name) => format!(".{name}"),
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) => format!(".{}", String::from_utf8_lossy(key)),
            Step::Unknown(number) => format!(".#{number}"),
        });
        (self.found)(steps.collect::<String>().trim_start_matches('.'), is_empty);
    }

    fn unknown(&mut self, number: u32, payload: Payload<'_>) {
        self.under(Step::Unknown(number), |search| search.report(payload.is_zero()));
    }

    fn message(&mut self, body: &'a [u8], ty: &'a Type) {
        if self.path.len() > 2 * MAX_DEPTH {
            return;
        }
        // The types of a message's fields, from number 1 on. `Any` stands for a number or a document.
        let members: &[&Type] = match ty {
            Type::Struct(definition) => return self.fields(body, definition, &definition.layout.wire),
            Type::List(list) => &[&list.element],
            Type::SchemaOrBool => &[&Type::Any, &union::SCHEMA],
            Type::SchemaOrArray => &[&union::SCHEMA, &union::SCHEMA],
            Type::SchemaOrStrings => &[&union::SCHEMA, &Type::String],
            Type::IntOrString => &[&Type::Any, &Type::Any, &Type::String],
            Type::Time | Type::MicroTime => &[&Type::Any, &Type::Any],
            _ => &[&Type::Any],
        };
        for (number, payload) in records(body) {
            match members.get(number as usize - 1) {
                Some(member) => self.value(payload, member),
                None => self.unknown(number, payload),
            }
        }
    }

    /// The fields of a struct, or of one that is inlined in it.
    fn fields(&mut self, body: &'a [u8], definition: &'a Struct, known: &[Record]) {
        let (mut previous, mut index) = (0, 0);
        for (number, payload) in records(body) {
            // The items of a list follow each other.
            (previous, index) = (number, if number == previous { index + 1 } else { 0 });
            let field = match numbered(known, number).map(|record| &record.content) {
                Some(Content::Field { position, .. }) => &definition.fields[*position],
                Some(Content::Inlined(inner)) => {
                    self.fields(payload.content(), definition, inner);
                    continue;
                }
                None => {
                    self.unknown(number, payload);
                    continue;
                }
            };
            self.under(Step::Field(&field.name), |search| match &field.ty {
                Type::List(list) if !field.wrapped => {
                    search.under(Step::Index(index), |search| search.value(payload, &list.element));
                }
                ty => search.value(payload, ty),
            });
        }
    }

    fn value(&mut self, payload: Payload<'a>, ty: &'a Type) {
        match ty {
            Type::String if str::from_utf8(payload.content()).is_err() => self.report(false),
            Type::String | Type::Bool | Type::Int32 | Type::Int64 | Type::Double | Type::Bytes | Type::Any => {}
            Type::Map(map) => self.entry(payload.content(), &map.element),
            _ => self.message(payload.content(), ty),
        }
    }

    fn entry(&mut self, body: &'a [u8], element: &'a Type) {
        let key = records(body).find(|(number, _)| *number == 1).map_or(&[][..], |(_, key)| key.content());
        self.under(Step::Key(key), |search| {
            for (number, payload) in records(body) {
                match number {
                    1 => search.value(payload, &Type::String),
                    2 => search.value(payload, element),
                    _ => search.unknown(number, payload),
                }
            }
        });
    }
}
