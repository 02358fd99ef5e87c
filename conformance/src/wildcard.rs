//! Text patterns, in which `...` stands for any text.

pub fn is_like(text: &str, pattern: &str) -> bool {
    let mut parts = pattern.split("...").collect::<Vec<_>>().into_iter();
    let Some(mut rest) = parts.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    // A bare `...` asks for a value, and the empty string is none.
    rest.ends_with(last) && !text.is_empty()
}
