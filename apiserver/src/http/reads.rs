//! Tells the table of stuck clients how each list and watch turns out.

use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::header;
use coracle_kinds::Verb;
use coracle_registry::{ApiError, Reason, Subject};
use tokio::time::Instant;

use super::exchange::Exchange;
use super::{State, options};
use crate::operations::diagnostics::{Cause, Client, FailureRun};

/// How long a failing client's watch must work before the client counts as cured.
const PROBATION: Duration = Duration::from_secs(1);

pub(super) fn answered(exchange: &Exchange, outcome: &Result<HttpResponse, ApiError>) {
    let clients = &exchange.state.clients;
    let failed = !outcome.as_ref().is_ok_and(|response| response.status().as_u16() < 400);
    if !matches!(exchange.info.verb, Some(Verb::List | Verb::Watch)) || !(failed || clients.has_failures()) {
        return;
    }
    let client = client(exchange);
    if failed {
        let cause = match outcome {
            Err(error) => cause(error, without_secrets(exchange, error)),
            Ok(relayed) => Cause {
                code: relayed.status().as_u16(),
                reason: relayed.status().canonical_reason().unwrap_or_default().replace(' ', ""),
                message: "an aggregated API failed the request".to_owned(),
            },
        };
        clients.failed(client, cause, None, std::time::Instant::now());
    } else if exchange.read_goes_on {
        clients.began(&client);
    } else {
        clients.succeeded(&client);
    }
}

fn client(exchange: &Exchange) -> Client {
    let target = exchange.info.target.as_ref();
    let resource = target.map(|target| Subject { group: &target.group, kind: &target.plural, name: "" }.qualified());
    // Forwarding headers are the client's own word, so they are not used.
    let address = Some(exchange.peer.address.ip().to_canonical());
    let agent = exchange.header(header::USER_AGENT);
    Client::new(
        &exchange.call.user.name,
        address,
        &agent,
        &resource.unwrap_or_default(),
        exchange.info.verb.map_or("", Verb::as_str),
    )
}

fn cause(error: &ApiError, message: &str) -> Cause {
    Cause { code: error.reason.code(), reason: format!("{:?}", error.reason), message: message.to_owned() }
}

/// A refusal may quote what it refuses: a selector, a continue token, the name of an object. This leaves that out.
fn without_secrets<'a>(exchange: &Exchange, error: &'a ApiError) -> &'a str {
    let message = error.message.as_str();
    match error.reason {
        Reason::Unauthorized if exchange.header(header::AUTHORIZATION).is_empty() => {
            "no token, and no client certificate that is valid"
        }
        Reason::Unauthorized => "the bearer token is unknown, expired or revoked",
        Reason::BadRequest if options::selectors(&exchange.query).is_err() => "a selector is malformed",
        Reason::BadRequest => match message.split([':', '"', '\'']).next().unwrap_or_default().trim() {
            "" => "an option is not supported",
            opening => opening,
        },
        Reason::Invalid => message.split(" value: ").next().unwrap_or_default(),
        Reason::Forbidden => message.rsplit(" is forbidden: ").next().unwrap_or_default(),
        _ => message,
    }
}

/// The outcome of a watch that was accepted. Being accepted is no success, since an ERROR event may follow.
pub(super) struct WatchOutcome {
    state: Arc<State>,
    /// Taken when the watch fails.
    client: Option<Client>,
    /// A good watch may stay open for an hour, and its client must not look stuck all that time.
    probation: Option<Instant>,
    /// What passing the probation ended, in case the watch fails after all.
    ended: Option<Box<FailureRun>>,
    _of_manager: Option<Arc<()>>,
}

impl WatchOutcome {
    pub(super) fn new(exchange: &mut Exchange) -> Self {
        exchange.read_goes_on = true;
        let (state, client) = (exchange.state.clone(), client(exchange));
        let probation = state.clients.began(&client).then(|| Instant::now() + PROBATION);
        let plural = exchange.info.target.as_ref().map_or("", |target| &target.plural);
        let _of_manager = state.managers.note_watch(&exchange.header(header::USER_AGENT), plural);
        WatchOutcome { state, client: Some(client), probation, ended: None, _of_manager }
    }

    /// When [`Self::still_open`] has something to decide.
    pub(super) fn due(&self) -> Option<Instant> {
        self.probation
    }

    /// `following` is whether the watch has reached its start and sent its initial events.
    pub(super) fn still_open(&mut self, now: Instant, following: impl FnOnce() -> bool) {
        if self.probation.is_some_and(|due| due <= now) {
            self.probation = (!following()).then(|| now + PROBATION);
            if self.probation.is_none() {
                self.succeeded();
            }
        }
    }

    pub(super) fn succeeded(&mut self) {
        self.ended = self.client.as_ref().and_then(|client| self.state.clients.succeeded(client)).map(Box::new);
    }

    /// The request has been accepted, so `error` quotes nothing of it.
    pub(super) fn failed(&mut self, error: &ApiError) {
        if let Some(client) = self.client.take() {
            let resumed = self.ended.take().map(|episode| *episode);
            self.state.clients.failed(client, cause(error, &error.message), resumed, std::time::Instant::now());
        }
    }
}
