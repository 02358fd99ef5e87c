//! Notices that the client of a quiet response has gone.
//!
//! actix does not drop an idle HTTP/2 response when its client leaves, but the request's payload then fails.

use std::time::Duration;

use actix_web::dev::Payload;
use futures_util::{FutureExt, StreamExt};

/// How often a quiet response looks.
pub(super) const PROBE_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn client_has_left(payload: &mut Payload) -> bool {
    matches!(payload.next().now_or_never(), Some(Some(Err(_))))
}
