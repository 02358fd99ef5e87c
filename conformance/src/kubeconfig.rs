//! Reads the address, trust roots and credentials of a kubeconfig's current context.

use std::fmt;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

/// Where a server is and how to talk to it.
#[derive(Clone, Debug)]
pub struct Kubeconfig {
    /// For example `https://127.0.0.1:6443`.
    pub server: String,
    /// Trusted certificates as PEM. Without them the system's are used.
    pub certificate_authority: Option<Vec<u8>>,
    /// The name to verify in place of the server's host.
    pub tls_server_name: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub credentials: Credentials,
}

/// What a client shows to say who it is. The default is anonymous.
#[derive(Clone, Default)]
pub struct Credentials {
    /// A certificate chain and its key, both as PEM.
    pub certificate: Option<(Vec<u8>, Vec<u8>)>,
    pub token: Option<String>,
}

impl Credentials {
    pub fn token(token: impl Into<String>) -> Self {
        Self { certificate: None, token: Some(token.into()) }
    }

    pub fn certificate(chain_pem: impl Into<Vec<u8>>, key_pem: impl Into<Vec<u8>>) -> Self {
        Self { certificate: Some((chain_pem.into(), key_pem.into())), token: None }
    }
}

// Test output ends up in CI logs, so secrets are left out.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials")
            .field("certificate", &self.certificate.is_some())
            .field("token", &self.token.is_some())
            .finish()
    }
}

impl Kubeconfig {
    /// Loads the current context. Files that it names are relative to the kubeconfig's directory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).with_context(|| format!("cannot read kubeconfig {}", path.display()))?;
        Self::parse(&text, path.parent().unwrap_or(Path::new(".")))
            .with_context(|| format!("cannot use kubeconfig {}", path.display()))
    }

    fn parse(text: &str, dir: &Path) -> Result<Self> {
        // The parser's own message quotes the text around the fault, which may be a key.
        let file: Value = serde_saphyr::from_str(text).ok().context("it is not valid YAML")?;
        let context = entry(&file, "context", file["current-context"].as_str().context("it has no current-context")?)?;
        let cluster = entry(&file, "cluster", context["cluster"].as_str().context("its context names no cluster")?)?;
        let credentials = match context["user"].as_str() {
            None | Some("") => Credentials::default(),
            Some(name) => credentials(entry(&file, "user", name)?, dir)?,
        };
        Ok(Self {
            server: cluster["server"].as_str().context("its cluster has no server")?.to_owned(),
            certificate_authority: inline_or_file(cluster, "certificate-authority", dir)?,
            tls_server_name: cluster["tls-server-name"].as_str().map(str::to_owned),
            insecure_skip_tls_verify: cluster["insecure-skip-tls-verify"] == true,
            credentials,
        })
    }
}

fn entry<'a>(file: &'a Value, kind: &str, name: &str) -> Result<&'a Value> {
    let mut entries = file[format!("{kind}s")].as_array().into_iter().flatten();
    let found = entries.find(|entry| entry["name"] == name).with_context(|| format!("it has no {kind} {name:?}"))?;
    Ok(&found[kind])
}

fn credentials(user: &Value, dir: &Path) -> Result<Credentials> {
    for plugin in ["exec", "auth-provider"] {
        if !user[plugin].is_null() {
            bail!("{plugin} credentials are not supported: use a client certificate or a token");
        }
    }
    let pair = (inline_or_file(user, "client-certificate", dir)?, inline_or_file(user, "client-key", dir)?);
    let certificate = match pair {
        (Some(chain), Some(key)) => Some((chain, key)),
        (None, None) => None,
        _ => bail!("its user needs both a client certificate and a key, or neither"),
    };
    let token = match (user["token"].as_str(), user["tokenFile"].as_str()) {
        (Some(token), _) => Some(token.to_owned()),
        (None, Some(file)) => Some(String::from_utf8(read(dir, file)?).context("bad token file")?.trim().to_owned()),
        (None, None) => None,
    };
    Ok(Credentials { certificate, token })
}

fn inline_or_file(section: &Value, key: &str, dir: &Path) -> Result<Option<Vec<u8>>> {
    match section[format!("{key}-data")].as_str() {
        Some(data) => Ok(Some(STANDARD.decode(data.trim()).with_context(|| format!("{key}-data is not base64"))?)),
        None => section[key].as_str().map(|file| read(dir, file)).transpose(),
    }
}

fn read(dir: &Path, file: &str) -> Result<Vec<u8>> {
    let path = dir.join(file);
    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(cluster: &str, user: &str) -> Result<Kubeconfig> {
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join("file"), "from file\n")?;
        let text = format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n\
             clusters: [{{name: k, cluster: {{server: 'https://h', {cluster}}}}}]\nusers: [{{name: u, user: {{{user}}}}}]"
        );
        Kubeconfig::parse(&text, dir.path())
    }

    #[test]
    fn secrets_come_inline_or_from_files() {
        let inline = parse("certificate-authority-data: Y2E=", "token: t").unwrap();
        assert_eq!(inline.certificate_authority.unwrap(), b"ca");
        assert_eq!(inline.credentials.token.unwrap(), "t");

        let files = parse("certificate-authority: file", "tokenFile: file").unwrap();
        assert_eq!(files.certificate_authority.unwrap(), b"from file\n");
        assert_eq!(files.credentials.token.unwrap(), "from file");
    }

    #[test]
    fn unusable_credentials_are_named() {
        for (user, expected) in [
            ("client-key: file", "both a client certificate and a key"),
            ("client-key-data: '%'", "client-key-data is not base64"),
            ("tokenFile: missing", "cannot read"),
            ("exec: {command: x}", "exec credentials are not supported"),
        ] {
            let error = parse("tls-server-name: h", user).unwrap_err().to_string();
            assert!(error.contains(expected), "{user}: {error}");
        }
    }
}
