//! Whom a connection to another server trusts, and its handshake.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion};
use openssl::x509::X509;
use tokio_openssl::SslStream;

use super::OutboundError;
use super::credentials::Chain;
use crate::base::pki::verify::Authorities;
use crate::net::streams::Pipe;

/// hyper-openssl's connector does not fit: each one reads all the system's authorities, and judges by OpenSSL's rules.
pub(crate) struct Tls {
    /// Without them, any certificate will do.
    authorities: Option<Arc<Authorities>>,
    /// The name that the server's certificate must have, if it is not that of its address.
    pub(super) server_name: Option<String>,
    /// The server's certificate, from the first handshake.
    pub(super) presented: OnceLock<X509>,
    /// Built on first use, so that an idle server has none.
    context: OnceLock<Result<SslContext, String>>,
}

fn failed(error: impl std::fmt::Display) -> OutboundError {
    OutboundError::Tls(error.to_string())
}

fn context() -> Result<SslContext, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    context.set_options(SslOptions::NO_RENEGOTIATION);
    context.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE | SslMode::RELEASE_BUFFERS);
    Ok(context.build())
}

fn introduce(ssl: &mut Ssl, name: &str, chain: Option<&Chain>, http2: bool) -> Result<(), ErrorStack> {
    ssl.set_alpn_protos(if http2 { b"\x02h2\x08http/1.1" } else { b"\x08http/1.1" })?;
    if name.parse::<IpAddr>().is_err() {
        ssl.set_hostname(name.trim_end_matches('.'))?;
    }
    let Some((identity, intermediates)) = chain else { return Ok(()) };
    // Whether the client's certificate is strong enough is for the server to say.
    let level = ssl.security_level();
    ssl.set_security_level(0);
    ssl.set_certificate(&identity.certificate)?;
    ssl.set_private_key(&identity.key)?;
    intermediates.iter().try_for_each(|issuer| ssl.add_chain_cert(issuer.clone()))?;
    ssl.set_security_level(level);
    Ok(())
}

impl Tls {
    pub(crate) fn new(authorities: Option<Authorities>, server_name: Option<String>) -> Self {
        Tls {
            authorities: authorities.map(Arc::new),
            server_name,
            presented: OnceLock::new(),
            context: OnceLock::new(),
        }
    }

    pub(crate) fn unverified() -> Self {
        Tls::new(None, None)
    }

    pub(super) async fn handshake(
        &self,
        pipe: Pipe,
        name: &str,
        chain: Option<&Chain>,
        http2: bool,
    ) -> Result<SslStream<Pipe>, OutboundError> {
        // OpenSSL cannot take a NUL.
        if name.contains('\0') {
            return Err(failed("bad server name"));
        }
        let context = self.context.get_or_init(|| context().map_err(|error| error.to_string()));
        let mut ssl = Ssl::new(context.as_ref().map_err(failed)?).map_err(failed)?;
        introduce(&mut ssl, name, chain, http2).map_err(failed)?;
        let verdict = Arc::new(OnceLock::new());
        if let Some(authorities) = self.authorities.clone() {
            let (verdict, name) = (verdict.clone(), name.to_owned());
            ssl.set_verify_callback(SslVerifyMode::PEER, move |_, handshake| {
                // What OpenSSL's own attempt left in this thread's queue would pass for a failure of the next read.
                drop(ErrorStack::get());
                verdict.get_or_init(|| authorities.verify_server(handshake, Some(&name))).is_ok()
            });
        }
        let mut stream = SslStream::new(ssl, pipe).map_err(failed)?;
        match (Pin::new(&mut stream).connect().await, verdict.get()) {
            (_, Some(Err(why))) => Err(failed(format_args!("failed to verify certificate: x509: {why}"))),
            (Err(error), _) => Err(failed(error)),
            (Ok(()), None) if self.authorities.is_some() => Err(failed("the server showed no certificate")),
            (Ok(()), _) => Ok(stream),
        }
    }
}
