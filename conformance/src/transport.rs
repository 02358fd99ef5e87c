//! TLS connections to one server under one client certificate.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::header::{HOST, HeaderValue};
use hyper::{Request, Response, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use openssl::pkey::PKey;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslVerifyMode};
use openssl::x509::X509;
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio_openssl::SslStream;

use crate::Kubeconfig;

/// The HTTP version to speak. HTTP/2 shares one connection; HTTP/1.1 opens another whenever none is idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Http1,
    Http2,
}

pub(crate) struct Transport {
    pub(crate) config: Kubeconfig,
    authority: String,
    host: String,
    port: u16,
    prefix: String,
    tls: SslContext,
    kept_alive: Mutex<Vec<http1::SendRequest<Full<Bytes>>>>,
    shared: Mutex<Option<http2::SendRequest<Full<Bytes>>>>,
}

impl Transport {
    pub(crate) fn new(config: Kubeconfig) -> Result<Self> {
        let uri: Uri = config.server.parse().with_context(|| format!("bad server address {:?}", config.server))?;
        ensure!(uri.scheme_str() == Some("https"), "the server address {:?} must start with https://", config.server);
        let authority = uri.authority().context("the server address has no host")?;
        Ok(Self {
            authority: authority.to_string(),
            host: authority.host().trim_matches(['[', ']']).to_owned(),
            port: authority.port_u16().unwrap_or(443),
            prefix: uri.path().trim_end_matches('/').to_owned(),
            tls: context(&config)?,
            kept_alive: Mutex::default(),
            shared: Mutex::new(None),
            config,
        })
    }

    /// Sends `request` to `target`, a path with its query, and waits for the response's head.
    pub(crate) async fn send(
        &self,
        protocol: Protocol,
        target: &str,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>> {
        match protocol {
            Protocol::Http1 => {
                *request.uri_mut() = format!("{}{target}", self.prefix).parse()?;
                request.headers_mut().entry(HOST).or_insert(HeaderValue::from_str(&self.authority)?);
                let mut sender = self.idle_connection().await?;
                let response = sender.send_request(request).await?;
                self.kept_alive.lock().await.push(sender);
                Ok(response)
            }
            Protocol::Http2 => {
                *request.uri_mut() = format!("https://{}{}{target}", self.authority, self.prefix).parse()?;
                Ok(self.shared_connection().await?.send_request(request).await?)
            }
        }
    }

    async fn idle_connection(&self) -> Result<http1::SendRequest<Full<Bytes>>> {
        let mut kept = self.kept_alive.lock().await;
        kept.retain(|sender| !sender.is_closed());
        if let Some(index) = kept.iter().position(http1::SendRequest::is_ready) {
            return Ok(kept.swap_remove(index));
        }
        drop(kept);
        let (sender, connection) = http1::handshake(self.connect(b"\x08http/1.1").await?).await?;
        tokio::spawn(connection);
        Ok(sender)
    }

    async fn shared_connection(&self) -> Result<http2::SendRequest<Full<Bytes>>> {
        let mut shared = self.shared.lock().await;
        if let Some(sender) = shared.as_ref().filter(|sender| !sender.is_closed()) {
            return Ok(sender.clone());
        }
        let stream = self.connect(b"\x02h2").await?;
        ensure!(stream.inner().ssl().selected_alpn_protocol() == Some(b"h2"), "the server does not offer HTTP/2");
        // The wide connection window keeps one unread watch from stalling the other streams.
        let (sender, connection) =
            http2::Builder::new(TokioExecutor::new()).initial_connection_window_size(1 << 30).handshake(stream).await?;
        tokio::spawn(connection);
        Ok(shared.insert(sender).clone())
    }

    async fn connect(&self, alpn: &[u8]) -> Result<TokioIo<SslStream<TcpStream>>> {
        let tcp = TcpStream::connect((self.host.as_str(), self.port))
            .await
            .with_context(|| format!("cannot connect to {}", self.authority))?;
        tcp.set_nodelay(true)?;
        let mut ssl = Ssl::new(&self.tls)?;
        let name = self.config.tls_server_name.as_ref().unwrap_or(&self.host);
        match name.parse() {
            Ok(address) => ssl.param_mut().set_ip(address)?,
            Err(_) => {
                ssl.set_hostname(name)?;
                ssl.param_mut().set_host(name)?;
            }
        }
        ssl.set_alpn_protos(alpn)?;
        let mut stream = SslStream::new(ssl, tcp)?;
        std::pin::Pin::new(&mut stream).connect().await.context("the TLS handshake failed")?;
        Ok(TokioIo::new(stream))
    }
}

/// Not an `SslConnector`, which parses the system's roots for every client, whether they are needed or not.
fn context(config: &Kubeconfig) -> Result<SslContext> {
    let mut tls = SslContext::builder(SslMethod::tls_client())?;
    tls.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    tls.set_verify(if config.insecure_skip_tls_verify { SslVerifyMode::NONE } else { SslVerifyMode::PEER });
    match &config.certificate_authority {
        Some(pem) => {
            for root in X509::stack_from_pem(pem).context("bad certificate authority")? {
                tls.cert_store_mut().add_cert(root)?;
            }
        }
        None => tls.set_default_verify_paths()?,
    }
    if let Some((chain, key)) = &config.credentials.certificate {
        let mut chain = X509::stack_from_pem(chain).context("bad client certificate")?.into_iter();
        let leaf = chain.next().context("the client certificate is empty")?;
        tls.set_certificate(&leaf)?;
        for intermediate in chain {
            tls.add_extra_chain_cert(intermediate)?;
        }
        let key = PKey::private_key_from_pem(key).context("bad client key")?;
        tls.set_private_key(&key).context("the client key does not fit the certificate")?;
    }
    Ok(tls.build())
}
