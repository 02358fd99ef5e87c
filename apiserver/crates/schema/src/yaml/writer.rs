//! Writes a value as block YAML that readers of YAML 1.1 and 1.2 both read back unchanged.

use super::{is_allowed, plain};
use crate::Value;
use crate::error::quote;
use crate::json::float_text;

/// A longer key needs the explicit `? ` form.
const LONGEST_SIMPLE_KEY: usize = 128;

/// Writes one document, with sorted keys and a line break at the end.
pub fn encode(value: &Value) -> Vec<u8> {
    let mut out = String::new();
    write_node(&mut out, value, 0);
    out.into_bytes()
}

/// Writes from the present place on the line to the end of the node's last line. Later lines start at `indent`.
fn write_node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                begin_line(out, indent);
                out.push_str("- ");
                write_node(out, item, indent + 2);
            }
        }
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                write_key(out, key, indent);
                let has_children = match member {
                    Value::Array(items) => !items.is_empty(),
                    Value::Object(members) => !members.is_empty(),
                    _ => false,
                };
                out.push(if has_children { '\n' } else { ' ' });
                write_node(out, member, if member.is_array() { indent } else { indent + 2 });
            }
        }
        Value::String(text) if indent > 0 && fits_literal_block(text) => write_literal_block(out, text, indent),
        Value::String(text) => out.extend([&inline(text), "\n"]),
        Value::Number(number) if number.is_f64() => {
            // YAML 1.1 knows no exponent without a point.
            let text = float_text(number.as_f64().unwrap_or_default());
            out.extend([&if text.contains('.') { text } else { text.replace('e', ".0e") }, "\n"]);
        }
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn begin_line(out: &mut String, indent: usize) {
    if out.ends_with('\n') {
        out.extend(std::iter::repeat_n(' ', indent));
    }
}

fn write_key(out: &mut String, key: &str, indent: usize) {
    begin_line(out, indent);
    let key = inline(key);
    if key.len() > LONGEST_SIMPLE_KEY {
        out.extend(["? ", &key, "\n"]);
        begin_line(out, indent);
    } else {
        out.push_str(&key);
    }
    out.push(':');
}

fn needs_escape(letter: char) -> bool {
    !is_allowed(letter) || matches!(letter, '\t' | '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn inline(text: &str) -> String {
    if text.contains(needs_escape) || might_be_no_string(text) {
        // Go's escapes are a subset of YAML's.
        return quote(text).replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff");
    }
    let starts_with_syntax = match text.as_bytes() {
        [b'-' | b'?' | b':'] | [b'-' | b'?' | b':', b' ', ..] => true,
        [first, ..] if b" ,[]{}#&*!|>'\"%@`".contains(first) => true,
        _ => text.starts_with("---") || text.starts_with("..."),
    };
    if starts_with_syntax || text.ends_with([' ', ':']) || text.contains(": ") || text.contains(" #") {
        return format!("'{}'", text.replace('\'', "''"));
    }
    text.to_owned()
}

/// Covers other readers too, which know dates, base 60 and numbers of any size.
fn might_be_no_string(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let only = |text: &str, letters: &str| text.chars().all(|one| one.is_ascii_digit() || letters.contains(one));
    let numeric = unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.' || first == '_')
        && unsigned.matches('.').count() <= 1
        && (only(unsigned, "_:.eE+-tTZ ob")
            || unsigned.strip_prefix("0x").is_some_and(|hex| only(hex, "_abcdefABCDEF")));
    numeric || matches!(text, "<<" | "=") || plain::implicit(text).is_some()
}

fn fits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.split('\n').any(|line| line.ends_with([' ', '\t']))
        && !text.contains(|letter| needs_escape(letter) && letter != '\n' && letter != '\t')
}

fn write_literal_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(match text.strip_suffix('\n') {
        None => "|-\n",
        Some(body) if body.ends_with('\n') => "|+\n",
        Some(_) => "|\n",
    });
    for line in text.split_terminator('\n') {
        begin_line(out, if line.is_empty() { 0 } else { indent });
        out.extend([line, "\n"]);
    }
}
