//! Bounds and counts the connections that are open through the server. Each takes two sockets and a few buffers.

use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use coracle_registry::{ApiError, Reason, is_master};
use coracle_runtime::metrics::Held;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::http::exchange::Exchange;
use crate::http::paced::Paced;

pub(in crate::http) struct Streams {
    common: Arc<Semaphore>,
    /// Administrators have as many again, so that nobody can keep them from the logs.
    masters: Arc<Semaphore>,
}

pub(in crate::http) struct Open {
    _place: OwnedSemaphorePermit,
    _counted: Held,
}

impl Streams {
    pub(in crate::http) fn new(limit: usize) -> Self {
        let places =
            || Arc::new(Semaphore::new(if limit == 0 { usize::MAX } else { limit }.min(Semaphore::MAX_PERMITS)));
        Streams { common: places(), masters: places() }
    }

    pub(in crate::http) fn open(&self, exchange: &Exchange) -> Result<Open, ApiError> {
        let place = if is_master(&exchange.call.user) { &self.masters } else { &self.common }
            .clone()
            .try_acquire_owned()
            .map_err(|_| {
                ApiError::new(Reason::TooManyRequests, "Too many streams are open, please try again later.")
                    .with_retry_after(1)
            })?;
        Ok(Open { _place: place, _counted: exchange.state.metrics.long_running(&exchange.labels()) })
    }
}

impl Open {
    /// Keeps the stream open until the response's body is over.
    pub(in crate::http) fn during(self, response: HttpResponse) -> HttpResponse {
        response.map_body(|_, body| Paced::new(body, Box::new(self)).boxed())
    }
}
