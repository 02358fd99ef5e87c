//! Whom a connection to another server trusts, and as whom it appears.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslVerifyMode, SslVersion};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509VerifyResult};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::OutboundError;
use crate::pki::Identity;

#[derive(Default)]
pub(crate) struct Tls {
    /// PEM certificates. If it is empty, the system's authorities are trusted.
    pub(crate) ca_bundle: Vec<u8>,
    pub(crate) skip_verification: bool,
    pub(crate) identity: Option<Arc<Identity>>,
    /// The name that the server's certificate must have, if it is not that of its address.
    pub(crate) server_name: Option<String>,
    /// The server's certificate, from the first handshake.
    pub(super) presented: OnceLock<X509>,
    /// Sent after the identity's certificate.
    pub(crate) intermediates: Vec<X509>,
    /// Built on first use: reading the system's authorities is slow.
    context: OnceLock<Result<SslContext, String>>,
}

fn failed(error: impl std::fmt::Display) -> OutboundError {
    OutboundError::Tls(error.to_string())
}

impl Tls {
    pub(crate) fn trusting(ca_bundle: Vec<u8>) -> Self {
        Tls { ca_bundle, ..Tls::default() }
    }

    fn build(&self) -> Result<SslContext, ErrorStack> {
        let mut context = SslContext::builder(SslMethod::tls_client())?;
        context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
        context
            .set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE | SslMode::RELEASE_BUFFERS);
        context.set_verify(if self.skip_verification { SslVerifyMode::NONE } else { SslVerifyMode::PEER });
        if !self.ca_bundle.is_empty() {
            for certificate in X509::stack_from_pem(&self.ca_bundle)? {
                context.cert_store_mut().add_cert(certificate)?;
            }
            // As in Go, any certificate of the bundle is an anchor, root or not.
            context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        } else if !self.skip_verification {
            context.set_default_verify_paths()?;
        }
        if let Some(identity) = &self.identity {
            context.set_certificate(&identity.certificate)?;
            context.set_private_key(&identity.key)?;
            self.intermediates.iter().try_for_each(|issuer| context.add_extra_chain_cert(issuer.clone()))?;
        }
        Ok(context.build())
    }

    pub(super) async fn handshake(
        &self,
        server_name: &str,
        socket: TcpStream,
    ) -> Result<SslStream<TcpStream>, OutboundError> {
        let server_name = self.server_name.as_deref().unwrap_or(server_name);
        let context = self.context.get_or_init(|| self.build().map_err(|error| error.to_string()));
        let mut ssl = Ssl::new(context.as_ref().map_err(failed)?).map_err(failed)?;
        match server_name.parse() {
            Ok(ip) => ssl.param_mut().set_ip(ip),
            // An empty name would switch the check off, and OpenSSL cannot take a NUL.
            Err(_) if server_name.is_empty() || server_name.contains('\0') => return Err(failed("bad server name")),
            Err(_) => ssl.set_hostname(server_name).and_then(|()| ssl.param_mut().set_host(server_name)),
        }
        .map_err(failed)?;
        let mut stream = SslStream::new(ssl, socket).map_err(failed)?;
        match (Pin::new(&mut stream).connect().await, stream.ssl().verify_result()) {
            (Ok(()), _) => {
                if let Some(certificate) = stream.ssl().peer_certificate() {
                    self.presented.get_or_init(|| certificate);
                }
                Ok(stream)
            }
            (Err(error), X509VerifyResult::OK) => Err(failed(error)),
            (Err(_), verdict) => Err(failed(format_args!("failed to verify certificate: x509: {verdict}"))),
        }
    }
}
