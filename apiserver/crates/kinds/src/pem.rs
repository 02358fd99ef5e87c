//! Finds the blocks in PEM text. What lies between them is skipped.

use base64::prelude::{BASE64_STANDARD, Engine};

const BEGIN: &str = "-----BEGIN ";

/// From one opening marker to the next, whether or not it is well formed.
pub struct Block<'a> {
    pub line: usize,
    pub label: &'a str,
    pub text: &'a str,
    starts_its_line: bool,
}

/// A well-formed block.
pub(crate) struct Decoded<'a> {
    pub(crate) label: &'a str,
    pub(crate) has_headers: bool,
    pub(crate) der: Vec<u8>,
}

pub fn blocks(text: &str) -> impl Iterator<Item = Block<'_>> {
    let mut counted = (0, 1);
    text.match_indices(BEGIN).map(move |(start, _)| {
        counted = (start, counted.1 + text[counted.0..start].matches('\n').count());
        let after = &text[start + BEGIN.len()..];
        let end = start + BEGIN.len() + after.find(BEGIN).unwrap_or(after.len());
        let label = after.split_once("-----").map_or("", |(label, _)| label);
        let starts_its_line = start == 0 || text[..start].ends_with('\n');
        Block { line: counted.1, label, text: &text[start..end], starts_its_line }
    })
}

/// As in Go, a damaged block counts as text between the others.
pub(crate) fn decode(text: &str) -> Vec<Decoded<'_>> {
    blocks(text).filter(|block| block.starts_its_line).filter_map(Block::decode).collect()
}

impl<'a> Block<'a> {
    fn decode(self) -> Option<Decoded<'a>> {
        let mut lines = self.text.lines().map(|line| line.trim_end_matches([' ', '\t']));
        let label = lines.next()?.strip_prefix(BEGIN)?.strip_suffix("-----")?;
        let (mut has_headers, mut body) = (false, String::new());
        for line in lines {
            match line.strip_prefix("-----END ").and_then(|rest| rest.strip_suffix("-----")) {
                Some(end) if end != label => return None,
                Some(_) => return Some(Decoded { label, has_headers, der: BASE64_STANDARD.decode(body).ok()? }),
                None if body.is_empty() && line.contains(':') => has_headers = true,
                None => body.extend(line.split_ascii_whitespace()),
            }
        }
        None
    }
}
