//! `--token-auth-file`: lines of `token,user,uid,"group1,group2"`.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use coracle_kinds::User;
use openssl::sha::sha256;

use crate::StartError;

const MAX_BYTES: u64 = 16 << 20;

/// Users by the hash of their token, so that the time a lookup takes says nothing about any token.
#[derive(Default)]
pub(super) struct TokenFile(HashMap<[u8; 32], User>);

impl TokenFile {
    pub(super) fn load(path: &Path) -> Result<Self, StartError> {
        let failed = |problem: String| StartError::TokenFile { path: path.to_owned(), problem };
        let mut content = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content));
        if read.map_err(|error| failed(error.to_string()))? as u64 > MAX_BYTES {
            return Err(failed(format!("it has more than {MAX_BYTES} bytes")));
        }
        Self::parse(&content).map_err(failed)
    }

    /// Errors name the line and never quote it: it holds a secret.
    fn parse(content: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(content).ok().filter(|text| !text.contains('\0')).ok_or("it is not UTF-8 text")?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut users = HashMap::new();
        for (line, row) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).trim(csv::Trim::All).from_reader(row.trim().as_bytes());
            let Some(record) = reader.records().next() else { continue };
            let record = record.ok().filter(|_| row.matches('"').count() % 2 == 0);
            let record = record.ok_or_else(|| format!("line {line} has an unclosed quote"))?;
            let columns: Vec<&str> = record.iter().collect();
            let [token, name, uid, rest @ ..] = columns.as_slice() else {
                return Err(format!(
                    "line {line} needs at least 3 columns between commas (token, user name, user uid)"
                ));
            };
            if token.is_empty() {
                tracing::warn!(line, "the token file has an empty token, which is skipped");
                continue;
            }
            if rest.iter().skip(1).any(|column| !column.is_empty()) {
                tracing::warn!(
                    line,
                    "the token file has columns after the fourth, which are ignored; quote a list of groups"
                );
            }
            let groups = rest.first().into_iter().flat_map(|groups| groups.split(','));
            let mut user = User::new(*name, groups.map(str::trim).filter(|group| !group.is_empty()));
            (*uid).clone_into(&mut user.uid);
            if users.insert(sha256(token.as_bytes()), user).is_some() {
                tracing::warn!(line, "the token file repeats a token; the later line counts");
            }
        }
        Ok(TokenFile(users))
    }

    pub(super) fn user(&self, token: &[u8]) -> Option<&User> {
        self.0.get(&sha256(token))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_saved_on_windows_read_the_same() {
        let tokens = TokenFile::parse("\u{feff}one,ann,1,\"a,b\"\r\n\r\ntwo,bo,2\r,nobody,3".as_bytes()).unwrap();
        assert_eq!(tokens.user(b"one").unwrap().groups, ["a", "b"]);
        assert_eq!(tokens.user(b"two").unwrap().uid, "2");
        assert!(tokens.user(b"").is_none());
    }

    #[test]
    fn an_error_names_the_line_but_not_the_token() {
        for bad in ["a,b,c\nsecret,b", "a,b,c\nsecret,b,c,\"d"] {
            let error = TokenFile::parse(bad.as_bytes()).err().unwrap();
            assert!(error.contains("line 2") && !error.contains("secret"), "{error}");
        }
    }
}
