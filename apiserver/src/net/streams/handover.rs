//! Takes a connection away from actix, which cannot carry any upgrade but its own kind of WebSocket.
//!
//! actix reads and writes through a shared cell. It sends the head of the 101 like any other, and polls the response's
//! body, which claims the connection. The flush that follows the head empties the cell.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, ready};

use futures_util::future::LocalBoxFuture;
use openssl::ssl::SslRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio_openssl::SslStream;

use super::Pipe;
use super::gathering::{Gathering, PACKET, RECORD};

type Stream = Gathering<SslStream<Gathering<TcpStream>>>;

enum Cell {
    Serving(Stream),
    /// The 101 is on its way out. What the client sends next is not HTTP, so nothing is read.
    Claimed(Stream, oneshot::Sender<Stream>),
    Taken,
    /// The session is over. Failing the next flush makes actix forget the connection.
    Ended,
}

/// The connection as actix sees it.
pub(crate) struct SharedStream<Data> {
    cell: Rc<RefCell<Cell>>,
    /// What the listener knows about the connection.
    pub(crate) data: Data,
}

/// Kept in a connection's data. It does not keep the connection open.
#[derive(Clone)]
pub(crate) struct Handover(Weak<RefCell<Cell>>);

impl<Data> SharedStream<Data> {
    /// One that `gathers` has to be served through [`Handover::sending`].
    pub(crate) fn new(tls: SslStream<Gathering<TcpStream>>, gathers: bool, data: Data) -> Self {
        let mut stream = Gathering::new(tls);
        if gathers {
            stream.gather(RECORD);
            stream.inner.get_mut().gather(PACKET);
        }
        SharedStream { cell: Rc::new(RefCell::new(Cell::Serving(stream))), data }
    }

    pub(crate) fn handover(&self) -> Handover {
        Handover(Rc::downgrade(&self.cell))
    }

    pub(crate) fn with_ssl(&self, read: impl FnOnce(&SslRef)) {
        if let Cell::Serving(stream) = &*self.cell.borrow() {
            read(stream.inner.ssl());
        }
    }
}

impl Handover {
    /// Serves a connection, and sends what it has gathered after each of its turns.
    pub(crate) async fn sending<T>(self, connection: impl Future<Output = T>) -> T {
        let mut connection = pin!(connection);
        poll_fn(|context| {
            let outcome = connection.as_mut().poll(context);
            if let Some(cell) = self.0.upgrade()
                && let Cell::Serving(stream) = &mut *cell.borrow_mut()
            {
                // The connection meets a failure again, in its next read or write.
                let _ = stream.poll_send(context);
                let _ = stream.inner.get_mut().poll_send(context);
            }
            outcome
        })
        .await
    }

    /// Must be first polled as the body of the 101.
    pub(crate) async fn run(self, session: Box<dyn FnOnce(Pipe) -> LocalBoxFuture<'static, ()>>) {
        let Some(cell) = self.0.upgrade() else { return };
        let (sender, receiver) = oneshot::channel();
        if let Cell::Serving(stream) = cell.replace(Cell::Ended) {
            cell.replace(Cell::Claimed(stream, sender));
            if let Ok(stream) = receiver.await {
                session(Box::new(stream)).await;
            }
            cell.replace(Cell::Ended);
        }
    }
}

impl<Data> AsyncRead for SharedStream<Data> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match &mut *self.cell.borrow_mut() {
            Cell::Serving(stream) => Pin::new(stream).poll_read(context, buffer),
            Cell::Claimed(..) | Cell::Taken => Poll::Pending,
            Cell::Ended => Poll::Ready(Ok(())),
        }
    }
}

impl<Data> AsyncWrite for SharedStream<Data> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match &mut *self.cell.borrow_mut() {
            Cell::Serving(stream) | Cell::Claimed(stream, _) => Pin::new(stream).poll_write(context, bytes),
            Cell::Taken | Cell::Ended => Poll::Ready(Err(io::ErrorKind::NotConnected.into())),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let cell = &mut *self.cell.borrow_mut();
        match cell {
            Cell::Serving(stream) => return Pin::new(stream).poll_flush(context),
            Cell::Claimed(stream, _) => ready!(Pin::new(stream).poll_flush(context))?,
            Cell::Taken => {}
            Cell::Ended => return Poll::Ready(Err(io::ErrorKind::NotConnected.into())),
        }
        if let Cell::Claimed(stream, claimant) = std::mem::replace(cell, Cell::Taken) {
            drop(claimant.send(stream));
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &mut *self.cell.borrow_mut() {
            Cell::Serving(stream) | Cell::Claimed(stream, _) => Pin::new(stream).poll_shutdown(context),
            Cell::Taken | Cell::Ended => Poll::Ready(Ok(())),
        }
    }
}
