//! One HTTP/2 connection to one member of etcd.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::http::uri::PathAndQuery;
use hyper_util::rt::{TokioIo, TokioTimer};
use openssl::ssl::{Ssl, SslContext};
use openssl::x509::X509VerifyResult;
use prost::Message;
use tokio::runtime::Handle;
use tokio_openssl::SslStream;
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic::metadata::MetadataValue;
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use super::endpoint::{Endpoint, Socket};
use super::messages::{self, Empty, StatusResponse};

/// etcd hangs up on a client that pings more often than every 5 s.
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Hanging up on a stalled member loses the answers to the writes that it has been sent.
const PING_PATIENCE: Duration = Duration::from_secs(35);
const MAX_MESSAGE_BYTES: usize = 64 << 20;
pub const NOT_SENT: &str = "the connection was closed";

pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Runs tasks on the store's runtime until the store closes.
#[derive(Clone)]
pub struct Tasks {
    pub runtime: Handle,
    pub stop: CancellationToken,
}

impl Tasks {
    /// `None` if the store closes first. The task runs whether or not the result is awaited.
    pub fn run<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> BoxFuture<'static, Option<T>> {
        let running = self.runtime.spawn(self.stop.clone().run_until_cancelled_owned(task));
        Box::pin(async { running.await.ok().flatten() })
    }
}

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Tasks {
    fn execute(&self, task: F) {
        self.runtime.spawn(self.stop.clone().run_until_cancelled_owned(task));
    }
}

/// Clones share the connection, which closes with the last of them.
#[derive(Clone)]
pub struct Connection {
    pub endpoint: Endpoint,
    channel: Channel,
    /// Cancelled once the connection has failed or is in doubt. Reads and watches then move to another.
    pub abandoned: CancellationToken,
    /// Whether this member's word can be taken that a watch has reached a revision.
    pub reports_progress: bool,
}

impl Connection {
    pub async fn open(endpoint: Endpoint, tls: Option<SslContext>, tasks: Tasks) -> Result<Self, Failure> {
        let socket = endpoint.dial().await?;
        let socket: Box<dyn Socket> = match tls {
            Some(tls) => Box::new(handshake(&tls, &endpoint.host, socket).await?),
            None => socket,
        };
        let mut builder = Builder::new(tasks.clone());
        builder.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_PATIENCE);
        // A watch that is not being read must leave room for the other calls.
        builder.initial_stream_window_size(1 << 20).initial_connection_window_size(256 << 20);
        let (sender, driver) = builder.handshake(TokioIo::new(socket)).await?;
        let abandoned = CancellationToken::new();
        let at_end = abandoned.clone().drop_guard();
        drop(tasks.run(async move { (driver.await.is_ok(), drop(at_end)) }));

        let mut connection = Self { endpoint, channel: Channel(sender), abandoned, reports_progress: false };
        connection.reports_progress = match connection.call(messages::STATUS, Empty {}).await {
            Ok(StatusResponse { version, .. }) => reports_progress(&version),
            // Only from 3.6 on is the version kept from some users.
            Err(status) if status.code() == Code::PermissionDenied => true,
            Err(status) => return Err(status.message().into()),
        };
        Ok(connection)
    }

    pub fn grpc(&self) -> Grpc<Channel> {
        Grpc::with_origin(self.channel.clone(), self.endpoint.origin.clone())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub async fn call<Q, A>(&self, method: &'static str, question: Q) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let method = PathAndQuery::from_static(method);
        Ok(self.grpc().unary(to_leader(question), method, ProstCodec::default()).await?.into_inner())
    }
}

/// A member that is cut off from its leader refuses such a request, and ends such a stream, instead of going silent.
pub fn to_leader<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
    request
}

/// Before these releases, a report of progress could overtake events, or never come.
fn reports_progress(version: &str) -> bool {
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    match numbers[..] {
        [3, 4, patch, ..] => patch >= 31,
        [3, 5, patch, ..] => patch >= 13,
        [major, minor, ..] => (major, minor) >= (3, 6),
        _ => false,
    }
}

async fn handshake(tls: &SslContext, host: &str, socket: Box<dyn Socket>) -> Result<impl Socket + use<>, Failure> {
    let mut ssl = Ssl::new(tls)?;
    ssl.set_alpn_protos(b"\x02h2")?;
    match host.parse() {
        Ok(ip) => ssl.param_mut().set_ip(ip)?,
        Err(_) => ssl.set_hostname(host).and_then(|()| ssl.param_mut().set_host(host))?,
    }
    let mut stream = SslStream::new(ssl, socket)?;
    match (Pin::new(&mut stream).connect().await, stream.ssl().verify_result()) {
        (Ok(()), _) => Ok(stream),
        (Err(error), X509VerifyResult::OK) => Err(format!("the TLS handshake failed: {error}").into()),
        (Err(_), verdict) => Err(format!("its certificate is not trusted: {verdict}").into()),
    }
}

#[derive(Clone)]
pub struct Channel(SendRequest<Body>);

impl tonic::codegen::Service<hyper::Request<Body>> for Channel {
    type Response = hyper::Response<Incoming>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Self::Response, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: hyper::Request<Body>) -> Self::Future {
        let sent = self.0.try_send_request(request);
        Box::pin(async {
            sent.await.map_err(|mut error| {
                if error.take_message().is_some() {
                    return Status::unavailable(NOT_SENT);
                }
                let error = error.into_error();
                let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
                Status::unavailable(causes.last().map(ToString::to_string).unwrap_or_default())
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_trusted_only_where_it_is_right() {
        for (version, trusted) in [("3.4.30", false), ("3.4.31", true), ("3.5.12", false), ("3.5.13", true)] {
            assert_eq!(reports_progress(version), trusted, "{version}");
        }
        assert!(reports_progress("3.6.0-rc.1") && !reports_progress("3.3.27") && !reports_progress(""));
    }
}
