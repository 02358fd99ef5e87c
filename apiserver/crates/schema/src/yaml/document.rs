//! Parses the first document of a stream into nodes, with aliases as references.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, options};

use super::error;
use crate::error::DecodeError;
use crate::normalize::{MAX_DEPTH, too_deep};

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

enum Failure {
    Syntax(ScanError),
    Other(DecodeError),
}

/// How many bytes may be parsed again after respellings, each of which starts the parser anew.
const REPARSE_BUDGET: usize = 16 << 20;

/// Hands the document to `consume`, since it may borrow from a respelt copy of the text.
pub(super) fn read<T>(text: &str, consume: fn(&Document<'_>) -> Result<T, DecodeError>) -> Result<T, DecodeError> {
    let (mut text, mut reparsed) = (Cow::Borrowed(text), 0);
    loop {
        let cause = match parse(&text) {
            Ok(document) => return consume(&document),
            Err(Failure::Other(cause)) => return Err(cause),
            Err(Failure::Syntax(cause)) => cause,
        };
        reparsed += text.len();
        match respell(&text, &cause) {
            Some(respelt) if reparsed <= REPARSE_BUDGET => text = respelt.into(),
            _ => return Err(error(format!("line {}: {}", cause.marker().line(), cause.info()))),
        }
    }
}

/// The parser follows YAML 1.2, which refuses two things that manifests have: `[cat, -]` and `"text"#comment`.
fn respell(text: &str, cause: &ScanError) -> Option<String> {
    let (before, after) = text.split_at_checked(cause.marker().byte_offset()?)?;
    match cause.kind() {
        ErrorKind::CommentNotSeparated => Some(format!("{before} #{}", after.strip_prefix('#')?)),
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => Some(format!("{before}'-'{}", after.strip_prefix('-')?)),
        _ => None,
    }
}

fn parse(text: &str) -> Result<Document<'_>, Failure> {
    let options = options! {
        emit_comments: false,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        bom_inside_document_as_content: true,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    let mut nodes = Document::new();
    let mut open: Vec<usize> = Vec::new();
    let mut anchors = HashMap::new();
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(Failure::Syntax)?;
        let anchor = event.anchor_id();
        let content = match event {
            Event::Scalar { value, style, tag, .. } => {
                let standard = tag.as_ref().and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
                let plain = matches!(style, ScalarStyle::Plain { .. });
                let verbatim = (tag.is_some() || !plain).then_some("str".into());
                // The parser stands a tilde in for a scalar that is left out.
                let text = if plain && span.is_empty() { "".into() } else { value };
                Content::Scalar { text, tag: standard.map(|name| name.into_owned().into()).or(verbatim) }
            }
            Event::SequenceStart { .. } => Content::Sequence(Vec::new()),
            Event::MappingStart { .. } => Content::Mapping(Vec::new()),
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(target) if open.contains(target) => {
                    return Err(Failure::Other(error("anchor value contains itself")));
                }
                Some(target) => Content::Alias(*target),
                None => return Err(Failure::Other(error("unknown anchor referenced"))),
            },
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                open.pop();
                continue;
            }
            Event::DocumentEnd { .. } => break,
            _ => continue,
        };
        let index = nodes.len();
        if let Some(Content::Sequence(children) | Content::Mapping(children)) =
            open.last().map(|parent| &mut nodes[*parent].content)
        {
            children.push(index);
        }
        if matches!(content, Content::Sequence(_) | Content::Mapping(_)) {
            open.push(index);
        }
        if open.len() > MAX_DEPTH {
            return Err(Failure::Other(too_deep()));
        }
        anchors.extend(anchor.map(|anchor| (anchor, index)));
        nodes.push(Node { line: span.start.line(), content });
    }
    Ok(nodes)
}
