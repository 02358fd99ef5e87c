//! Writes JSON byte for byte as Go does.

use smallvec::SmallVec;

use super::special::find_special;
use crate::types::Type;
use crate::value::Fields;
use crate::{Items, Members, Value};

static EMPTY_LIST: Value = Value::Array(Items::new());

/// Writes a normalized value: fields in the order of their type, map keys sorted, and no line break at the end.
pub fn encode(value: &Value, ty: &Type) -> Vec<u8> {
    append(Vec::with_capacity(512), value, ty)
}

pub(crate) fn append(out: Vec<u8>, value: &Value, ty: &Type) -> Vec<u8> {
    let mut encoder = Encoder { out, keeps_documents: false, differs: false };
    encoder.value(value, ty);
    encoder.out
}

/// Adds to `out` what [`encode`] gives, except that an embedded document stays byte for byte as it came, which is how
/// protobuf has to send it. If that makes a difference, the text ends in a line break, and [`compact`] undoes both.
pub fn encode_stored(out: Vec<u8>, value: &Value, ty: &Type) -> Vec<u8> {
    let mut encoder = Encoder { out, keeps_documents: true, differs: false };
    encoder.value(value, ty);
    encoder.out.extend(encoder.differs.then_some(b'\n'));
    encoder.out
}

struct Encoder {
    out: Vec<u8>,
    keeps_documents: bool,
    /// Whether a document that was kept is not compact.
    differs: bool,
}

impl Encoder {
    fn value(&mut self, value: &Value, ty: &Type) {
        let out = &mut self.out;
        match value {
            Value::Null => out.extend_from_slice(b"null"),
            Value::Bool(true) => out.extend_from_slice(b"true"),
            Value::Bool(false) => out.extend_from_slice(b"false"),
            Value::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(integer), _) => out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes()),
                (_, Some(large)) => out.extend_from_slice(itoa::Buffer::new().format(large).as_bytes()),
                _ => out.extend_from_slice(float_text(number.as_f64().unwrap_or_default()).as_bytes()),
            },
            Value::String(text) => write_string(out, text),
            Value::Array(items) => {
                let element = ty.selected_by(value).element().unwrap_or(&Type::Any);
                out.push(b'[');
                for item in items {
                    self.value(item, element);
                    self.out.push(b',');
                }
                close(&mut self.out, b']');
            }
            Value::Object(members) => match members.text() {
                Some(text) if self.keeps_documents && matches!(ty, Type::Raw) => {
                    let start = out.len();
                    compact(out, text.as_bytes());
                    if out[start..] != *text.as_bytes() {
                        out.truncate(start);
                        out.extend_from_slice(text.as_bytes());
                        self.differs = true;
                    }
                }
                Some(text) if ty.is_open() && !ty.is_union() => compact(out, text.as_bytes()),
                _ => self.object(members, ty.selected_by(value)),
            },
        }
    }

    fn fields(&mut self, fields: &Fields) {
        self.out.push(b'{');
        for (position, field, member) in fields.iter() {
            let was_empty =
                member.is_null() && fields.given_empty.has(position) && fields.definition.keeps_empty_lists();
            self.out.push(b'"');
            self.out.extend_from_slice(field.name.as_bytes());
            self.out.extend_from_slice(b"\":");
            self.value(if was_empty { &EMPTY_LIST } else { member }, &field.ty);
            self.out.push(b',');
        }
        close(&mut self.out, b'}');
    }

    fn object(&mut self, members: &Members, ty: &Type) {
        let definition = ty.as_struct();
        if let Some(fields) = members.as_fields().filter(|fields| definition.is_some_and(|it| fields.is_of(it))) {
            return self.fields(fields);
        }
        self.out.push(b'{');
        if let Some(definition) = definition {
            let mut present: SmallVec<[(usize, &Value); 16]> =
                members.iter().filter_map(|(name, member)| Some((definition.position(name)?, member))).collect();
            present.sort_unstable_by_key(|(position, _)| *position);
            for &(position, member) in &present {
                let field = &definition.fields[position];
                let was_empty =
                    || definition.keeps_empty_lists() && members.given_empty().any(|name| field.name == name);
                let member = if member.is_null() && was_empty() { &EMPTY_LIST } else { member };
                self.member(&field.name, member, &field.ty);
            }
        }
        if let Some(rest) = ty.element().or(definition.is_none().then_some(&Type::Any)) {
            let others = members.iter().filter(|(name, _)| definition.is_none_or(|it| it.field(name).is_none()));
            others.for_each(|(name, member)| self.member(name, member, rest));
        }
        close(&mut self.out, b'}');
    }

    fn member(&mut self, name: &str, value: &Value, ty: &Type) {
        write_string(&mut self.out, name);
        self.out.push(b':');
        self.value(value, ty);
        self.out.push(b',');
    }
}

