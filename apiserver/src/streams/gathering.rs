//! A socket that gathers what HTTP/2 writes in one turn, and sends it with one system call.
//!
//! HTTP/2 writes and flushes the head and the payload of each frame by themselves. Left alone, every 16 KiB would cost
//! two system calls and two packets.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use actix_web::rt::net::ActixStream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, Ready};
use tokio::net::TcpStream;

/// With this much gathered, the next write sends it first.
const LIMIT: usize = 64 << 10;
const FIRST_CAPACITY: usize = 8 << 10;

pub(crate) struct Gathering {
    socket: TcpStream,
    enabled: bool,
    /// An idle connection holds no buffer.
    gathered: Vec<u8>,
    sent: usize,
    /// Whether the socket has refused some of it. Nothing is added for a client that does not read.
    is_backed_up: bool,
}

impl Gathering {
    pub(crate) fn new(socket: TcpStream) -> Self {
        Gathering { socket, enabled: false, gathered: Vec::new(), sent: 0, is_backed_up: false }
    }

    pub(crate) fn socket(&self) -> &TcpStream {
        &self.socket
    }

    /// From here on a flush does nothing, and the owner has to call [`Self::poll_send`] after each turn.
    pub(crate) fn gather(&mut self) {
        self.enabled = true;
    }

    pub(crate) fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_backed_up = true;
        while self.sent < self.gathered.len() {
            match ready!(Pin::new(&mut self.socket).poll_write(context, &self.gathered[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.sent += count,
            }
        }
        (self.gathered, self.sent, self.is_backed_up) = (Vec::new(), 0, false);
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Gathering {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl AsyncWrite for Gathering {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if !self.enabled {
            return Pin::new(&mut self.socket).poll_write(context, bytes);
        }
        if self.is_backed_up || self.gathered.len() >= LIMIT {
            ready!(self.poll_send(context))?;
        }
        if self.gathered.is_empty() {
            self.gathered.reserve(FIRST_CAPACITY);
        }
        self.gathered.extend_from_slice(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    /// A TCP socket has nothing to flush.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl ActixStream for Gathering {
    fn poll_read_ready(&self, context: &mut Context<'_>) -> Poll<io::Result<Ready>> {
        ActixStream::poll_read_ready(&self.socket, context)
    }

    fn poll_write_ready(&self, context: &mut Context<'_>) -> Poll<io::Result<Ready>> {
        ActixStream::poll_write_ready(&self.socket, context)
    }
}

/// A connection that ends on an error is not shut down, and its last frame says why it ended.
impl Drop for Gathering {
    fn drop(&mut self) {
        if self.sent < self.gathered.len() {
            let _ = self.socket.try_write(&self.gathered[self.sent..]);
        }
    }
}
