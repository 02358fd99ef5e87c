//! The two documents with which others verify this server's tokens: OpenID's provider metadata, and the key set.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use coracle_schema::json;
use hyper::Uri;

use crate::access::AuthenticationSettings;
use crate::access::authenticate::jose::PublicKey;
use crate::base::StartError;

pub(crate) struct Discovery {
    pub(crate) configuration: Bytes,
    pub(crate) key_set: Bytes,
}

fn is_https(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|uri| uri.scheme_str() == Some("https"))
}

impl Discovery {
    pub(super) fn new(
        server: &AuthenticationSettings<'_>,
        advertised: SocketAddr,
        keys: &[PublicKey],
    ) -> Result<Option<Self>, StartError> {
        let config = &server.authentication.service_account;
        if config.jwks_uri.as_deref().is_some_and(|uri| !is_https(uri)) {
            return Err(StartError::Flag { flag: "service-account-jwks-uri", problem: "give an https URL".to_owned() });
        }
        let issuer = &config.issuers[0];
        if !is_https(issuer) || issuer.contains(['?', '#']) {
            tracing::warn!(issuer, "the service account issuer is no plain https URL, so its keys are not served");
            return Ok(None);
        }
        let port = advertised.port();
        let authority = match server.external_hostname {
            Some(host) => host
                .parse::<IpAddr>()
                .map_or_else(|_| format!("{host}:{port}"), |ip| SocketAddr::new(ip, port).to_string()),
            None => advertised.to_string(),
        };
        let configuration = json!({
            "issuer": issuer,
            "jwks_uri": config.jwks_uri.clone().unwrap_or_else(|| format!("https://{authority}/openid/v1/jwks")),
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": keys.iter().map(|key| key.scheme.name).collect::<BTreeSet<_>>(),
        });
        let key_set = json!({"keys": keys.iter().map(PublicKey::to_jwk).collect::<Vec<_>>()});
        Ok(Some(Discovery { configuration: configuration.to_string().into(), key_set: key_set.to_string().into() }))
    }
}
