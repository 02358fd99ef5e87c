//! Splits YAML text into tokens, and turns its indentation into tokens too.
//!
//! Only the colon shows that what came before it is a key. So a token that could begin a key is held back until that
//! is settled, and the tokens that the text leaves out are then put in front of it:
//!
//! ```text
//! a: 1    ->    BlockMapping Key Scalar(a) Value Scalar(1) BlockEnd
//! ```

use std::borrow::Cow;
use std::collections::VecDeque;

use super::reader::{Reader, fault, is_blank, is_gap};
use super::scalars;
use super::tags::{self, Directive, Tag};
use crate::error::DecodeError;

/// How many characters may lie between the start of a key and its colon.
const MAX_KEY_LENGTH: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    End,
    DocumentStart,
    DocumentEnd,
    BlockSequence,
    BlockMapping,
    BlockEnd,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Dash,
    Comma,
    Key,
    Value,
}

pub(super) enum Token<'a> {
    Mark(Mark),
    Directive(Directive),
    Anchor(&'a str),
    Alias(&'a str),
    Tag(Tag),
    Scalar { text: Cow<'a, str>, plain: bool },
}

/// A token that begins a key if a colon follows soon enough.
#[derive(Clone, Copy)]
struct Candidate {
    /// Its place among all tokens.
    number: usize,
    depth: usize,
    line: usize,
    column: usize,
    /// It stands in line with the entries of a block, where nothing but a key can.
    required: bool,
}

pub(super) struct Tokens<'a> {
    reader: Reader<'a>,
    /// Each with its line.
    queue: VecDeque<(Token<'a>, usize)>,
    taken: usize,
    /// The columns of the open block collections.
    blocks: Vec<usize>,
    /// The candidate in the innermost flow collection, or outside all of them.
    candidate: Option<Candidate>,
    /// The candidates around that collection, from the outside in.
    outer: Vec<Candidate>,
    /// How many flow collections are open.
    depth: usize,
    key_may_start: bool,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (queue, blocks, outer) = Default::default();
        Tokens {
            reader: Reader::new(text),
            queue,
            taken: 0,
            blocks,
            candidate: None,
            outer,
            depth: 0,
            key_may_start: true,
        }
    }

    pub(super) fn peek(&mut self) -> Result<&(Token<'a>, usize), DecodeError> {
        while self.queue.is_empty() || self.first_is_unsettled()? {
            self.scan()?;
        }
        Ok(&self.queue[0])
    }

    pub(super) fn take(&mut self) -> Result<(Token<'a>, usize), DecodeError> {
        self.peek()?;
        self.taken += 1;
        Ok(self.queue.pop_front().unwrap_or((Token::Mark(Mark::End), self.reader.line)))
    }

    fn first_is_unsettled(&self) -> Result<bool, DecodeError> {
        let outer = self.outer.binary_search_by_key(&self.taken, |one| one.number).ok().map(|at| self.outer[at]);
        let first = outer.or(self.candidate.filter(|one| one.number == self.taken));
        first.map_or(Ok(false), |candidate| self.is_in_reach(&candidate))
    }

    fn is_in_reach(&self, candidate: &Candidate) -> Result<bool, DecodeError> {
        if candidate.line == self.reader.line && self.reader.column <= candidate.column + MAX_KEY_LENGTH {
            return Ok(true);
        }
        give_up(candidate).map(|()| false)
    }

    fn in_flow(&self) -> bool {
        self.depth > 0
    }

    /// The least column inside the innermost block collection.
    fn margin(&self) -> usize {
        self.blocks.last().map_or(0, |column| column + 1)
    }

    fn scan(&mut self) -> Result<(), DecodeError> {
        self.skip_space();
        self.close_blocks(self.reader.column + 1);
        let (line, in_flow, margin) = (self.reader.line, self.in_flow(), self.margin());
        let stands_alone = is_gap(self.reader.second());
        let Some(letter) = self.reader.peek() else {
            self.end_content()?;
            self.outer.clear();
            self.queue.push_back((Token::Mark(Mark::End), line));
            return Ok(());
        };
        let token = match letter {
            '%' if self.reader.column == 0 => {
                self.end_content()?;
                Token::Directive(tags::directive(&mut self.reader)?)
            }
            '-' | '.' if self.reader.at_document_marker() => {
                self.end_content()?;
                self.reader.take_while(|next| next == letter);
                Token::Mark(if letter == '-' { Mark::DocumentStart } else { Mark::DocumentEnd })
            }
            '[' | '{' => {
                self.start_node()?;
                self.outer.extend(self.candidate.take());
                self.depth += 1;
                self.indicator(if letter == '[' { Mark::OpenBracket } else { Mark::OpenBrace }, true)?
            }
            ']' | '}' => {
                let token = self.indicator(if letter == ']' { Mark::CloseBracket } else { Mark::CloseBrace }, false)?;
                let depth = self.depth.saturating_sub(1);
                (self.depth, self.candidate) = (depth, self.outer.pop_if(|one| one.depth == depth));
                token
            }
            ',' => self.indicator(Mark::Comma, true)?,
            '-' if stands_alone => {
                self.start_entry(Mark::BlockSequence, "block sequence entries")?;
                self.indicator(Mark::Dash, true)?
            }
            '?' if stands_alone || in_flow => {
                self.start_entry(Mark::BlockMapping, "mapping keys")?;
                self.indicator(Mark::Key, !in_flow)?
            }
            ':' if stands_alone || in_flow => self.colon()?,
            '|' | '>' if !in_flow => {
                self.drop_candidate()?;
                self.key_may_start = true;
                Token::Scalar { text: scalars::block(&mut self.reader, margin)?.into(), plain: false }
            }
            '|' | '>' | '%' | '@' | '`' | '\t' => {
                return Err(fault(line, "found character that cannot start any token"));
            }
            _ => self.node_part(letter)?,
        };
        self.queue.push_back((token, line));
        Ok(())
    }

    /// A tab may separate two tokens, but not indent one.
    fn skip_space(&mut self) {
        loop {
            let tabs = self.in_flow() || !self.key_may_start;
            self.reader.take_while(|letter| if tabs { is_blank(letter) } else { letter == ' ' });
            self.reader.skip_comment();
            if self.reader.take_break().is_none() {
                return;
            }
            self.key_may_start |= !self.in_flow();
        }
    }

    /// An anchor, an alias, a tag, or a scalar that is no block.
    fn node_part(&mut self, letter: char) -> Result<Token<'a>, DecodeError> {
        self.start_node()?;
        let (in_flow, margin) = (self.in_flow(), self.margin());
        let reader = &mut self.reader;
        Ok(match letter {
            '&' | '*' => {
                reader.take();
                let name = reader.take_name();
                let ends = is_gap(reader.peek()) || reader.at(|next| "?:,]}%@`".contains(next));
                reader.require(ends && !name.is_empty(), "did not find expected alphabetic or numeric character")?;
                if letter == '&' { Token::Anchor(name) } else { Token::Alias(name) }
            }
            '!' => Token::Tag(tags::tag(reader)?),
            '"' | '\'' => Token::Scalar { text: scalars::quoted(reader, letter)?, plain: false },
            _ => {
                let (text, ends_line) = scalars::plain(reader, margin, in_flow)?;
                self.key_may_start = ends_line;
                Token::Scalar { text, plain: true }
            }
        })
    }

    /// Takes a token of one character, which no key can reach across.
    fn indicator(&mut self, mark: Mark, key_may_follow: bool) -> Result<Token<'a>, DecodeError> {
        self.drop_candidate()?;
        self.reader.take();
        self.key_may_start = key_may_follow;
        Ok(Token::Mark(mark))
    }

    fn colon(&mut self) -> Result<Token<'a>, DecodeError> {
        match self.candidate.take() {
            Some(key) if self.is_in_reach(&key)? => {
                let place = key.number.saturating_sub(self.taken);
                self.queue.insert(place, (Token::Mark(Mark::Key), key.line));
                if self.opens_block(key.column) {
                    self.queue.insert(place, (Token::Mark(Mark::BlockMapping), key.line));
                }
                self.indicator(Mark::Value, false)
            }
            _ => {
                self.start_entry(Mark::BlockMapping, "mapping values")?;
                self.indicator(Mark::Value, !self.in_flow())
            }
        }
    }

    fn start_node(&mut self) -> Result<(), DecodeError> {
        if std::mem::take(&mut self.key_may_start) {
            self.drop_candidate()?;
            let Reader { line, column, .. } = self.reader;
            let required = !self.in_flow() && self.blocks.last() == Some(&column);
            let number = self.taken + self.queue.len();
            self.candidate = Some(Candidate { number, depth: self.depth, line, column, required });
        }
        Ok(())
    }

    /// At a `-`, `?` or `:` that begins an entry of a block collection, and perhaps the collection itself.
    fn start_entry(&mut self, collection: Mark, what: &str) -> Result<(), DecodeError> {
        if !self.in_flow() && !self.key_may_start {
            return Err(self.reader.fault(&format!("{what} are not allowed in this context")));
        }
        if self.opens_block(self.reader.column) {
            self.queue.push_back((Token::Mark(collection), self.reader.line));
        }
        Ok(())
    }

    fn opens_block(&mut self, column: usize) -> bool {
        let opens = !self.in_flow() && column >= self.margin();
        self.blocks.extend(opens.then_some(column));
        opens
    }

    /// Closes those whose column is `from` or more.
    fn close_blocks(&mut self, from: usize) {
        while !self.in_flow() && self.blocks.pop_if(|column| *column >= from).is_some() {
            self.queue.push_back((Token::Mark(Mark::BlockEnd), self.reader.line));
        }
    }

    fn end_content(&mut self) -> Result<(), DecodeError> {
        self.close_blocks(0);
        self.key_may_start = false;
        self.drop_candidate()
    }

    fn drop_candidate(&mut self) -> Result<(), DecodeError> {
        self.candidate.take().as_ref().map_or(Ok(()), give_up)
    }
}

fn give_up(candidate: &Candidate) -> Result<(), DecodeError> {
    if candidate.required { Err(fault(candidate.line, "could not find expected ':'")) } else { Ok(()) }
}
