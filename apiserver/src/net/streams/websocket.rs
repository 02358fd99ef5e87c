//! The server's end of a WebSocket whose handshake is done.

use std::time::Duration;

use futures_util::stream::LocalBoxStream;
use futures_util::{SinkExt, StreamExt};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
pub(crate) use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::relay::{LONGEST_FAREWELL, linger};
use super::{PIECE, Pipe};

pub(super) type WebSocket = WebSocketStream<Pipe>;

/// The reference's limit. Some clients send all of their input as one message.
const LARGEST_INPUT: usize = 32 << 20;
/// For a client that has nothing to say but pings.
const LARGEST_CHATTER: usize = 64 << 10;
/// Holds the largest event, and bounds the pongs for a client that pings and never reads.
const LARGEST_BACKLOG: usize = 16 << 20;
/// What fits in a control frame beside the code.
const LONGEST_REASON: usize = 123;

async fn open(client: Pipe, read_size: usize, largest: usize) -> WebSocket {
    let config = WebSocketConfig::default()
        .read_buffer_size(read_size)
        .write_buffer_size(0)
        .max_write_buffer_size(LARGEST_BACKLOG)
        .max_message_size(Some(largest))
        .max_frame_size(Some(largest));
    WebSocketStream::from_raw_socket(client, Role::Server, Some(config)).await
}

pub(super) async fn two_way(client: Pipe) -> WebSocket {
    open(client, PIECE, LARGEST_INPUT).await
}

/// Closes with 1000, or with 1011 and the reason for a failure.
pub(super) async fn close(mut socket: WebSocket, outcome: Result<(), String>) {
    let frame = match outcome {
        Ok(()) => CloseFrame { code: CloseCode::Normal, reason: "".into() },
        Err(why) => {
            CloseFrame { code: CloseCode::Error, reason: why[..why.floor_char_boundary(LONGEST_REASON)].into() }
        }
    };
    let _ = timeout(LONGEST_FAREWELL, socket.send(Message::Close(Some(frame)))).await;
    linger(socket.get_mut()).await;
}

/// Sends messages until they end, one of them is a failure, or the client leaves or does not take one within `patience`.
pub(crate) async fn send_all(
    client: Pipe,
    mut messages: LocalBoxStream<'static, Result<Message, String>>,
    patience: Duration,
) {
    let mut socket = open(client, 512, LARGEST_CHATTER).await;
    let (mut to_client, mut from_client) = (&mut socket).split();
    let sending = async move {
        loop {
            match messages.next().await.transpose() {
                Ok(Some(message)) => timeout(patience, to_client.send(message)).await.ok()?.ok()?,
                end => return Some(end.map(drop)),
            }
        }
    };
    // Reading is what answers pings.
    let listening = async move {
        while from_client.next().await.transpose().map_err(|error| error.to_string())?.is_some() {}
        Ok(())
    };
    let outcome = tokio::select! {
        outcome = sending => outcome,
        outcome = listening => Some(outcome),
    };
    if let Some(outcome) = outcome {
        close(socket, outcome).await;
    }
}
