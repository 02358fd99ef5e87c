//! Puts a document together from its entries, in JSON or protobuf, without ever holding it whole.
//!
//! Entries come for all sections in turn, and what stands before a section can be written only at the end. So each of
//! these has a place of its own, and the document is the bytes of the places one after another.

use std::collections::{BTreeMap, HashSet};

use serde_json::value::RawValue;

use super::{Dialect, gnostic};
use crate::DecodeError;
use crate::json::write_string;
use crate::protobuf::wire::{Reader, Writer};

const INFO: &str = r#""info":{"title":"Kubernetes","version":"1.37"}"#;
const BEARER_TOKEN: &str =
    r#"{"BearerToken":{"type":"apiKey","description":"A bearer token.","name":"authorization","in":"header"}}"#;

const SECTIONS: usize = 3;
/// How many places the bytes of a document go to: each section, and one on either side of it.
pub const PLACES: usize = 2 * SECTIONS + 1;

/// A name and its JSON.
pub(super) type Entry = (String, Vec<u8>);

#[derive(Clone, Copy)]
pub(super) enum Section {
    Paths,
    Schemas,
    /// Only other servers have any.
    Parameters,
}

pub struct Output<'a> {
    pub(super) dialect: Dialect,
    is_protobuf: bool,
    names: [HashSet<String>; SECTIONS],
    lengths: [usize; SECTIONS],
    sink: &'a mut dyn FnMut(usize, &[u8]),
}

impl<'a> Output<'a> {
    /// `sink` gets the number of a place, and more of its bytes.
    pub fn new(dialect: Dialect, is_protobuf: bool, sink: &'a mut dyn FnMut(usize, &[u8])) -> Self {
        Output { dialect, is_protobuf, names: Default::default(), lengths: Default::default(), sink }
    }

    /// Adds the paths, definitions and parameters of another server's Swagger document.
    pub fn merge(&mut self, swagger: &[u8]) -> Result<(), DecodeError> {
        let sections: BTreeMap<String, BTreeMap<String, &RawValue>> = gnostic::parse(swagger)?;
        for (key, section) in
            [("paths", Section::Paths), ("definitions", Section::Schemas), ("parameters", Section::Parameters)]
        {
            let entries = sections.get(key).into_iter().flatten();
            self.add(section, entries.map(|(name, text)| (name.clone(), text.get().into())))?;
        }
        Ok(())
    }

    /// Of two entries with one name, the earlier stays.
    pub(super) fn add(&mut self, section: Section, entries: impl Iterator<Item = Entry>) -> Result<(), DecodeError> {
        let names = &mut self.names[section as usize];
        let (is_first, mut members) = (names.is_empty(), Vec::new());
        for (name, text) in entries.filter(|(name, _)| names.insert(name.clone())) {
            members.push(b',');
            write_string(&mut members, &name);
            members.push(b':');
            members.extend(text);
        }
        let Some(bare) = members.get(1..) else { return Ok(()) };
        let bytes = match self.is_protobuf {
            true => self.records(section, bare)?,
            false => if is_first { bare } else { &members }.to_vec(),
        };
        self.lengths[section as usize] += bytes.len();
        (self.sink)(2 * section as usize + 1, &bytes);
        Ok(())
    }

    /// The records that these members make in their section's message.
    fn records(&self, section: Section, members: &[u8]) -> Result<Vec<u8>, DecodeError> {
        let opening = opening(self.dialect, section);
        let depth = opening.matches('{').count();
        let document = self.convert(&[b"{", opening.as_bytes(), members, "}".repeat(depth + 1).as_bytes()].concat())?;
        (0..depth).try_fold(&document[..], |message, _| only_field(message)).map(<[u8]>::to_vec)
    }

    pub fn finish(self) -> Result<(), DecodeError> {
        let frame = if self.is_protobuf { self.protobuf_frame()? } else { self.json_frame() };
        frame.iter().enumerate().for_each(|(index, bytes)| (self.sink)(2 * index, bytes));
        Ok(())
    }

    /// What stands before each section, and after the last.
    fn json_frame(&self) -> [Vec<u8>; SECTIONS + 1] {
        let [paths, schemas, parameters] =
            [Section::Paths, Section::Schemas, Section::Parameters].map(|section| opening(self.dialect, section));
        let has_parameters = self.lengths[Section::Parameters as usize] > 0;
        [
            format!("{{{},{INFO},{paths}", version(self.dialect)),
            format!("}},{schemas}"),
            if has_parameters { format!("}},{parameters}") } else { String::new() },
            format!("}},{}}}", security(self.dialect)),
        ]
        .map(String::into_bytes)
    }

    fn protobuf_frame(&self) -> Result<[Vec<u8>; SECTIONS + 1], DecodeError> {
        let head = |number: u64, length: usize| {
            let mut head = Writer::default();
            [number << 3 | 2, length as u64].into_iter().for_each(|value| head.varint(value));
            head.0
        };
        let ([paths, schemas, parameters], security) = (self.lengths, security(self.dialect));
        let start = self.convert(format!("{{{},{INFO}}}", version(self.dialect)).as_bytes())?;
        if self.dialect == Dialect::V2 {
            let parameters = if parameters > 0 { head(10, parameters) } else { Vec::new() };
            let end = self.convert(format!("{{{security}}}").as_bytes())?;
            return Ok([[start, head(8, paths)].concat(), head(9, schemas), parameters, end]);
        }
        // The schemas and the security schemes share the message of the components.
        let end = only_field(&self.convert(format!(r#"{{"components":{{{security}}}"#).as_bytes())?)?.to_vec();
        let components = [head(5, head(1, schemas).len() + schemas + end.len()), head(1, schemas)].concat();
        Ok([[start, head(4, paths)].concat(), components, Vec::new(), end])
    }

    fn convert(&self, json: &[u8]) -> Result<Vec<u8>, DecodeError> {
        if self.dialect == Dialect::V2 { gnostic::v2_protobuf(json) } else { gnostic::v3_protobuf(json) }
    }
}

fn only_field(message: &[u8]) -> Result<&[u8], DecodeError> {
    Reader::new(message).next().map_or(Ok(&[]), |record| record?.1.bytes("section"))
}

/// In version 3 it ends the components.
fn security(dialect: Dialect) -> String {
    match dialect {
        Dialect::V2 => format!(r#""securityDefinitions":{BEARER_TOKEN},"security":[{{"BearerToken":[]}}]"#),
        Dialect::V3 => format!(r#""securitySchemes":{BEARER_TOKEN}}}"#),
    }
}

fn version(dialect: Dialect) -> &'static str {
    if dialect == Dialect::V2 { r#""swagger":"2.0""# } else { r#""openapi":"3.0.0""# }
}

fn opening(dialect: Dialect, section: Section) -> &'static str {
    match (section, dialect) {
        (Section::Paths, _) => r#""paths":{"#,
        (Section::Schemas, Dialect::V2) => r#""definitions":{"#,
        (Section::Schemas, Dialect::V3) => r#""components":{"schemas":{"#,
        (Section::Parameters, _) => r#""parameters":{"#,
    }
}
