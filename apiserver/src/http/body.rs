//! Reads a request's body, up to a limit.

use actix_web::http::header;
use coracle_registry::{ApiError, MAX_BODY_BYTES};
use futures_util::StreamExt;

use super::exchange::Exchange;

/// A client that is still sending would see a broken connection instead of the 413, so some excess is read and dropped.
const MAX_DISCARDED_BYTES: usize = 32 << 20;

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
    exchange.body_bytes = body.len();
    Ok(body)
}
