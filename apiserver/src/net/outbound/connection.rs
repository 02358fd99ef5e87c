//! A connection to the server that a kubeconfig names: a token or authorization webhook, or a cluster.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_schema::Value;
use hyper::header::AUTHORIZATION;
use hyper::{Method, Uri};
use openssl::x509::X509;

use super::kubeconfig::Kubeconfig;
use super::proxy::Proxy;
use super::{Client, Credentials, OutboundError, Proxies, Retries, Settings, Tls, json, request, url};
use crate::base::clean_path::clean;
use crate::base::pki::verify::Authorities;

const JSON: &str = "application/json";

pub(crate) struct Connection {
    /// As the kubeconfig gives it, but for a password.
    pub(crate) server: String,
    /// The authorities that the kubeconfig trusts, as PEM.
    pub(crate) bundle: Vec<u8>,
    url: Uri,
    client: Client,
    timeout: Duration,
}

impl Connection {
    pub(crate) fn new(kubeconfigs: &[PathBuf], context: Option<&str>, timeout: Duration) -> Result<Self, String> {
        let described = |error: OutboundError| error.to_string();
        let kubeconfig = Kubeconfig::read(kubeconfigs)?;
        let (cluster, user) = kubeconfig.select(context.unwrap_or(kubeconfig.current_context()))?;
        let written = cluster.text("server").ok_or("the kubeconfig's cluster has no server")?;
        let (url, login) = url::parse(written).map_err(described)?;

        let bundle = cluster.content("certificate-authority")?.unwrap_or_default();
        let authorities = Authorities::of_bundle(&bundle).map_err(|_| "the certificate authority is not PEM")?;
        let authorities = (cluster.fields["insecure-skip-tls-verify"] != true).then_some(authorities);
        let tls = Tls::new(authorities, cluster.text("tls-server-name").map(str::to_owned));

        // Like client-go, it keeps the user's secrets off a connection that anyone can read.
        let mut credentials = match url::is_secure(&url) {
            true => user.credentials(&cluster.for_plugin(&bundle))?,
            false => Credentials { headers: user.impersonation()?, ..Credentials::default() },
        };
        if let Some(login) = &login {
            credentials.headers.insert(AUTHORIZATION, login.header().map_err(described)?);
        }

        let mut settings = Settings::new(Arc::new(tls), Arc::new(credentials));
        settings.compression = cluster.fields["disable-compression"] != true;
        if let Some(proxy) = cluster.text("proxy-url") {
            settings.proxies = Proxies::always(Proxy::parse(proxy, "the kubeconfig's proxy-url").map_err(described)?);
        }
        let server = if login.is_some() { url.to_string() } else { written.to_owned() };
        Ok(Connection { server, bundle, url, client: Client::new(settings), timeout })
    }

    pub(crate) async fn ask(&self, method: Method, path: &str, accept: &str) -> Result<Value, OutboundError> {
        self.send(method, path, accept, None).await
    }

    /// `body` comes with its media type.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, OutboundError> {
        let url = format!("{}{}{path}", self.origin(), self.url.path().trim_end_matches('/'));
        json(&self.client.fetch(&request(method, &url, accept, body)?, Retries::Never, self.timeout).await?)
    }

    pub(crate) async fn review(&self, review: &Value) -> Result<Value, OutboundError> {
        json(&self.post(review.to_string().into(), Retries::WithBackoff).await?)
    }

    /// Posts JSON to the server's URL itself, which is how a webhook is named.
    pub(crate) async fn post(&self, body: Bytes, retries: Retries) -> Result<Bytes, OutboundError> {
        let query = self.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let url = format!("{}{}{query}", self.origin(), clean(self.url.path()));
        let request = request(Method::POST, &url, JSON, Some((JSON, &Value::Null)))?.map(|_| body);
        self.client.fetch(&request, retries, self.timeout).await
    }

    fn origin(&self) -> String {
        format!("{}://{}", self.url.scheme_str().unwrap_or_default(), url::authority(&self.url))
    }

    pub(crate) fn client_certificate(&self) -> Option<X509> {
        self.client.settings.credentials.certificate()
    }

    /// It is known once the server has been asked something.
    pub(crate) fn serving_certificate(&self) -> Option<X509> {
        self.client.settings.tls.presented.get().cloned()
    }
}
