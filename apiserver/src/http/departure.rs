//! Notices that the client of a quiet response has gone.
//!
//! actix does not drop an idle HTTP/2 response when its client leaves, but the request's payload then fails.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::Version;
use coracle_registry::ApiError;
use futures_util::{FutureExt, StreamExt};

use super::exchange::Exchange;

/// How often a quiet response looks.
pub(super) const PROBE_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn client_has_left(payload: &mut Payload) -> bool {
    matches!(payload.next().now_or_never(), Some(Some(Err(_))))
}

/// The payload to probe. There is none on HTTP/1.1, where actix drops the handler and the response itself.
#[derive(Clone)]
pub(super) struct Departure(Option<Rc<RefCell<Payload>>>);

impl Departure {
    /// Takes the request's payload.
    pub(super) fn of(exchange: &mut Exchange) -> Self {
        let probed = exchange.request.version() == Version::HTTP_2;
        Departure(probed.then(|| Rc::new(RefCell::new(Payload::take(&mut exchange.payload)))))
    }

    /// Takes over a payload whose body has been read elsewhere.
    pub(super) fn probe(&self, payload: Payload) {
        if let Some(probed) = &self.0 {
            probed.replace(payload);
        }
    }

    pub(super) async fn left(&self) {
        let Some(payload) = &self.0 else { return std::future::pending().await };
        while !client_has_left(&mut payload.borrow_mut()) {
            tokio::time::sleep(PROBE_INTERVAL).await;
        }
    }

    pub(super) async fn unless_left<T>(&self, work: impl Future<Output = T>) -> Result<T, ApiError> {
        tokio::select! {
            biased;
            outcome = work => Ok(outcome),
            () = self.left() => Err(ApiError::bad_request("the client has left")),
        }
    }
}
