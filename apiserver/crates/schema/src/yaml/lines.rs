//! Where the parts of a document stand, for messages that name a line.

use super::document::{self, Content, Document};
use crate::error::DecodeError;

/// The line of a node, and those of its children. A member of a mapping stands where its key does.
#[derive(Debug, Default)]
pub struct Lines {
    line: usize,
    /// With their keys, which are empty in a sequence.
    children: Vec<(String, Lines)>,
}

impl Lines {
    /// Of the first document in `text`.
    pub fn of(text: &str) -> Result<Self, DecodeError> {
        let nodes = document::parse(text)?;
        Ok(nodes.first().map_or_else(Lines::default, |root| walk(&nodes, 0, root.line)))
    }

    pub fn line(&self) -> usize {
        self.line.max(1)
    }

    /// `None` for what an alias or a merge brought in.
    pub fn member(&self, key: &str) -> Option<&Lines> {
        self.children.iter().find(|(name, _)| name == key).map(|(_, lines)| lines)
    }

    pub fn item(&self, index: usize) -> Option<&Lines> {
        self.children.get(index).map(|(_, lines)| lines)
    }
}

fn walk(nodes: &Document<'_>, index: usize, line: usize) -> Lines {
    let member = |&[key, value]: &[usize; 2]| match &nodes[key].content {
        Content::Scalar { text, .. } => Some((text.to_string(), walk(nodes, value, nodes[key].line))),
        _ => None,
    };
    let children = match &nodes[index].content {
        Content::Sequence(items) => items.iter().map(|&at| (String::new(), walk(nodes, at, nodes[at].line))).collect(),
        Content::Mapping(pairs) => pairs.as_chunks().0.iter().filter_map(member).collect(),
        _ => Vec::new(),
    };
    Lines { line, children }
}
