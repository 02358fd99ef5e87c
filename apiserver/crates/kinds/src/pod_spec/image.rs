//! Image references, read far enough to choose a pull policy: `[registry[:port]/]path[:tag][@digest]`.

const MAX_PATH: usize = 255;

/// Whether a reference is well formed and names the tag `latest`, as one with neither tag nor digest does.
pub(super) fn is_latest(reference: &str) -> bool {
    let (tagged, digest) = reference.split_once('@').map_or((reference, None), |(name, digest)| (name, Some(digest)));
    let name = match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, "latest")) => name,
        None if digest.is_none() => tagged,
        _ => return false,
    };
    // A bare image ID would be mistaken for a name.
    !is_hex(reference, 64) && digest.is_none_or(is_digest) && is_name(name)
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(digest: &str) -> bool {
    let algorithms = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)];
    algorithms.iter().any(|(prefix, length)| digest.strip_prefix(prefix).is_some_and(|hex| is_hex(hex, *length)))
}

fn is_name(name: &str) -> bool {
    let is_path = |path: &str| path.len() <= MAX_PATH && path.split('/').all(is_path_component);
    let names_a_host =
        |first: &str| first == "localhost" || first.contains(['.', ':']) || first != first.to_lowercase();
    match name.split_once('/') {
        None => is_path(&format!("library/{name}")),
        Some((first, path)) if names_a_host(first) && is_registry(first) => is_path(path),
        Some(_) => is_path(name),
    }
}

fn is_path_component(component: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    component.starts_with(is_plain) && component.ends_with(is_plain) && component.split(is_plain).all(is_separator)
}

fn is_registry(registry: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = registry.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(registry, |(host, _)| host);
    if let Some(address) = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        return !address.is_empty() && address.chars().all(|c| c.is_ascii_hexdigit() || c == ':');
    }
    host.split('.').all(|label| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}
