//! Speaks HTTP/1.1 and HTTP/2 on a connection, and hands each request to actix's `App`.
//!
//! actix's own protocol drivers have no setting for their limits on resets and headers, do not notice that the client
//! of an HTTP/2 request has gone, and cannot give a connection up for another protocol.

mod gathering;
mod http1;
mod http2;
mod message;
mod turns;
mod wire;

use std::cell::Cell;
use std::error::Error;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use actix_web::HttpResponse;
use futures_util::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

pub(super) use self::gathering::Gathering;
pub(super) use self::http2::Http2;
pub(super) use self::wire::Tls;
use self::wire::Wire;
use super::connections::Connection;
use crate::access::ClientCertificate;
use crate::base::pki::Validity;
use crate::net::streams::Pipe;

/// How long a connection may be idle on HTTP/1.1, and the period and the deadline of pings on HTTP/2.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(90);
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(32);
const MAX_HEADER_BYTES: usize = 1 << 20;

pub(super) type Application = Rc<dyn Fn(actix_http::Request) -> LocalBoxFuture<'static, HttpResponse>>;
type Outcome = Result<(), Box<dyn Error>>;

/// The other end of a connection. Each request has it among its extensions.
pub(super) struct Peer {
    pub(super) address: SocketAddr,
    pub(super) connection: Rc<Connection>,
    pub(super) certificate: Option<ClientCertificate>,
    /// In Unix seconds.
    pub(super) certificate_ends: Option<i64>,
    /// The connection itself, by the time that the body of a 101 is read.
    pub(super) upgraded: Cell<Option<Pipe>>,
    application: Application,
    has_asked: Cell<bool>,
}

/// Once `stopping` is cancelled, the connection ends with its last request.
pub(super) async fn serve(
    tls: Tls,
    address: SocketAddr,
    connection: Rc<Connection>,
    application: Application,
    http2: Http2,
    stopping: &CancellationToken,
) -> Outcome {
    let (certificate, upgraded, has_asked) = (ClientCertificate::of(tls.ssl()), Cell::new(None), Cell::new(false));
    let certificate_ends = tls.ssl().peer_certificate().and_then(|leaf| Some(Validity::of(&leaf).ok()?.last));
    let peer = Rc::new(Peer { address, connection, certificate, certificate_ends, upgraded, application, has_asked });
    let serving: LocalBoxFuture<'_, Outcome> = match tls.ssl().selected_alpn_protocol() {
        Some(b"h2") => Box::pin(http2::serve(Wire::new(tls), &peer, http2, stopping)),
        _ => Box::pin(http1::serve(Wire::new(tls), &peer, stopping)),
    };
    let silence = async {
        tokio::time::sleep(FIRST_REQUEST_TIMEOUT).await;
        if peer.has_asked.get() {
            std::future::pending().await
        }
    };
    tokio::select! {
        biased;
        outcome = serving => outcome,
        () = silence => Err("the client sent no request".into()),
    }
}
