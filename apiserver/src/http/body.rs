//! Reads a request's body, up to a limit.

use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::header;
use coracle_registry::{ApiError, MAX_BODY_BYTES};
use futures_util::StreamExt;

use super::exchange::Exchange;

/// A client that is still sending would see a broken connection instead of the 413, so some excess is read and dropped.
const MAX_DISCARDED_BYTES: usize = 32 << 20;
const MAX_REFUSED_BYTES: usize = 64 << 10;
const REFUSED_PATIENCE: Duration = Duration::from_millis(250);

pub(super) async fn read(exchange: &mut Exchange) -> Result<Vec<u8>, ApiError> {
    let announced = exchange.header(header::CONTENT_LENGTH).parse().unwrap_or(0).min(MAX_BODY_BYTES);
    let (payload, mut body, mut received) = (&mut exchange.payload, Vec::with_capacity(announced), 0);
    while received <= MAX_DISCARDED_BYTES
        && let Some(chunk) = payload.next().await
    {
        let chunk = chunk.map_err(|error| ApiError::bad_request(format_args!("the body cannot be read: {error}")))?;
        received += chunk.len();
        if received <= MAX_BODY_BYTES {
            body.extend_from_slice(&chunk);
        }
    }
    if received > MAX_BODY_BYTES {
        return Err(ApiError::too_large(format_args!("limit is {MAX_BODY_BYTES}")));
    }
    Ok(body)
}

/// Lets a small body arrive before its request is refused. HTTP/2 counts data on an answered stream as an error,
/// and after 1024 of those closes the connection, with all its watches.
pub(super) async fn discard(payload: &mut Payload) {
    let mut received = 0;
    let drain = async {
        while received <= MAX_REFUSED_BYTES
            && let Some(Ok(chunk)) = payload.next().await
        {
            received += chunk.len();
        }
    };
    let _ = tokio::time::timeout(REFUSED_PATIENCE, drain).await;
}
