//! A response that is read as it arrives.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::time::timeout;

use crate::Response;
use crate::response::MAX_BYTES;

/// An open stream. Dropping it resets the stream on HTTP/2 and closes the connection on HTTP/1.1.
///
/// Each read gives `None` at a clean end, and fails on a broken stream or when nothing comes within the timeout.
/// A read that is cancelled or times out loses nothing.
pub struct Watch {
    head: Response,
    body: Incoming,
    buffer: BytesMut,
    timeout: Duration,
}

impl Watch {
    pub(crate) fn new(request: String, response: hyper::Response<Incoming>, timeout: Duration) -> Self {
        let (head, body) = response.into_parts();
        let head = Response { code: head.status.as_u16(), body: Bytes::new(), headers: head.headers, request };
        Self { head, body, buffer: BytesMut::new(), timeout }
    }

    /// The status code and headers, with an empty body.
    pub fn head(&self) -> &Response {
        &self.head
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// The next event of a JSON watch.
    pub async fn next_event(&mut self) -> Result<Option<Value>> {
        let Some(line) = self.next_line().await? else { return Ok(None) };
        serde_json::from_slice(&line).with_context(|| format!("{} sent {line:?}, not JSON", self.head.request))
    }

    /// The bytes of the next event of a JSON watch, with its newline.
    pub async fn next_line(&mut self) -> Result<Option<Bytes>> {
        self.next_part(|buffer| buffer.iter().position(|&byte| byte == b'\n').map(|newline| newline + 1)).await
    }

    /// The next event of a protobuf watch, without the four bytes of length before it.
    pub async fn next_frame(&mut self) -> Result<Option<Bytes>> {
        let length = |buffer: &[u8]| (u32::from_be_bytes(*buffer.first_chunk()?) as usize).checked_add(4);
        let frame = self.next_part(|buffer| length(buffer).filter(|&length| length <= buffer.len())).await?;
        Ok(frame.map(|frame| frame.slice(4..)))
    }

    /// Whatever has arrived and not been read.
    pub async fn next_bytes(&mut self) -> Result<Option<Bytes>> {
        self.next_part(|buffer| Some(buffer.len()).filter(|&length| length > 0)).await
    }

    /// Reads to the end. The body holds what had not been read before.
    pub async fn finish(mut self) -> Result<Response> {
        let limit = self.timeout;
        let drain = async {
            while self.fill().await? {}
            anyhow::Ok(())
        };
        let outcome = timeout(limit, drain).await;
        outcome.with_context(|| format!("{} did not end within {limit:?}", self.head.request))??;
        Ok(Response { body: self.buffer.freeze(), ..self.head })
    }

    async fn next_part(&mut self, complete: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<Bytes>> {
        let limit = self.timeout;
        let read = async {
            loop {
                if let Some(length) = complete(&self.buffer) {
                    return Ok(Some(self.buffer.copy_to_bytes(length)));
                }
                if !self.fill().await? {
                    ensure!(self.buffer.is_empty(), "{} ended inside an event: {:?}", self.head.request, self.buffer);
                    return Ok(None);
                }
            }
        };
        let outcome = timeout(limit, read).await;
        outcome.with_context(|| format!("{} sent nothing more within {limit:?}", self.head.request))?
    }

    /// Buffers one more chunk, or returns false at the end.
    async fn fill(&mut self) -> Result<bool> {
        let Some(frame) = self.body.frame().await else { return Ok(false) };
        if let Some(data) = frame.with_context(|| format!("{} broke off", self.head.request))?.data_ref() {
            ensure!(self.buffer.len() < MAX_BYTES, "{} sent over {MAX_BYTES} bytes in one part", self.head.request);
            self.buffer.extend_from_slice(data);
        }
        Ok(true)
    }
}
