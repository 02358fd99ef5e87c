//! A request whose answer is read whole: its redirects, its compression and its further attempts.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use coracle_runtime::Backoff;
use coracle_schema::Value;
use flate2::read::MultiGzDecoder;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, HeaderValue};
use hyper::header::{LOCATION, RETRY_AFTER, USER_AGENT};
use hyper::{Method, Request, Response};
use tokio::time::{Instant, sleep, timeout};

use super::{Client, OutboundError, bad_config, url, with_cause};

/// Before and after inflating.
const MAX_ANSWER_BYTES: usize = 64 << 20;
const EXCERPT_BYTES: usize = 256;
/// The first and its redirects.
const MAX_REQUESTS: usize = 10;
const MAX_TOLD_RETRIES: usize = 10;
/// Each pause is stretched by up to a fifth.
const BACKOFF: Backoff = Backoff::growing_by(1.5, Duration::from_millis(500), Duration::from_secs(2));
const MAX_OWN_RETRIES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retries {
    Never,
    /// After a 429 or a 5xx with `Retry-After`.
    WhenTold,
    /// Also after one without, and after a broken exchange.
    WithBackoff,
    /// The same, with this as the first pause.
    WithBackoffFrom(Duration),
}

/// `body` comes with its media type.
pub(crate) fn request(
    method: Method,
    url: &str,
    accept: &str,
    body: Option<(&str, &Value)>,
) -> Result<Request<Bytes>, OutboundError> {
    let (uri, login) = url::parse(url)?;
    let mut request = Request::builder().method(method).uri(uri).header(ACCEPT, accept);
    request = request.header(USER_AGENT, concat!("coracle/", env!("CARGO_PKG_VERSION")));
    if let Some(login) = login {
        request = request.header(AUTHORIZATION, login.header()?);
    }
    if let Some((media_type, _)) = body {
        request = request.header(CONTENT_TYPE, media_type);
    }
    request.body(body.map(|(_, object)| object.to_string()).unwrap_or_default().into()).map_err(bad_config)
}

/// It may be as deep as a review around the deepest stored object.
pub(crate) fn json(body: &[u8]) -> Result<Value, OutboundError> {
    coracle_schema::json::read(body).map_err(|error| OutboundError::Malformed(error.to_string()))
}

impl Client {
    /// The body of a successful answer, after any redirects. `patience` is for all attempts together.
    pub(crate) async fn fetch(
        &self,
        request: &Request<Bytes>,
        retries: Retries,
        patience: Duration,
    ) -> Result<Bytes, OutboundError> {
        let answer = self.within(patience, Box::pin(self.persist(request, retries, patience))).await?;
        if answer.status().is_success() {
            return Ok(answer.into_body());
        }
        let excerpt = String::from_utf8_lossy(&answer.body()[..answer.body().len().min(EXCERPT_BYTES)]);
        Err(OutboundError::Refused { code: answer.status().as_u16(), excerpt: excerpt.trim().to_owned() })
    }

    /// The first answer, whatever it is, for a request whose headers must not go elsewhere.
    pub(crate) async fn fetch_here(
        &self,
        request: Request<Bytes>,
        patience: Duration,
    ) -> Result<Response<Bytes>, OutboundError> {
        self.within(patience, async { whole(self.send_repeatable(&self.compressible(request), true).await?).await })
            .await
    }

    async fn within<T>(
        &self,
        patience: Duration,
        exchange: impl Future<Output = Result<T, OutboundError>>,
    ) -> Result<T, OutboundError> {
        timeout(patience, exchange).await.unwrap_or_else(|_| {
            // A connection that a firewall has forgotten is as silent as a slow server.
            self.drop_connections();
            Err(OutboundError::Timeout)
        })
    }

    fn compressible(&self, mut request: Request<Bytes>) -> Request<Bytes> {
        if self.settings.compression {
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        request
    }

    async fn persist(
        &self,
        request: &Request<Bytes>,
        retries: Retries,
        patience: Duration,
    ) -> Result<Response<Bytes>, OutboundError> {
        let (started, mut told) = (Instant::now(), 0..if retries == Retries::Never { 0 } else { MAX_TOLD_RETRIES });
        let (mut backoff, mut untold) = match retries {
            Retries::Never | Retries::WhenTold => (BACKOFF, 0..0),
            Retries::WithBackoff => (BACKOFF, 0..MAX_OWN_RETRIES),
            Retries::WithBackoffFrom(first) => (Backoff::growing_by(1.5, first, patience), 0..MAX_OWN_RETRIES),
        };
        loop {
            let outcome = self.follow(self.compressible(request.clone())).await;
            let may_pass = match &outcome {
                Ok(answer) => matches!(answer.status().as_u16(), 429 | 500..),
                Err(error) => matches!(error, OutboundError::Exchange(_)),
            };
            if !may_pass {
                return outcome;
            }
            let asked = outcome.as_ref().ok().and_then(retry_after).filter(|_| told.next().is_some());
            let own = || untold.next().map(|_| backoff.next_pause().mul_f64(1.0 + fastrand::f64() / 5.0));
            // The refusal says more than a timeout would.
            match asked.or_else(own).filter(|pause| *pause < patience.saturating_sub(started.elapsed())) {
                Some(pause) => sleep(pause).await,
                None => return outcome,
            }
        }
    }

    async fn follow(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, OutboundError> {
        let (first, mut identified) = (request.uri().clone(), true);
        for _ in 0..MAX_REQUESTS {
            let answer = self.send_repeatable(&request, identified).await?;
            let code = answer.status().as_u16();
            let location =
                answer.headers().get(LOCATION).filter(|to| matches!(code, 301..=303 | 307 | 308) && !to.is_empty());
            let Some(location) = location else { return whole(answer).await };
            let next = url::follow(request.uri(), location.as_bytes());
            let next = next.ok_or(OutboundError::Redirect("the Location of a redirect is not an http or https URL"))?;
            // Credentials are for one host, and never for the eyes of the network.
            identified &= url::host(&next).eq_ignore_ascii_case(url::host(&first))
                && (url::is_secure(&next) || !url::is_secure(&first));
            if !identified {
                request.headers_mut().remove(AUTHORIZATION);
            }
            if code < 307 {
                (*request.method_mut(), *request.body_mut()) = (Method::GET, Bytes::new());
                request.headers_mut().remove(CONTENT_TYPE);
            }
            *request.uri_mut() = next;
        }
        Err(OutboundError::Redirect("stopped after 10 redirects"))
    }
}

/// Only a number of seconds counts, not a date.
fn retry_after(answer: &Response<Bytes>) -> Option<Duration> {
    Some(Duration::from_secs(answer.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?))
}

async fn whole(answer: Response<Incoming>) -> Result<Response<Bytes>, OutboundError> {
    let too_long = || OutboundError::Malformed(format!("it has more than {MAX_ANSWER_BYTES} bytes"));
    let (head, body) = answer.into_parts();
    let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|error| match error.is::<hyper::Error>() {
        true => OutboundError::Exchange(with_cause(&*error)),
        false => too_long(),
    });
    let mut body = body?.to_bytes();
    if !body.is_empty()
        && head.headers.get(CONTENT_ENCODING).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"gzip"))
    {
        let mut inflated = Vec::new();
        let read = MultiGzDecoder::new(&body[..]).take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(&mut inflated);
        if read.map_err(|error| OutboundError::Malformed(error.to_string()))? > MAX_ANSWER_BYTES {
            return Err(too_long());
        }
        body = inflated.into();
    }
    Ok(Response::from_parts(head, body))
}
