//! Reads a proxied page whole, so that its links can be rewritten.

use std::io::{self, Read, Write};

use actix_web::HttpResponse;
use coracle_registry::{ApiError, Reason};
use flate2::Compression;
use flate2::read::{DeflateDecoder, MultiGzDecoder};
use flate2::write::DeflateEncoder;
use futures_util::{StreamExt, stream};
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderName};
use hyper::http::response::Parts;

use super::links::Links;
use crate::http::exchange::Exchange;
use crate::http::forward::{self, Chunks};
use crate::http::respond::gzip;

/// Both as it is sent and unpacked.
const LARGEST_PAGE: usize = 4 << 20;

fn header(answer: &Parts, name: HeaderName) -> &str {
    answer.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Whether the answer has a whole page for its body.
pub(super) fn is_page(answer: &Parts) -> bool {
    let media_type = header(answer, CONTENT_TYPE).split(';').next().unwrap_or_default().trim();
    media_type.eq_ignore_ascii_case("text/html") && ![101, 204, 206, 304].contains(&answer.status.as_u16())
}

/// A page that cannot be rewritten is passed on as it is, with a warning.
pub(super) async fn respond(
    exchange: &Exchange,
    answer: &Parts,
    length: Option<u64>,
    mut chunks: Chunks,
    links: Links,
) -> Result<HttpResponse, ApiError> {
    let cut = |error| ApiError::new(Reason::ServiceUnavailable, format!("error trying to reach service: {error}"));
    let untouched =
        |why: &dyn std::fmt::Display| exchange.call.warn(format!("the page's links are not rewritten: {why}"));
    let mut page = Vec::new();
    while let Some(chunk) = chunks.next().await {
        page.extend_from_slice(&chunk.map_err(cut)?);
        if page.len() > LARGEST_PAGE {
            untouched(&too_large());
            return Ok(forward::respond(answer, length, stream::iter([Ok(page.into())]).chain(chunks).boxed_local()));
        }
    }
    let encoding = header(answer, CONTENT_ENCODING).to_owned();
    let rewriting = tokio::task::spawn_blocking(move || (rewrite(&page, &encoding, &links), page));
    let (rewritten, page) = rewriting.await.map_err(ApiError::internal)?;
    Ok(forward::head(answer).body(rewritten.inspect_err(|error| untouched(error)).unwrap_or(page)))
}

fn too_large() -> io::Error {
    io::Error::other(format!("it has more than {LARGEST_PAGE} bytes"))
}

fn rewrite(page: &[u8], encoding: &str, links: &Links) -> io::Result<Vec<u8>> {
    let rewritten = |packed: &mut dyn Read| {
        let mut plain = Vec::new();
        let size = packed.take(LARGEST_PAGE as u64 + 1).read_to_end(&mut plain)?;
        if size > LARGEST_PAGE { Err(too_large()) } else { Ok(links.rewrite_page(&plain)) }
    };
    match encoding {
        "" | "identity" => Ok(links.rewrite_page(page)),
        "gzip" => gzip(&rewritten(&mut MultiGzDecoder::new(page))?),
        "deflate" => {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&rewritten(&mut DeflateDecoder::new(page))?)?;
            encoder.finish()
        }
        _ => Err(io::Error::other("its encoding is unknown")),
    }
}
