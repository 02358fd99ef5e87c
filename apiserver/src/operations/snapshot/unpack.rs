//! Reads a snapshot, which may be anything.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use jiff::Timestamp;

use super::archive::{CHECKSUM, Checksum, FAILURE, HEADER, Header, MAX_ENTRY_BYTES, VERSION};
use super::error::damaged;
use super::{Progress, Snapshot, SnapshotError};

/// Real ones have about ten.
const MAX_KEY_FILES: usize = 1000;
/// The blocks of zeros with which tar ends.
const MAX_TRAILER_BYTES: u64 = 64 << 10;

pub(super) enum Content<'a> {
    /// When the saving began.
    Time(Timestamp),
    /// The name is a relative path that stays within `pki/`, and starts with it.
    KeyFile {
        name: &'a str,
        bytes: &'a [u8],
    },
    Part(&'a [u8]),
}

/// What `take` was given can be trusted only once this has succeeded.
pub(super) fn unpack(
    input: &mut dyn BufRead,
    take: &mut dyn FnMut(Content) -> Result<(), SnapshotError>,
    progress: Progress,
) -> Result<Snapshot, SnapshotError> {
    if input.fill_buf().map_err(damaged)?.first() != Some(&0x1f) {
        return Err(SnapshotError::Foreign);
    }
    let mut archive = tar::Archive::new(GzDecoder::new(input));
    // Otherwise the crate reads long names of any size into memory.
    let mut entries = archive.entries().map_err(damaged)?.raw(true);
    let (mut snapshot, mut checksum, mut key_files) = (None::<Snapshot>, Checksum::default(), 0);
    let snapshot = loop {
        let mut entry = entries.next().ok_or_else(|| damaged("it ends early"))?.map_err(unreadable)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if snapshot.is_none() && name != HEADER && name != FAILURE {
            return Err(SnapshotError::Foreign);
        }
        if !entry.header().entry_type().is_file() || entry.size() > MAX_ENTRY_BYTES {
            return Err(damaged(format!("its entry {name} is too large, or no plain file")));
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).map_err(unreadable)?;
        match (snapshot, name.split_once('/')) {
            _ if name == FAILURE => return Err(SnapshotError::Server(String::from_utf8_lossy(&bytes).into_owned())),
            (None, _) => {
                snapshot = Some(header(&bytes)?);
                let seconds = entry.header().mtime().ok().and_then(|seconds| seconds.try_into().ok());
                take(Content::Time(Timestamp::from_second(seconds.unwrap_or_default()).unwrap_or_default()))?;
            }
            (Some(snapshot), _) if name == CHECKSUM && bytes == checksum.text().as_bytes() => break snapshot,
            _ if name == CHECKSUM => return Err(damaged("its checksum does not match")),
            (_, Some(("pki", rest))) if is_plain(rest) && key_files < MAX_KEY_FILES => {
                key_files += 1;
                take(Content::KeyFile { name: &name, bytes: &bytes })?;
            }
            (Some(snapshot), Some(("store", done))) if let Ok(done) = done.parse() => {
                take(Content::Part(&bytes))?;
                progress(done, snapshot.objects);
            }
            _ => return Err(damaged(format!("its entry {name} does not belong there"))),
        }
        checksum.add(&name, &bytes);
    };

    // Reading to the end has gzip check its own checksum.
    let (mut gzip, mut trailer) = (archive.into_inner(), Vec::new());
    (&mut gzip).take(MAX_TRAILER_BYTES).read_to_end(&mut trailer).map_err(unreadable)?;
    if trailer.iter().any(|byte| *byte != 0) || !gzip.into_inner().fill_buf().map_err(damaged)?.is_empty() {
        return Err(damaged("something follows its checksum"));
    }
    Ok(snapshot)
}

impl Snapshot {
    pub(super) fn check_count(&self, found: u64) -> Result<(), SnapshotError> {
        match found == self.objects {
            true => Ok(()),
            false => Err(damaged(format!("it holds {found} of its {} objects", self.objects))),
        }
    }
}

/// The tar crate's messages quote the bytes at fault, which may be those of a key or a Secret.
fn unreadable(error: io::Error) -> SnapshotError {
    match error.kind() {
        _ if error.raw_os_error().is_some() => damaged(error),
        io::ErrorKind::UnexpectedEof => damaged("it ends early"),
        _ => damaged("it is no intact gzipped tar"),
    }
}

fn header(bytes: &[u8]) -> Result<Snapshot, SnapshotError> {
    let header: coracle_schema::Value = serde_json::from_slice(bytes).map_err(|_| damaged("its header is no JSON"))?;
    match header["version"].as_u64().and_then(|version| u32::try_from(version).ok()) {
        Some(found) if found != VERSION => Err(SnapshotError::Version { found, supported: VERSION }),
        _ => serde::Deserialize::deserialize(&header).map(|Header { snapshot, .. }| snapshot).map_err(damaged),
    }
}

fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
