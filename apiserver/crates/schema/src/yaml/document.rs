//! Parses the first document of a stream into nodes, with aliases as references.

use std::borrow::Cow;
use std::collections::HashMap;

use super::error;
use super::reader::fault;
use super::tags::{Directive, STANDARD, Tag};
use super::tokens::{Mark, Token, Tokens};
use crate::error::DecodeError;
use crate::normalize::{MAX_DEPTH, too_deep};

/// More than any standard tag has after `!!`.
const MAX_TAG_NAME: usize = 16;

/// Nodes name each other by index, so that a long chain of aliases makes no deep structure. The root comes first.
pub(super) type Document<'a> = Vec<Node<'a>>;

pub(super) struct Node<'a> {
    pub line: usize,
    pub content: Content<'a>,
}

pub(super) enum Content<'a> {
    /// The tag is the name after `!!`. Quoting, and a tag of the writer's own, count as `str`.
    Scalar {
        text: Cow<'a, str>,
        tag: Option<Cow<'static, str>>,
    },
    Sequence(Vec<usize>),
    /// Keys and values in turn.
    Mapping(Vec<usize>),
    Alias(usize),
}

/// What follows the first document is not read, except for its first token.
pub(super) fn parse(text: &str) -> Result<Document<'_>, DecodeError> {
    let (nodes, open, anchors, handles) = Default::default();
    let mut parser = Parser { tokens: Tokens::new(text), nodes, open, anchors, handles };
    parser.document()?;
    Ok(parser.nodes)
}

/// Where a node stands, which decides what it may be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Flow,
    Block,
    /// In a block mapping, where the dashes of a sequence need not be indented.
    Member,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    nodes: Document<'a>,
    /// The collections that are being read.
    open: Vec<usize>,
    anchors: HashMap<&'a str, usize>,
    /// The prefixes that directives have given to the handles of tags.
    handles: HashMap<String, String>,
}

type Step = Result<(), DecodeError>;

impl<'a> Parser<'a> {
    fn document(&mut self) -> Step {
        let mut has_version = false;
        while let (Token::Directive(directive), line) = self.tokens.peek()? {
            let is_repeated = match directive {
                Directive::Version => std::mem::replace(&mut has_version, true),
                Directive::Tag { handle, prefix } => self.handles.insert(handle.clone(), prefix.clone()).is_some(),
            };
            if is_repeated {
                return Err(fault(*line, "found duplicate directive"));
            }
            self.tokens.take()?;
        }
        if self.eat(Mark::DocumentStart)? {
            if !matches!(self.tokens.peek()?.0, Token::Directive(_)) {
                self.node_unless(&[Mark::DocumentStart, Mark::DocumentEnd, Mark::End], Place::Block)?;
            }
        } else if has_version || !self.handles.is_empty() {
            return self.missing("<document start>");
        } else if self.mark()? != Some(Mark::End) {
            self.node(Place::Block)?;
        }
        self.tokens.peek().map(drop)
    }

    fn mark(&mut self) -> Result<Option<Mark>, DecodeError> {
        Ok(if let (Token::Mark(mark), _) = self.tokens.peek()? { Some(*mark) } else { None })
    }

    fn eat(&mut self, mark: Mark) -> Result<bool, DecodeError> {
        let found = self.mark()? == Some(mark);
        if found {
            self.tokens.take()?;
        }
        Ok(found)
    }

    fn expect(&mut self, mark: Mark, what: &str) -> Step {
        if self.eat(mark)? { Ok(()) } else { self.missing(what) }
    }

    fn missing(&mut self, what: &str) -> Step {
        Err(fault(self.tokens.peek()?.1, &format!("did not find expected {what}")))
    }

    fn add(&mut self, content: Content<'a>, line: usize) {
        let index = self.nodes.len();
        if let Some(Content::Sequence(children) | Content::Mapping(children)) =
            self.open.last().map(|parent| &mut self.nodes[*parent].content)
        {
            children.push(index);
        }
        self.nodes.push(Node { line, content });
    }

    fn add_empty(&mut self) {
        let line = self.nodes.last().map_or(1, |before| before.line);
        self.add(Content::Scalar { text: "".into(), tag: None }, line);
    }

    /// The node is left out if one of `marks` comes first.
    fn node_unless(&mut self, marks: &[Mark], place: Place) -> Step {
        if self.mark()?.is_some_and(|mark| marks.contains(&mark)) {
            self.add_empty();
            return Ok(());
        }
        self.node(place)
    }

    fn node(&mut self, place: Place) -> Step {
        let line = self.tokens.peek()?.1;
        let (has_anchor, tag) = self.properties()?;
        let has_properties = has_anchor || tag.is_some();
        let (empty, fill): (_, fn(&mut Self) -> Step) = match (self.mark()?, place) {
            (Some(Mark::Dash), Place::Member) => (Content::Sequence(Vec::new()), Self::unindented_items),
            (Some(Mark::BlockSequence), Place::Block | Place::Member) => {
                (Content::Sequence(Vec::new()), Self::block_items)
            }
            (Some(Mark::BlockMapping), Place::Block | Place::Member) => {
                (Content::Mapping(Vec::new()), Self::block_members)
            }
            (Some(Mark::OpenBracket), _) => (Content::Sequence(Vec::new()), Self::flow_items),
            (Some(Mark::OpenBrace), _) => (Content::Mapping(Vec::new()), Self::flow_members),
            _ => return self.leaf(tag, has_properties, line),
        };
        self.collection(empty, line, fill)
    }

