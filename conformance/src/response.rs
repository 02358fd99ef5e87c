//! A response that has been read to its end.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::HeaderMap;
use hyper::body::Incoming;
use serde_json::Value;

/// The most that is held of one response or one watch event.
pub(crate) const MAX_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Response {
    pub code: u16,
    /// As it came over the wire: nothing is decompressed.
    pub body: Bytes,
    pub(crate) headers: HeaderMap,
    pub(crate) request: String,
}

impl Response {
    pub(crate) async fn read(request: String, response: hyper::Response<Incoming>) -> Result<Self> {
        let (head, body) = response.into_parts();
        let body = Limited::new(body, MAX_BYTES).collect().await.map_err(|error| anyhow!(error))?.to_bytes();
        Ok(Self { code: head.status.as_u16(), body, headers: head.headers, request })
    }

    /// Fails with the request and the answer unless the status code is `code`.
    pub fn expect(self, code: u16) -> Result<Self> {
        ensure!(self.code == code, "expected {code} from {self:?}");
        Ok(self)
    }

    pub fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).with_context(|| format!("expected JSON from {self:?}"))
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The first header of that name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).into_iter().next()
    }

    /// Every header of that name, in order.
    pub fn headers(&self, name: &str) -> Vec<&str> {
        self.headers.get_all(name).iter().filter_map(|value| std::str::from_utf8(value.as_bytes()).ok()).collect()
    }

    /// The name of each header, once, in lower case.
    pub fn header_names(&self) -> impl Iterator<Item = &str> {
        self.headers.keys().map(|name| name.as_str())
    }

    /// The text of each `Warning: 299 - "text"` header. One of another form is returned whole.
    pub fn warnings(&self) -> Vec<String> {
        self.headers("warning").into_iter().map(|value| warning_text(value).unwrap_or_else(|| value.into())).collect()
    }
}

fn warning_text(header: &str) -> Option<String> {
    let mut quoted = header.strip_prefix("299 - \"")?.strip_suffix('"')?.chars();
    let mut text = String::new();
    while let Some(next) = quoted.next() {
        match next {
            '\\' => text.push(quoted.next()?),
            '"' => return None,
            other => text.push(other),
        }
    }
    Some(text)
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: String = self.text().trim_end().chars().take(2000).collect();
        write!(f, "{}, which gave {} {shown}", self.request, self.code)
    }
}
