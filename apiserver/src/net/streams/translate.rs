//! Serves an exec or attach to a `v5.channel.k8s.io` WebSocket client from a kubelet, which speaks only SPDY.
//!
//! The first byte of a message is its channel. `[255, CHANNEL]` closes one, which is how a command sees its input end.

use std::time::Duration;

use bytes::Bytes;
use coracle_registry::ApiError;
use coracle_schema::Value;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{ReadHalf, split};
use tokio::sync::{Mutex, Notify, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::command::{IdleTimer, STREAM_CLOSED, cut_short};
use super::relay::{BackendWriter, LONGEST_FAREWELL};
use super::spdy::{self, Frame, Frames, PING, SYN_REPLY};
use super::websocket::{self, Message, WebSocket};
use super::{PIECE, Pipe, SHUTTING_DOWN};

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;
const CLOSE: u8 = 255;
/// In the order in which their streams are opened.
const STREAM_TYPES: [(u8, &str); 5] =
    [(STATUS, "error"), (STDIN, "stdin"), (STDOUT, "stdout"), (STDERR, "stderr"), (RESIZE, "resize")];

const OPENING_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_STATUS: usize = 1 << 20;

/// What the client asked to be connected to.
#[derive(Clone, Copy)]
pub(crate) struct Channels {
    pub(crate) stdin: bool,
    pub(crate) stdout: bool,
    pub(crate) stderr: bool,
    pub(crate) tty: bool,
}

impl Channels {
    /// Each channel in use, with the number and type of its SPDY stream.
    fn streams(self) -> impl Iterator<Item = (u8, u32, &'static str)> {
        // A terminal has only one output.
        let wanted = [self.stdin, self.stdout, self.stderr && !self.tty, true, self.tty];
        let used = STREAM_TYPES.into_iter().filter(move |(channel, _)| wanted[usize::from(*channel)]);
        used.zip((1..).step_by(2)).map(|((channel, name), stream)| (channel, stream, name))
    }

    fn stream(self, channel: u8) -> Option<u32> {
        self.streams().find(|used| used.0 == channel).map(|used| used.1)
    }

    fn channel(self, stream: u32) -> Option<u8> {
        self.streams().find(|used| used.1 == stream).map(|used| used.0)
    }
}

fn message(channel: u8, bytes: &[u8]) -> Message {
    Message::binary([&[channel], bytes].concat())
}

/// A failure to `dial` reaches the client as the command's Status.
pub(crate) async fn translate(
    client: Pipe,
    channels: Channels,
    dial: impl Future<Output = Result<Pipe, ApiError>>,
    stopping: CancellationToken,
) {
    let mut socket = websocket::two_way(client).await;
    let command = async {
        // An empty message tells the client that the connection stands.
        let first = if channels.stdout {
            STDOUT
        } else if channels.stderr {
            STDERR
        } else {
            STATUS
        };
        socket.send(message(first, &[])).await.map_err(ApiError::internal)?;
        run(&mut socket, channels, dial.await?).await
    };
    let outcome = stopping.run_until_cancelled(command).await.unwrap_or_else(|| Err(ApiError::internal(SHUTTING_DOWN)));
    let status = outcome.unwrap_or_else(|error| error.to_status()).to_string();
    let _ = timeout(LONGEST_FAREWELL, socket.send(message(STATUS, status.as_bytes()))).await;
    websocket::close(socket, Ok(())).await;
}

async fn run(socket: &mut WebSocket, channels: Channels, kubelet: Pipe) -> Result<Value, ApiError> {
    let ((to_client, from_client), (from_kubelet, to_kubelet)) = (socket.split(), split(kubelet));
    let (pings, pings_to_answer) = mpsc::channel(1);
    let session = Session {
        channels,
        to_client: Mutex::new(to_client),
        opened: Notify::new(),
        idle_timer: IdleTimer::default(),
        pings,
    };
    let stalled = Notify::new();
    tokio::select! {
        status = session.output(from_kubelet) => status,
        Err(error) = session.input(from_client, BackendWriter::new(to_kubelet, Some(&stalled)), pings_to_answer) => Err(error),
        error = session.heartbeat(&stalled) => Err(error),
    }
}

struct Session<'a> {
    channels: Channels,
    to_client: Mutex<SplitSink<&'a mut WebSocket, Message>>,
    /// Told when the kubelet has accepted every stream. It drops what is sent before.
    opened: Notify,
    idle_timer: IdleTimer,
    /// The kubelet's, to be sent back.
    pings: mpsc::Sender<Frame>,
}

