//! A client's TLS stream, which the protocol writes to and the connection's task sends from.

use std::cell::RefCell;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::gathering::{Gathering, PACKET, RECORD};
use crate::net::streams::Pipe;

pub(in crate::http) type Tls = SslStream<Gathering<TcpStream>>;

pub(super) struct Wire(RefCell<Gathering<Tls>>);

impl Wire {
    pub(super) fn new(mut tls: Tls) -> Self {
        tls.get_mut().gather(PACKET);
        let mut stream = Gathering::new(tls);
        stream.gather(RECORD);
        Wire(stream.into())
    }

    /// Sends what has been written. The connection meets a failure again, in its next read or write.
    pub(super) fn send(&self, context: &mut Context<'_>) {
        let mut stream = self.0.borrow_mut();
        let _ = stream.poll_send(context);
        let _ = stream.inner.get_mut().poll_send(context);
    }

    pub(super) fn take_back(&self, mark: &[u8]) -> bool {
        self.0.borrow_mut().take_back(mark)
    }

    /// For another protocol, of which `early` has been read already.
    pub(super) async fn into_pipe(self, early: bytes::Bytes) -> io::Result<Pipe> {
        let mut stream = self.0.into_inner();
        std::future::poll_fn(|context| stream.poll_send(context)).await?;
        std::future::poll_fn(|context| stream.inner.get_mut().poll_send(context)).await?;
        stream.gather(0);
        stream.inner.get_mut().gather(0);
        if early.is_empty() {
            return Ok(Box::new(stream));
        }
        let (reader, writer) = tokio::io::split(stream);
        Ok(Box::new(tokio::io::join(io::Cursor::new(early).chain(reader), writer)))
    }
}

impl AsyncRead for &Wire {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_read(context, into)
    }
}

impl AsyncWrite for &Wire {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_shutdown(context)
    }
}
