//! `--token-auth-file`: lines of `token,user,uid,"group1,group2"`.

use std::collections::HashMap;
use std::path::Path;

use coracle_kinds::User;
use openssl::sha::sha256;

use crate::base::StartError;
use crate::base::config_file::ConfigFile;

/// Users by the hash of their token, so that the time a lookup takes says nothing about any token.
#[derive(Default)]
pub(super) struct TokenFile(HashMap<[u8; 32], User>);

impl TokenFile {
    pub(super) fn load(path: &Path) -> Result<Self, StartError> {
        let failed = |problem: String| StartError::TokenFile { path: path.to_owned(), problem };
        let file = ConfigFile::read("token-auth-file", path).map_err(|error| match error {
            StartError::File { problem, .. } => failed(problem),
            other => other,
        })?;
        Self::parse(file.text()).map_err(failed)
    }

    /// Errors name the line and never quote it: it holds a secret.
    fn parse(text: &str) -> Result<Self, String> {
        let mut users = HashMap::new();
        for (line, row) in (1..).zip(text.lines()) {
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
        if self.0.is_empty() { None } else { self.0.get(&sha256(token)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_optional_and_empty_lines_and_tokens_are_skipped() {
        let tokens = TokenFile::parse("one,ann,1,\"a,b\"\n\ntwo,bo,2\n,nobody,3").unwrap();
        assert_eq!(tokens.user(b"one").unwrap().groups, ["a", "b"]);
        assert_eq!(tokens.user(b"two").unwrap().uid, "2");
        assert!(tokens.user(b"").is_none());
    }

    #[test]
    fn an_error_names_the_line_but_not_the_token() {
        for bad in ["a,b,c\nsecret,b", "a,b,c\nsecret,b,c,\"d"] {
            let error = TokenFile::parse(bad).err().unwrap();
            assert!(error.contains("line 2") && !error.contains("secret"), "{error}");
        }
    }
}
