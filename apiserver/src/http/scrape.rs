//! Serves `/metrics`. It is compressed as it is written, so the long text is never in memory for a scraper.

use std::fmt;
use std::io::{BufWriter, Write};

use actix_web::HttpResponse;
use actix_web::http::header::{CONTENT_ENCODING, VARY};
use coracle_registry::{ApiError, long_work};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::State;
use super::exchange::Exchange;

/// The fastest level gives a page of metrics that is several times as long.
const COMPRESSION: Compression = Compression::new(4);

struct Gzipped(BufWriter<GzEncoder<Vec<u8>>>);

impl fmt::Write for Gzipped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

pub(super) async fn serve(
    exchange: &Exchange,
    render: fn(&State, &mut dyn fmt::Write) -> fmt::Result,
) -> Result<HttpResponse, ApiError> {
    let (state, compress) = (exchange.state.clone(), exchange.accepts_gzip());
    let rendering = exchange.state.limits.threads.run(async move {
        long_work::announce(0).await;
        if !compress {
            let mut text = String::new();
            render(&state, &mut text).map_err(ApiError::internal)?;
            return Ok(text.into_bytes());
        }
        let mut out = Gzipped(BufWriter::new(GzEncoder::new(Vec::new(), COMPRESSION)));
        render(&state, &mut out).map_err(ApiError::internal)?;
        out.0.into_inner().map_err(ApiError::internal)?.finish().map_err(ApiError::internal)
    });
    let mut response = HttpResponse::Ok();
    response.content_type("text/plain; version=0.0.4; charset=utf-8").insert_header((VARY, "Accept-Encoding"));
    if compress {
        response.insert_header((CONTENT_ENCODING, "gzip"));
    }
    Ok(response.body(rendering.await?))
}
