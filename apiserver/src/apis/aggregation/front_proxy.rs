//! How a backend learns who is asking: the server shows a client certificate, and names the user in headers.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use coracle_kinds::User;
use coracle_registry::ApiError;
use coracle_schema::json;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use percent_encoding::utf8_percent_encode;

use crate::access::front_proxy::{EXTRA, GROUP, UID, USER};
use crate::access::{Bundles, FrontProxyConfig};
use crate::base::{StartError, pki};
use crate::net::outbound::{Credentials, RESERVED};

const CLIENT_NAME: &str = "front-proxy-client";

const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];
const IDENTITY_PREFIXES: [&str; 2] = ["x-remote-", "impersonate-"];

pub(crate) struct FrontProxy {
    config: FrontProxyConfig,
    pub(super) credentials: Arc<Credentials>,
    /// The PEM certificate behind a generated identity, or empty.
    own_authority: String,
}

fn bad(flag: &'static str, problem: impl ToString) -> StartError {
    StartError::Flag { flag, problem: problem.to_string() }
}

/// The usual name, which is all that some backends read, unless the operator's list leaves it out.
fn outgoing<'a>(configured: &'a [String], usual: &'a str) -> &'a str {
    let listed = configured.iter().any(|name| name.eq_ignore_ascii_case(usual));
    configured.first().filter(|_| !listed).map_or(usual, String::as_str)
}

impl FrontProxy {
    pub(crate) fn load(config: &FrontProxyConfig, pki_directory: &Path) -> Result<Self, StartError> {
        let mut config = config.clone();
        for (flag, names) in config.header_lists() {
            if let Some(name) = names.iter().find(|name| HeaderName::try_from(*name).is_err()) {
                return Err(bad(flag, format_args!("{name:?} is not a header name")));
            }
        }
        let mut own_authority = String::new();
        let credentials = match (&config.proxy_client_cert_file, &config.proxy_client_key_file) {
            (Some(certificate), Some(key)) => {
                Credentials::of_files(("proxy-client-cert-file", certificate), ("proxy-client-key-file", key))?
            }
            (Some(_), None) => return Err(bad("proxy-client-cert-file", "it needs --proxy-client-key-file")),
            (None, Some(_)) => return Err(bad("proxy-client-key-file", "it needs --proxy-client-cert-file")),
            (None, None) => {
                // An authority of its own: whoever holds one of its certificates can speak for any user.
                let authority = pki::load_authority(pki_directory, "front-proxy-ca")?;
                let any_name = config.allowed_names.is_empty() && config.client_ca_file.is_some();
                if !any_name && !config.allowed_names.iter().any(|name| name == CLIENT_NAME) {
                    config.allowed_names.push(CLIENT_NAME.to_owned());
                }
                own_authority = String::from_utf8_lossy(&authority.certificate.to_pem()?).into_owned();
                Credentials::of_identity(authority.issue_client(CLIENT_NAME, &[])?)
            }
        };
        Ok(FrontProxy { config, credentials: Arc::new(credentials), own_authority })
    }

    /// The data of the ConfigMap that backends read.
    pub(super) fn published(&self, trusted: &Bundles) -> BTreeMap<&'static str, String> {
        let mut data = BTreeMap::from([("client-ca-file", trusted.clients.pem.clone())]);
        let given = trusted.proxies.as_ref().map_or("", |proxies| &proxies.pem);
        let own = if given.contains(&self.own_authority) { "" } else { &self.own_authority };
        if !given.is_empty() || !own.is_empty() {
            data.insert("requestheader-client-ca-file", format!("{given}{own}"));
            data.insert("requestheader-allowed-names", json!(self.config.allowed_names).to_string());
            data.extend(self.config.header_lists().map(|(key, names)| (key, json!(names).to_string())));
        }
        data
    }

    /// Replaces whatever the headers say about who is asking.
    pub(super) fn identify(&self, headers: &mut HeaderMap, user: &User) -> Result<(), ApiError> {
        let claims: Vec<HeaderName> = headers.keys().filter(|name| self.is_claim(name.as_str())).cloned().collect();
        claims.into_iter().for_each(|name| drop(headers.remove(name)));

        let mut add = |name: &str, text: &str| {
            // A backend would trim the space, and take the user for another.
            let value =
                HeaderValue::from_bytes(text.as_bytes()).ok().filter(|_| text.trim_matches([' ', '\t']) == text);
            let added = HeaderName::try_from(name).ok().zip(value).map(|(name, value)| headers.try_append(name, value));
            let refusal = || ApiError::bad_request(format_args!("the user's {name} cannot be passed on in a header"));
            added.and_then(Result::ok).map(drop).ok_or_else(refusal)
        };
        let config = &self.config;
        add(outgoing(&config.username_headers, USER), &user.name)?;
        if !user.uid.is_empty() {
            add(outgoing(&config.uid_headers, UID), &user.uid)?;
        }
        user.groups.iter().try_for_each(|group| add(outgoing(&config.group_headers, GROUP), group))?;
        for (key, values) in &user.extra {
            let name =
                format!("{}{}", outgoing(&config.extra_headers_prefix, EXTRA), utf8_percent_encode(key, RESERVED));
            values.iter().try_for_each(|value| add(&name, value))?;
        }
        Ok(())
    }

    fn is_claim(&self, header: &str) -> bool {
        CREDENTIALS.contains(&header)
            || IDENTITY_PREFIXES.iter().any(|prefix| header.starts_with(prefix))
            || self.config.names_user(header)
    }
}

impl FrontProxyConfig {
    /// Whether a front proxy may say in this header who is asking.
    pub(crate) fn names_user(&self, header: &str) -> bool {
        let mut names = self.username_headers.iter().chain(&self.uid_headers).chain(&self.group_headers);
        let begins =
            |prefix: &String| header.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        names.any(|name| name.eq_ignore_ascii_case(header)) || self.extra_headers_prefix.iter().any(begins)
    }

    /// Each under the name of its flag, which is also its key in the ConfigMap.
    fn header_lists(&self) -> [(&'static str, &[String]); 4] {
        [
            ("requestheader-username-headers", &self.username_headers),
            ("requestheader-uid-headers", &self.uid_headers),
            ("requestheader-group-headers", &self.group_headers),
            ("requestheader-extra-headers-prefix", &self.extra_headers_prefix),
        ]
    }
}
