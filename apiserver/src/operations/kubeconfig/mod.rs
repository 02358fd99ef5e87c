//! The kubeconfigs that coracle writes: one cluster, one user.

mod cluster_name;
mod request;

use std::fmt::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::Value;
use openssl::error::ErrorStack;

pub use cluster_name::ClusterName;
pub use request::{KubeconfigError, KubeconfigRequest};

use crate::base::pki::{Identity, key_to_pem};

pub(crate) const ADMIN_FILE: &str = "admin.kubeconfig";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Cluster {
    pub(crate) name: ClusterName,
    /// A URL that [`check_server`] accepts.
    pub(crate) server: String,
    /// The authorities, as PEM.
    pub(crate) bundle: String,
    /// The name to ask for and to verify, if it is not the URL's.
    pub(crate) server_name: Option<&'static str>,
}

pub(crate) enum Login<'a> {
    Inline(&'a Identity),
    /// A file beside the kubeconfig, with a certificate and its key. client-go reads it again when it changes.
    File(&'a str),
    Token(&'a str),
}

pub(crate) fn render(cluster: &Cluster, user: &str, login: Login) -> Result<String, ErrorStack> {
    let (name, user) = (cluster.name.entry(), cluster.name.user_entry(user));
    let (server, authorities) = (&cluster.server, BASE64_STANDARD.encode(&cluster.bundle));
    let server_name = cluster.server_name.map(|name| format!("\n    tls-server-name: {name}")).unwrap_or_default();
    let login = match login {
        Login::Inline(Identity { certificate, key }) => format!(
            "client-certificate-data: {}\n    client-key-data: {}",
            BASE64_STANDARD.encode(certificate.to_pem()?),
            BASE64_STANDARD.encode(key_to_pem(key)?)
        ),
        Login::File(name) => format!("client-certificate: {name}\n    client-key: {name}"),
        Login::Token(token) => format!("token: {}", quoted(token)),
    };
    Ok(format!(
        "\
apiVersion: v1
kind: Config
current-context: {name}
clusters:
- name: {name}
  cluster:
    server: {server}
    certificate-authority-data: {authorities}{server_name}
users:
- name: {user}
  user:
    {login}
contexts:
- name: {name}
  context:
    cluster: {name}
    user: {user}
"
    ))
}

/// A YAML string in printable ASCII.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            _ => write!(out, "\\U{:08x}", u32::from(c)).unwrap_or_default(),
        }
    }
    out + "\""
}

/// Accepts only a URL that needs no quotes in YAML or in a comment.
pub(crate) fn check_server(url: &str) -> Result<(), String> {
    let is_plain = url.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/[]%".contains(c)) && !url.ends_with(':');
    let is_sound = url.parse::<hyper::Uri>().is_ok_and(|uri| {
        let has_no_port = uri.authority().map(|authority| authority.as_str()) == uri.host();
        uri.scheme_str() == Some("https") && uri.host() != Some("") && (has_no_port || uri.port_u16().is_some())
    });
    if is_plain && is_sound { Ok(()) } else { Err("the server must be a URL such as https://HOST:6443".to_owned()) }
}

/// A kubeconfig that [`render`] wrote earlier. Whatever is missing or damaged reads as absent.
pub(crate) struct Written(Value);

impl Written {
    pub(crate) fn read(path: &Path) -> Self {
        let parse = || {
            let converted = coracle_schema::yaml::to_json(&std::fs::read(path).ok()?).ok()?;
            coracle_schema::json::read(&converted.json).ok()
        };
        Written(parse().unwrap_or_default())
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str()
    }

    fn data(&self, pointer: &str) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.text(pointer)?).ok()
    }

    pub(crate) fn identity(&self) -> Option<Identity> {
        let certificate = self.data("/users/0/user/client-certificate-data")?;
        Identity::from_pem(&certificate, &self.data("/users/0/user/client-key-data")?)
    }

    fn cluster(&self) -> Option<Cluster> {
        Some(Cluster {
            name: self.text("/clusters/0/name").and_then(|name| name.parse().ok()).unwrap_or_default(),
            server: self.text("/clusters/0/cluster/server").filter(|url| check_server(url).is_ok())?.to_owned(),
            bundle: String::from_utf8(self.data("/clusters/0/cluster/certificate-authority-data")?).ok()?,
            server_name: self.text("/clusters/0/cluster/tls-server-name").and(Some(crate::base::pki::OWN_NAME)),
        })
    }
}
