//! Whom the connection to etcd trusts, and as whom it appears.

use std::path::Path;

use openssl::pkey::PKey;
use openssl::ssl::{SslContext, SslMethod, SslMode, SslVersion};
use openssl::x509::X509;

use super::EtcdConfig;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::verify::{Authorities, verify_servers};

fn certificates(flag: &'static str, path: &Path) -> Result<Vec<X509>, StartError> {
    let file = ConfigFile::read(flag, path)?;
    let found = X509::stack_from_pem(file.text().as_bytes()).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| file.problem("it holds no PEM certificate, or a damaged one"))
}

pub(super) fn context(config: &EtcdConfig) -> Result<SslContext, StartError> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    context.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    let given = config.cafile.as_ref().map(|path| certificates("etcd-cafile", path)).transpose()?;
    verify_servers(&mut context, given.map_or_else(Authorities::of_system, Authorities::new));
    let (chain, key_file) = match (&config.certfile, &config.keyfile) {
        (Some(chain), Some(key)) => (certificates("etcd-certfile", chain)?, ConfigFile::read("etcd-keyfile", key)?),
        (None, None) => return Ok(context.build()),
        _ => {
            let problem = "give it together with --etcd-keyfile".to_owned();
            return Err(StartError::Flag { flag: "etcd-certfile", problem });
        }
    };
    // With a passphrase given, OpenSSL refuses an encrypted key instead of asking the terminal for one.
    let key = PKey::private_key_from_pem_passphrase(key_file.text().as_bytes(), b"");
    let key = key.map_err(|_| key_file.problem("it holds no unencrypted PEM private key"))?;
    if !chain[0].public_key()?.public_eq(&key) {
        return Err(key_file.problem("it is not the key of --etcd-certfile"));
    }
    context.set_certificate(&chain[0])?;
    context.set_private_key(&key)?;
    chain.into_iter().skip(1).try_for_each(|issuer| context.add_extra_chain_cert(issuer))?;
    Ok(context.build())
}
