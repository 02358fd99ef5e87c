//! A position in YAML text.

use super::error;
use crate::error::DecodeError;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    rest: &'a str,
    /// From 1.
    pub line: usize,
    /// In characters, from 0.
    pub column: usize,
}

pub(super) fn is_break(letter: char) -> bool {
    matches!(letter, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub(super) fn is_blank(letter: char) -> bool {
    matches!(letter, ' ' | '\t')
}

/// Whether a word ends before this character, or at the end of the text.
pub(super) fn is_gap(letter: Option<char>) -> bool {
    letter.is_none_or(|letter| is_blank(letter) || is_break(letter))
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Reader { rest: text.strip_prefix('\u{feff}').unwrap_or(text), line: 1, column: 0 }
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub(super) fn second(&self) -> Option<char> {
        self.rest.chars().nth(1)
    }

    pub(super) fn at(&self, test: impl FnOnce(char) -> bool) -> bool {
        self.peek().is_some_and(test)
    }

    /// Whether the line starts here with `---` or `...`.
    pub(super) fn at_document_marker(&self) -> bool {
        let after = || self.rest.strip_prefix("---").or(self.rest.strip_prefix("..."));
        self.column == 0 && after().is_some_and(|rest| is_gap(rest.chars().next()))
    }

    /// Takes one character. Lines are ended by [`Self::take_break`].
    pub(super) fn take(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next()?;
        (self.rest, self.column) = (letters.as_str(), self.column + 1);
        Some(letter)
    }

    pub(super) fn eat(&mut self, letter: char) -> bool {
        self.peek() == Some(letter) && self.take().is_some()
    }

    /// Takes characters for as long as `test` holds for the position before them.
    pub(super) fn take_where(&mut self, mut test: impl FnMut(&Self, char) -> bool) -> &'a str {
        let start = self.rest;
        while self.peek().is_some_and(|letter| test(self, letter)) {
            self.take();
        }
        &start[..start.len() - self.rest.len()]
    }

    pub(super) fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.take_where(|_, letter| test(letter))
    }

    /// The name of an anchor, a directive or a tag's handle.
    pub(super) fn take_name(&mut self) -> &'a str {
        self.take_while(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-'))
    }

    /// The number that the next `count` characters spell, if they are hexadecimal digits.
    pub(super) fn take_hex(&mut self, count: usize) -> Option<u32> {
        (0..count).try_fold(0, |number, _| Some(number << 4 | self.take()?.to_digit(16)?))
    }

    /// Takes a line break, and gives what it stands for in a scalar.
    pub(super) fn take_break(&mut self) -> Option<char> {
        let letter = self.peek().filter(|letter| is_break(*letter))?;
        self.take();
        if letter == '\r' {
            self.eat('\n');
        }
        (self.line, self.column) = (self.line + 1, 0);
        Some(if matches!(letter, '\u{2028}' | '\u{2029}') { letter } else { '\n' })
    }

    pub(super) fn skip_comment(&mut self) {
        if self.eat('#') {
            self.take_while(|letter| !is_break(letter));
        }
    }

    /// Goes to the next line, past blanks and a comment. Anything else on this one is an error.
    pub(super) fn finish_line(&mut self) -> Result<(), DecodeError> {
        self.take_while(is_blank);
        self.skip_comment();
        self.require(self.at(is_break) || self.rest.is_empty(), "did not find expected comment or line break")?;
        self.take_break();
        Ok(())
    }

    pub(super) fn require(&self, holds: bool, problem: &str) -> Result<(), DecodeError> {
        if holds { Ok(()) } else { Err(self.fault(problem)) }
    }

    pub(super) fn fault(&self, problem: &str) -> DecodeError {
        fault(self.line, problem)
    }
}

pub(super) fn fault(line: usize, problem: &str) -> DecodeError {
    error(format_args!("line {line}: {problem}"))
}
