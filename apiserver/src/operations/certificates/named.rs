//! The certificates of `--tls-sni-cert-key`, which are served to the clients that ask for their names.

use std::path::PathBuf;
use std::str::FromStr;

use super::given::Given;

/// A certificate for some of the server's names. Its files are read again when they change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SniCertKey {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
    /// DNS names, `*.` wildcards and addresses. Empty stands for the DNS names in the certificate.
    pub names: Vec<String>,
}

/// `CERTIFICATE,KEY` or `CERTIFICATE,KEY:NAME,NAME`.
impl FromStr for SniCertKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (files, names) = text.split_once(':').map_or((text, None), |(files, names)| (files, Some(names)));
        let files: Vec<&str> = files.split(',').map(str::trim).collect();
        let names: Vec<String> = names.iter().flat_map(|all| all.split(',')).map(|name| name.trim().into()).collect();
        match files[..] {
            [certificate, key] if !files.contains(&"") && !names.contains(&String::new()) => {
                Ok(SniCertKey { cert_file: certificate.into(), key_file: key.into(), names })
            }
            _ => Err("give CERTIFICATE,KEY or CERTIFICATE,KEY:NAME,NAME"),
        }
    }
}

pub(super) struct Named {
    /// As in [`SniCertKey::names`].
    pub(super) names: Vec<String>,
    pub(super) given: Given,
}

/// An exact name beats a wildcard, then a name in the flag beats one in a certificate, and then the earlier flag wins.
pub(super) fn choose<'a>(all: &'a [Named], host: &str) -> Option<&'a Given> {
    let listed_for = |pattern: &str| {
        let has = |names: &[String]| names.iter().any(|name| name.eq_ignore_ascii_case(pattern));
        let by_certificate = || all.iter().find(|each| each.names.is_empty() && has(&each.given.host_names));
        all.iter().find(|each| has(&each.names)).or_else(by_certificate)
    };
    let wildcard = || format!("*{}", host.find('.').map_or("", |dot| &host[dot..]));
    listed_for(host).or_else(|| listed_for(&wildcard())).map(|named| &named.given)
}
