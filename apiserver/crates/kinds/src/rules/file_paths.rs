//! Paths of files that must stay inside a volume. The rules suit [`crate::FieldErrors::check`].

use super::names::unless;

pub(crate) fn no_backsteps(path: &str) -> Vec<String> {
    unless(path.split('/').all(|part| part != ".."), || "must not contain '..'".to_owned())
}

/// A relative path that only goes down.
pub(crate) fn descending(path: &str) -> Vec<String> {
    [unless(!path.starts_with('/'), || "must be a relative path".to_owned()), no_backsteps(path)].concat()
}

/// A descending path that keeps clear of the `..data` names, which the kubelet uses for atomic updates.
pub(crate) fn unreserved(path: &str) -> Vec<String> {
    let reserved = path.starts_with("..") && !path.starts_with("../");
    [descending(path), unless(!reserved, || "must not start with '..'".to_owned())].concat()
}
