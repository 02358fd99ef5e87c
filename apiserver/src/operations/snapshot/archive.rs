//! The format of a snapshot, and writing it. It is a gzipped tar of plain files, in this order:
//!
//! ```text
//! coracle-snapshot.json   {"version":1,"revision":1234,"objects":56}
//! pki/NAME                each key and certificate
//! store/COUNT             a part of the store's export; COUNT is the number of objects up to its end
//! SHA256                  in hex, over the name, a 0 byte, the length (8 bytes) and the content of each entry above
//! ```

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use coracle_storage::{Export, LocalStore};
use flate2::Compression;
use flate2::write::GzEncoder;
use openssl::sha::Sha256;
use serde::{Deserialize, Serialize};

use super::error::cannot;
use super::{Progress, SnapshotError};

pub(super) const VERSION: u32 = 1;
pub(super) const HEADER: &str = "coracle-snapshot.json";
pub(super) const CHECKSUM: &str = "SHA256";
/// Takes the place of the checksum when a server cannot finish, and holds the reason.
pub(super) const FAILURE: &str = "error";
pub(super) const MAX_ENTRY_BYTES: u64 = 32 << 20;
const MAX_PKI_DEPTH: usize = 4;

/// What a snapshot holds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// When saving, the revision that was saved. When restoring, the one at which the new store starts.
    pub revision: u64,
    pub objects: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) version: u32,
    #[serde(flatten)]
    pub(super) snapshot: Snapshot,
}

#[derive(Default)]
pub(super) struct Checksum(Sha256);

impl Checksum {
    pub(super) fn add(&mut self, name: &str, content: &[u8]) {
        for bytes in [name.as_bytes(), &[0], &(content.len() as u64).to_be_bytes(), content] {
            self.0.update(bytes);
        }
    }

    pub(super) fn text(&self) -> String {
        self.0.clone().finish().iter().map(|byte| format!("{byte:02x}")).chain(["\n".to_owned()]).collect()
    }
}

pub(super) struct Packer<'a> {
    tar: tar::Builder<GzEncoder<&'a mut dyn Write>>,
    checksum: Checksum,
    /// Names the output in errors.
    target: &'a Path,
}

impl<'a> Packer<'a> {
    pub(super) fn new(out: &'a mut dyn Write, target: &'a Path) -> Self {
        Self { tar: tar::Builder::new(GzEncoder::new(out, Compression::fast())), checksum: Checksum::default(), target }
    }

    pub(super) fn pack(
        &mut self,
        store: &LocalStore,
        data_dir: &Path,
        progress: Progress,
    ) -> Result<Snapshot, SnapshotError> {
        let snapshot = store.export(|export| self.add_all(export, data_dir, progress))??;
        self.end_with(CHECKSUM, &self.checksum.text())?;
        Ok(snapshot)
    }

    fn add_all(&mut self, mut export: Export, data_dir: &Path, progress: Progress) -> Result<Snapshot, SnapshotError> {
        let snapshot = Snapshot { revision: export.revision().get(), objects: export.objects() };
        let header = serde_json::to_vec(&Header { version: VERSION, snapshot });
        self.add(HEADER, &header.map_err(|error| cannot("write", self.target)(error.into()))?)?;
        self.add_directory(data_dir, "pki")?;
        while let Some(part) = export.next_part()? {
            self.add(&format!("store/{:012}", export.exported()), &part)?;
            progress(export.exported(), snapshot.objects);
        }
        Ok(snapshot)
    }

    /// Links are followed: the snapshot must serve on a machine that lacks what they lead to.
    fn add_directory(&mut self, data_dir: &Path, name: &str) -> Result<(), SnapshotError> {
        let directory = data_dir.join(name);
        let entries = fs::read_dir(&directory).and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
        for entry in entries.map_err(cannot("read", &directory))? {
            let (path, name) = (entry.path(), format!("{name}/{}", entry.file_name().display()));
            // A draft of `data_dir::write`, which may vanish at any moment.
            if name.ends_with(".new") {
                continue;
            }
            let metadata = fs::metadata(&path).map_err(cannot("read", &path))?;
            if metadata.is_dir() && name.matches('/').count() < MAX_PKI_DEPTH {
                self.add_directory(data_dir, &name)?;
            } else if metadata.is_file() && metadata.len() <= MAX_ENTRY_BYTES {
                self.add(&name, &fs::read(&path).map_err(cannot("read", &path))?)?;
            } else {
                return Err(cannot("save", &path)(io::Error::other("it is too large, too deep or no plain file")));
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, content: &[u8]) -> Result<(), SnapshotError> {
        let mut header = tar::Header::new_ustar();
        header.set_path(name).map_err(cannot("save", Path::new(name)))?;
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(0o600);
        header.set_mtime(jiff::Timestamp::now().as_second().try_into().unwrap_or_default());
        header.set_cksum();
        self.checksum.add(name, content);
        self.tar.append(&header, content).map_err(cannot("write", self.target))
    }

    pub(super) fn end_with(&mut self, name: &str, content: &str) -> Result<(), SnapshotError> {
        self.add(name, content.as_bytes())?;
        self.tar.finish().and_then(|()| self.tar.get_mut().try_finish()).map_err(cannot("write", self.target))
    }
}
