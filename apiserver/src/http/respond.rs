//! Builds responses: compression, failures and warnings.

use std::io::Write;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderValue};
use coracle_registry::ApiError;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::exchange::Exchange;
use super::media::{Encoding, Format};

/// Smaller answers are not worth the processor time.
const GZIP_THRESHOLD: usize = 128 << 10;
/// Once the warnings of one response add up to this, each is cut short.
const WARNING_BUDGET: usize = 4096;
const SHORT_WARNING: usize = 256;

pub(super) fn gzip(body: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::with_capacity(body.len() / 8), Compression::fast());
    encoder.write_all(body)?;
    encoder.finish()
}

pub(super) fn text(code: StatusCode, body: impl Into<String>) -> HttpResponse {
    HttpResponse::build(code)
        .content_type("text/plain; charset=utf-8")
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .body(body.into())
}

impl Exchange {
    pub(super) fn accepts_gzip(&self) -> bool {
        self.header(header::ACCEPT_ENCODING).split(',').any(|coding| coding.trim() == "gzip")
    }

    /// Whether the client already has the version that `etag` names.
    pub(super) fn is_fresh(&self, etag: &str) -> bool {
        self.header(header::IF_NONE_MATCH).split(',').any(|tag| tag.trim().trim_start_matches("W/") == etag)
    }

    /// Sends what a renderer made.
    pub(super) async fn respond(&self, code: StatusCode, format: Format, body: Vec<u8>) -> HttpResponse {
        self.trail.iter().for_each(|trail| trail.response_body(format.encoding, Some(&body)));
        let mut response = HttpResponse::build(code);
        response.content_type(format.encoding.media_type());
        let is_final = format.encoding != Encoding::Yaml && !format.pretty;
        if body.len() <= GZIP_THRESHOLD || (is_final && !self.accepts_gzip()) {
            return response.body(format.finish(body));
        }
        let compress = self.accepts_gzip();
        let finishing = tokio::task::spawn_blocking(move || {
            let body = format.finish(body);
            if compress { gzip(&body) } else { Ok(body) }
        });
        if compress {
            response.insert_header((header::CONTENT_ENCODING, "gzip")).insert_header((header::VARY, "Accept-Encoding"));
        }
        match finishing.await.unwrap_or_else(|failure| Err(failure.into())) {
            Ok(body) => response.body(body),
            Err(error) => self.fail(&ApiError::internal(error)),
        }
    }

    /// Sends a Status in the encoding that the client asked for, or else in JSON.
    pub(super) fn fail(&self, error: &ApiError) -> HttpResponse {
        let format = self.negotiate(|_| true).unwrap_or_default();
        let mut response = HttpResponse::build(StatusCode::from_u16(error.reason.code()).unwrap_or_default());
        if let Some(seconds) = error.retry_after() {
            response.insert_header((header::RETRY_AFTER, seconds));
        }
        response.content_type(format.encoding.media_type()).insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"));
        response.body(format.finish(format.status(error)))
    }

    pub(super) fn add_warnings(&self, response: &mut HttpResponse) {
        let warnings = self.call.warnings.lock();
        let crowded = warnings.iter().map(String::len).sum::<usize>() > WARNING_BUDGET;
        let mut used = 0;
        for warning in warnings.iter() {
            let text = if crowded { &warning[..warning.floor_char_boundary(SHORT_WARNING)] } else { warning };
            if let Ok(value) = HeaderValue::from_bytes(warning_header(text).as_bytes()) {
                response.headers_mut().append(header::WARNING, value);
            }
            used += text.len();
            if used >= WARNING_BUDGET {
                break;
            }
        }
    }
}

/// Warnings quote users' text, and kubectl prints them, so control characters are spelt out.
fn warning_header(text: &str) -> String {
    let mut header = String::from("299 - \"");
    for c in text.chars() {
        match c {
            '"' | '\\' => header.extend(['\\', c]),
            c if c.is_control() => header.extend(['\\'].into_iter().chain(c.escape_default())),
            c => header.push(c),
        }
    }
    header + "\""
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_warning_cannot_leave_its_header() {
        assert_eq!(super::warning_header("a\"\r\nb\u{1b}é"), r#"299 - "a\"\\r\\nb\\u{1b}é""#);
    }
}
