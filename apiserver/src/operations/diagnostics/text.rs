//! Makes other people's text safe to keep and to show.

use std::fmt::Write;

/// At most `limit` bytes of `text`, and a mark if there was more.
pub(crate) fn clipped(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    if kept.len() < text.len() { format!("{kept}...") } else { kept.to_owned() }
}

/// Spells out whatever a terminal would act on or hide: controls, line breaks, direction marks and the like.
pub(crate) fn inert(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if c.is_ascii_graphic() {
            out.push(c);
        } else {
            out.extend(c.escape_debug());
        }
    }
    out
}

/// The same JSON in printable ASCII. JSON itself asks for escapes only below the space.
pub(crate) fn ascii_json(json: &str) -> String {
    let mut out = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => out.push(byte.into()),
            _ => write!(out, "\\u{unit:04x}").unwrap_or_default(),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "é \"a\"\x1b[2J\r\n\x7f\u{9b}\u{202e}\u{2066}\u{200f}\u{2028}𝄞";

    #[test]
    fn nothing_is_left_for_a_terminal_to_act_on() {
        assert_eq!(inert(HOSTILE), r#"é "a"\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}\u{2066}\u{200f}\u{2028}𝄞"#);
        let json = ascii_json(&serde_json::to_string(HOSTILE).unwrap());
        assert!(json.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!([clipped("aéb", 2), clipped("aéb", 4)], ["a...", "aéb"]);
    }
}
