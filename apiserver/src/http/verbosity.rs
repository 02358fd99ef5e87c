//! How much is logged, and `/debug/flags/v`, which changes that while the server runs.

use std::fmt;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use coracle_kinds::Verb;
use coracle_registry::ApiError;
use parking_lot::Mutex;

use super::exchange::Exchange;
use super::respond::text;

type Follower = Box<dyn Fn(u32) + Send>;

/// The level of `--v`. Clones share it.
#[derive(Clone, Default)]
pub struct Verbosity(Arc<Mutex<(u32, Option<Follower>)>>);

impl Verbosity {
    pub fn get(&self) -> u32 {
        self.0.lock().0
    }

    /// Calls `follower` with each level that `PUT /debug/flags/v` sets. It must not use this `Verbosity`.
    ///
    /// The library only emits `tracing` events, so until the program follows the level, that request is refused.
    pub fn on_change(&self, follower: impl Fn(u32) + Send + 'static) {
        self.0.lock().1 = Some(Box::new(follower));
    }

    /// Returns whether anything follows it.
    fn set(&self, new: u32) -> bool {
        let (level, Some(follower)) = &mut *self.0.lock() else { return false };
        *level = new;
        follower(new);
        true
    }
}

impl From<u32> for Verbosity {
    fn from(level: u32) -> Self {
        Verbosity(Arc::new(Mutex::new((level, None))))
    }
}

impl fmt::Debug for Verbosity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(out)
    }
}

pub(super) async fn serve(exchange: &mut Exchange) -> Result<HttpResponse, ApiError> {
    if exchange.info.verb != Some(Verb::Update) {
        return Ok(text(StatusCode::NOT_ACCEPTABLE, "unsupported http method\n"));
    }
    let body = super::body::read(exchange).await?;
    let level = str::from_utf8(&body).ok().and_then(|text| text.trim().parse::<i32>().ok());
    let Some(level) = level.and_then(|level| u32::try_from(level).ok()) else {
        return Ok(text(StatusCode::BAD_REQUEST, "the body must be a level of 0 or more, such as 3\n"));
    };
    if !exchange.state.verbosity.set(level) {
        return Ok(text(StatusCode::NOT_IMPLEMENTED, "the program that embeds this server decides what is logged\n"));
    }
    tracing::info!(v = level, user = exchange.call.user.name, "the log level has changed");
    Ok(text(StatusCode::OK, format!("successfully set klog.logging.verbosity to {level}\n")))
}
