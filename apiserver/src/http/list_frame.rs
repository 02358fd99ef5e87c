//! What stands before, between and after the pieces of a streamed list, so that they add up to the whole document.

use coracle_registry::ApiError;
use coracle_schema::{json, yaml};

use super::media::{Encoding, Format};

pub(super) struct Frame {
    format: Format,
    /// Empty once it has been sent.
    head: Vec<u8>,
    tail: Vec<u8>,
    has_items: bool,
    /// In protobuf, how many bytes of items the head still promises.
    owed: Option<usize>,
}

fn split_last(text: &[u8], mark: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let at = text.windows(mark.len()).rposition(|window| window == mark)?;
    Some((text[..at].to_vec(), text[at + mark.len()..].to_vec()))
}

impl Frame {
    pub(super) fn binary(format: Format, [head, tail]: [Vec<u8>; 2], length: usize) -> Self {
        Frame { format, head, tail, has_items: false, owed: Some(length) }
    }

    /// From the compact JSON of the list without its items.
    pub(super) fn text(format: Format, empty_list: Vec<u8>) -> Result<Self, ApiError> {
        let is_yaml = format.encoding == Encoding::Yaml;
        let parts = split_last(&format.finish(empty_list), if is_yaml { b" []\n" } else { b"[]" });
        let (mut head, after) = parts.ok_or_else(|| ApiError::internal("a list has no place for its items"))?;
        head.push(if is_yaml { b'\n' } else { b'[' });
        let closing: &[u8] = match (is_yaml, format.pretty) {
            (true, _) => b"",
            (_, true) => b"\n  ]",
            _ => b"]",
        };
        Ok(Frame { format, head, tail: [closing, &after].concat(), has_items: false, owed: None })
    }

    /// `items` is what [`super::render::Renderer::items`] made.
    pub(super) fn piece(&mut self, mut items: Vec<u8>, is_last: bool) -> Result<Vec<u8>, ApiError> {
        if let Some(owed) = &mut self.owed {
            let rest = owed.checked_sub(items.len()).filter(|rest| !is_last || *rest == 0);
            *owed = rest.ok_or_else(|| ApiError::internal("the list changed between two readings"))?;
        } else if !items.is_empty() {
            items = self.styled(items)?;
            self.has_items = true;
        }
        if !self.head.is_empty() {
            items.splice(..0, std::mem::take(&mut self.head));
        }
        if is_last {
            items.append(&mut self.tail);
        }
        Ok(items)
    }

    /// Each item comes with a comma before it.
    fn styled(&self, mut items: Vec<u8>) -> Result<Vec<u8>, ApiError> {
        let array = |items: &[u8]| [b"[", &items[1..], b"]"].concat();
        if self.format.encoding == Encoding::Yaml {
            return Ok(yaml::encode(&json::read(&array(&items)).map_err(ApiError::internal)?));
        }
        if self.format.pretty {
            // Two levels deep, as in the whole document.
            let indented = json::indent(&[b"[", &array(&items)[..], b"]"].concat());
            items = [b",", &indented["[\n  [".len()..indented.len() - "\n  ]\n]".len()]].concat();
        }
        if !self.has_items {
            items.remove(0);
        }
        Ok(items)
    }
}
