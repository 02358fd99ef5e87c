//! JSON's syntax. Broken UTF-8 and lone surrogates read as U+FFFD, and errors carry Go's words.

use std::borrow::Cow;

use super::special::{find_special, object_length};
use crate::error::{DecodeError, quote};
use crate::normalize::too_deep;

/// A scalar, or the opening of a container.
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array,
    Object,
}

impl Token<'_> {
    pub(super) fn shape_name(&self) -> &'static str {
        match self {
            Token::Null => "null",
            Token::Bool(_) => "bool",
            Token::Number(_) => "number",
            Token::String(_) => "string",
            Token::Array => "array",
            Token::Object => "object",
        }
    }
}

pub(crate) struct Scanner<'a> {
    /// All of the text if it is UTF-8, which spares checking each string. Otherwise empty.
    checked: &'a str,
    rest: &'a [u8],
    levels_left: usize,
    /// Whether the last thing read opened a container, so that no comma is due.
    just_opened: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a [u8], max_depth: usize) -> Self {
        Scanner {
            checked: simdutf8::basic::from_utf8(text).unwrap_or_default(),
            rest: text,
            levels_left: max_depth,
            just_opened: false,
        }
    }

    pub(crate) fn token(&mut self) -> Result<Token<'a>, DecodeError> {
        match self.peek()? {
            b'{' => self.open(Token::Object),
            b'[' => self.open(Token::Array),
            b'"' => self.string().map(Token::String),
            b'-' | b'0'..=b'9' => self.number().map(Token::Number),
            b't' => self.word("true", Token::Bool(true)),
            b'f' => self.word("false", Token::Bool(false)),
            b'n' => self.word("null", Token::Null),
            _ => Err(self.unexpected("looking for beginning of value")),
        }
    }

    /// Moves to the next value of an object and gives its key, or leaves the object.
    #[inline]
    pub(crate) fn next_key(&mut self) -> Result<Option<Cow<'a, str>>, DecodeError> {
        match self.next_plain_key() {
            Some(key) => Ok(Some(key.into())),
            None => self.next_other_key(),
        }
    }

    /// A key without escapes or white space around it, as nearly all are.
    fn next_plain_key(&mut self) -> Option<&'a str> {
        let ((true, [b'"', rest @ ..]) | (false, [b',', b'"', rest @ ..])) = (self.just_opened, self.rest) else {
            return None;
        };
        let (key, rest) = self.plain_string(rest)?;
        (self.rest, self.just_opened) = (rest.strip_prefix(b":")?, false);
        Some(key)
    }

    fn next_other_key(&mut self) -> Result<Option<Cow<'a, str>>, DecodeError> {
        self.next_key_by(Self::string)
    }

    /// A string without escapes and what follows it, from the text after its opening quote.
    #[inline(always)]
    fn plain_string(&self, rest: &'a [u8]) -> Option<(&'a str, &'a [u8])> {
        let (start, length) = (self.checked.len().checked_sub(rest.len())?, find_special(rest, *b"\"\\")?);
        Some((self.checked.get(start..start + length)?, rest[length..].strip_prefix(b"\"")?))
    }

    #[inline(always)]
    fn next_key_by<T>(&mut self, read: fn(&mut Self) -> Result<T, DecodeError>) -> Result<Option<T>, DecodeError> {
        if !self.has_more(b'}', "after object key:value pair")? {
            return Ok(None);
        }
        if self.peek()? != b'"' {
            return Err(self.unexpected("looking for beginning of object key string"));
        }
        let key = read(self)?;
        self.peek()?;
        if self.eat(b":") { Ok(Some(key)) } else { Err(self.unexpected("after object key")) }
    }

    /// Moves to the next item of an array, or leaves the array.
    pub(crate) fn next_item(&mut self) -> Result<bool, DecodeError> {
        self.has_more(b']', "after array element")
    }

    /// Passes over the rest of the value that `token` began.
    pub(super) fn skip(&mut self, token: &Token<'_>) -> Result<(), DecodeError> {
        while match token {
            Token::Object => self.next_key_by(Self::skip_string)?.is_some(),
            Token::Array => self.next_item()?,
            _ => false,
        } {
            match self.rest {
                // Half of the values in `fieldsV1`.
                [b'{', b'}', rest @ ..] if self.levels_left > 0 => self.rest = rest,
                _ => self.skip_value()?,
            }
        }
        Ok(())
    }

    fn skip_value(&mut self) -> Result<(), DecodeError> {
        if self.peek()? == b'"' {
            return self.skip_string();
        }
        let token = self.token()?;
        self.skip(&token)
    }

    /// Judges a string as [`Self::string`] does, without building it.
    #[inline]
    fn skip_string(&mut self) -> Result<(), DecodeError> {
        self.eat(b"\"");
        loop {
            self.rest = &self.rest[find_special(self.rest, *b"\"\\").ok_or_else(truncated)?..];
            if self.eat(b"\"") {
                return Ok(());
            } else if !self.eat(b"\\") {
                return Err(self.unexpected("in string literal"));
            }
            self.escape()?;
        }
    }

    /// Passes over the next value, and gives its text.
    pub(crate) fn raw(&mut self) -> Result<&'a [u8], DecodeError> {
        self.peek()?;
        let start = self.rest;
        self.skip_value()?;
        Ok(&start[..start.len() - self.rest.len()])
    }

    /// [`Self::raw`] for an object in text that the server wrote itself, which needs no judging.
    pub(crate) fn stored_object(&mut self) -> Result<&'a [u8], DecodeError> {
        self.peek()?;
        object_length(self.rest).and_then(|length| self.rest.split_off(..length)).ok_or_else(truncated)
    }

    /// What has not been read yet.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(crate) fn finish(&mut self) -> Result<(), DecodeError> {
        if self.peek().is_ok() { Err(self.unexpected("after top-level value")) } else { Ok(()) }
    }

    fn open(&mut self, token: Token<'a>) -> Result<Token<'a>, DecodeError> {
        self.levels_left = self.levels_left.checked_sub(1).ok_or_else(too_deep)?;
        self.just_opened = self.eat(b"{[");
        Ok(token)
    }

    #[inline]
    fn has_more(&mut self, closer: u8, context: &str) -> Result<bool, DecodeError> {
        self.peek()?;
        let first = std::mem::take(&mut self.just_opened);
        if self.eat(&[closer]) {
            self.levels_left += 1;
            return Ok(false);
        }
        if first || self.eat(b",") { Ok(true) } else { Err(self.unexpected(context)) }
    }

    /// The next byte after white space.
    #[inline]
    pub(crate) fn peek(&mut self) -> Result<u8, DecodeError> {
        while let [b' ' | b'\t' | b'\r' | b'\n', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied().ok_or_else(truncated)
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        match self.rest {
            [first, rest @ ..] if any_of.map(|byte| byte == *first) != [false; N] => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    fn word(&mut self, word: &str, token: Token<'a>) -> Result<Token<'a>, DecodeError> {
        match word.bytes().find(|letter| !self.eat(&[*letter])) {
            Some(missing) => Err(self.unexpected(&format!("in literal {word} (expecting '{}')", char::from(missing)))),
            None => Ok(token),
        }
    }

    fn number(&mut self) -> Result<&'a str, DecodeError> {
        let start = self.rest;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits("in numeric literal")?;
        }
        if self.eat(b".") {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        Ok(str::from_utf8(&start[..start.len() - self.rest.len()]).unwrap_or_default())
    }

    fn digits(&mut self, context: &str) -> Result<(), DecodeError> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.rest = &self.rest[count..];
        if count == 0 { Err(self.unexpected(context)) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn string(&mut self) -> Result<Cow<'a, str>, DecodeError> {
        self.eat(b"\"");
        let Some((text, rest)) = self.plain_string(self.rest) else { return self.escaped() };
        self.rest = rest;
        Ok(text.into())
    }

    /// Any string, after its opening quote.
    #[inline(never)]
    fn escaped(&mut self) -> Result<Cow<'a, str>, DecodeError> {
        let mut text = self.plain_run();
        loop {
            match self.rest {
                [] => return Err(truncated()),
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    return Ok(text);
                }
                [b'\\', rest @ ..] => {
                    self.rest = rest;
                    text.to_mut().push(self.escape()?);
                    text.to_mut().push_str(&self.plain_run());
                }
                _ => return Err(self.unexpected("in string literal")),
            }
        }
    }

    #[inline]
    fn plain_run(&mut self) -> Cow<'a, str> {
        let end = find_special(self.rest, *b"\"\\");
        let start = self.checked.len().checked_sub(self.rest.len());
        let run;
        (run, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        start.and_then(|start| self.checked.get(start..start + run.len())).map_or_else(|| lossy(run), Cow::Borrowed)
    }

    fn escape(&mut self) -> Result<char, DecodeError> {
        if self.eat(b"u") {
            return self.code_point();
        }
        let letter = match self.rest.first() {
            Some(letter @ (b'"' | b'\\' | b'/')) => char::from(*letter),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.unexpected("in string escape code")),
        };
        self.rest = &self.rest[1..];
        Ok(letter)
    }

    fn code_point(&mut self) -> Result<char, DecodeError> {
        let first = self.code_unit()?;
        if let (0xd800..0xdc00, Some(second)) = (first, self.rest.strip_prefix(b"\\u")) {
            let before = std::mem::replace(&mut self.rest, second);
            if let Some(Ok(pair)) = char::decode_utf16([first, self.code_unit()?]).next() {
                return Ok(pair);
            }
            self.rest = before;
        }
        Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self) -> Result<u16, DecodeError> {
        let mut unit = 0;
        for _ in 0..4 {
            let digit = self.rest.first().and_then(|digit| char::from(*digit).to_digit(16));
            unit = unit * 16 + digit.ok_or_else(|| self.unexpected("in \\u hexadecimal character escape"))? as u16;
            self.rest = &self.rest[1..];
        }
        Ok(unit)
    }

    /// Blames the next byte. Inside a token, Go takes the end of the text for a space.
    #[cold]
    fn unexpected(&self, context: &str) -> DecodeError {
        let shown = match self.rest.first().map_or(' ', |byte| char::from(*byte)) {
            '\'' => "\\'".to_owned(),
            '"' => "\"".to_owned(),
            other => quote(&other.to_string()).trim_matches('"').to_owned(),
        };
        DecodeError::new(format!("invalid character '{shown}' {context}"))
    }
}

#[cold]
fn truncated() -> DecodeError {
    DecodeError::new("unexpected end of JSON input")
}

/// Go replaces each bad byte, where Rust's own lossy conversion replaces each bad sequence.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let pieces = bytes
        .utf8_chunks()
        .flat_map(|chunk| std::iter::once(chunk.valid()).chain(std::iter::repeat_n("\u{fffd}", chunk.invalid().len())));
    Cow::Owned(pieces.collect())
}
