//! `--authentication-config`: who may be anonymous, and which issuers' tokens count. Without it, the flags say both.

mod jwt;

use std::sync::Arc;

use serde::Deserialize;

use super::OidcConfig;
use super::oidc::Issuer;
use crate::access::AuthenticationSettings;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

const API_VERSIONS: [&str; 3] =
    ["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1", "apiserver.config.k8s.io/v1alpha1"];
const MAX_ISSUERS: usize = 64;

pub(super) struct Structured {
    pub(super) anonymous: Anonymous,
    pub(super) issuers: Vec<Arc<Issuer>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document {
    api_version: Spanned<String>,
    kind: Spanned<String>,
    jwt: Option<Vec<jwt::Entry>>,
    anonymous: Option<Spanned<Anonymous>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Anonymous {
    #[serde(default)]
    enabled: bool,
    /// If there are none, every path is open.
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    path: String,
}

impl Anonymous {
    pub(super) fn allows(&self, path: &str) -> bool {
        self.enabled && (self.conditions.is_empty() || self.conditions.iter().any(|condition| condition.path == path))
    }
}

impl Structured {
    pub(super) fn load(config: &AuthenticationSettings<'_>) -> Result<Self, StartError> {
        let anonymous = Anonymous { enabled: config.anonymous_auth, conditions: Vec::new() };
        let mut all = Structured { anonymous, issuers: Vec::new() };
        let (oidc, own_issuers) = (&config.authentication.oidc, &config.authentication.service_account.issuers);
        if *oidc != OidcConfig::default() {
            if own_issuers.contains(&oidc.issuer_url) {
                let problem = "it is also a --service-account-issuer".to_owned();
                return Err(StartError::Flag { flag: "oidc-issuer-url", problem });
            }
            all.issuers.push(Arc::new(Issuer::from_flags(oidc)?));
        }
        if let Some(path) = &config.authentication.config_file {
            all.read(&ConfigFile::read("authentication-config", path)?, own_issuers)?;
        }
        Ok(all)
    }

    fn read(&mut self, file: &ConfigFile, own_issuers: &[String]) -> Result<(), StartError> {
        let document: Document = file.parse()?;
        if !API_VERSIONS.contains(&document.api_version.value.as_str()) {
            return Err(file.problem_at(&document.api_version, format_args!("apiVersion must be {}", API_VERSIONS[0])));
        }
        if document.kind.value != "AuthenticationConfiguration" {
            return Err(file.problem_at(&document.kind, "kind must be AuthenticationConfiguration"));
        }
        if let Some(anonymous) = document.anonymous {
            if anonymous.value.enabled && !self.anonymous.enabled {
                return Err(file.problem_at(
                    &anonymous,
                    "anonymous cannot be enabled with --anonymous-auth=false or the authorizer AlwaysAllow",
                ));
            }
            if !anonymous.value.enabled && !anonymous.value.conditions.is_empty() {
                return Err(file.problem_at(&anonymous, "anonymous has conditions, but is not enabled"));
            }
            self.anonymous = anonymous.value;
        }
        let entries = document.jwt.unwrap_or_default();
        if !entries.is_empty() && !self.issuers.is_empty() {
            return Err(file.problem("its jwt entries cannot be combined with the --oidc flags"));
        }
        if entries.len() > MAX_ISSUERS {
            return Err(file.problem(format_args!("it has more than {MAX_ISSUERS} jwt entries")));
        }
        for entry in entries {
            let url = &entry.issuer.url;
            if own_issuers.contains(&url.value) || self.issuers.iter().any(|issuer| issuer.url == url.value) {
                return Err(file.problem_at(url, "the url is that of another entry, or a --service-account-issuer"));
            }
            self.issuers.push(Arc::new(entry.compile(file)?));
        }
        Ok(())
    }
}
