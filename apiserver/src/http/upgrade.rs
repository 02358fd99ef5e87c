//! Requests that ask to switch protocols, and the `101` that agrees.

use std::convert::Infallible;

use actix_web::body::BodyStream;
use actix_web::http::{Method, StatusCode, Version, header};
use actix_web::{HttpResponse, HttpResponseBuilder};
use bytes::Bytes;
use coracle_registry::{ApiError, Reason};
use futures_util::future::{LocalBoxFuture, OptionFuture};
use futures_util::{FutureExt, StreamExt, future};
use hyper::Response;
use hyper::body::Incoming;
use hyper::http::response::Parts;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::exchange::Exchange;
use super::forward;
use crate::net::streams::{self, Pipe};

/// How a browser, which cannot set headers on a WebSocket, begins the protocol that holds its token.
const TOKEN_PROTOCOL: &str = "base64url.bearer.authorization.k8s.io.";

/// What to do with the client's connection.
pub(super) type Session = Box<dyn FnOnce(Pipe) -> LocalBoxFuture<'static, ()>>;

impl Exchange {
    fn listed(&self, name: header::HeaderName) -> impl Iterator<Item = &str> {
        let lists = self.request.headers().get_all(name).filter_map(|value| value.to_str().ok());
        lists.flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
    }

    /// The protocol to which the client wants to switch.
    pub(super) fn upgrade(&self) -> Option<&str> {
        let protocol = self.request.headers().get(header::UPGRADE)?.to_str().ok()?;
        let asked = self.listed(header::CONNECTION).any(|option| option.eq_ignore_ascii_case("upgrade"));
        (asked && self.request.version() == Version::HTTP_11).then_some(protocol.trim())
    }

    pub(super) fn wants_websocket(&self) -> bool {
        self.upgrade().is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
    }

    /// The subprotocols on offer, best first, without a token.
    pub(super) fn websocket_protocols(&self) -> impl Iterator<Item = &str> {
        self.listed(header::SEC_WEBSOCKET_PROTOCOL).filter(|protocol| !protocol.starts_with(TOKEN_PROTOCOL))
    }

    /// Checks a WebSocket handshake, and gives the head that accepts it.
    pub(super) fn accept_websocket(&self, protocol: Option<&str>) -> Result<HttpResponseBuilder, ApiError> {
        let key = self.header(header::SEC_WEBSOCKET_KEY);
        if self.request.method() != Method::GET || key.is_empty() || self.header(header::SEC_WEBSOCKET_VERSION) != "13"
        {
            return Err(ApiError::bad_request(
                "a WebSocket needs GET, a Sec-WebSocket-Key and Sec-WebSocket-Version 13",
            ));
        }
        let mut head = HttpResponse::build(StatusCode::SWITCHING_PROTOCOLS);
        switching_to(&mut head, b"websocket")
            .insert_header((header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes())));
        if let Some(protocol) = protocol {
            head.insert_header((header::SEC_WEBSOCKET_PROTOCOL, protocol));
        }
        Ok(head)
    }

    /// The session is the response's body, so whatever waits for the end of that waits for the session.
    pub(super) fn switch(&self, mut head: HttpResponseBuilder, session: Session) -> Result<HttpResponse, ApiError> {
        if self.upgrade().is_none() {
            return Err(ApiError::internal("the client has not asked for another protocol"));
        }
        let peer = self.peer.clone();
        let running = async move { OptionFuture::from(peer.upgraded.take().map(session)).await };
        let nothing = running.into_stream().filter_map(|_| future::ready(None::<Result<Bytes, Infallible>>));
        Ok(head.body(BodyStream::new(nothing)))
    }

    /// Joins the client to a backend that has agreed, until `end`, or passes on its refusal.
    pub(super) async fn relay_upgrade(
        &self,
        answer: Response<Incoming>,
        end: LocalBoxFuture<'static, ()>,
    ) -> Result<HttpResponse, ApiError> {
        match Upgrade::of(answer).await? {
            Upgrade::Refused(answer, body) => Ok(pass_refusal(&answer, body)),
            Upgrade::Agreed(answer, backend) => self.switch(
                pass_agreement(&answer),
                Box::new(|client| {
                    future::select(streams::relay(client, backend).boxed_local(), end).map(drop).boxed_local()
                }),
            ),
        }
    }
}

/// What a backend made of a request to switch protocols.
pub(super) enum Upgrade {
    Agreed(Parts, Pipe),
    Refused(Parts, Vec<u8>),
}

impl Upgrade {
    pub(super) async fn of(mut answer: Response<Incoming>) -> Result<Self, ApiError> {
        let failed = |why: String| ApiError::new(Reason::Unknown, format_args!("invalid upgrade response: {why}"));
        match answer.status().as_u16() {
            101 if answer.headers().contains_key(hyper::header::UPGRADE) => {
                let backend = hyper::upgrade::on(&mut answer).await.map_err(|error| failed(error.to_string()))?;
                Ok(Upgrade::Agreed(answer.into_parts().0, Box::new(TokioIo::new(backend))))
            }
            400.. => {
                let (head, body) = answer.into_parts();
                Ok(Upgrade::Refused(head, forward::refusal(body).await))
            }
            // A client would follow a redirect with its credentials.
            code => Err(failed(format!("status code {code}"))),
        }
    }
}

fn switching_to<'h>(head: &'h mut HttpResponseBuilder, protocol: &[u8]) -> &'h mut HttpResponseBuilder {
    head.insert_header((header::CONNECTION, "Upgrade")).insert_header((header::UPGRADE, protocol))
}

pub(super) fn pass_agreement(answer: &Parts) -> HttpResponseBuilder {
    let mut head = forward::head(answer);
    switching_to(&mut head, answer.headers.get(hyper::header::UPGRADE).map_or(&[][..], |protocol| protocol.as_bytes()));
    head
}

pub(super) fn pass_refusal(answer: &Parts, body: Vec<u8>) -> HttpResponse {
    forward::head(answer).insert_header((header::CONNECTION, "close")).body(body)
}
