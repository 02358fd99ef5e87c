//! A connection to the server that a kubeconfig names. Errors never quote the file: it holds keys.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request};
use openssl::pkey::PKey;
use openssl::x509::X509;
use serde_json::Value;

use super::certificates::Expiry;
use super::groups::{items, text};
use crate::outbound::{OutboundError, Peer, Resolver, Tls};
use crate::pki::Identity;

const MAX_FILE_BYTES: u64 = 8 << 20;

pub(crate) struct Connection {
    pub(crate) server: String,
    /// The authorities that the kubeconfig trusts, as PEM.
    pub(crate) bundle: Vec<u8>,
    peer: Peer,
    /// The path in the server's URL.
    path: String,
    authorization: Option<HeaderValue>,
    timeout: Duration,
    authority: Option<X509>,
    identity: Option<Arc<Identity>>,
}

/// A cluster, user or context, and the file that it is from.
struct Section<'a> {
    fields: &'a Value,
    file: &'a Path,
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut content = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content));
    match outcome.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64 {
        ..=MAX_FILE_BYTES => Ok(content),
        _ => Err(format!("{} is larger than {MAX_FILE_BYTES} bytes", path.display())),
    }
}

fn parse(path: &Path) -> Result<(&Path, Value), String> {
    let json = coracle_schema::yaml::to_json(&read(path)?).ok();
    let value = json.and_then(|converted| coracle_schema::json::read(&converted.json).ok());
    let value = value.filter(|value| value.is_object() || value.is_null());
    Ok((path, value.ok_or_else(|| format!("{} is not a kubeconfig", path.display()))?))
}

impl<'a> Section<'a> {
    /// As in kubectl, the first file that has the name wins.
    fn find(files: &'a [(&'a Path, Value)], kind: &str, name: &str) -> Result<Self, String> {
        let found = files.iter().find_map(|(file, config)| {
            let entry = items(&config[format!("{kind}s")]).find(|entry| entry["name"] == name)?;
            Some(Section { fields: &entry[kind], file })
        });
        found.ok_or_else(|| format!("the kubeconfig has no {kind} named {name:?}"))
    }

    fn text(&self, field: &str) -> Option<&'a str> {
        self.fields[field].as_str().filter(|text| !text.is_empty())
    }

    fn file(&self, field: &str) -> Result<Option<Vec<u8>>, String> {
        self.text(field).map(|path| read(&self.file.parent().unwrap_or(self.file).join(path))).transpose()
    }

    /// What `FIELD-data` holds, or else the file that `FIELD` names.
    fn content(&self, field: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(inline) = self.text(&format!("{field}-data")) else { return self.file(field) };
        let decoded = BASE64_STANDARD.decode(inline.replace(['\r', '\n'], ""));
        decoded.map(Some).map_err(|_| format!("{field}-data in the kubeconfig is not base64"))
    }

    fn refuse(&self, fields: &[&str]) -> Result<(), String> {
        match fields.iter().find(|field| !self.fields[**field].is_null() && self.fields[**field] != "") {
            Some(field) => Err(format!("the kubeconfig sets {field:?}, which is not supported")),
            None => Ok(()),
        }
    }

    fn identity(&self) -> Result<Option<Arc<Identity>>, String> {
        let (certificate, key) = match (self.content("client-certificate")?, self.content("client-key")?) {
            (None, None) => return Ok(None),
            (Some(certificate), Some(key)) => (certificate, key),
            _ => return Err("the kubeconfig needs both a client certificate and its key, or neither".to_owned()),
        };
        let certificate = X509::from_pem(&certificate).map_err(|_| "the client certificate is not PEM")?;
        let key = PKey::private_key_from_pem_passphrase(&key, b"").map_err(|_| "the client key is not plain PEM")?;
        if !certificate.public_key().is_ok_and(|public| public.public_eq(&key)) {
            return Err("the client key is not the key of the client certificate".to_owned());
        }
        Ok(Some(Arc::new(Identity { certificate, key })))
    }

    fn authorization(&self) -> Result<Option<HeaderValue>, String> {
        let token = self.file("tokenFile")?.or_else(|| self.text("token").map(Vec::from));
        let header = token.map(|token| HeaderValue::from_bytes(&[&b"Bearer "[..], token.trim_ascii()].concat()));
        header.transpose().map_err(|_| "the token has control characters".to_owned())
    }
}

impl Connection {
    pub(crate) fn new(kubeconfigs: &[PathBuf], context: Option<&str>, timeout: Duration) -> Result<Self, String> {
        let files = kubeconfigs.iter().map(|path| parse(path)).collect::<Result<Vec<_>, _>>()?;
        let current = files.iter().map(|(_, config)| text(&config["current-context"])).find(|name| !name.is_empty());
        let context = context.or(current).ok_or("the kubeconfig has no current-context")?;
        let context = Section::find(&files, "context", context)?;
        let cluster = Section::find(&files, "cluster", text(&context.fields["cluster"]))?;
        let user = match text(&context.fields["user"]) {
            "" => Section { fields: &Value::Null, file: context.file },
            name => Section::find(&files, "user", name)?,
        };
        cluster.refuse(&["proxy-url"])?;
        user.refuse(&["exec", "auth-provider", "username", "as"])?;

        let bundle = cluster.content("certificate-authority")?;
        let authority = bundle.as_deref().map(|pem| {
            // During a rotation the bundle also holds an authority that is on its way out.
            let all = X509::stack_from_pem(pem).unwrap_or_default().into_iter();
            all.reduce(|best, next| if next.not_after() > best.not_after() { next } else { best })
                .ok_or("the certificate authority is not PEM")
        });
        let (authority, identity) = (authority.transpose()?, user.identity()?);
        let bundle = bundle.unwrap_or_default();
        let mut tls = Tls::trusting(bundle.clone());
        tls.skip_verification = cluster.fields["insecure-skip-tls-verify"] == true;
        tls.server_name = cluster.text("tls-server-name").map(str::to_owned);
        tls.identity.clone_from(&identity);

        let server = cluster.text("server").ok_or("the kubeconfig's cluster has no server")?.to_owned();
        let (peer, path) = Peer::from_url(&server, tls).map_err(|error| error.to_string())?;
        Ok(Connection {
            server,
            bundle,
            peer,
            path,
            authorization: user.authorization()?,
            timeout,
            authority,
            identity,
        })
    }

    pub(crate) async fn ask(&self, method: Method, path: &str, accept: &str) -> Result<Value, OutboundError> {
        self.send(method, path, accept, None).await
    }

    /// `body` comes with its media type. An empty `path` is the server's URL itself, which is how a webhook is named.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, OutboundError> {
        let prefix = if path.is_empty() { &self.path } else { self.path.trim_end_matches('/') };
        let mut request = Request::builder().method(method).uri(format!("{prefix}{path}"));
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        if let Some((media_type, _)) = body {
            request = request.header(CONTENT_TYPE, media_type);
        }
        let body = body.map(|(_, object)| object.to_string()).unwrap_or_default();
        let request = request.header(ACCEPT, accept).body(body.into());
        let request = request.map_err(|error| OutboundError::Config(error.to_string()))?;
        self.peer.fetch_json(&Resolver::default(), request, self.timeout).await
    }

    /// The serving certificate is known once the server has been asked something.
    pub(super) fn certificates(&self) -> Vec<Expiry> {
        let client = self.identity.as_ref().map(|identity| &identity.certificate);
        let all = [("authority", self.authority.as_ref()), ("serving", self.peer.certificate()), ("client", client)];
        all.into_iter().filter_map(|(name, certificate)| Expiry::of(name, certificate?)).collect()
    }
}
