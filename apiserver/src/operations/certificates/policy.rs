//! The versions, cipher suites, groups and protocols that the listener offers.

use openssl::error::ErrorStack;
use openssl::ssl::{SslContextBuilder, SslMethod, SslVersion};

use super::TlsConfig;
use crate::base::StartError;

/// Go's names, without `TLS_`, and OpenSSL's.
const SUITES: [(&str, &str); 19] = [
    ("ECDHE_ECDSA_WITH_AES_128_CBC_SHA", "ECDHE-ECDSA-AES128-SHA"),
    ("ECDHE_ECDSA_WITH_AES_128_CBC_SHA256", "ECDHE-ECDSA-AES128-SHA256"),
    ("ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"),
    ("ECDHE_ECDSA_WITH_AES_256_CBC_SHA", "ECDHE-ECDSA-AES256-SHA"),
    ("ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "ECDHE-ECDSA-AES256-GCM-SHA384"),
    ("ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "ECDHE-ECDSA-CHACHA20-POLY1305"),
    ("ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305"),
    ("ECDHE_RSA_WITH_AES_128_CBC_SHA", "ECDHE-RSA-AES128-SHA"),
    ("ECDHE_RSA_WITH_AES_128_CBC_SHA256", "ECDHE-RSA-AES128-SHA256"),
    ("ECDHE_RSA_WITH_AES_128_GCM_SHA256", "ECDHE-RSA-AES128-GCM-SHA256"),
    ("ECDHE_RSA_WITH_AES_256_CBC_SHA", "ECDHE-RSA-AES256-SHA"),
    ("ECDHE_RSA_WITH_AES_256_GCM_SHA384", "ECDHE-RSA-AES256-GCM-SHA384"),
    ("ECDHE_RSA_WITH_CHACHA20_POLY1305", "ECDHE-RSA-CHACHA20-POLY1305"),
    ("ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-RSA-CHACHA20-POLY1305"),
    ("RSA_WITH_AES_128_CBC_SHA", "AES128-SHA"),
    ("RSA_WITH_AES_128_CBC_SHA256", "AES128-SHA256"),
    ("RSA_WITH_AES_128_GCM_SHA256", "AES128-GCM-SHA256"),
    ("RSA_WITH_AES_256_CBC_SHA", "AES256-SHA"),
    ("RSA_WITH_AES_256_GCM_SHA384", "AES256-GCM-SHA384"),
];
/// As in Go, these can be named but not switched off.
const SUITES_OF_TLS_13: [&str; 3] = ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"];
const BROKEN_SUITES: [&str; 5] = [
    "ECDHE_ECDSA_WITH_RC4_128_SHA",
    "ECDHE_RSA_WITH_3DES_EDE_CBC_SHA",
    "ECDHE_RSA_WITH_RC4_128_SHA",
    "RSA_WITH_3DES_EDE_CBC_SHA",
    "RSA_WITH_RC4_128_SHA",
];
/// TLS's numbers, and OpenSSL's names. It has the last three from 3.5 on.
const GROUPS: [(u16, &str); 7] = [
    (23, "P-256"),
    (24, "P-384"),
    (25, "P-521"),
    (29, "X25519"),
    (4587, "SecP256r1MLKEM768"),
    (4588, "X25519MLKEM768"),
    (4589, "SecP384r1MLKEM1024"),
];

/// Those of the chosen groups that this OpenSSL has.
fn groups(numbers: &[u16]) -> Result<Vec<&'static str>, StartError> {
    let bad = |problem: String| StartError::Flag { flag: "tls-curve-preferences", problem };
    if let Some(number) = numbers.iter().find(|number| GROUPS.iter().all(|(known, _)| known != *number)) {
        return Err(bad(format!("{number} is not a curve; give some of {:?}", GROUPS.map(|(number, _)| number))));
    }
    let mut names = Vec::new();
    for (_, name) in GROUPS.into_iter().filter(|(number, _)| numbers.contains(number)) {
        match SslContextBuilder::new(SslMethod::tls_server())?.set_groups_list(name) {
            Ok(()) => names.push(name),
            Err(_) => tracing::warn!(curve = name, "a curve of --tls-curve-preferences is ignored: OpenSSL lacks it"),
        }
    }
    if names.is_empty() && !numbers.is_empty() {
        return Err(bad("this system's OpenSSL has none of them; add 29, which is X25519".to_owned()));
    }
    Ok(names)
}

pub(crate) struct Policy {
    oldest: SslVersion,
    /// Empty leaves the default.
    suites: Vec<&'static str>,
    /// The same.
    groups: Vec<&'static str>,
    pub(crate) offers_http2: bool,
}

impl Policy {
    pub(super) fn new(config: &TlsConfig) -> Result<Self, StartError> {
        let mut oldest = match config.min_version.as_deref().unwrap_or_default() {
            "" | "VersionTLS12" => SslVersion::TLS1_2,
            "VersionTLS13" => SslVersion::TLS1_3,
            version @ ("VersionTLS10" | "VersionTLS11") => {
                tracing::warn!(version, "--tls-min-version is ignored: nothing older than TLS 1.2 is offered");
                SslVersion::TLS1_2
            }
            other => {
                let problem = format!("unknown tls version {other:?}; give VersionTLS12 or VersionTLS13");
                return Err(StartError::Flag { flag: "tls-min-version", problem });
            }
        };
        let mut suites = Vec::new();
        for name in &config.cipher_suites {
            let short = name.strip_prefix("TLS_").unwrap_or_default();
            if let Some((_, known)) = SUITES.iter().find(|(go, _)| *go == short) {
                suites.push(*known);
            } else if BROKEN_SUITES.contains(&short) {
                tracing::warn!(
                    suite = name,
                    "a suite of --tls-cipher-suites is ignored: RC4 and 3DES are never offered"
                );
            } else if !SUITES_OF_TLS_13.contains(&short) {
                let problem = format!("{name:?} is not a cipher suite; give names such as TLS_{}", SUITES[2].0);
                return Err(StartError::Flag { flag: "tls-cipher-suites", problem });
            }
        }
        if suites.is_empty() && !config.cipher_suites.is_empty() {
            oldest = SslVersion::TLS1_3;
        }
        Ok(Policy { oldest, suites, groups: groups(&config.curve_preferences)?, offers_http2: !config.disable_http2 })
    }

    pub(crate) fn apply(&self, context: &mut SslContextBuilder) -> Result<(), ErrorStack> {
        context.set_min_proto_version(Some(self.oldest))?;
        if !self.groups.is_empty() {
            context.set_groups_list(&self.groups.join(":"))?;
        }
        if self.suites.is_empty() { Ok(()) } else { context.set_cipher_list(&self.suites.join(":")) }
    }
}
