//! The TLS settings of the listener.

use std::sync::Arc;

use openssl::error::ErrorStack;
use openssl::ssl::{
    AlpnError, SniError, SslAcceptor, SslMethod, SslOptions, SslSessionCacheMode, SslVerifyMode, select_next_proto,
};

use crate::operations::certificates::Serving;

pub(crate) fn acceptor(serving: Arc<Serving>) -> Result<SslAcceptor, ErrorStack> {
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    serving.policy.apply(&mut tls)?;
    // OpenSSL calls this in every handshake, with or without a name, so a new certificate is in use at once.
    tls.set_servername_callback(move |connection, _| serving.install(connection).map_err(|_| SniError::ALERT_FATAL));

    // Every certificate passes the handshake. Authentication judges it by authorities that may change, and answers 401.
    tls.set_verify_callback(SslVerifyMode::PEER, |_, _| {
        // A bad signature leaves errors in OpenSSL's queue for this thread. The next read that has to wait, on any of
        // the thread's connections, would take them for its own and close.
        drop(ErrorStack::get());
        true
    });

    // A resumed session has lost the client's certificate chain.
    tls.set_options(SslOptions::NO_TICKET | SslOptions::NO_RENEGOTIATION);
    tls.set_num_tickets(0)?;
    tls.set_session_cache_mode(SslSessionCacheMode::OFF);

    // Otherwise each record takes two reads: one for its head, and one for the rest.
    tls.set_read_ahead(true);

    tls.set_alpn_select_callback(|_, offered| {
        select_next_proto(b"\x02h2\x08http/1.1", offered).ok_or(AlpnError::NOACK)
    });
    Ok(tls.build())
}
