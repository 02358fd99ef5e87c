//! A stream that gathers what a connection writes in one turn, and passes it on in large pieces.
//!
//! HTTP/2 writes and flushes the head and the payload of each frame by themselves. Left alone, every frame would cost
//! two TLS records and two system calls. So one of these sits above TLS to fill its records, and one below to fill
//! the packets.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The most that a TLS record holds.
pub(in crate::http) const RECORD: usize = 16 << 10;
/// Just under what the kernel hands to a network device at once.
pub(in crate::http) const PACKET: usize = 63 << 10;
/// A client that does not read is not read from either after this much, since each of its frames may queue an answer.
const UNANSWERED_BYTES: usize = 64 << 10;

thread_local! {
    /// A connection borrows its buffers for one turn, so that an idle one holds none. There is one of each size.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

pub(in crate::http) struct Gathering<S: AsyncWrite + Unpin> {
    pub(in crate::http) inner: S,
    /// With 0, writes go straight through.
    limit: usize,
    gathered: Vec<u8>,
    sent: usize,
    /// Whether `inner` has refused some of it. Nothing is added for a client that does not read.
    is_backed_up: bool,
    /// What has been read since then.
    unanswered: usize,
}

impl<S: AsyncWrite + Unpin> Gathering<S> {
    pub(in crate::http) fn new(inner: S) -> Self {
        Gathering { inner, limit: 0, gathered: Vec::new(), sent: 0, is_backed_up: false, unanswered: 0 }
    }

    /// From here on a flush does nothing, and the owner has to call [`Self::poll_send`] after each turn.
    pub(in crate::http) fn gather(&mut self, limit: usize) {
        self.limit = limit;
    }

    pub(in crate::http) fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_backed_up = true;
        while self.sent < self.gathered.len() {
            match ready!(Pin::new(&mut self.inner).poll_write(context, &self.gathered[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.sent += count,
            }
        }
        let mut buffer = std::mem::take(&mut self.gathered);
        (self.sent, self.is_backed_up, self.unanswered) = (0, false, 0);
        buffer.clear();
        // A connection may be dropped while its thread ends.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if buffer.capacity() > 0 && spare.iter().all(|other| other.capacity() != buffer.capacity()) {
                spare.push(buffer);
            }
        });
        Poll::Ready(Ok(()))
    }

    /// Drops what has not been sent yet, from the last place that begins with `mark`. Says whether there is one.
    pub(in crate::http) fn take_back(&mut self, mark: &[u8]) -> bool {
        let place = self.gathered[self.sent..].windows(mark.len()).rposition(|window| window == mark);
        place.inspect(|place| self.gathered.truncate(self.sent + place)).is_some()
    }

    fn borrow_buffer(&self) -> Vec<u8> {
        let take = |spare: &mut Vec<Vec<u8>>| {
            let position = spare.iter().position(|buffer| buffer.capacity() == self.limit)?;
            Some(spare.swap_remove(position))
        };
        let found = SPARE.try_with(|spare| take(&mut spare.borrow_mut()));
        found.ok().flatten().unwrap_or_else(|| Vec::with_capacity(self.limit))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Gathering<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.unanswered > UNANSWERED_BYTES {
            ready!(self.poll_send(context))?;
        }
        let room = into.remaining();
        ready!(Pin::new(&mut self.inner).poll_read(context, into))?;
        if self.is_backed_up {
            self.unanswered += room - into.remaining();
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Gathering<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if this.limit == 0 {
            return Pin::new(&mut this.inner).poll_write(context, bytes);
        }
        if this.is_backed_up || this.gathered.len() == this.limit {
            ready!(this.poll_send(context))?;
        }
        if this.gathered.is_empty() && bytes.len() >= this.limit {
            let outcome = Pin::new(&mut this.inner).poll_write(context, &bytes[..this.limit]);
            // TLS wants the same bytes again after a wait, so those are gathered like any others.
            if outcome.is_ready() {
                return outcome;
            }
        }
        if this.gathered.capacity() == 0 {
            this.gathered = this.borrow_buffer();
        }
        let count = bytes.len().min(this.limit - this.gathered.len());
        this.gathered.extend_from_slice(&bytes[..count]);
        Poll::Ready(Ok(count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.limit == 0 { Pin::new(&mut self.inner).poll_flush(context) } else { Poll::Ready(Ok(())) }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.inner).poll_shutdown(context)
    }
}

/// A connection that ends on an error is not shut down, and its last frame says why it ended.
impl<S: AsyncWrite + Unpin> Drop for Gathering<S> {
    fn drop(&mut self) {
        tokio::task::unconstrained(poll_fn(|context| self.poll_send(context))).now_or_never();
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_slow_reader_gets_every_byte_in_order() {
        let (near, mut far) = tokio::io::duplex(100);
        let mut stream = Gathering::new(near);
        stream.gather(256);
        let text: Vec<u8> = (0..10_000_u32).map(|number| (number % 251) as u8).collect();
        let write = async {
            for piece in text.chunks(77) {
                stream.write_all(piece).await.unwrap();
            }
            stream.shutdown().await.unwrap();
        };
        let mut received = Vec::new();
        tokio::join!(write, far.read_to_end(&mut received)).1.unwrap();
        assert_eq!(received, text);
    }

    #[tokio::test]
    async fn what_is_gathered_leaves_when_the_stream_is_dropped() {
        let (near, mut far) = tokio::io::duplex(100);
        let mut stream = Gathering::new(near);
        stream.gather(256);
        stream.write_all(b"goodbye").await.unwrap();
        assert!(far.read_u8().now_or_never().is_none());
        drop(stream);
        let mut received = String::new();
        far.read_to_string(&mut received).await.unwrap();
        assert_eq!(received, "goodbye");
    }
}
