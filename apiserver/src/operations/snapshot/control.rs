//! Both ends of the socket in the data directory. A client sends one line, and the server answers with a snapshot.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coracle_runtime::Runtime;
use coracle_storage::{LocalStore, Store};
use socket2::{Domain, SockAddr, Socket, Type};
use tokio::net::UnixListener;

use super::SnapshotError;
use super::archive::{FAILURE, Packer};
use super::error::cannot;

const SOCKET: &str = "control.sock";
const REQUEST: &[u8; 9] = b"snapshot\n";
/// Clients are served one at a time, so none may stall for long.
const REQUEST_PATIENCE: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(30);
const ANSWER_PATIENCE: Duration = Duration::from_secs(300);
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const IN_ETCD: &str =
    "it runs with --etcd-servers and has no store of its own; use `etcdctl snapshot save`, and copy pki/";

/// The address of a socket holds only about 100 bytes, so a longer path goes through a handle on its directory.
fn with_address<T>(data_dir: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = data_dir.join(SOCKET);
    if path.as_os_str().len() < 100 {
        return act(&path);
    }
    let directory = File::open(data_dir)?;
    act(Path::new(&format!("/proc/self/fd/{}/{SOCKET}", directory.as_raw_fd())))
}

/// The stream on which the snapshot arrives, or `None` if no server listens.
pub(super) fn ask(data_dir: &Path) -> Result<Option<UnixStream>, SnapshotError> {
    let asked = with_address(data_dir, |address| {
        let mut server = UnixStream::connect(address)?;
        server.set_read_timeout(Some(ANSWER_PATIENCE))?;
        server.write_all(REQUEST).map(|()| server)
    });
    match asked {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(None),
        other => other.map(Some).map_err(cannot("reach the server through", &data_dir.join(SOCKET))),
    }
}

/// Without a socket, as on a disk that has no inode left, the server runs all the same and keeps trying.
pub(super) fn start(runtime: &Runtime, store: &Store, data_dir: PathBuf) {
    let mut bound = Listening::bind(&data_dir);
    if let Err(error) = &bound {
        tracing::warn!(%error, "cannot make {SOCKET} yet; `coracle snapshot save` needs it while the server runs");
    }
    let (store, tasks) = (store.local(), runtime.tasks.clone());
    runtime.spawn(async move {
        loop {
            let accepted = match &bound {
                Ok(listening) => listening.accept().await,
                Err(error) => Err(error.kind().into()),
            };
            let Ok(client) = accepted else {
                tokio::time::sleep(RETRY_PAUSE).await;
                bound = bound.or_else(|_| Listening::bind(&data_dir));
                continue;
            };
            let (stream, store, data_dir) = (client.0.clone(), store.clone(), data_dir.clone());
            match tasks.spawn_blocking(move || answer(&stream, store.as_ref(), &data_dir)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => tracing::warn!(%error, "a snapshot that was asked for failed"),
                Err(error) => tracing::error!(%error, "a snapshot that was asked for failed"),
            }
        }
    });
}

fn answer(mut client: &UnixStream, store: Option<&LocalStore>, data_dir: &Path) -> Result<(), SnapshotError> {
    let (socket, mut request) = (data_dir.join(SOCKET), [0; REQUEST.len()]);
    client.read_exact(&mut request).map_err(cannot("read a request from", &socket))?;
    let mut packer = Packer::new(&mut client, &socket);
    match store {
        _ if request != *REQUEST => packer.end_with(FAILURE, "it does not know the request"),
        None => packer.end_with(FAILURE, IN_ETCD),
        Some(store) => match packer.pack(store, data_dir, &mut |_, _| {}) {
            Ok(snapshot) => {
                tracing::info!(revision = snapshot.revision, objects = snapshot.objects, "gave out a snapshot");
                Ok(())
            }
            Err(error) => {
                // The client may be what failed.
                let _ = packer.end_with(FAILURE, &error.to_string());
                Err(error)
            }
        },
    }
}

struct Listening {
    listener: UnixListener,
    path: PathBuf,
}

impl Listening {
    fn bind(data_dir: &Path) -> io::Result<Self> {
        let path = data_dir.join(SOCKET);
        crate::base::data_dir::remove(&path)?;
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        with_address(data_dir, |address| socket.bind(&SockAddr::unix(address)?))?;
        // Nobody can connect before `listen`, whatever the mode has been until here.
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        socket.listen(16)?;
        socket.set_nonblocking(true)?;
        Ok(Self { listener: UnixListener::from_std(std::os::fd::OwnedFd::from(socket).into())?, path })
    }

    async fn accept(&self) -> io::Result<Client> {
        let stream = self.listener.accept().await?.0.into_std()?;
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(REQUEST_PATIENCE))?;
        stream.set_write_timeout(Some(WRITE_PATIENCE))?;
        Ok(Client(Arc::new(stream)))
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        // One that stays refuses connections, and the next start replaces it.
        let _ = fs::remove_file(&self.path);
    }
}

/// Dropping it ends the thread that serves it, for which a stopping server waits.
struct Client(Arc<UnixStream>);

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
