//! Paths as Go's servers and clients tidy them before use.

/// An absolute path without `.`, `..`, empty segments or a final slash.
pub(crate) fn clean(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("/{}", segments.join("/"))
}

/// Like [`clean`], but a final slash stays.
pub(crate) fn clean_keeping_slash(path: &str) -> String {
    let cleaned = clean(path);
    if path.ends_with('/') && cleaned != "/" { cleaned + "/" } else { cleaned }
}
