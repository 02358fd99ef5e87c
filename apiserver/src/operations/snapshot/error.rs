//! Why a snapshot was not saved or restored. Each message is one line that names the cause and the cure.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    #[error("cannot {action} {path:?}: {source}")]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot save to {path:?}: {problem}; choose another file")]
    Target { path: PathBuf, problem: &'static str },
    #[error(
        "{data_dir:?} holds no store; check --data-dir. A server with --etcd-servers has none: \
         use `etcdctl snapshot save`, and copy pki/"
    )]
    NoStore { data_dir: PathBuf },
    #[error(transparent)]
    Open(#[from] coracle_storage::OpenError),
    #[error(transparent)]
    Read(#[from] coracle_storage::Error),
    #[error("the server gave no snapshot: {}", .0.replace(char::is_control, " "))]
    Server(String),
    #[error("the file is no coracle snapshot; give one that `coracle snapshot save` wrote")]
    Foreign,
    #[error(
        "the snapshot has version {found}, and this release reads version {supported}; use the release that wrote it"
    )]
    Version { found: u32, supported: u32 },
    #[error("the snapshot is damaged or incomplete: {}; use another one", .0.escape_debug())]
    Damaged(String),
    #[error("{data_dir:?} is not empty, and a restore never overwrites; move it away, or choose another --data-dir")]
    NotEmpty { data_dir: PathBuf },
    #[error("another restore into {data_dir:?} is running; wait for it, or choose another --data-dir")]
    Busy { data_dir: PathBuf },
}

pub(super) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> SnapshotError {
    move |source| SnapshotError::File { action, path: path.to_owned(), source }
}

pub(super) fn damaged(problem: impl ToString) -> SnapshotError {
    SnapshotError::Damaged(problem.to_string())
}
