//! Files that a flag names, as people save them: a byte order mark and any kind of line end change nothing.

pub(crate) mod documents;
mod node;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use coracle_schema::yaml::{self, Lines};
use coracle_schema::{Value, json};
use serde::de::DeserializeOwned;

use self::node::Node;
pub(crate) use self::node::Spanned;
use crate::base::StartError;

const MAX_BYTES: u64 = 16 << 20;

/// Errors name the flag, the file and the line. They never quote the line, which may hold a secret.
pub(crate) struct ConfigFile {
    flag: &'static str,
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    pub(crate) fn read(flag: &'static str, path: &Path) -> Result<Self, StartError> {
        let mut file = ConfigFile { flag, path: path.to_owned(), text: String::new() };
        let mut content = Vec::new();
        let read = File::open(path).and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut content));
        if read.map_err(|error| file.problem(error))? as u64 > MAX_BYTES {
            return Err(file.problem(format_args!("it has more than {MAX_BYTES} bytes")));
        }
        file.text = text_of(&content).map_err(|problem| file.problem(problem))?;
        Ok(file)
    }

    /// With `\n` as the only line end.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Reads one YAML or JSON document. A field of type [`Spanned`] remembers its line for [`Self::problem_at`].
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, StartError> {
        let (value, lines) = self.document()?;
        T::deserialize(Node::root(&value, &lines)).map_err(|misfit| self.problem(misfit))
    }

    /// Like [`Self::parse`], for a file in which any misplaced word may be a key: an error quotes none of them.
    pub(crate) fn parse_secret<T: DeserializeOwned>(&self) -> Result<T, StartError> {
        let (value, lines) = self.document()?;
        T::deserialize(Node::root(&value, &lines)).map_err(|misfit| {
            let line = misfit.line.unwrap_or(1);
            self.problem(format_args!("line {line}: a field is unknown, missing or wrongly indented"))
        })
    }

    fn document(&self) -> Result<(Value, Lines), StartError> {
        let converted = yaml::to_json(self.text.as_bytes()).map_err(|error| self.problem(error))?;
        if let Some(repeated) = converted.strict_errors.first() {
            return Err(self.problem(repeated));
        }
        let value = json::read(&converted.json).map_err(|error| self.problem(error))?;
        if value.is_null() {
            return Err(self.problem("it is empty"));
        }
        let mut lines = (1..)
            .zip(self.text.lines())
            .filter(|(_, line)| !["", "#"].contains(&line.trim_start().get(..1).unwrap_or_default()));
        lines.next();
        if let Some(((line, _), _)) = lines.find(|(_, line)| line.trim_end() == "---").zip(lines.next()) {
            return Err(self.problem(format_args!("line {line}: a second document starts, and the file takes one")));
        }
        Ok((value, Lines::of(&self.text).map_err(|error| self.problem(error))?))
    }

    /// Checks an `apiVersion` or a `kind`.
    pub(crate) fn require(&self, found: &Spanned<String>, expected: &str) -> Result<(), StartError> {
        if found.value == expected { Ok(()) } else { Err(self.problem_at(found, format_args!("expected {expected}"))) }
    }

    /// A path that the file gives. A relative one starts at the file's directory.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    pub(crate) fn problem(&self, problem: impl Display) -> StartError {
        let problem = problem.to_string().replace(char::is_control, " ");
        StartError::File { flag: self.flag, path: self.path.clone(), problem }
    }

    pub(crate) fn problem_at<T>(&self, place: &Spanned<T>, problem: impl Display) -> StartError {
        self.problem(format_args!("line {}: {problem}", place.line))
    }
}

/// UTF-8, or UTF-16 with a byte order mark, which is what Windows PowerShell writes.
pub(crate) fn text_of(content: &[u8]) -> Result<String, String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(content);
    // A NUL is what UTF-16 without its mark looks like.
    if let Some(at) = text.find(|c| c == '\0' || (is_damaged && c == char::REPLACEMENT_CHARACTER)) {
        return Err(format!("line {} is not UTF-8 text", text[..at].matches('\n').count() + 1));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::text_of;

    #[test]
    fn how_a_file_was_saved_changes_nothing() {
        for saved in [&b"a\nb"[..], b"\xef\xbb\xbfa\r\nb", b"a\rb", b"\xff\xfea\0\r\0\n\0b\0", b"\xfe\xff\0a\0\n\0b"] {
            assert_eq!(text_of(saved).unwrap(), "a\nb", "{saved:?}");
        }
        assert_eq!(text_of(b"a\nb\xe9").unwrap_err(), "line 2 is not UTF-8 text");
    }
}
