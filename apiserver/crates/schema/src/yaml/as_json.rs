//! Programs send their applies as compact JSON, which is also YAML and far quicker to read.

use memchr::memmem;

use crate::{Value, json};

/// YAML refuses a key of more than 1,024 characters, and JSON may spell a character in six.
const LONGEST_NAME: usize = 160;

/// `None` unless the text is JSON that YAML is sure to read the same way.
pub(super) fn parse(text: &[u8]) -> Option<Value> {
    let line = text.strip_suffix(b"\n").unwrap_or(text);
    let is_printable = line.iter().fold(true, |all, byte| all & (b' '..=b'~').contains(byte));
    // YAML has no surrogates, and counts the spaces before a colon towards the length of the key.
    let has = |part: &str| memmem::find(line, part.as_bytes()).is_some();
    if !line.starts_with(b"{") || !is_printable || [r"\ud", r"\uD", r"\/", " :"].into_iter().any(has) {
        return None;
    }
    let parsed = json::parse(line).ok()?;
    (parsed.strict_errors.is_empty() && is_plain(&parsed.value)).then_some(parsed.value)
}

/// YAML turns `1.0` into `1`, and merges what is under `<<`.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_i64(),
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(members) => {
            members.iter().all(|(name, value)| name.len() <= LONGEST_NAME && name != "<<" && is_plain(value))
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_taken_for_json_is_what_yaml_reads() {
        let parts = [
            r#""a""#,
            r#""y""#,
            r#""1""#,
            r#""\u003c""#,
            r#""\ud83d\ude00""#,
            r#""\/""#,
            r#""a\n\"\\\b\f""#,
            r#""<<""#,
            r#""a: #b""#,
            r#""\u0000""#,
            r#"" ""#,
            r#""""#,
            "1",
            "-0",
            "1.0",
            "1e3",
            "9223372036854775808",
            "true",
            "null",
            "[]",
            "{}",
            r#"[1, {"b":2}]"#,
            r#"{"a": 1}"#,
        ];
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let [a, b, c, d] = [12, parts.len(), 12, parts.len()].map(|count| parts[random.usize(..count)]);
            let text = format!("{{{a}:{b},{c}: {d}}}");
            let Some(value) = parse(text.as_bytes()) else { continue };
            let converted = crate::yaml::to_json(text.as_bytes()).unwrap();
            assert_eq!(json::parse(&converted.json).unwrap().value, value, "{text}");
            assert!(converted.strict_errors.is_empty(), "{text}");
            taken += 1;
        }
        assert!(taken > 500, "{taken}");
    }
}
