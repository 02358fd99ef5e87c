//! The authorities that the operating system trusts, from where a Go program would take them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use openssl::x509::X509;

use crate::base::pki::pem;

/// Each distribution has one of them.
const BUNDLES: &str = "/etc/ssl/certs/ca-certificates.crt:/etc/pki/tls/certs/ca-bundle.crt:/etc/ssl/ca-bundle.pem:\
    /etc/pki/tls/cacert.pem:/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem:/etc/ssl/cert.pem";
const DIRECTORIES: &str = "/etc/ssl/certs:/etc/pki/tls/certs";

fn places(variable: &str, usual: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).filter(|given| !given.is_empty()).unwrap_or(usual.into())).collect()
}

pub(super) fn authorities() -> Vec<X509> {
    let bundle = places("SSL_CERT_FILE", BUNDLES).into_iter().find(|path| path.exists());
    let entries = places("SSL_CERT_DIR", DIRECTORIES).into_iter().flat_map(fs::read_dir).flatten().flatten();
    let files = bundle.into_iter().chain(entries.map(|entry| entry.path())).filter(|path| path.is_file());
    let texts: Vec<String> = files.flat_map(fs::read).map(|text| String::from_utf8_lossy(&text).into_owned()).collect();
    // Most are there three times, and parsing is what takes time.
    let blocks: BTreeSet<&[u8]> = texts.iter().flat_map(|text| pem::certificate_blocks(text)).collect();
    blocks.into_iter().flat_map(X509::from_pem).collect()
}
