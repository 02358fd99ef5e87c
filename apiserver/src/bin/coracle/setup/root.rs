//! The file system that is being set up: this machine's, or the one under `--root`.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;

pub struct Root(pub PathBuf);

fn failed(action: &str, path: &Path, error: &io::Error) -> String {
    let cure = if error.kind() == ErrorKind::PermissionDenied { "; run this as root" } else { "" };
    format!("cannot {action} {path:?}: {error}{cure}")
}

fn create(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(directory)
}

impl Root {
    pub fn path(&self, absolute: &str) -> PathBuf {
        self.0.join(absolute.trim_start_matches('/'))
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        match fs::read(self.path(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some).map_err(|error| failed("read", &self.path(name), &error)),
        }
    }

    pub fn create_directory(&self, name: &str) -> Result<(), String> {
        create(&self.path(name)).map_err(|error| failed("make", &self.path(name), &error))
    }

    /// Replaces a file in one step, unless it has this content already.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>, mode: u32) -> Result<(), String> {
        let (path, content) = (self.path(name), content.as_ref());
        if self.read(name)?.is_some_and(|stored| stored == content) {
            return Ok(());
        }
        let replace = || {
            let directory = path.parent().unwrap_or(&self.0);
            create(directory)?;
            let mut draft = tempfile::NamedTempFile::new_in(directory)?;
            draft.write_all(content)?;
            draft.as_file().set_permissions(Permissions::from_mode(mode))?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            fs::File::open(directory)?.sync_all()
        };
        replace().map_err(|error| failed("write", &path, &error))?;
        let _ = writeln!(io::stdout(), "wrote {}", path.display());
        Ok(())
    }

    pub fn remove(&self, name: &str) -> Result<(), String> {
        match fs::remove_file(self.path(name)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failed("remove", &self.path(name), &error)),
            _ => Ok(()),
        }
    }
}
