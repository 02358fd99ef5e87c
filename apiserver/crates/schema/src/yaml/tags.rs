//! Tags such as `!!int`, and the directives before a document, which can give their handles a meaning.

use super::reader::{Reader, is_blank, is_gap};
use crate::error::DecodeError;

pub(super) const STANDARD: &str = "tag:yaml.org,2002:";

/// `!!int` has the handle `!!`. A tag that is written out, as `!<tag:a>` is, has none.
pub(super) struct Tag {
    pub handle: Option<String>,
    pub suffix: String,
}

pub(super) enum Directive {
    Version,
    Tag { handle: String, prefix: String },
}

/// The reader stands at the `!`.
pub(super) fn tag(reader: &mut Reader<'_>) -> Result<Tag, DecodeError> {
    reader.take();
    let tag = if reader.eat('<') {
        let suffix = required_uri(reader)?;
        if !reader.eat('>') {
            return Err(reader.fault("did not find the expected '>'"));
        }
        Tag { handle: None, suffix }
    } else if let Some(handle) = closed_handle(reader) {
        Tag { handle: Some(handle), suffix: required_uri(reader)? }
    } else {
        match uri(reader)? {
            suffix if suffix.is_empty() => Tag { handle: None, suffix: "!".to_owned() },
            suffix => Tag { handle: Some("!".to_owned()), suffix },
        }
    };
    reader.require(is_gap(reader.peek()), "did not find expected whitespace or line break")?;
    Ok(tag)
}

/// Takes the rest of `!!` or `!name!`, if that is what follows the first `!`.
fn closed_handle(reader: &mut Reader<'_>) -> Option<String> {
    let mut ahead = *reader;
    let name = ahead.take_name();
    ahead.eat('!').then(|| {
        *reader = ahead;
        format!("!{name}!")
    })
}

fn required_uri(reader: &mut Reader<'_>) -> Result<String, DecodeError> {
    let text = uri(reader)?;
    reader.require(!text.is_empty(), "did not find expected tag URI")?;
    Ok(text)
}

fn uri(reader: &mut Reader<'_>) -> Result<String, DecodeError> {
    const BAD_ESCAPE: &str = "did not find URI escaped octet";
    let mut bytes = Vec::new();
    loop {
        let run =
            reader.take_while(|letter| letter.is_ascii_alphanumeric() || "_-;/?:@&=+$,.!~*'()[]".contains(letter));
        bytes.extend(run.bytes());
        if !reader.eat('%') {
            return String::from_utf8(bytes).map_err(|_| reader.fault(BAD_ESCAPE));
        }
        bytes.push(reader.take_hex(2).ok_or_else(|| reader.fault(BAD_ESCAPE))? as u8);
    }
}

/// The reader stands at the `%`, and is left on the next line.
pub(super) fn directive(reader: &mut Reader<'_>) -> Result<Directive, DecodeError> {
    reader.take();
    let name = reader.take_name();
    let is_separated = !reader.take_while(is_blank).is_empty();
    let directive = match name {
        "YAML" if is_separated => {
            let version = reader.take_while(|letter| letter.is_ascii_digit() || letter == '.');
            reader.require(
                version.split('.').map(str::parse::<u8>).eq([Ok(1), Ok(1)]),
                "found incompatible YAML document",
            )?;
            Directive::Version
        }
        "TAG" if is_separated && reader.eat('!') => {
            let handle = closed_handle(reader).unwrap_or_else(|| "!".to_owned());
            reader.require(reader.at(is_blank), "did not find expected whitespace")?;
            reader.take_while(is_blank);
            let prefix = required_uri(reader)?;
            reader.require(is_gap(reader.peek()), "did not find expected whitespace or line break")?;
            Directive::Tag { handle, prefix }
        }
        _ => return Err(reader.fault("found unknown directive name")),
    };
    reader.finish_line()?;
    Ok(directive)
}
