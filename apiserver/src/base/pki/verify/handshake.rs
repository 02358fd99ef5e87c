//! Puts these rules in the place of OpenSSL's during a client's handshake, so that a server that is refused never sees
//! the client's certificate.

use openssl::ssl::{SslContextBuilder, SslVerifyMode};
use openssl::x509::verify::X509CheckFlags;
use openssl::x509::{X509Ref, X509StoreContext, X509StoreContextRef, X509VerifyResult};

use super::{Authorities, Profile, Refusal, Usage, host_name};

/// `X509_V_ERR_HOSTNAME_MISMATCH` and `X509_V_ERR_IP_ADDRESS_MISMATCH`.
const OTHER_HOST: [i32; 2] = [62, 64];

impl Authorities {
    /// For OpenSSL's verify callback, which runs at least once in a handshake, and again for each objection.
    pub(crate) fn verify_server(&self, handshake: &X509StoreContextRef, host: Option<&str>) -> Result<(), Refusal> {
        let connection = X509StoreContext::ssl_idx().ok().and_then(|index| handshake.ex_data(index));
        let shown: Vec<&X509Ref> = connection.and_then(|ssl| ssl.peer_cert_chain()).into_iter().flatten().collect();
        let (leaf, others) = shown.split_first().ok_or(Refusal::Malformed)?;
        self.verify(leaf, others, Usage::Server)?;
        host.map_or(Ok(()), |host| host_name::check(&Profile::of(leaf)?.names, host))
    }
}

/// For a context whose connections are made elsewhere, and give OpenSSL the host to look for.
pub(crate) fn verify_servers(context: &mut SslContextBuilder, authorities: Authorities) {
    let only_alternative_names = X509CheckFlags::NEVER_CHECK_SUBJECT | X509CheckFlags::NO_PARTIAL_WILDCARDS;
    context.verify_param_mut().set_hostflags(only_alternative_names);
    context.set_verify_callback(SslVerifyMode::PEER, move |_, handshake| {
        if OTHER_HOST.contains(&handshake.error().as_raw()) {
            return false;
        }
        let verdict = authorities.verify_server(handshake, None);
        match &verdict {
            Ok(()) => handshake.set_error(X509VerifyResult::OK),
            // OpenSSL has no way to carry the reason to the caller.
            Err(why) => {
                tracing::warn!(%why, "a server's certificate is refused");
                handshake.set_error(X509VerifyResult::APPLICATION_VERIFICATION);
            }
        }
        verdict.is_ok()
    });
}