    /// Takes an anchor and a tag, in either order. The anchor is for the next node that is added.
    fn properties(&mut self) -> Result<(bool, Option<Cow<'static, str>>), DecodeError> {
        let (mut has_anchor, mut name) = (false, None);
        loop {
            match self.tokens.peek()? {
                (Token::Anchor(anchor), _) if !has_anchor => {
                    self.anchors.insert(*anchor, self.nodes.len());
                    has_anchor = true;
                }
                (Token::Tag(tag), line) if name.is_none() => name = Some(tag_name(tag, &self.handles, *line)?),
                _ => return Ok((has_anchor, name)),
            }
            self.tokens.take()?;
        }
    }

    fn leaf(&mut self, tag: Option<Cow<'static, str>>, has_properties: bool, line: usize) -> Step {
        let content = if has_properties && !matches!(self.tokens.peek()?.0, Token::Scalar { .. }) {
            Content::Scalar { text: "".into(), tag }
        } else {
            match self.tokens.take()?.0 {
                Token::Scalar { text, plain } => {
                    Content::Scalar { text, tag: tag.or((!plain).then_some("str".into())) }
                }
                Token::Alias(name) => match self.anchors.get(name) {
                    Some(target) if self.open.contains(target) => return Err(error("anchor value contains itself")),
                    Some(target) => Content::Alias(*target),
                    None => return Err(error("unknown anchor referenced")),
                },
                _ => return Err(fault(line, "did not find expected node content")),
            }
        };
        self.add(content, line);
        Ok(())
    }

    fn collection(&mut self, empty: Content<'a>, line: usize, fill: fn(&mut Self) -> Step) -> Step {
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep());
        }
        self.add(empty, line);
        self.open.push(self.nodes.len() - 1);
        fill(self)?;
        self.open.pop();
        Ok(())
    }

    fn block_items(&mut self) -> Step {
        self.tokens.take()?;
        while self.eat(Mark::Dash)? {
            self.node_unless(&[Mark::Dash, Mark::BlockEnd], Place::Block)?;
        }
        self.expect(Mark::BlockEnd, "'-' indicator")
    }

    fn unindented_items(&mut self) -> Step {
        while self.eat(Mark::Dash)? {
            self.node_unless(&[Mark::Dash, Mark::Key, Mark::Value, Mark::BlockEnd], Place::Block)?;
        }
        Ok(())
    }

    fn block_members(&mut self) -> Step {
        self.tokens.take()?;
        while self.eat(Mark::Key)? {
            self.member(&[Mark::Key, Mark::Value, Mark::BlockEnd], Place::Member)?;
        }
        self.expect(Mark::BlockEnd, "key")
    }

    /// A key and its value, either of which is left out if one of `ends` comes in its place.
    fn member(&mut self, ends: &[Mark], place: Place) -> Step {
        self.node_unless(ends, place)?;
        if self.eat(Mark::Value)? {
            return self.node_unless(ends, place);
        }
        self.add_empty();
        Ok(())
    }

    fn flow_items(&mut self) -> Step {
        self.flow_entries(Mark::CloseBracket, "',' or ']'", |parser| {
            let line = parser.tokens.peek()?.1;
            if !parser.eat(Mark::Key)? {
                return parser.node(Place::Flow);
            }
            // `[a: b]` holds a mapping of one member.
            parser.collection(Content::Mapping(Vec::new()), line, |parser| {
                parser.member(&[Mark::Comma, Mark::CloseBracket], Place::Flow)
            })
        })
    }

    fn flow_members(&mut self) -> Step {
        self.flow_entries(Mark::CloseBrace, "',' or '}'", |parser| {
            if parser.eat(Mark::Key)? {
                return parser.member(&[Mark::Comma, Mark::CloseBrace], Place::Flow);
            }
            parser.node(Place::Flow)?;
            parser.add_empty();
            Ok(())
        })
    }

    fn flow_entries(&mut self, close: Mark, expected: &str, entry: fn(&mut Self) -> Step) -> Step {
        self.tokens.take()?;
        while !self.eat(close)? {
            entry(self)?;
            if !self.eat(Mark::Comma)? {
                return self.expect(close, expected);
            }
        }
        Ok(())
    }
}

/// The name of a tag in [`Content::Scalar`].
fn tag_name(tag: &Tag, handles: &HashMap<String, String>, line: usize) -> Result<Cow<'static, str>, DecodeError> {
    let prefix = match (tag.handle.as_deref(), tag.handle.as_ref().and_then(|handle| handles.get(handle))) {
        (_, Some(prefix)) => prefix.as_str(),
        (None, _) => "",
        (Some("!"), _) => "!",
        (Some("!!"), _) => STANDARD,
        _ => return Err(fault(line, "found undefined tag handle")),
    };
    // A prefix may be long, and is not to be copied for each node.
    let letters = prefix.chars().chain(tag.suffix.chars());
    let full: String = letters.take(STANDARD.len() + MAX_TAG_NAME).collect();
    Ok(full.strip_prefix(STANDARD).map_or("str".into(), |name| name.to_owned().into()))
}
