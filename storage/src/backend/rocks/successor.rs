//! An empty store that carries on the revisions of one that lay elsewhere.

use std::path::Path;

use rocksdb::WriteBatch;

use super::directory::Directory;
use super::open;
use crate::{OpenError, Revision};

/// Makes a store in `dir`, which must not hold one. To it, `last` and all before are too old. It blocks.
pub fn create_successor(dir: &Path, last: Revision) -> Result<(), OpenError> {
    let directory = Directory::claim(dir)?;
    if directory.manifest()?.is_some() {
        return Err(directory.unwritable(std::io::Error::from(std::io::ErrorKind::AlreadyExists)));
    }
    let _busy = directory.busy()?;
    let (db, _) = open::sound(&directory)?;
    open::start_epoch(&directory, &db, WriteBatch::default(), last.next()).map(drop)
}
