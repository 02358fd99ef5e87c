//! The TLS settings of the listener.

use openssl::error::ErrorStack;
use openssl::ssl::{
    AlpnError, SslAcceptor, SslMethod, SslOptions, SslSessionCacheMode, SslVerifyMode, select_next_proto,
};

use crate::pki::Identity;

pub(crate) fn acceptor(serving: &Identity) -> Result<SslAcceptor, ErrorStack> {
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    tls.set_certificate(&serving.certificate)?;
    tls.set_private_key(&serving.key)?;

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

    tls.set_alpn_select_callback(|_, offered| {
        select_next_proto(b"\x02h2\x08http/1.1", offered).ok_or(AlpnError::NOACK)
    });
    Ok(tls.build())
}
