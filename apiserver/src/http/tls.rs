//! The TLS settings of the listener.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use openssl::error::ErrorStack;
use openssl::ex_data::Index;
use openssl::ssl::{
    AlpnError, SniError, Ssl, SslAcceptor, SslMethod, SslOptions, SslSessionCacheMode, SslVerifyMode, select_next_proto,
};

use crate::operations::certificates::Serving;

/// Where a handshake keeps the address that its client has connected to.
static DIALLED: LazyLock<Result<Index<Ssl, IpAddr>, ErrorStack>> = LazyLock::new(Ssl::new_ex_index);

pub(super) fn session(acceptor: &SslAcceptor, dialled: IpAddr) -> Result<Ssl, ErrorStack> {
    let mut session = Ssl::new(acceptor.context())?;
    session.set_ex_data(DIALLED.clone()?, dialled);
    Ok(session)
}

pub(crate) fn acceptor(serving: Arc<Serving>) -> Result<SslAcceptor, ErrorStack> {
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    serving.policy.apply(&mut tls)?;
    let protocols: &[u8] = if serving.policy.offers_http2 { b"\x02h2\x08http/1.1" } else { b"\x08http/1.1" };
    let dialled = DIALLED.clone()?;
    // OpenSSL calls this in every handshake, with or without a name, so a new certificate is in use at once.
    tls.set_servername_callback(move |connection, _| {
        let dialled = connection.ex_data(dialled).copied();
        serving.install(connection, dialled).map_err(|_| SniError::ALERT_FATAL)
    });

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

    tls.set_alpn_select_callback(move |_, offered| select_next_proto(protocols, offered).ok_or(AlpnError::NOACK));
    Ok(tls.build())
}
