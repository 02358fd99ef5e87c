//! Passes bytes between a client and a backend without looking at them, and ends connections without losing any.

use std::pin::pin;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, WriteHalf, split};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::websocket::{self, Message};
use super::{PIECE, Pipe, SHUTTING_DOWN};

/// How long a backend may go on answering a client that has stopped sending.
const LAST_ANSWER: Duration = Duration::from_secs(2);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// Well above the 5 s between client-go's pings.
const SILENCE: Duration = Duration::from_secs(12);
pub(super) const LONGEST_FAREWELL: Duration = Duration::from_secs(300);

/// Ends a connection. Closing a socket to which the client still writes would reset it, and discard whatever the
/// client has yet to receive, so this reads on until the client closes or falls silent.
pub(super) async fn linger(client: &mut Pipe) {
    let farewell = async {
        let _ = client.shutdown().await;
        let mut scrap = vec![0; 4096];
        while let Ok(Ok(1..)) = timeout(SILENCE, client.read(&mut scrap)).await {}
    };
    let _ = timeout(LONGEST_FAREWELL, farewell).await;
}

/// Runs both directions until the backend's ends, or a little past the end of the client's.
pub(super) async fn both_ways<T>(upward: impl Future<Output = ()>, downward: impl Future<Output = T>) -> Option<T> {
    let mut downward = pin!(downward);
    tokio::select! {
        outcome = &mut downward => Some(outcome),
        () = upward => timeout(LAST_ANSWER, downward).await.ok(),
    }
}

/// The way to a backend. One that takes no more may still have output to deliver, so a failed write ends nothing.
pub(super) struct BackendWriter<'a> {
    backend: Option<WriteHalf<Pipe>>,
    stalled: Option<&'a Notify>,
}

impl<'a> BackendWriter<'a> {
    /// While the backend does not read, a client's pings and its departure wait behind its input. `stalled` is told
    /// time and again, so that the client can be sent something: that keeps it from giving up, or shows it to be gone.
    pub(super) fn new(backend: WriteHalf<Pipe>, stalled: Option<&'a Notify>) -> Self {
        BackendWriter { backend: Some(backend), stalled }
    }

    pub(super) async fn write(&mut self, bytes: &[u8]) {
        let Some(backend) = &mut self.backend else { return };
        let heartbeat = async {
            let Some(stalled) = self.stalled else { return std::future::pending().await };
            loop {
                sleep(HEARTBEAT).await;
                stalled.notify_one();
            }
        };
        let failed = tokio::select! {
            biased;
            outcome = send(backend, bytes) => outcome.is_err(),
            never = heartbeat => never,
        };
        self.backend.take_if(|_| failed);
    }

    pub(super) async fn close(self) {
        if let Some(mut backend) = self.backend {
            let _ = backend.shutdown().await;
        }
    }
}

pub(super) async fn send(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

/// Empty at the end.
async fn piece<'a>(from: &mut (impl AsyncRead + Unpin), buffer: &'a mut BytesMut) -> std::io::Result<&'a [u8]> {
    buffer.clear();
    buffer.reserve(PIECE);
    from.read_buf(buffer).await?;
    Ok(buffer)
}

pub(crate) async fn relay(mut client: Pipe, backend: Pipe) {
    let ((mut from_client, mut to_client), (mut from_backend, to_backend)) = (split(&mut client), split(backend));
    let upward = async move {
        let (mut backend_writer, mut buffer) = (BackendWriter::new(to_backend, None), BytesMut::new());
        while let Ok(bytes @ [_, ..]) = piece(&mut from_client, &mut buffer).await {
            backend_writer.write(bytes).await;
        }
        backend_writer.close().await;
    };
    let downward = async move {
        let mut buffer = BytesMut::new();
        while let Ok(bytes @ [_, ..]) = piece(&mut from_backend, &mut buffer).await
            && send(&mut to_client, bytes).await.is_ok()
        {}
    };
    both_ways(upward, downward).await;
    linger(&mut client).await;
}

/// Like [`relay`], for a client that wraps its bytes in WebSocket messages.
pub(crate) async fn tunnel(client: Pipe, backend: Pipe, stopping: CancellationToken) {
    let mut socket = websocket::two_way(client).await;
    let ((mut to_client, mut from_client), (mut from_backend, to_backend)) = ((&mut socket).split(), split(backend));
    let stalled = &Notify::new();
    let upward = async move {
        let mut backend_writer = BackendWriter::new(to_backend, Some(stalled));
        while let Some(Ok(message)) = from_client.next().await {
            if let Message::Binary(bytes) = message {
                backend_writer.write(&bytes).await;
            }
        }
        backend_writer.close().await;
    };
    let downward = async move {
        let mut buffer = BytesMut::new();
        // A kubelet never ends a port-forward that works: the client does.
        loop {
            let message = tokio::select! {
                read = piece(&mut from_backend, &mut buffer) => match read {
                    Ok(bytes @ [_, ..]) => Message::Binary(Bytes::copy_from_slice(bytes)),
                    _ => break,
                },
                () = stalled.notified() => Message::Pong(Bytes::new()),
            };
            if to_client.send(message).await.is_err() {
                break;
            }
        }
    };
    let why = match stopping.run_until_cancelled(both_ways(upward, downward)).await {
        Some(_) => "the connection to the kubelet has ended",
        None => SHUTTING_DOWN,
    };
    websocket::close(socket, Err(why.to_owned())).await;
}
