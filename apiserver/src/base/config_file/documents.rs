//! Splits a file into its documents: those of a YAML stream, or JSON objects one after another.

use serde::de::IgnoredAny;

/// Each with the line at which it starts. Some may hold nothing but comments. `text` has `\n` as its only line end.
pub(crate) fn split(text: &str) -> Vec<(usize, &str)> {
    let mut documents = Vec::new();
    let (mut start, mut first_line, mut end, mut has_begun) = (0, 1, 0, false);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let is_marker = |marker| line.strip_prefix(marker).is_some_and(|rest| rest.chars().take(1).all(is_gap));
        // Comments and directives before a `---` belong to the document that it opens.
        if is_marker("---") && has_begun {
            split_json(first_line, &text[start..end], &mut documents);
            (start, first_line) = (end, number);
        }
        end += line.len();
        has_begun |= !line.starts_with('%') && !is_empty(line);
        if is_marker("...") {
            let content = if has_begun { &text[start..end - line.len()] } else { "" };
            split_json(first_line, content, &mut documents);
            (start, first_line, has_begun) = (end, number + 1, false);
        }
    }
    split_json(first_line, &text[start..], &mut documents);
    documents
}

fn is_gap(letter: char) -> bool {
    matches!(letter, ' ' | '\t' | '\n')
}

fn is_empty(line: &str) -> bool {
    line.trim_start_matches(is_gap).chars().next().is_none_or(|first| first == '#')
}

/// A YAML parser would stop after the first object, and say nothing of the others.
fn split_json<'a>(mut line: usize, mut text: &'a str, documents: &mut Vec<(usize, &'a str)>) {
    loop {
        let opening = text.split_inclusive('\n').take_while(|line| is_empty(line) || line.trim_end() == "---");
        let opening: usize = opening.map(str::len).sum();
        let mut values = serde_json::Deserializer::from_str(&text[opening..]).into_iter::<IgnoredAny>();
        if !text[opening..].trim_start().starts_with('{') || !matches!(values.next(), Some(Ok(_))) {
            return documents.push((line, text));
        }
        let (taken, rest) = text.split_at(opening + values.byte_offset());
        documents.push((line + taken[..opening].matches('\n').count(), &taken[opening..]));
        (line, text) = (line + taken.matches('\n').count(), rest);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_document_is_found_with_its_line() {
        let check = |text, expected: &[(usize, &str)]| {
            let mut found = super::split(text);
            found.retain(|(_, document)| !document.trim().is_empty());
            assert_eq!(found, expected, "{text:?}");
        };
        check("a: 1\n--- # b\nb: |\n  ---\n----: 1", &[(1, "a: 1\n"), (2, "--- # b\nb: |\n  ---\n----: 1")]);
        check("# a\n%YAML 1.1\n---\na: 1\n...\nb: 2\n", &[(1, "# a\n%YAML 1.1\n---\na: 1\n"), (6, "b: 2\n")]);
        check("---\n---\na: 1", &[(1, "---\n"), (2, "---\na: 1")]);
        check("\n{\n}{}\n{\"a\"", &[(2, "{\n}"), (3, "{}"), (3, "\n{\"a\"")]);
        check("{a: 1}\n---\n{}\n{}", &[(1, "{a: 1}\n"), (3, "{}"), (4, "{}")]);
    }
}