/// Adds JSON text to `out` as Go passes an embedded document on: without white space, and with its own escapes.
pub fn compact(out: &mut Vec<u8>, text: &[u8]) {
    if find_special(text, *b" <>&\xe2").is_none() {
        return out.extend_from_slice(text);
    }
    let (mut rest, mut in_string) = (text, false);
    while let Some(at) = find_special(rest, *b" \"\\<>&\xe2") {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let length = match *rest {
            [b' ', ..] if !in_string => 1,
            [..b' ', ..] => 1,
            [first @ (b' ' | b'"' | b'\\'), ..] => {
                in_string ^= first == b'"';
                let length = rest.len().min(1 + usize::from(first == b'\\'));
                out.extend_from_slice(&rest[..length]);
                length
            }
            _ => write_escape(out, rest),
        };
        rest = &rest[length..];
    }
    out.extend_from_slice(rest);
}

fn close(out: &mut Vec<u8>, closer: u8) {
    out.pop_if(|last| *last == b',');
    out.push(closer);
}

/// Go escapes what is special in HTML and in JavaScript too.
pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    /// A long string leaves this much room behind it, so that the next few bytes do not double the buffer.
    const SLACK: usize = 16 << 10;
    if text.len() > SLACK {
        out.reserve(text.len() + SLACK);
    }
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(at) = find_special(rest, *b"\"\\<>&\xe2") {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at + write_escape(out, &rest[at..])..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

/// Writes the character that `rest` begins with, and gives the number of its bytes.
fn write_escape(out: &mut Vec<u8>, rest: &[u8]) -> usize {
    let (escape, length): (&[u8], usize) = match *rest {
        [b'"', ..] => (b"\\\"", 1),
        [b'\\', ..] => (b"\\\\", 1),
        [0x08, ..] => (b"\\b", 1),
        [0x0c, ..] => (b"\\f", 1),
        [b'\n', ..] => (b"\\n", 1),
        [b'\r', ..] => (b"\\r", 1),
        [b'\t', ..] => (b"\\t", 1),
        [0xe2, 0x80, 0xa8, ..] => (b"\\u2028", 3),
        [0xe2, 0x80, 0xa9, ..] => (b"\\u2029", 3),
        [0xe2, ..] => (&[0xe2], 1),
        _ => (&[b'\\', b'u', b'0', b'0', hex(rest[0] >> 4), hex(rest[0])], 1),
    };
    out.extend_from_slice(escape);
    length
}

fn hex(nibble: u8) -> u8 {
    b"0123456789abcdef"[usize::from(nibble & 0xf)]
}

/// The shortest digits that read back the same, with an exponent only for the very small and the very large.
pub(crate) fn float_text(float: f64) -> String {
    match float.abs() {
        0.0 | 1e-6..1e21 => float.to_string(),
        ..1.0 => format!("{float:e}"),
        _ => format!("{float:e}").replace('e', "e+"),
    }
}

/// Lays compact JSON out with one member a line and two spaces a level.
pub fn indent(compact: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(compact.len() * 2);
    let (mut depth, mut in_string, mut escaped, mut just_opened) = (0_usize, false, false, false);
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    for &byte in compact {
        if in_string {
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
            out.push(byte);
            continue;
        }
        if depth > 0 && byte.is_ascii_whitespace() {
            continue;
        }
        let closes = matches!(byte, b'}' | b']');
        depth = depth.saturating_sub(closes.into());
        // An empty container stays on its line.
        if closes != just_opened {
            new_line(&mut out, depth);
        }
        out.push(byte);
        just_opened = matches!(byte, b'{' | b'[');
        match byte {
            b'{' | b'[' => depth += 1,
            b',' => new_line(&mut out, depth),
            b':' => out.push(b' '),
            b'"' => in_string = true,
            _ => {}
        }
    }
    out
}
