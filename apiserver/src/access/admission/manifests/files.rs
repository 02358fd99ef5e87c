//! The YAML and JSON files of one directory.

use std::fs;
use std::path::{Path, PathBuf};

use openssl::sha::Sha256;

use crate::access::admission::built_in::Settings;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, documents};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const MAX_TOTAL_BYTES: usize = 16 << 20;

pub(super) struct Files {
    /// By name.
    files: Vec<(PathBuf, ConfigFile)>,
    /// Of all their text, as the reference's metric has it. Empty if there is none.
    pub(super) hash: String,
}

impl Files {
    pub(super) fn read(dir: &Path) -> Result<Files, String> {
        let listed = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listed.map_err(|error| format!("cannot read {dir:?}: {error}"))?;
        paths.retain(|path| {
            path.extension().is_some_and(|own| EXTENSIONS.iter().any(|it| own.eq_ignore_ascii_case(it)))
                && !path.is_dir()
        });
        paths.sort();
        let (mut files, mut hasher, mut total) = (Vec::new(), Sha256::new(), 0);
        for path in paths {
            // Opening a pipe would wait for ever.
            if path.exists() && !path.is_file() {
                return Err(format!("{path:?} is not a regular file"));
            }
            let file = ConfigFile::read(Settings::FLAG, &path).map_err(|error| match error {
                StartError::File { problem, .. } => format!("{path:?}: {problem}"),
                other => other.to_string(),
            })?;
            total += file.text().len();
            if total > MAX_TOTAL_BYTES {
                return Err(format!("the files in {dir:?} have more than {MAX_TOTAL_BYTES} bytes"));
            }
            if !file.text().is_empty() {
                hasher.update(file.text().as_bytes());
                hasher.update(&[0]);
                files.push((path, file));
            }
        }
        let digits: String = hasher.finish().iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Files { hash: if files.is_empty() { String::new() } else { format!("sha256:{digits}") }, files })
    }

    /// Each with its file, and the line at which it starts.
    pub(super) fn documents(&self) -> Vec<(&Path, usize, &str)> {
        let mut all = Vec::new();
        for (path, file) in &self.files {
            all.extend(documents::split(file.text()).into_iter().map(|(line, text)| (path.as_path(), line, text)));
        }
        all
    }
}
