//! What is spoken on a connection after `101 Switching Protocols`.
//!
//! Each direction moves one piece at a time, so the slower side sets the pace and nothing piles up.

mod command;
mod relay;
mod spdy;
mod translate;
pub(crate) mod websocket;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use command::{COMMAND_PROTOCOL, relay_command};
pub(crate) use relay::{relay, tunnel};
pub(crate) use translate::{Channels, translate};

/// The most that is read at once.
const PIECE: usize = 32 << 10;

pub(crate) const SHUTTING_DOWN: &str = "the API server is shutting down";

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Duplex for T {}

/// A connection to a client or to a backend.
pub(crate) type Pipe = Box<dyn Duplex>;
