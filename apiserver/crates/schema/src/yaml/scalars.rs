//! The text of a scalar in each of its styles: plain, quoted, and as a block after `|` or `>`.
//!
//! `margin` is the least column that lies inside the enclosing block collection.

use std::borrow::Cow;

use super::reader::{Reader, is_blank, is_break, is_gap};
use crate::error::DecodeError;

/// Adds the line breaks between two lines of folded text. A lone one is a space, and of several the first is dropped.
fn fold(text: &mut String, breaks: &str) {
    match breaks.strip_prefix('\n') {
        Some("") => text.push(' '),
        Some(rest) => text.push_str(rest),
        None => text.push_str(breaks),
    }
}

/// What lies between two words. Blanks count only where there is no line break.
#[derive(Default)]
struct Gap<'a> {
    blanks: &'a str,
    breaks: String,
}

impl<'a> Gap<'a> {
    /// A tab may not indent a line that starts before `margin`.
    fn read(reader: &mut Reader<'a>, margin: usize) -> Result<Self, DecodeError> {
        let mut gap = Gap { blanks: reader.take_while(is_blank), breaks: String::new() };
        while let Some(letter) = reader.take_break() {
            gap.breaks.push(letter);
            reader.take_while(|letter| letter == ' ');
            let is_indented_by_tab = reader.column < margin && reader.peek() == Some('\t');
            reader.require(!is_indented_by_tab, "found a tab character that violates indentation")?;
            reader.take_while(is_blank);
        }
        Ok(gap)
    }

    fn add_to(&self, text: &mut Cow<'a, str>) {
        if self.breaks.is_empty() { *text += self.blanks } else { fold(text.to_mut(), &self.breaks) }
    }
}

/// Also takes the gap after the scalar, and tells whether a line ends in that.
pub(super) fn plain<'a>(
    reader: &mut Reader<'a>,
    margin: usize,
    in_flow: bool,
) -> Result<(Cow<'a, str>, bool), DecodeError> {
    let belongs = |at: &Reader<'_>, letter: char| match letter {
        ':' => !is_gap(at.second()),
        ',' | '?' | '[' | ']' | '{' | '}' => !in_flow,
        _ => !is_gap(Some(letter)),
    };
    let (mut text, mut gap) = (Cow::Borrowed(""), Gap::default());
    while !reader.at_document_marker() && reader.peek() != Some('#') {
        let word = reader.take_where(belongs);
        if word.is_empty() {
            break;
        }
        gap.add_to(&mut text);
        text += word;
        gap = Gap::read(reader, margin)?;
        if !in_flow && reader.column < margin {
            break;
        }
    }
    Ok((text, !gap.breaks.is_empty()))
}

/// The reader stands at the opening quote.
pub(super) fn quoted<'a>(reader: &mut Reader<'a>, quote: char) -> Result<Cow<'a, str>, DecodeError> {
    let is_escape = |letter: char| quote == '"' && letter == '\\';
    let mut text = Cow::Borrowed("");
    reader.take();
    loop {
        reader.require(!reader.at_document_marker(), "found unexpected document indicator")?;
        text += reader.take_while(|letter| letter != quote && !is_escape(letter) && !is_gap(Some(letter)));
        match reader.peek() {
            None => return Err(reader.fault("found unexpected end of stream")),
            Some(letter) if letter == quote => {
                reader.take();
                if quote == '"' || !reader.eat('\'') {
                    return Ok(text);
                }
                text += "'";
            }
            Some(letter) if is_escape(letter) => {
                reader.take();
                if reader.take_break().is_some() {
                    text.to_mut().push_str(&Gap::read(reader, 0)?.breaks);
                } else {
                    text.to_mut().push(escaped(reader)?);
                }
            }
            Some(_) => Gap::read(reader, 0)?.add_to(&mut text),
        }
    }
}

/// The reader stands after the backslash.
fn escaped(reader: &mut Reader<'_>) -> Result<char, DecodeError> {
    let digits = match reader.take() {
        Some('x') => 2,
        Some('u') => 4,
        Some('U') => 8,
        letter => return letter.and_then(named).ok_or_else(|| reader.fault("found unknown escape character")),
    };
    let number = reader.take_hex(digits).ok_or_else(|| reader.fault("did not find expected hexadecimal number"))?;
    char::from_u32(number).ok_or_else(|| reader.fault("found invalid Unicode character escape code"))
}

fn named(letter: char) -> Option<char> {
    Some(match letter {
        ' ' | '\t' | '"' | '\'' | '\\' => letter,
        '0' => '\0',
        'a' => '\x07',
        'b' => '\x08',
        'e' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        'L' => '\u{2028}',
        'N' => '\u{85}',
        'P' => '\u{2029}',
        '_' => '\u{a0}',
        _ => return None,
    })
}

/// The reader stands at the `|` or `>`.
pub(super) fn block(reader: &mut Reader<'_>, margin: usize) -> Result<String, DecodeError> {
    let folds = reader.take() == Some('>');
    let (mut ending, mut indent) = (None, None);
    for _ in 0..2 {
        match reader.peek() {
            Some(sign @ ('+' | '-')) if ending.is_none() => ending = Some(sign),
            Some(digit @ '1'..='9') if indent.is_none() => {
                indent = Some(margin.saturating_sub(1) + (digit as usize - '0' as usize));
            }
            _ => break,
        }
        reader.take();
    }
    reader.finish_line()?;

    let (mut text, mut breaks) = (String::new(), String::new());
    let deepest = skip_indentation(reader, indent.unwrap_or(usize::MAX), &mut breaks)?;
    let indent = indent.unwrap_or(deepest.max(margin).max(1));
    // Whether the line before may be joined to the next. One that is indented further never is.
    let mut joins = false;
    while reader.column == indent && reader.peek().is_some() {
        let is_level = folds && !reader.at(is_blank);
        if joins && is_level {
            fold(&mut text, &breaks)
        } else {
            text.push_str(&breaks)
        }
        joins = is_level;
        text.push_str(reader.take_while(|letter| !is_break(letter)));
        breaks.clear();
        breaks.extend(reader.take_break());
        skip_indentation(reader, indent, &mut breaks)?;
    }
    match ending {
        Some('+') => text.push_str(&breaks),
        None if !text.is_empty() => text.extend(breaks.chars().next()),
        _ => {}
    }
    Ok(text)
}

/// Passes empty lines, and up to `indent` spaces on each line. Returns the furthest column that it came to.
fn skip_indentation(reader: &mut Reader<'_>, indent: usize, breaks: &mut String) -> Result<usize, DecodeError> {
    let mut deepest = 0;
    loop {
        reader.take_where(|at, letter| letter == ' ' && at.column < indent);
        deepest = deepest.max(reader.column);
        let is_indented_by_tab = reader.column < indent && reader.peek() == Some('\t');
        reader.require(!is_indented_by_tab, "found a tab character where an indentation space is expected")?;
        match reader.take_break() {
            Some(letter) => breaks.push(letter),
            None => return Ok(deepest),
        }
    }
}
