//! Fills `<references>` in a case's text.
//!
//! `<a.metadata.name>` reads a saved value, `<ab*3>` is `ababab`, and `<<` is a plain `<`.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 16;
const MAX_REPEATED_BYTES: usize = 64 << 20;

#[derive(Clone, Default)]
pub struct Variables {
    /// From the file. They may refer to other variables.
    declared: Map<String, Value>,
    /// From the server, so taken as they are.
    saved: Map<String, Value>,
}

impl Variables {
    pub fn new(declared: Map<String, Value>) -> Self {
        Self { declared, saved: Map::new() }
    }

    pub fn save(&mut self, name: &str, value: Value) {
        self.saved.insert(name.to_owned(), value);
    }

    /// A string that is one reference and nothing else becomes the value itself, of whatever type.
    pub fn fill(&self, template: &Value) -> Result<Value> {
        self.fill_at(template, 0)
    }

    pub fn text(&self, template: &str) -> Result<String> {
        self.text_at(template, 0)
    }

    fn fill_at(&self, template: &Value, depth: usize) -> Result<Value> {
        match template {
            Value::String(text) => match text.strip_prefix('<').and_then(|text| text.strip_suffix('>')) {
                Some(reference) if !reference.contains(['<', '>']) => self.resolve(reference, depth),
                _ => self.text_at(text, depth).map(Value::from),
            },
            Value::Array(items) => items.iter().map(|item| self.fill_at(item, depth)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| Ok((self.text_at(key, depth)?, self.fill_at(value, depth)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    fn text_at(&self, mut template: &str, depth: usize) -> Result<String> {
        let mut text = String::new();
        while let Some((before, after)) = template.split_once('<') {
            text += before;
            if let Some(rest) = after.strip_prefix('<') {
                text.push('<');
                template = rest;
                continue;
            }
            let (reference, rest) = after.split_once('>').with_context(|| format!("<{after} is not closed"))?;
            match self.resolve(reference, depth)? {
                Value::String(value) => text += &value,
                other => text += &other.to_string(),
            }
            template = rest;
        }
        Ok(text + template)
    }

    fn resolve(&self, reference: &str, depth: usize) -> Result<Value> {
        if let Some((unit, count)) = reference.rsplit_once('*') {
            let count: usize = count.parse().with_context(|| format!("<{reference}> has no count"))?;
            ensure!(unit.len().saturating_mul(count) <= MAX_REPEATED_BYTES, "<{reference}> is too long");
            return Ok(unit.repeat(count).into());
        }
        ensure!(depth < MAX_DEPTH, "<{reference}> refers to itself");
        let (name, path) = reference.split_once('.').unwrap_or((reference, ""));
        let root = match self.saved.get(name) {
            Some(saved) => saved.clone(),
            None => {
                self.fill_at(self.declared.get(name).with_context(|| format!("<{name}> is not set"))?, depth + 1)?
            }
        };
        let pointer = match path {
            "" => String::new(),
            "rv" => "/metadata/resourceVersion".into(),
            "uid" | "name" | "continue" => format!("/metadata/{path}"),
            _ => format!("/{}", path.replace('.', "/")),
        };
        root.pointer(&pointer).cloned().with_context(|| format!("<{reference}> is not in {:.300}", root.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn references_are_filled_or_refused() {
        let mut variables = Variables::new(serde_json::from_value(json!({"path": "/<a.rv>", "me": "<me>"})).unwrap());
        variables.save("a", json!({"metadata": {"resourceVersion": "7"}, "list": [1, "<none>"]}));
        for (template, expected) in [
            ("<path>/x", Some(json!("/7/x"))),
            ("<a.list>", Some(json!([1, "<none>"]))),
            ("<a.list.0><ab*2><<b>", Some(json!("1abab<b>"))),
            ("<a.missing>", None),
            ("<unset>", None),
            ("<me>", None),
            ("<a", None),
        ] {
            assert_eq!(variables.fill(&json!(template)).ok(), expected, "{template}");
        }
    }
}
