//! Why a server could not start. Each message is one line that names the cause and the cure.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    #[error("cannot listen on {address}: {source}; {}", listen_cure(source))]
    Listen { address: SocketAddr, source: io::Error },
    #[error(
        "cannot use {path:?} in the data directory: {source}; check its owner, permissions and free space, or choose another --data-dir"
    )]
    DataDir { path: PathBuf, source: io::Error },
    #[error("a restore into {path:?} has not finished; run `coracle snapshot restore` again")]
    UnfinishedRestore { path: PathBuf },
    #[error(transparent)]
    Store(#[from] coracle_storage::OpenError),
    #[error(
        "{path:?} {problem}; restore it from a backup, or remove its directory and give every client new credentials"
    )]
    Pki { path: PathBuf, problem: &'static str },
    #[error("OpenSSL cannot make the server's certificates: {0}; check the system's OpenSSL configuration")]
    Crypto(#[from] openssl::error::ErrorStack),
    #[error("cannot read the token file {path:?}: {problem}; fix it, or leave out --token-auth-file")]
    TokenFile { path: PathBuf, problem: String },
    #[error("cannot use --{flag} {path:?}: {problem}")]
    File { flag: &'static str, path: PathBuf, problem: String },
    #[error("cannot start the server's threads: {0}; check the limits on processes and open files")]
    Threads(io::Error),
    #[error("bad value for --{flag}: {problem}")]
    Flag { flag: &'static str, problem: String },
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join(". "))]
    Several(Vec<StartError>),
    #[error("cannot write the built-in objects: {0}; check the data directory's disk")]
    Bootstrap(Box<dyn std::error::Error + Send + Sync>),
}

fn listen_cure(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::AddrInUse => "stop the program that has the port, or choose another --secure-port",
        io::ErrorKind::PermissionDenied => "choose a --secure-port above 1023",
        _ => "choose a --bind-address that this machine has",
    }
}
