//! An exec between a client and a kubelet that may both send anything, over pipes in memory.
//!
//! The input is the size of the pipes, the kind of client, what the client sends, `MARK`, and what the kubelet sends.

use std::future::pending;

use coracle_schema::json;
use flate2::{Compress, Compression, FlushCompress};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex, split};
use tokio::sync::Notify;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Message, Role};
use tokio_util::sync::CancellationToken;

use super::split_at_mark;
use crate::net::streams::{Channels, Pipe, relay_command, translate};

const MARK: &[u8] = b"<>";
const CONTROL: u32 = 0x8003_0000;
const PING: u32 = CONTROL | 6;

/// What frames say, however the data is cut into them.
#[derive(Debug, PartialEq)]
enum Said {
    Byte(u32, u8),
    End(u32),
    Control(Vec<u8>),
}

/// A second reading of the format, up to the first bad frame. Pings are left out, since the relay answers them.
fn said(mut bytes: &[u8]) -> Vec<Said> {
    let mut all = Vec::new();
    while let Some((&[a, b, c, d, flags, x, y, z], rest)) = bytes.split_first_chunk() {
        let (word, length) = (u32::from_be_bytes([a, b, c, d]), u32::from_be_bytes([0, x, y, z]) as usize);
        let body = rest.get(..length);
        if word >> 31 == 0 {
            all.extend(rest.iter().take(length).map(|byte| Said::Byte(word, *byte)));
            all.extend((body.is_some() && flags & 1 == 1).then_some(Said::End(word)));
        } else if word >> 16 != CONTROL >> 16 || body.is_none() {
            break;
        } else if word != PING {
            all.push(Said::Control(bytes[..8 + length].to_vec()));
        }
        bytes = rest.get(length..).unwrap_or_default();
    }
    all
}

/// Sends `bytes` once `turn` has come or the server has closed, and gives all that the server has sent.
async fn kubelet(pipe: DuplexStream, bytes: &[u8], turn: &Notify) -> Vec<u8> {
    let ((mut reading, mut writing), mut received) = (split(pipe), Vec::new());
    let read = async {
        let _ = reading.read_to_end(&mut received).await;
        turn.notify_one();
    };
    let write = async {
        turn.notified().await;
        let _ = writing.write_all(bytes).await;
        // What the client sends may still be on its way.
        for _ in 0..16 {
            tokio::task::yield_now().await;
        }
        let _ = writing.shutdown().await;
    };
    tokio::join!(read, write);
    received
}

async fn spdy_client(size: usize, upward: &[u8], downward: &[u8]) -> Option<()> {
    let ((client, from_client), (backend, to_kubelet), turn) = (duplex(size), duplex(size), Notify::new());
    let client = async {
        let ((mut reading, mut writing), mut received) = (split(client), Vec::new());
        let write = async {
            let _ = writing.write_all(upward).await;
            turn.notify_one();
            pending().await
        };
        tokio::select! {
            _ = reading.read_to_end(&mut received) => received,
            never = write => never,
        }
    };
    let server = relay_command(Box::new(from_client), Box::new(to_kubelet), CancellationToken::new());
    let (at_client, (), at_kubelet) = tokio::join!(client, server, kubelet(backend, downward, &turn));
    assert!(said(upward).starts_with(&said(&at_kubelet)), "the kubelet gets what the client has not sent");

    // All that the relay may add is one Status.
    let (sent, received) = (said(downward), said(&at_client));
    let same = sent.iter().zip(&received).take_while(|(sent, received)| sent == received).count();
    let added = received[same..].strip_suffix(&sent[same..]).expect("the client gets all that the kubelet has sent");
    let byte =
        |said: &Said| if let Said::Byte(_, byte) = said { *byte } else { panic!("the relay has added {said:?}") };
    let added: Vec<u8> = added.iter().map(byte).collect();
    assert!(added.is_empty() || json::read(&added).is_ok_and(|status| status["status"] == "Failure"));
    (!sent.is_empty()).then_some(())
}