impl Session<'_> {
    async fn send(&self, message: Message) -> Result<(), ApiError> {
        self.to_client.lock().await.send(message).await.map_err(ApiError::internal)
    }

    /// Ends when the client turns out to be gone.
    async fn heartbeat(&self, stalled: &Notify) -> ApiError {
        loop {
            stalled.notified().await;
            if let Err(error) = self.send(Message::Pong(Bytes::new())).await {
                return error;
            }
        }
    }

    /// Gives the command's Status, once all that came before it has been passed on.
    async fn output(&self, kubelet: ReadHalf<Pipe>) -> Result<Value, ApiError> {
        let (mut frames, mut status) = (Frames::new(kubelet), Vec::new());
        let mut unanswered = self.channels.streams().count();
        let mut open: Vec<u32> =
            [STDOUT, STDERR, STATUS].iter().filter_map(|&each| self.channels.stream(each)).collect();
        let cause = loop {
            let frame = match self.idle_timer.until(frames.next()).await {
                Ok(frame) => frame,
                Err(error) => break error.to_string(),
            };
            open.retain(|&stream| !frame.ends(stream));
            match &frame {
                Frame::Data { stream, bytes, .. } if !bytes.is_empty() => match self.channels.channel(*stream) {
                    Some(channel @ (STDOUT | STDERR)) => self.send(message(channel, bytes)).await?,
                    Some(STATUS) if status.len() < LARGEST_STATUS => status.extend_from_slice(bytes),
                    _ => {}
                },
                Frame::Control { kind: SYN_REPLY, .. } if unanswered > 0 => {
                    unanswered -= 1;
                    if unanswered == 0 {
                        self.opened.notify_one();
                    }
                }
                // An odd number is the echo of one of ours.
                Frame::Control { kind: PING, .. } if frame.id().is_multiple_of(2) => drop(self.pings.try_send(frame)),
                _ => {}
            }
            if open.is_empty() {
                break STREAM_CLOSED.to_owned();
            }
        };
        let status: Value = serde_json::from_slice(&status).map_err(|_| cut_short(cause))?;
        if status["status"] == "Success" || status["reason"] == "NonZeroExitCode" {
            return Ok(status);
        }
        Err(ApiError::internal(status["message"].as_str().unwrap_or("the kubelet's status names no cause")))
    }

    /// Ends only when the client leaves or breaks the protocol.
    async fn input(
        &self,
        mut client: SplitStream<&mut WebSocket>,
        mut kubelet: BackendWriter<'_>,
        mut pings: mpsc::Receiver<Frame>,
    ) -> Result<(), ApiError> {
        let streams: Vec<_> = self.channels.streams().map(|(_, stream, name)| (stream, name)).collect();
        kubelet.write(&spdy::open_streams(&streams).map_err(ApiError::internal)?).await;
        let opened = timeout(OPENING_TIMEOUT, self.opened.notified()).await;
        opened.map_err(|_| ApiError::internal("the kubelet did not accept the command's streams in time"))?;
        loop {
            let received = tokio::select! {
                received = client.next() => received.ok_or_else(|| ApiError::bad_request("the client has left"))?,
                Some(ping) = pings.recv() => {
                    kubelet.write(&ping.encode()).await;
                    continue;
                }
            };
            let bytes = match received.map_err(ApiError::bad_request)? {
                Message::Ping(_) if self.idle_timer.is_long() => {
                    kubelet.write(&Frame::ping(1).encode()).await;
                    continue;
                }
                data @ (Message::Binary(_) | Message::Text(_)) => data.into_data(),
                _ => continue,
            };
            match bytes[..] {
                [CLOSE, channel @ (STDIN | RESIZE)] => {
                    if let Some(stream) = self.channels.stream(channel) {
                        kubelet.write(&Frame::Data { stream, last: true, bytes: Bytes::new() }.encode()).await;
                    }
                }
                [CLOSE] | [CLOSE, _, _, ..] => {
                    return Err(ApiError::bad_request("a close signal must name one channel"));
                }
                [channel @ (STDIN | RESIZE), ref data @ ..] => {
                    let Some(stream) = self.channels.stream(channel) else { continue };
                    for piece in data.chunks(PIECE) {
                        kubelet
                            .write(&Frame::Data { stream, last: false, bytes: bytes.slice_ref(piece) }.encode())
                            .await;
                    }
                }
                _ => {}
            }
        }
    }
}
