//! The gRPC service of a KMS v2 plugin. Calls are rare, so each has a connection of its own.

use std::collections::BTreeMap;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper::http::uri::{PathAndQuery, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::UnixStream;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic_prost::ProstCodec;

use super::envelope::Wrapped;

const MAX_ANSWER_BYTES: usize = 1 << 20;
const EXCERPT_BYTES: usize = 512;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Client {
    /// A name in the abstract namespace starts with `@`.
    socket: String,
    pub(super) timeout: Duration,
}

#[derive(Message)]
pub(super) struct Status {
    #[prost(string, tag = "1")]
    pub(super) version: String,
    #[prost(string, tag = "2")]
    pub(super) healthz: String,
    #[prost(string, tag = "3")]
    pub(super) key_id: String,
}

/// The question of `Encrypt`, and without the uid the answer of `Decrypt`.
#[derive(Message)]
struct Plain {
    #[prost(bytes = "vec", tag = "1")]
    plaintext: Vec<u8>,
    #[prost(string, tag = "2")]
    uid: String,
}

#[derive(Message)]
struct EncryptResponse {
    #[prost(bytes = "vec", tag = "1")]
    ciphertext: Vec<u8>,
    #[prost(string, tag = "2")]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = "3")]
    annotations: BTreeMap<String, Vec<u8>>,
}

#[derive(Message)]
struct DecryptRequest {
    #[prost(bytes = "vec", tag = "1")]
    ciphertext: Vec<u8>,
    #[prost(string, tag = "2")]
    uid: String,
    #[prost(string, tag = "3")]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = "4")]
    annotations: BTreeMap<String, Vec<u8>>,
}

/// As much of a plugin's words as an error quotes.
pub(super) fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(EXCERPT_BYTES)]
}

fn uid() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Client {
    /// `None` unless the endpoint is `unix:///PATH` or `unix:///@NAME`.
    pub(crate) fn new(endpoint: &str, timeout: Duration) -> Option<Self> {
        let rest = endpoint.strip_prefix("unix:")?;
        let path = Some(rest.strip_prefix("//").unwrap_or(rest)).filter(|path| path.starts_with('/'))?;
        let socket = if path.starts_with("/@") { &path[1..] } else { path };
        Some(Client { socket: socket.to_owned(), timeout })
    }

    pub(super) async fn status(&self) -> Result<Status, String> {
        self.call("/v2.KeyManagementService/Status", ()).await
    }

    pub(super) async fn wrap(&self, seed: &[u8]) -> Result<Wrapped, String> {
        let question = Plain { plaintext: seed.to_vec(), uid: uid() };
        let EncryptResponse { ciphertext, key_id, annotations } =
            self.call("/v2.KeyManagementService/Encrypt", question).await?;
        Ok(Wrapped::seed(key_id, ciphertext, annotations))
    }

    pub(super) async fn unwrap(&self, wrapped: Wrapped) -> Result<Vec<u8>, String> {
        let Wrapped { key_id, ciphertext, annotations, .. } = wrapped;
        let question = DecryptRequest { ciphertext, uid: uid(), key_id, annotations };
        self.call("/v2.KeyManagementService/Decrypt", question).await.map(|answer: Plain| answer.plaintext)
    }

    async fn call<Q, A>(&self, method: &'static str, question: Q) -> Result<A, String>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let exchange = async {
            let mut request = tonic::Request::new(question);
            request.set_timeout(self.timeout);
            let mut grpc = self.connect().await.map_err(|error| format!("cannot reach {:?}: {error}", self.socket))?;
            let answer = grpc.unary(request, PathAndQuery::from_static(method), ProstCodec::default()).await;
            answer
                .map(tonic::Response::into_inner)
                .map_err(|status| format!("{:?}: {:?}", status.code(), excerpt(status.message())))
        };
        let outcome = tokio::time::timeout(self.timeout, Box::pin(exchange)).await;
        let name = method.rsplit('/').next().unwrap_or_default();
        (outcome.unwrap_or_else(|_| Err(format!("no answer within {:?}", self.timeout))))
            .map_err(|why| format!("{name} failed: {why}"))
    }

    async fn connect(&self) -> std::io::Result<Grpc<Channel>> {
        let path = self.socket.strip_prefix('@').map_or(self.socket.clone(), |name| format!("\0{name}"));
        let socket = TokioIo::new(UnixStream::connect(path).await?);
        let (sender, driver) = handshake(TokioExecutor::new(), socket).await.map_err(std::io::Error::other)?;
        // It ends with the last user of `sender`.
        tokio::spawn(driver);
        let grpc = Grpc::with_origin(Channel(sender), Uri::from_static("http://localhost"));
        Ok(grpc.max_decoding_message_size(MAX_ANSWER_BYTES))
    }
}

struct Channel(SendRequest<Body>);

impl tower_service::Service<hyper::Request<Body>> for Channel {
    type Response = hyper::Response<Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<'static, hyper::Result<Self::Response>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<hyper::Result<()>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: hyper::Request<Body>) -> Self::Future {
        Box::pin(self.0.send_request(request))
    }
}
