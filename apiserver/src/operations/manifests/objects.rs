//! The objects in a file, each with the place that a message about it names.

use std::sync::Arc;

use coracle_registry::meta;
use coracle_schema::yaml::{self, Lines};
use coracle_schema::{Value, json};

use crate::base::config_file::documents;
use crate::base::values::text;

/// What `kubectl get -o yaml` adds, and what would tie a file to one cluster at one moment.
const EXPORTED: [&str; 5] = ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"];
/// After so many bad parts, the rest of a file is left unread.
const MAX_FAULTS: usize = 100;

/// What is wrong at a line.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fault {
    pub(super) line: usize,
    pub(super) message: String,
}

/// The group, the kind, the namespace and the name.
pub(super) type Identity = [String; 4];

pub(super) struct Manifest {
    pub(super) value: Value,
    document: Arc<Document>,
    /// Its position in each List around it.
    position: Vec<usize>,
}

struct Document {
    first_line: usize,
    text: String,
    /// Only a message needs them.
    lines: std::sync::OnceLock<Lines>,
}

/// A bad document or item holds up no other.
pub(super) fn parse(text: &str) -> (Vec<Manifest>, Vec<Fault>) {
    let (mut manifests, mut faults) = (Vec::new(), Vec::new());
    for (first_line, text) in documents::split(text) {
        if faults.len() >= MAX_FAULTS {
            break;
        }
        match yaml::parse(text.as_bytes()) {
            Err(error) => faults.push(Fault::of_syntax(first_line, &error.to_string())),
            Ok(json::Decoded { strict_errors, .. }) if !strict_errors.is_empty() => {
                faults.push(Fault::of_syntax(first_line, &strict_errors[0]));
            }
            Ok(json::Decoded { value: Value::Null, .. }) => {}
            Ok(json::Decoded { value, .. }) => {
                let document = Arc::new(Document { first_line, text: text.to_owned(), lines: Default::default() });
                Manifest { value, document, position: Vec::new() }.unfold(&mut manifests, &mut faults);
            }
        }
    }
    (manifests, faults)
}

impl Fault {
    /// The parser counts lines from the start of the document.
    fn of_syntax(first_line: usize, message: &str) -> Self {
        let message = message.strip_prefix("yaml: ").unwrap_or(message);
        let placed = message.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
        let placed = placed.and_then(|(line, message)| Some((line.parse::<usize>().ok()?, message)));
        let (line, message) = placed.unwrap_or((1, message));
        Fault { line: first_line + line.saturating_sub(1), message: message.to_owned() }
    }
}

impl Manifest {
    fn unfold(mut self, manifests: &mut Vec<Manifest>, faults: &mut Vec<Fault>) {
        let (api_version, kind) = (self.api_version(), self.kind());
        let lacks = |field| format!("{field} is missing, or is no string");
        let problem = if !self.value.is_object() {
            "expected an object with apiVersion and kind".to_owned()
        } else if api_version.is_empty() || kind.is_empty() {
            lacks(if kind.is_empty() { "kind" } else { "apiVersion" })
        } else if let Some(of_items) = kind.strip_suffix("List").filter(|_| self.is_list()) {
            for (index, item) in self.value["items"].items().iter().enumerate() {
                if faults.len() >= MAX_FAULTS {
                    break;
                }
                let mut value = item.clone();
                // The API leaves the type out of the items of a PodList and its like.
                if value.is_object() && value["kind"].is_null() && !of_items.is_empty() {
                    value.set_type(api_version, of_items);
                }
                let position = [&self.position[..], &[index]].concat();
                Manifest { value, document: self.document.clone(), position }.unfold(manifests, faults);
            }
            return;
        } else if kind == "List" {
            "a List needs a list of items".to_owned()
        } else if self.name().is_empty() {
            lacks("metadata.name")
        } else if !matches!(self.value["metadata"]["namespace"], Value::Null | Value::String(_)) {
            "metadata.namespace is no string; put it in quotes".to_owned()
        } else {
            self.value["metadata"].make_object().retain(|field, _| !EXPORTED.contains(&field.as_str()));
            return manifests.push(self);
        };
        faults.push(Fault { line: self.line_of(""), message: problem });
    }

