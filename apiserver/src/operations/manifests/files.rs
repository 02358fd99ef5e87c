//! Finds and reads the manifests in a directory and below it.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::FLAG;
use super::watcher::Watcher;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// Of any name. A link to `/` must not have the whole disk searched.
const MAX_ENTRIES: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 64 << 20;
/// Stands for the directory itself, where a file would be named.
pub(super) const ROOT: &str = ".";

pub(super) struct File {
    /// From the directory on.
    pub(super) name: String,
    /// Or why it cannot be read.
    pub(super) content: Result<ConfigFile, String>,
}

/// Editors and package managers hide their drafts and backups, or give them another ending.
pub(super) fn is_manifest(name: &OsStr) -> bool {
    Path::new(name).extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// In the order of their names. `root` is absolute. It blocks.
pub(super) fn read(root: &Path, watcher: &mut Watcher) -> Vec<File> {
    watcher.route(Path::new("/"), root);
    let mut search =
        Search { root, watcher, folders: VecDeque::new(), seen: HashSet::new(), entries: 0, found: Vec::new() };
    search.folders.push_back(PathBuf::new());
    while let Some(folder) = search.folders.pop_front() {
        if let Err(error) = search.list(&folder) {
            let name = if folder.as_os_str().is_empty() { ROOT.into() } else { folder };
            search.found.push((name, Some(format!("cannot list it: {error}"))));
        }
    }
    search.found.sort();
    let mut room = MAX_TOTAL_BYTES;
    let read = |(name, problem): (PathBuf, Option<String>)| File {
        content: problem.map_or_else(|| read_one(&root.join(&name), &mut room), Err),
        // The name of a health check goes into lines of text.
        name: name.to_string_lossy().replace(char::is_control, "?"),
    };
    search.found.into_iter().map(read).collect()
}

fn read_one(path: &Path, room: &mut usize) -> Result<ConfigFile, String> {
    // Opening a pipe would wait for ever.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err("it is no plain file".to_owned());
    }
    let file = ConfigFile::read(FLAG, path).map_err(|error| match error {
        StartError::File { problem, .. } => problem,
        other => other.to_string(),
    })?;
    let left = room.checked_sub(file.text().len());
    *room = left.ok_or_else(|| format!("with it, the files have more than {MAX_TOTAL_BYTES} bytes"))?;
    Ok(file)
}

struct Search<'a> {
    root: &'a Path,
    watcher: &'a mut Watcher,
    folders: VecDeque<PathBuf>,
    /// Without links, which may lead in a circle.
    seen: HashSet<PathBuf>,
    entries: usize,
    /// Files, and folders with their problem.
    found: Vec<(PathBuf, Option<String>)>,
}

impl Search<'_> {
    fn list(&mut self, folder: &Path) -> io::Result<()> {
        let real = self.root.join(folder).canonicalize()?;
        if !self.seen.insert(real.clone()) {
            return Ok(());
        }
        self.watcher.listing(&real);
        let entries = fs::read_dir(&real)?.take(MAX_ENTRIES + 1 - self.entries);
        let mut names = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        self.entries += names.len();
        if self.entries > MAX_ENTRIES {
            self.folders.clear();
            return Err(io::Error::other(format!("the folders have more than {MAX_ENTRIES} entries; move others out")));
        }
        names.sort();
        for name in names.iter().filter(|name| !name.as_bytes().starts_with(b".") && *name != "lost+found") {
            let path = real.join(name);
            if is_manifest(name) || path.is_dir() || path.is_symlink() {
                self.watcher.route(&real, Path::new(name));
            }
            if path.is_dir() {
                self.folders.push_back(folder.join(name));
            } else if is_manifest(name) {
                self.found.push((folder.join(name), None));
            }
        }
        Ok(())
    }
}
