//! The syntax of kubectl's JSONPath, as far as telling a path from other text.

/// Characters that end a field's name.
const DELIMITERS: &[char] = &[' ', '\t', '\r', '\n', '.', ',', '[', ']', '$', '@', '{', '}'];

/// Checks the text that would stand between braces, such as `spec.containers[0].name`.
pub(crate) fn check(path: &str) -> Result<(), String> {
    let mut rest = path;
    while let Some(first) = rest.chars().next() {
        let tail = &rest[first.len_utf8()..];
        rest = match first {
            // What follows the closing brace is plain text.
            '}' => break,
            '\r' | '\n' => return Err("unclosed action".into()),
            ' ' | '$' | '@' => tail,
            '.' if tail.starts_with("...") => return Err("invalid multiple recursive descent".into()),
            '.' => tail.trim_start_matches(|c| !DELIMITERS.contains(&c)),
            '[' if tail.starts_with("?(") => tail.split_once(")]").ok_or("unterminated filter")?.1,
            '[' => {
                let (indices, after) = tail.split_once(']').ok_or("unterminated array")?;
                indices.split(',').try_for_each(|index| check_index(index.trim()))?;
                after
            }
            '"' | '\'' => tail.split_once(first).ok_or("unterminated quoted string")?.1,
            '+' | '-' | '0'..='9' => {
                let after = tail.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
                let number = &rest[..rest.len() - after.len()];
                number.parse::<f64>().map_err(|_| format!("cannot parse number {number}"))?;
                after
            }
            _ if first == '_' || first.is_alphanumeric() => tail.trim_start_matches(|c| !DELIMITERS.contains(&c)),
            _ => return Err(format!("unrecognized character in action: U+{:04X} {first:?}", u32::from(first))),
        };
    }
    Ok(())
}

/// A wildcard, a quoted key, a position or a slice.
fn check_index(index: &str) -> Result<(), String> {
    let is_key = index.strip_prefix('\'').and_then(|key| key.strip_suffix('\'')).is_some_and(|key| !key.contains('\''));
    let is_slice = index.splitn(3, ':').all(|bound| bound.is_empty() || bound.parse::<i64>().is_ok());
    if index == "*" || is_key || is_slice { Ok(()) } else { Err(format!("invalid array index {index}")) }
}