    fn is_list(&self) -> bool {
        self.value.get("items").is_some_and(|items| items.is_array() || items.is_null())
    }

    pub(super) fn api_version(&self) -> &str {
        text(&self.value["apiVersion"])
    }

    pub(super) fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub(super) fn kind(&self) -> &str {
        text(&self.value["kind"])
    }

    pub(super) fn name(&self) -> &str {
        meta(&self.value, "name")
    }

    /// If its kind has any.
    pub(super) fn namespace(&self) -> &str {
        Some(meta(&self.value, "namespace")).filter(|given| !given.is_empty()).unwrap_or("default")
    }

    pub(super) fn identity(&self) -> Identity {
        [self.group(), self.kind(), self.namespace(), self.name()].map(str::to_owned)
    }

    /// `field` is as for [`Self::line_of`].
    pub(super) fn fault(&self, field: &str, problem: &str) -> Fault {
        Fault { line: self.line_of(field), message: format!("{} {}: {problem}", self.kind(), self.name()) }
    }

    /// The line of as much as the file has of a path such as `spec.ports[0].name` or `.spec.containers[name="a"].image`.
    /// Other text may follow the path.
    pub(super) fn line_of(&self, path: &str) -> usize {
        let Document { first_line, text, lines } = &*self.document;
        let mut lines = lines.get_or_init(|| Lines::of(text).unwrap_or_default());
        for index in &self.position {
            lines = lines.member("items").and_then(|items| items.item(*index)).unwrap_or(lines);
        }
        let (mut value, mut path) = (&self.value, path);
        while let Some((inner, inner_lines, rest)) = step(value, lines, path) {
            (value, lines, path) = (inner, inner_lines, rest);
        }
        first_line + lines.line() - 1
    }
}

fn step<'a>(value: &'a Value, lines: &'a Lines, path: &'a str) -> Option<(&'a Value, &'a Lines, &'a str)> {
    let Some((selector, rest)) = path.strip_prefix('[').and_then(|path| path.split_once(']')) else {
        // A key may have dots of its own.
        let path = path.strip_prefix('.').unwrap_or(path);
        let ends = |rest: &&str| rest.is_empty() || rest.starts_with(['.', '[', ':']);
        let fits = |key: &&str| !key.is_empty() && path.strip_prefix(*key).filter(ends).is_some();
        let key = value.as_object()?.keys().map(|key| key.as_str()).filter(fits).max_by_key(|key| key.len())?;
        return Some((&value[key], lines.member(key)?, &path[key.len()..]));
    };
    let Some(items) = value.as_array() else { return Some((value.get(selector)?, lines.member(selector)?, rest)) };
    let index = selector.parse().ok().or_else(|| {
        let (key, wanted) = selector.split(',').next()?.split_once('=')?;
        let wanted = json::read(wanted.as_bytes()).ok()?;
        items.iter().position(|item| item[key] == wanted)
    })?;
    Some((items.get(index)?, lines.item(index)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_to_its_line() {
        let text = "# one\n---\n---\nkind: PodList\napiVersion: v1\nitems:\n- metadata:\n    name: a\n    labels:\n      \
                    a: b\n      a.b/c: d\n  spec:\n    containers:\n    - name: x\n    - name: z\n      image: 1\n";
        let (manifests, faults) = parse(text);
        assert_eq!((manifests[0].kind(), faults), ("Pod", vec![]));
        let cases = [
            ("", 7),
            ("metadata.labels[a.b/c]", 11),
            (".metadata.labels.a.b/c: expected", 11),
            ("spec.containers[1].ports", 15),
            (r#".spec.containers[name="z"].image: expected"#, 16),
            ("spec.containers[9]", 13),
        ];
        for (path, line) in cases {
            assert_eq!(manifests[0].line_of(path), line, "{path}");
        }
    }
}
