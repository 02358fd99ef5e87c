//! Bootstrap tokens, managed through the API of a running server.

mod objects;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::{Value, json};
use hyper::Method;
use jiff::Timestamp;

use crate::net::outbound::{Connection, OutboundError};
use crate::operations::diagnostics::inert;
use crate::operations::kubeconfig::{self, Cluster, Login};

const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";
const SECRET_TYPE: &str = "bootstrap.kubernetes.io/token";
const JSON: &str = "application/json";
const TIMEOUT: Duration = Duration::from_secs(30);
const ALPHABET: &[u8; 36] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const ID_LENGTH: usize = 6;
const SECRET_LENGTH: usize = 16;

/// Why a token could not be made, listed or deleted, in one line that is safe to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TokenError(String);

/// A stored token, without its secret. The fields are safe to print.
#[derive(Debug)]
#[non_exhaustive]
pub struct BootstrapToken {
    pub id: String,
    /// RFC 3339, or empty if the token never expires.
    pub expiration: String,
    pub description: String,
}

/// What a new node needs.
#[non_exhaustive]
pub struct Invitation {
    /// `ID.SECRET`.
    pub token: String,
    /// RFC 3339, or empty if the token never expires.
    pub expiration: String,
    pub server: String,
    /// Whether `server` is an address that no other machine can reach.
    pub is_loopback: bool,
    /// For the kubelet's `--bootstrap-kubeconfig`. It holds the token.
    pub kubeconfig: String,
}

/// The bootstrap tokens of one cluster. The methods need a tokio runtime.
pub struct BootstrapTokens(Connection);

fn random_text(length: usize) -> Result<String, TokenError> {
    let mut bytes = [0; 16];
    openssl::rand::rand_bytes(&mut bytes).map_err(|error| TokenError(error.to_string()))?;
    let number = u128::from_le_bytes(bytes);
    let digits = std::iter::successors(Some(number), |rest| Some(rest / 36)).take(length);
    Ok(digits.map(|rest| char::from(ALPHABET[(rest % 36) as usize])).collect())
}

impl BootstrapTokens {
    /// Takes an administrator's kubeconfigs, which are merged as kubectl merges them.
    pub fn new(kubeconfigs: &[PathBuf]) -> Result<Self, TokenError> {
        Connection::new(kubeconfigs, None, TIMEOUT).map(Self).map_err(|problem| TokenError(inert(&problem)))
    }

    /// Makes a token, and whatever else joining needs. A `ttl` of zero never ends. `server` is where nodes reach the
    /// server, by default its advertised address.
    pub async fn create(
        &self,
        ttl: Duration,
        description: &str,
        server: Option<&str>,
    ) -> Result<Invitation, TokenError> {
        let end = Timestamp::now().checked_add(ttl).map_err(|_| TokenError("the time to live is too long".into()))?;
        let expiration = if ttl.is_zero() { String::new() } else { coracle_schema::time::format(end) };
        let cluster = self.cluster(server).await?;
        for (path, object) in objects::all(&cluster) {
            // Applying keeps the signatures that kube-controller-manager adds to cluster-info.
            let (url, body) =
                (format!("{path}?fieldManager=coracle-token&force=true"), ("application/apply-patch+yaml", &object));
            self.0.send(Method::PATCH, &url, JSON, Some(body)).await.map_err(self.failed(&format!("write {path}")))?;
        }

        let (id, secret) = (random_text(ID_LENGTH)?, random_text(SECRET_LENGTH)?);
        let mut data = json!({
            "token-id": id, "token-secret": secret, "auth-extra-groups": objects::GROUP,
            "usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true",
        });
        for (key, text) in [("expiration", expiration.as_str()), ("description", description)] {
            if !text.is_empty() {
                data[key] = text.into();
            }
        }
        let object =
            json!({"metadata": {"name": format!("bootstrap-token-{id}")}, "type": SECRET_TYPE, "stringData": data});
        self.0
            .send(Method::POST, SECRETS, JSON, Some((JSON, &object)))
            .await
            .map_err(self.failed("store the token"))?;

        let token = format!("{id}.{secret}");
        let kubeconfig = kubeconfig::render(&cluster, "bootstrap", Login::Token(&token));
        let kubeconfig = kubeconfig.map_err(|error| TokenError(error.to_string()))?;
        let address = cluster.server.trim_start_matches("https://").parse::<SocketAddr>();
        let is_loopback = address.is_ok_and(|address| address.ip().is_loopback());
        Ok(Invitation { token, expiration, server: cluster.server, is_loopback, kubeconfig })
    }

    async fn cluster(&self, server: Option<&str>) -> Result<Cluster, TokenError> {
        let server = match server {
            Some(server) => server.to_owned(),
            None => {
                let versions = self.0.ask(Method::GET, "/api", JSON).await.map_err(self.failed("learn the address"))?;
                let address = versions["serverAddressByClientCIDRs"][0]["serverAddress"].as_str();
                format!("https://{}", address.unwrap_or_default())
            }
        };
        kubeconfig::check_server(&server).map_err(TokenError)?;
        // Written out again, so that nothing else in the administrator's file becomes public.
        let authorities = openssl::x509::X509::stack_from_pem(&self.0.bundle).unwrap_or_default();
        let pem: Vec<u8> = authorities.iter().filter_map(|authority| authority.to_pem().ok()).flatten().collect();
        if pem.is_empty() {
            return Err(TokenError("the kubeconfig has no certificate authority to hand to nodes".into()));
        }
        Ok(Cluster {
            name: Default::default(),
            server,
            bundle: String::from_utf8_lossy(&pem).into_owned(),
            server_name: None,
        })
    }

    /// Expired ones too, until something deletes them.
    pub async fn list(&self) -> Result<Vec<BootstrapToken>, TokenError> {
        let path = format!("{SECRETS}?fieldSelector=type%3D{SECRET_TYPE}");
        let list = self.0.ask(Method::GET, &path, JSON).await.map_err(self.failed("list the tokens"))?;
        let describe = |secret: &Value| {
            let field = |key: &str| {
                let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap_or_default());
                inert(&String::from_utf8_lossy(&bytes.unwrap_or_default()))
            };
            BootstrapToken { id: field("token-id"), expiration: field("expiration"), description: field("description") }
        };
        Ok(list["items"].as_array().into_iter().flatten().map(describe).collect())
    }

    /// Takes an ID or a whole token, and gives the ID.
    pub async fn delete<'a>(&self, token: &'a str) -> Result<&'a str, TokenError> {
        let id = token.split_once('.').map_or(token, |(id, _)| id);
        if id.len() != ID_LENGTH || !id.bytes().all(|byte| ALPHABET.contains(&byte)) {
            return Err(TokenError("a token's ID is six lower-case letters and digits".into()));
        }
        match self.0.ask(Method::DELETE, &format!("{SECRETS}/bootstrap-token-{id}"), JSON).await {
            Err(OutboundError::Refused { code: 404, .. }) => Err(TokenError(format!("there is no token {id}"))),
            outcome => outcome.map(|_| id).map_err(self.failed("delete the token")),
        }
    }

    fn failed(&self, action: &str) -> impl FnOnce(OutboundError) -> TokenError + use<> {
        let context = format!("cannot {action} at {}", inert(&self.0.server));
        move |error| match error {
            OutboundError::Refused { code: 401 | 403, .. } => {
                TokenError(format!("{context}: the server refuses this user; use an administrator's kubeconfig"))
            }
            _ => TokenError(format!("{context}: {error}")),
        }
    }
}
