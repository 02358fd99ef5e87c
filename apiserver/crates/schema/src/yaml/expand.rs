//! Turns nodes into a JSON value: resolves scalars, follows aliases within a budget and applies merge keys.

use std::collections::HashSet;

use super::document::{Content, Document};
use super::error;
use super::plain::Scalar;
use crate::error::{DecodeError, quote};
use crate::normalize::{MAX_DEPTH, MAX_STRICT_ERRORS, too_deep};
use crate::{Members, Value};

/// What aliases may add to a document, in bytes of text. A node counts as [`NODE_COST`] besides its text.
const ALIAS_BUDGET: usize = 16 << 20;
const NODE_COST: usize = 40;

pub(super) fn expand(document: &Document<'_>) -> Result<(Value, Vec<String>), DecodeError> {
    let budget = ALIAS_BUDGET + document.iter().map(|node| cost(&node.content)).sum::<usize>();
    let mut expander = Expander { document, budget, repeated: Vec::new() };
    let value = if document.is_empty() { Value::Null } else { expander.value(0, 0)? };
    Ok((value, expander.repeated))
}

fn cost(content: &Content<'_>) -> usize {
    match content {
        Content::Scalar { text, .. } => NODE_COST + text.len(),
        _ => NODE_COST,
    }
}

struct Expander<'a> {
    document: &'a Document<'a>,
    budget: usize,
    repeated: Vec<String>,
}

#[derive(Default)]
struct Mapping {
    values: Members,
    /// Keys that were no strings. `1` and `"1"` are one member in JSON, but no repetition in YAML.
    converted: HashSet<String>,
}

impl<'a> Expander<'a> {
    /// Pays for a node and gives its content, or that of the node it stands for.
    fn visit(&mut self, index: usize, depth: usize) -> Result<&'a Content<'a>, DecodeError> {
        let content = match &self.document[index].content {
            Content::Alias(target) => &self.document[*target].content,
            content => content,
        };
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        self.budget =
            self.budget.checked_sub(cost(content)).ok_or_else(|| error("document contains excessive aliasing"))?;
        Ok(content)
    }

    fn value(&mut self, index: usize, depth: usize) -> Result<Value, DecodeError> {
        match self.visit(index, depth)? {
            Content::Scalar { text, tag } => Scalar::resolve(text, tag.as_deref())?.into_json(),
            Content::Sequence(children) => {
                let mut items = Vec::with_capacity(children.len());
                for child in children {
                    items.push(self.value(*child, depth + 1)?);
                }
                Ok(items.into())
            }
            Content::Mapping(children) => {
                let mut members = Mapping::default();
                self.fill(&mut members, children, depth + 1)?;
                Ok(Value::Object(members.values))
            }
            Content::Alias(_) => Err(error("an alias cannot stand for another alias")),
        }
    }

    fn fill(&mut self, members: &mut Mapping, children: &[usize], depth: usize) -> Result<(), DecodeError> {
        for &[key, value] in children.as_chunks().0 {
            let Content::Scalar { text, tag } = self.visit(key, depth)? else {
                return Err(error("invalid map key: a sequence or a mapping"));
            };
            if text == "<<" && tag.as_deref().is_none_or(|tag| tag == "merge") {
                self.merge(members, value, depth, true)?;
            } else {
                let member = self.value(value, depth)?;
                self.insert(members, Scalar::resolve(text, tag.as_deref())?, member, self.document[value].line)?;
            }
        }
        Ok(())
    }

    /// Merged members replace those before them. Of several merged mappings the first wins.
    fn merge(&mut self, members: &mut Mapping, source: usize, depth: usize, several: bool) -> Result<(), DecodeError> {
        let written_out = matches!(self.document[source].content, Content::Sequence(_));
        match self.visit(source, depth)? {
            Content::Mapping(children) => self.fill(members, children, depth + 1),
            Content::Sequence(sources) if several && written_out => {
                sources.iter().rev().try_for_each(|source| self.merge(members, *source, depth + 1, false))
            }
            _ => Err(error("map merge requires map or sequence of maps as the value")),
        }
    }

    fn insert(&mut self, members: &mut Mapping, key: Scalar, value: Value, line: usize) -> Result<(), DecodeError> {
        let is_string = matches!(key, Scalar::String(_));
        let name = key.into_key()?;
        let repeated = match is_string {
            true => members.values.contains_key(&name) && !members.converted.contains(&name),
            false => !members.converted.insert(name.clone()),
        };
        if repeated && self.repeated.len() < MAX_STRICT_ERRORS {
            let shown = if is_string { quote(&name) } else { name.clone() };
            self.repeated.push(format!("line {line}: key {shown} already set in map"));
        }
        members.values.insert(name, value);
        Ok(())
    }
}