/// Each line of `upward` is a message.
async fn websocket_client(size: usize, tty: bool, upward: &[u8], downward: &[u8]) -> Option<()> {
    let ((client, from_client), (backend, to_kubelet), turn) = (duplex(size), duplex(size), Notify::new());
    turn.notify_one();
    let client = async {
        let (mut writing, reading) = WebSocketStream::from_raw_socket(client, Role::Client, None).await.split();
        let write = async {
            for line in upward.split(|byte| *byte == b'\n') {
                let _ = writing.send(Message::binary(line.to_vec())).await;
            }
            pending().await
        };
        let messages = reading.take_while(|message| std::future::ready(matches!(message, Ok(Message::Binary(_)))));
        tokio::select! {
            received = messages.map(|message| message.expect("a message").into_data()).collect::<Vec<_>>() => received,
            never = write => never,
        }
    };
    let channels = Channels { stdin: true, stdout: true, stderr: true, tty };
    let dial = async { Ok(Box::new(to_kubelet) as Pipe) };
    let server = translate(Box::new(from_client), channels, dial, CancellationToken::new());
    let (received, (), _) = tokio::join!(client, server, kubelet(backend, downward, &turn));

    let status = received.last().and_then(|last| last.strip_prefix(&[3])).expect("a command ends with a Status");
    assert!(json::read(status).is_ok_and(|status| status.is_object()));
    let output = received.iter().filter_map(|message| message.strip_prefix(&[1])).flatten();
    let output: Vec<Said> = output.map(|byte| Said::Byte(5, *byte)).collect();
    let mut sent = said(downward);
    sent.retain(|said| matches!(said, Said::Byte(5, _)));
    assert!(sent.starts_with(&output), "the client gets output that the kubelet has not sent");
    (!output.is_empty()).then_some(())
}

pub(super) fn run(input: &[u8]) -> Option<()> {
    let (&[size, client], rest) = input.split_first_chunk()?;
    let ((upward, downward), size) = (split_at_mark(rest, MARK)?, 4 + usize::from(size).pow(2));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime");
    match client % 3 {
        0 => runtime.block_on(spdy_client(size, upward, downward)),
        other => runtime.block_on(websocket_client(size, other == 1, upward, downward)),
    }
}

fn frame(word: u32, flags: u8, body: &[u8]) -> Vec<u8> {
    [&word.to_be_bytes()[..], &[flags], &(body.len() as u32).to_be_bytes()[1..], body].concat()
}

/// Opens the streams 1, 3 and 5. Without compression, a mutation reaches the headers themselves.
fn openings(level: Compression) -> Vec<u8> {
    let mut zlib = Compress::new(level, true);
    zlib.set_dictionary(include_bytes!("../net/streams/spdy_dictionary.bin")).expect("a dictionary");
    let opening = |(stream, name): (u8, &str)| {
        let headers = [b"\0\0\0\x01\0\0\0\x0astreamtype\0\0\0", &[name.len() as u8][..], name.as_bytes()].concat();
        let mut body = Vec::with_capacity(256);
        body.extend([0, 0, 0, stream, 0, 0, 0, 0, 0, 0]);
        zlib.compress_vec(&headers, &mut body, FlushCompress::Sync).expect("room");
        frame(CONTROL | 1, 0, &body)
    };
    [(3, "stdin"), (1, "error"), (5, "stdout")].map(opening).concat()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let replies = [1, 3, 5, 7].map(|stream| frame(CONTROL | 2, 0, &[0, 0, 0, stream])).concat();
    let output = [replies, frame(5, 0, b"output"), frame(PING, 0, &[0, 0, 0, 2]), frame(5, 1, b"")].concat();
    let endings = [
        frame(1, 1, br#"{"status":"Success"}"#),
        frame(1, 1, br#"{"status":"Failure","reason":"NonZeroExitCode","message":"a"}"#),
        frame(CONTROL | 3, 0, &[0, 0, 0, 1, 0, 0, 0, 5]),
        frame(CONTROL | 7, 0, &[0; 8]),
    ];
    let input = [frame(PING, 0, &[0, 0, 0, 1]), frame(3, 1, b"input")].concat();
    let clients = [
        [&[3, 0], &openings(Compression::none())[..], &input].concat(),
        [&[99, 0], &openings(Compression::fast())[..], &input].concat(),
        b"\x09\x01\0input\n\x04{\"Width\":80}\n\xff\0".to_vec(),
        b"\x63\x02\0input\n\xff\x04".to_vec(),
    ];
    clients.iter().flat_map(|client| endings.iter().map(|ending| [client, MARK, &output, ending].concat())).collect()
}
