//! Reads a few fields of a document, and only checks the syntax of the rest.

use super::scanner::{Scanner, Token};
use super::{STORED_DEPTH, read};
use crate::error::DecodeError;
use crate::path::names;
use crate::{Members, Value};

/// Which fields to read.
#[derive(Debug, Default)]
pub struct Picker {
    /// Whether all of the value is wanted.
    whole: bool,
    members: Vec<(String, Picker)>,
}

impl Picker {
    /// Each path is field names separated by dots.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut root = Picker::default();
        for path in paths {
            names(path).fold(&mut root, Picker::member).whole = true;
        }
        root
    }

    fn member(&mut self, name: &str) -> &mut Picker {
        let position = self.members.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.members.push((name.to_owned(), Picker::default()));
            self.members.len() - 1
        });
        &mut self.members[position].1
    }

    /// What [`read`] gives, without the fields that were not asked for.
    pub fn read(&self, text: &[u8]) -> Result<Value, DecodeError> {
        let mut scanner = Scanner::new(text, STORED_DEPTH);
        let value = self.pick(&mut scanner)?;
        scanner.finish().map(|()| value)
    }

    fn pick(&self, scanner: &mut Scanner<'_>) -> Result<Value, DecodeError> {
        if self.whole {
            return read(scanner.raw()?);
        }
        let token = scanner.token()?;
        if !matches!(token, Token::Object) {
            return scanner.skip(&token).map(|()| Value::Null);
        }
        let mut picked = Members::new();
        while let Some(key) = scanner.next_key()? {
            match self.members.iter().find(|(name, _)| *name == key) {
                Some((name, below)) => drop(picked.insert(name.clone(), below.pick(scanner)?)),
                None => drop(scanner.raw()?),
            }
        }
        Ok(picked.into())
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::json;

    #[test]
    fn only_the_named_fields_are_read_and_all_are_checked() {
        let picker = Picker::new(["a.b", "a.c.d", "e"]);
        let text = br#"{"a":{"b":{"x":[1]},"c":3,"y":"\"}"},"z":[{"e":1}],"e":"\u00e9"}"#;
        assert_eq!(picker.read(text).unwrap(), json!({"a": {"b": {"x": [1]}, "c": null}, "e": "é"}));
        for broken in [&br#"{"e":1,"z":[}"#[..], br#"{"e":1} x"#, br#"{"z":"\q"}"#, b""] {
            assert!(picker.read(broken).is_err());
        }
    }
}
