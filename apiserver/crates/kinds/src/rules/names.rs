//! The forms that names, keys and label values must have. Each rule returns its problems: none for good text.

/// Ends the names of the webhook configurations, policies and bindings that a server reads from files.
pub const MANIFEST_SUFFIX: &str = ".static.k8s.io";

/// The rule for a kind's `metadata.name`. With `prefix`, the text is a `generateName` that will get a suffix.
pub type NameRule = fn(name: &str, prefix: bool) -> Vec<String>;

pub(crate) const LABEL_PATTERN: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const QUALIFIED_PATTERN: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const QUALIFIED_FORM: &str =
    "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character";
const QUALIFIED_EXAMPLES: &[&str] = &["MyName", "my.name", "123-abc"];

/// One problem, unless `valid`.
pub(crate) fn unless(valid: bool, problem: impl FnOnce() -> String) -> Vec<String> {
    if valid { Vec::new() } else { vec![problem()] }
}

/// The frame, odd spacing included, in which Kubernetes explains a pattern.
pub(crate) fn pattern_message(rule: &str, examples: &[&str], pattern: &str) -> String {
    let examples: Vec<String> = examples.iter().map(|example| format!("'{example}', ")).collect();
    let examples = if examples.is_empty() { String::new() } else { format!("e.g. {}", examples.join(" or ")) };
    format!("{rule} ({examples}regex used for validation is '{pattern}')")
}

pub(crate) fn at_most(text: &str, max: usize) -> Vec<String> {
    unless(text.len() <= max, || format!("must be no more than {max} characters"))
}

/// The same limit, in the words for labels.
fn at_most_bytes(text: &str, max: usize) -> Vec<String> {
    unless(text.len() <= max, || format!("must be no more than {max} bytes"))
}

/// Whether `text` starts and ends with an `edge` character, and has only those and `inner` ones between.
#[inline]
fn is_word(text: &str, edge: impl Fn(&u8) -> bool, inner: impl Fn(&u8) -> bool) -> bool {
    let text = text.as_bytes();
    text.first().is_some_and(&edge) && text.last().is_some_and(&edge) && text.iter().all(|it| edge(it) || inner(it))
}

pub(crate) fn is_lower_word(text: &str) -> bool {
    is_word(text, |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'), |byte| *byte == b'-')
}

fn is_mixed_word(text: &str) -> bool {
    is_word(text, u8::is_ascii_alphanumeric, |byte| matches!(byte, b'-' | b'_' | b'.'))
}

/// RFC 1123.
pub fn dns_label(text: &str) -> Vec<String> {
    let mut problems = at_most(text, 63);
    problems.extend(unless(is_lower_word(text), || {
        if text.split('.').all(is_lower_word) {
            return "must not contain dots".to_owned();
        }
        pattern_message(
            "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and \
             end with an alphanumeric character",
            &["my-name", "123-abc"],
            LABEL_PATTERN,
        )
    }));
    problems
}

/// RFC 1123.
pub fn dns_subdomain(text: &str) -> Vec<String> {
    subdomain_within(text, at_most)
}

fn subdomain_within(text: &str, limit: fn(&str, usize) -> Vec<String>) -> Vec<String> {
    let mut problems = limit(text, 253);
    problems.extend(unless(text.split('.').all(is_lower_word), || {
        pattern_message(
            "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must \
             start and end with an alphanumeric character",
            &["example.com"],
            &format!(r"{LABEL_PATTERN}(\.{LABEL_PATTERN})*"),
        )
    }));
    problems
}

/// A DNS label that starts with a letter.
pub fn dns_1035_label(text: &str) -> Vec<String> {
    let mut problems = at_most(text, 63);
    problems.extend(unless(is_lower_word(text) && text.starts_with(|c: char| c.is_ascii_lowercase()), || {
        pattern_message(
            "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic \
             character, and end with an alphanumeric character",
            &["my-name", "abc-123"],
            "[a-z]([-a-z0-9]*[a-z0-9])?",
        )
    }));
    problems
}

/// The name of a kind.
pub(crate) fn mixed_case_label(text: &str) -> Vec<String> {
    let problems = dns_1035_label(&text.to_lowercase());
    unless(problems.is_empty(), || format!("may have mixed case, but should otherwise match: {}", problems.join(",")))
}

/// A label's key and the like: `name` or `example.com/name`.
pub fn qualified_name(text: &str) -> Vec<String> {
    let form = || pattern_message(QUALIFIED_FORM, QUALIFIED_EXAMPLES, QUALIFIED_PATTERN);
    let non_empty = |part: &str| unless(!part.is_empty(), || "must be non-empty".to_owned());
    let (prefix_problems, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let suffix = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a valid label key {} {suffix}", form())];
        }
        Some(("", name)) => (non_empty(""), name),
        Some((prefix, name)) => (subdomain_within(prefix, at_most_bytes), name),
    };
    if prefix_problems.is_empty() && name.len() <= 63 && is_mixed_word(name) {
        return Vec::new();
    }
    let name_problems =
        [non_empty(name), at_most_bytes(name, 63), unless(is_mixed_word(name), form)].into_iter().flatten();
    let prefix_problems = prefix_problems.into_iter().map(|problem| format!("prefix part {problem}"));
    prefix_problems.chain(name_problems.map(|problem| format!("name part {problem}"))).collect()
}

pub fn label_value(text: &str) -> Vec<String> {
    let mut problems = at_most_bytes(text, 63);
    problems.extend(unless(text.is_empty() || is_mixed_word(text), || {
        pattern_message(
            "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must \
             start and end with an alphanumeric character",
            &["MyValue", "my_value", "12345"],
            &format!("({QUALIFIED_PATTERN})?"),
        )
    }));
    problems
}

pub(crate) fn is_c_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A key of a ConfigMap or Secret, which becomes a file name.
pub fn config_key(text: &str) -> Vec<String> {
    let mut problems = at_most(text, 253);
    let plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    problems.extend(unless(plain, || {
        pattern_message(
            "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
            &["key.name", "KEY_NAME", "key-name"],
            "[-._a-zA-Z0-9]+",
        )
    }));
    match text {
        "." | ".." => problems.push(format!("must not be '{text}'")),
        _ if text.starts_with("..") => problems.push("must not start with '..'".to_owned()),
        _ => {}
    }
    problems
}

/// Applies `rule` to a name. A prefix may end in a dash, since more will follow.
pub(crate) fn as_name(name: &str, prefix: bool, rule: fn(&str) -> Vec<String>) -> Vec<String> {
    match name.strip_suffix('-') {
        // The reference overwrites the character before the dash too, and so never looks at it.
        Some(stem) if prefix && !stem.is_empty() => {
            rule(&format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)]))
        }
        _ => rule(name),
    }
}

pub fn subdomain_name(name: &str, prefix: bool) -> Vec<String> {
    as_name(name, prefix, dns_subdomain)
}

pub fn label_name(name: &str, prefix: bool) -> Vec<String> {
    as_name(name, prefix, dns_label)
}

/// The least that any name must be: safe as one segment of a URL's path.
pub fn path_segment_name(name: &str, prefix: bool) -> Vec<String> {
    if !prefix && matches!(name, "." | "..") {
        return vec![format!("may not be '{name}'")];
    }
    ['/', '%'].iter().filter(|&&c| name.contains(c)).map(|c| format!("may not contain '{c}'")).collect()
}
