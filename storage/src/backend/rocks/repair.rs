//! Makes a working store out of what can be read of a damaged one.
//!
//! The files are first kept in a subdirectory, and the store is then built anew from there. A marker names that copy
//! meanwhile, so an interrupted repair cannot be opened and can be run again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rocksdb::{DB, DBRecoveryMode};

use super::directory::{self, Directory, REPAIRING_FILE};
use super::export::{Heads, Import};
use super::reserve::Reserve;
use super::witness::Note;
use super::{layout, open, salvage, tuning};
use crate::{OpenError, Revision};

/// What [`repair`] found, and what it could not save.
#[derive(Debug)]
#[non_exhaustive]
pub struct Repair {
    /// What was wrong, as the end of a sentence about the store.
    pub problem: String,
    /// Holds the files as they were.
    pub copy: PathBuf,
    pub objects: u64,
    /// The last revision that could be read.
    pub reached: Revision,
    /// The last revision that is known to have been written, if there is any trace of it.
    pub acknowledged: Option<Revision>,
    /// The keys, as `collection/key`, whose last writes followed damage in the log and are undone.
    pub undone: BTreeSet<String>,
    /// How many objects each collection lacks, where its count has survived.
    pub missing: BTreeMap<String, u64>,
    /// Whether files or parts of tables are gone. Objects may then be missing, older, or back after their deletion.
    pub has_holes: bool,
    /// The revision of the repaired store.
    pub revision: Revision,
}

/// Repairs the store in `dir`, which must not be in use. A sound one is left alone and gives `None`. It blocks.
pub fn repair(dir: &Path) -> Result<Option<Repair>, OpenError> {
    let directory = Arc::new(Directory::existing(dir)?);
    let (_busy, failed) = (directory.busy()?, |error| directory.unwritable(error));
    let (marker, scratch) = (dir.join(REPAIRING_FILE), dir.join("salvage"));
    let copy = match fs::read_to_string(&marker) {
        Ok(number) => copy_path(dir, number.parse().map_err(|_| directory.corrupt("its repair names no copy"))?),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
        Err(_) if diagnose(&directory)?.is_none() => return Ok(None),
        Err(_) => {
            Reserve::new(dir).release();
            let number = (1..u64::MAX).find(|number| !copy_path(dir, *number).exists()).unwrap_or_default();
            copy_files(dir, &copy_path(dir, number)).map_err(failed)?;
            directory.write_file(REPAIRING_FILE, &number.to_string()).map_err(failed)?;
            copy_path(dir, number)
        }
    };

    let source = Directory::existing(&copy)?;
    let Diagnosis { problem, lacks_files } = diagnose(&source)?.unwrap_or_default();
    let db = if lacks_files { reassemble(&source, &scratch)? } else { open::read_only(&copy) };
    let db = db.map_err(|error| directory.failed(error))?;
    files(dir).and_then(|files| files.iter().try_for_each(fs::remove_file)).map_err(failed)?;
    directory.write_format().map_err(failed)?;

    let mut import = Import::within(directory.clone())?;
    let (mut heads, mut missing, mut reached) = (Heads::default(), BTreeMap::new(), Revision::FIRST);
    let stretches = salvage::scan(&db, &mut |key, mut value| {
        let corrupt = |error| directory.corrupt(error);
        if let Some(mut name) = key.strip_prefix(layout::COUNTS) {
            missing.extend(layout::read_name(&mut name).ok().zip(layout::read_number(&mut value).ok()));
        } else if key == layout::PRESENT {
            reached = Revision::new(layout::read_number(&mut value).map_err(corrupt)?);
        } else if key.starts_with(layout::OBJECTS) {
            reached = reached.max(layout::split_version_key(key).map_err(corrupt)?.1);
            if heads.admits(key, value).map_err(corrupt)? {
                import.add_object(key, value)?;
            }
        }
        Ok(())
    })?;
    drop(db);
    missing.retain(|collection, count| {
        *count = count.saturating_sub(import.counts.get(collection).copied().unwrap_or_default());
        *count > 0
    });

    let logged = salvage::logged_writes(&source.numbered("log")?).map_err(failed)?;
    let noted = Note::read(&copy).map(|note| note.revision);
    let acknowledged = logged.iter().map(|(_, write)| write.revision).max().max(noted);
    let undone = logged.iter().filter(|(_, write)| write.revision > reached);
    let undone = undone.map(|(collection, write)| format!("{collection}/{}", write.key)).collect();
    let objects = import.objects();
    let revision = import.finish(acknowledged.unwrap_or(reached).max(reached))?;
    remove_directory(&scratch)
        .and_then(|()| fs::remove_file(marker))
        .and_then(|()| directory.sync())
        .map_err(failed)?;
    let has_holes = lacks_files || stretches > 0;
    Ok(Some(Repair { problem, copy, objects, reached, acknowledged, undone, missing, has_holes, revision }))
}

#[derive(Default)]
struct Diagnosis {
    problem: String,
    /// Whether the manifest cannot be trusted to lead to all that is there.
    lacks_files: bool,
}

fn diagnose(directory: &Directory) -> Result<Option<Diagnosis>, OpenError> {
    let found = |problem: String, lacks_files| Ok(Some(Diagnosis { problem, lacks_files }));
    let in_log = match directory.check_format().and_then(|()| open::need(directory)) {
        Ok(open::Need::Nothing | open::Need::Cut(_)) => None,
        Ok(open::Need::Recovery) => Some("the last record of its write-ahead log is torn".to_owned()),
        Err(OpenError::DamagedLog { offset, .. }) => Some(format!("its write-ahead log is damaged at byte {offset}")),
        Err(OpenError::Corrupt { detail, .. }) => return found(detail, true),
        Err(error) => return Err(error),
    };
    match (open::read_only(directory.path()), in_log) {
        (Err(error), _) => found(error.into_string(), true),
        (Ok(_), Some(problem)) => found(problem, false),
        (Ok(db), None) if salvage::scan(&db, &mut |_, _| Ok(()))? > 0 => found("a table is damaged".to_owned(), false),
        (Ok(_), None) => Ok(None),
    }
}

/// Has RocksDB write a new manifest for the tables and logs that are there, in a second copy.
fn reassemble(source: &Directory, scratch: &Path) -> Result<Result<DB, rocksdb::Error>, OpenError> {
    remove_directory(scratch).and_then(|()| copy_files(source.path(), scratch)).map_err(|e| source.unwritable(e))?;
    let repaired = tuning::options(DBRecoveryMode::PointInTime).and_then(|options| DB::repair(&options, scratch));
    Ok(repaired.and_then(|()| open::read_only(scratch)))
}

fn copy_path(dir: &Path, number: u64) -> PathBuf {
    dir.join(format!("before-repair-{number}"))
}

/// The files of the store itself.
fn files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.is_file() && !path.ends_with(REPAIRING_FILE));
    Ok(paths)
}

fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for file in files(from)? {
        let copy = to.join(file.file_name().unwrap_or_default());
        // Only tables are sure never to change.
        if file.extension().is_some_and(|extension| extension == "sst") {
            directory::keep(&file, &copy)?;
        } else {
            directory::copy_synced(&file, &copy)?;
        }
    }
    fs::File::open(to)?.sync_all()
}

fn remove_directory(path: &Path) -> io::Result<()> {
    if path.exists() { fs::remove_dir_all(path) } else { Ok(()) }
}
