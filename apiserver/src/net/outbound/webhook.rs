//! The client of an admission or conversion webhook, from its `clientConfig`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::Value;
use hyper::{Method, Uri};

use super::kubeconfig::Kubeconfig;
use super::{Address, Client, Credentials, OutboundError, Resolver, Retries, Settings, Tls};
use super::{bad_config, json, request, url};
use crate::base::clean_path::clean;
use crate::base::pki::verify::Authorities;
use crate::base::values::text;

const JSON: &str = "application/json";

/// The credentials for webhooks: the users of a kubeconfig, each named after the hosts that it is for.
#[derive(Default)]
pub(crate) struct WebhookUsers {
    /// One that cannot be used fails the calls that need it, and nothing else.
    by_name: BTreeMap<String, Result<Arc<Credentials>, String>>,
    of_current_context: Option<String>,
}

impl WebhookUsers {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let kubeconfig = Kubeconfig::read(&[path.to_owned()])?;
        let users = kubeconfig.sections("user");
        let by_name =
            users.map(|(name, user)| (name.to_owned(), user.credentials(&Value::Null).map(Arc::new))).collect();
        let context = kubeconfig.find("context", kubeconfig.current_context());
        Ok(WebhookUsers { by_name, of_current_context: context.text("user").map(str::to_owned) })
    }

    /// For `a.b.svc:443` the names are that, `*.b.svc:443` and `*.svc:443`, then those without the port, then `*`.
    fn find(&self, url: &Uri) -> Result<Arc<Credentials>, OutboundError> {
        let socket = url::socket(url);
        let forms = [Some(socket.as_str()), socket.strip_suffix(":443")].into_iter().flatten().flat_map(|whole| {
            let parents = whole.match_indices('.').map(|(at, _)| format!("*{}", &whole[at..]));
            [whole.to_owned()].into_iter().chain(parents)
        });
        let mut names = forms.chain(["*".to_owned()]).chain(self.of_current_context.clone());
        let found = names.find_map(|name| self.by_name.get(&name));
        found.cloned().unwrap_or_else(|| Ok(Arc::default())).map_err(bad_config)
    }
}

pub(crate) struct WebhookClient {
    /// With the timeout in its query.
    pub(crate) url: String,
    timeout: Duration,
    client: Client,
}

impl WebhookClient {
    pub(crate) fn new(
        config: &Value,
        timeout: Duration,
        resolver: &Resolver,
        users: &WebhookUsers,
    ) -> Result<Self, OutboundError> {
        let service = config["url"].is_null().then(|| Address::of_service(&config["service"]));
        let target = match &service {
            Some(service) => url::at(&Uri::from_static("/"), &service.authority())?,
            None => url::parse(text(&config["url"]))?.0,
        };
        // envtest writes `//path`.
        let path = clean(if service.is_some() { text(&config["service"]["path"]) } else { target.path() });
        let finish = |authority: &str, settings| {
            let url = format!("https://{authority}{path}?timeout={}s", timeout.as_secs());
            Ok(WebhookClient { url, timeout, client: Client::new(settings) })
        };
        if let Some((own, service)) = resolver.own_listener.as_ref().zip(service.as_ref())
            && own.serves(service, &path)
        {
            return finish(&own.address.to_string(), own.settings()?);
        }
        let bundle = BASE64_STANDARD.decode(text(&config["caBundle"]));
        let bundle = bundle.map_err(|error| bad_config(format_args!("bad caBundle: {error}")))?;
        let authorities = Authorities::of_bundle(&bundle).map_err(bad_config)?;
        let tls = Tls::new(Some(authorities), service.as_ref().map(Address::server_name));
        let mut settings = Settings::new(Arc::new(tls), users.find(&target)?);
        // With HTTP/2, all calls would share one connection, and so go to one of the webhook's replicas.
        settings.http2 = url::is_loopback(&target);
        settings.service = service.map(|service| (service, resolver.clone()));
        finish(url::authority(&target), settings)
    }

    pub(crate) async fn post(&self, review: &Value) -> Result<Value, OutboundError> {
        let request = request(Method::POST, &self.url, JSON, Some((JSON, review)))?;
        json(&self.client.fetch(&request, Retries::WhenTold, self.timeout).await?)
    }
}
