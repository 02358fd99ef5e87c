//! As much of SPDY/3.1 as Kubernetes uses: streams with a header or two, and no flow control.
//!
//! ```text
//! control  1 | version (15 bits) | kind (16) | flags (8) | length (24) | body
//! data     0 | stream (31 bits)              | flags (8) | length (24) | bytes
//! ```

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::PIECE;

pub(super) const SYN_STREAM: u16 = 1;
pub(super) const SYN_REPLY: u16 = 2;
pub(super) const RST_STREAM: u16 = 3;
pub(super) const PING: u16 = 6;
pub(super) const GOAWAY: u16 = 7;

const CONTROL_VERSION_3: u32 = 0x8003_0000;
const FIN: u8 = 1;
const HEAD: usize = 8;
/// The stream, its parent, its priority and a slot come before the headers of a SYN_STREAM.
const BEFORE_HEADERS: usize = 10;
const LARGEST_CONTROL: usize = 64 << 10;
/// The protocol's constant with which zlib starts on headers. Its Adler-32 is 0xe3c6a7c2.
const DICTIONARY: &[u8] = include_bytes!("spdy_dictionary.bin");

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Frame {
    Data { stream: u32, last: bool, bytes: Bytes },
    Control { kind: u16, flags: u8, body: Bytes },
}

impl Frame {
    /// A client's are odd, and a server's even.
    pub(super) fn ping(number: u32) -> Self {
        Frame::Control { kind: PING, flags: 0, body: number.to_be_bytes().to_vec().into() }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let (word, flags, payload) = match self {
            Frame::Data { stream, last, bytes } => (*stream, u8::from(*last), bytes),
            Frame::Control { kind, flags, body } => (CONTROL_VERSION_3 | u32::from(*kind), *flags, body),
        };
        [&word.to_be_bytes()[..], &[flags], &(payload.len() as u32).to_be_bytes()[1..], payload].concat()
    }

    /// The first word of a control frame is a stream for the kinds that concern one, and the number of a ping.
    pub(super) fn id(&self) -> u32 {
        match self {
            Frame::Data { stream, .. } => *stream,
            Frame::Control { body, .. } => body.first_chunk().map_or(0, |word| u32::from_be_bytes(*word)),
        }
    }

    /// Whether its sender has nothing more to send on `stream` after this frame.
    pub(super) fn ends(&self, stream: u32) -> bool {
        match self {
            Frame::Control { kind: GOAWAY, .. } => true,
            Frame::Control { kind: RST_STREAM, .. } | Frame::Data { last: true, .. } => self.id() == stream,
            _ => false,
        }
    }
}

fn malformed(what: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

/// Reads frames. A data frame may hold 16 MiB, so it comes out as several, as its bytes arrive.
pub(super) struct Frames<R> {
    source: R,
    buffer: BytesMut,
    /// Of a data frame that has begun: its stream, whether it is the last, and how many bytes are to come.
    unfinished: Option<(u32, bool, usize)>,
}

impl<R: AsyncRead + Unpin> Frames<R> {
    pub(super) fn new(source: R) -> Self {
        Frames { source, buffer: BytesMut::new(), unfinished: None }
    }

    /// The end of the connection is an error. Cancelling this loses nothing.
    pub(super) async fn next(&mut self) -> io::Result<Frame> {
        loop {
            if let Some(frame) = self.buffered()? {
                return Ok(frame);
            }
            self.buffer.reserve(PIECE);
            if self.source.read_buf(&mut self.buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    fn buffered(&mut self) -> io::Result<Option<Frame>> {
        if self.unfinished.is_none() {
            let Some(mut head) = self.buffer.get(..HEAD) else { return Ok(None) };
            let (word, flags, length) = (head.get_u32(), head.get_u8(), head.get_uint(3) as usize);
            if word >> 31 == 1 {
                if word & 0xffff_0000 != CONTROL_VERSION_3 || length > LARGEST_CONTROL {
                    return Err(malformed("a SPDY control frame is too large, or of another version"));
                }
                let whole = (self.buffer.len() >= HEAD + length).then(|| self.buffer.split_to(HEAD + length).freeze());
                return Ok(whole.map(|whole| Frame::Control { kind: word as u16, flags, body: whole.slice(HEAD..) }));
            }
            self.buffer.advance(HEAD);
            self.unfinished = Some((word, flags & FIN != 0, length));
        }
        let ready = self.unfinished.take_if(|(_, _, length)| *length == 0 || !self.buffer.is_empty());
        Ok(ready.map(|(stream, last, length)| {
            let bytes = self.buffer.split_to(length.min(self.buffer.len())).freeze();
            self.unfinished = (bytes.len() < length).then(|| (stream, last, length - bytes.len()));
            Frame::Data { stream, last: last && self.unfinished.is_none(), bytes }
        }))
    }
}

/// The header that says what a stream of a command is for, as it stands in a block of headers.
fn stream_type(name: &str) -> Vec<u8> {
    ["streamtype", name]
        .iter()
        .flat_map(|text| (text.len() as u32).to_be_bytes().into_iter().chain(text.bytes()))
        .collect()
}

/// The frames that open the first streams of a connection, each with its number and type.
pub(super) fn open_streams(streams: &[(u32, &str)]) -> io::Result<Vec<u8>> {
    let mut zlib = Compress::new(Compression::fast(), true);
    zlib.set_dictionary(DICTIONARY)?;
    let mut frames = Vec::new();
    for (stream, name) in streams {
        let mut body = Vec::with_capacity(256);
        body.extend(stream.to_be_bytes());
        body.resize(BEFORE_HEADERS, 0);
        zlib.compress_vec(&[&1u32.to_be_bytes()[..], &stream_type(name)].concat(), &mut body, FlushCompress::Sync)?;
        frames.extend(Frame::Control { kind: SYN_STREAM, flags: 0, body: body.into() }.encode());
    }
    Ok(frames)
}

/// Reads the headers with which a client opens streams. They form one zlib stream, so it must be given each in turn.
pub(super) struct Openings(Decompress);

impl Openings {
    pub(super) fn new() -> Self {
        Openings(Decompress::new(true))
    }

    pub(super) fn has_type(&mut self, syn_stream: &[u8], name: &str) -> io::Result<bool> {
        let (packed, before) = (syn_stream.get(BEFORE_HEADERS..).unwrap_or_default(), self.0.total_in());
        let mut headers = Vec::with_capacity(4096);
        if let Err(error) = self.0.decompress_vec(packed, &mut headers, FlushDecompress::Sync) {
            error.needs_dictionary().ok_or(error)?;
            self.0.set_dictionary(DICTIONARY)?;
            let rest = packed.get((self.0.total_in() - before) as usize..).unwrap_or_default();
            self.0.decompress_vec(rest, &mut headers, FlushDecompress::Sync)?;
        }
        let wanted = stream_type(name);
        Ok(headers.windows(wanted.len()).any(|window| window == wanted))
    }
}
