//! Reads kubeconfigs as client-go does. Errors never quote the file: it holds keys.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::{Value, json};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use percent_encoding::utf8_percent_encode;

use super::credentials::{Chain, bearer, chain};
use super::exec_plugin::ExecPlugin;
use super::reloading::{Reloading, read};
use super::url::Login;
use super::{Credentials, RESERVED};
use crate::base::values::{items, text};

/// A number in one of these would otherwise read as no value at all.
const TEXTS: [&str; 8] = ["server", "tls-server-name", "proxy-url", "token", "username", "password", "as", "as-uid"];

/// Several files, each with its directory. As in kubectl, the first that has a name wins.
pub(super) struct Kubeconfig(Vec<(PathBuf, Value)>);

/// A cluster, user or context. One that is not there has no fields.
pub(super) struct Section<'a> {
    pub(super) fields: &'a Value,
    /// Where its relative paths start.
    directory: &'a Path,
}

pub(super) fn document(content: &[u8]) -> Option<Value> {
    let value = coracle_schema::json::read(&coracle_schema::yaml::to_json(content).ok()?.json).ok();
    value.filter(|value| value.is_object() || value.is_null())
}

impl Kubeconfig {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let parse = |path: &PathBuf| {
            let value = document(&read(path)?).ok_or_else(|| format!("{} is not a kubeconfig", path.display()))?;
            Ok((path.parent().unwrap_or(path).to_owned(), value))
        };
        paths.iter().map(parse).collect::<Result<_, String>>().map(Kubeconfig)
    }

    /// All of one kind, each with its name.
    pub(super) fn sections<'a>(&'a self, kind: &'static str) -> impl Iterator<Item = (&'a str, Section<'a>)> {
        self.0.iter().flat_map(move |(directory, file)| {
            let entries = items(&file[format!("{kind}s")]);
            entries.map(move |entry| (text(&entry["name"]), Section { fields: &entry[kind], directory }))
        })
    }

    /// The empty name is one like any other, and the one that counts where none is given.
    pub(super) fn find(&self, kind: &'static str, name: &str) -> Section<'_> {
        let found = self.sections(kind).find_map(|(other, section)| (other == name).then_some(section));
        found.unwrap_or(Section { fields: &Value::Null, directory: Path::new("") })
    }

    pub(super) fn current_context(&self) -> &str {
        let mut names = self.0.iter().map(|(_, file)| text(&file["current-context"]));
        names.find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// The cluster and the user of a context.
    pub(super) fn select(&self, name: &str) -> Result<(Section<'_>, Section<'_>), String> {
        let context = self.find("context", name).fields;
        let cluster = self.find("cluster", text(&context["cluster"]));
        match (context.is_null(), name, cluster.fields.is_null()) {
            (true, "", true) => Err("the kubeconfig has no current-context".to_owned()),
            (true, name, _) if !name.is_empty() => Err(format!("the kubeconfig has no context named {name:?}")),
            (.., true) => Err(format!("the kubeconfig has no cluster named {:?}", text(&context["cluster"]))),
            _ => cluster.check().map(|()| (cluster, self.find("user", text(&context["user"])))),
        }
    }
}

impl<'a> Section<'a> {
    fn check(&self) -> Result<(), String> {
        let wrong = TEXTS.iter().find(|field| !matches!(self.fields[**field], Value::Null | Value::String(_)));
        wrong.map_or(Ok(()), |field| Err(format!("{field} in the kubeconfig is not a string; put it in quotes")))
    }

    pub(super) fn text(&self, field: &str) -> Option<&'a str> {
        self.fields[field].as_str().filter(|text| !text.is_empty())
    }

    fn path(&self, field: &str) -> Option<PathBuf> {
        self.text(field).map(|path| self.directory.join(path))
    }

    /// What `FIELD-data` holds, or else the file that `FIELD` names.
    pub(super) fn content(&self, field: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(inline) = self.text(&format!("{field}-data")) else {
            return self.path(field).map(|path| read(&path)).transpose();
        };
        let decoded = BASE64_STANDARD.decode(inline.replace(['\r', '\n'], ""));
        decoded.map(Some).map_err(|_| format!("{field}-data in the kubeconfig is not base64"))
    }

    /// Of a cluster, as an ExecCredential describes one.
    pub(super) fn for_plugin(&self, authorities: &[u8]) -> Value {
        let mut told = json!({"certificate-authority-data": BASE64_STANDARD.encode(authorities)});
        for field in ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"] {
            told[field] = self.fields[field].clone();
        }
        let own = items(&self.fields["extensions"]).find(|entry| entry["name"] == "client.authentication.k8s.io/exec");
        told["config"] = own.map(|entry| entry["extension"].clone()).unwrap_or_default();
        told
    }

    /// Of a user. `cluster` is from [`Self::for_plugin`].
    pub(super) fn credentials(&self, cluster: &Value) -> Result<Credentials, String> {
        self.check()?;
        if !self.fields["auth-provider"].is_null() {
            return Err(r#"the kubeconfig sets "auth-provider", which is not supported"#.to_owned());
        }
        let (mut headers, token) = (self.impersonation()?, self.token()?);
        if let Some(user) = self.text("username") {
            if token.is_some() {
                return Err("the kubeconfig's user has both a token and a password; give only one".to_owned());
            }
            let login = Login(user.to_owned(), text(&self.fields["password"]).to_owned());
            headers.insert(AUTHORIZATION, login.header().map_err(|error| error.to_string())?);
        }
        let plugin = self.fields.get("exec").filter(|exec| !exec.is_null());
        let plugin = plugin.map(|exec| ExecPlugin::read(exec, self.directory, cluster)).transpose()?;
        Ok(Credentials { headers, token, certificate: self.certificate()?, plugin })
    }

    pub(super) fn impersonation(&self) -> Result<HeaderMap, String> {
        let mut headers = HeaderMap::new();
        let mut add = |name: &str, value: &str| {
            let header = HeaderName::try_from(format!("impersonate-{name}")).ok();
            let header = header.zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            let added = header.and_then(|(name, value)| headers.try_append(name, value).ok());
            added.map(drop).ok_or("the user that the kubeconfig impersonates cannot be named in headers")
        };
        let Some(user) = self.text("as") else { return Ok(HeaderMap::new()) };
        add("user", user)?;
        self.text("as-uid").map_or(Ok(()), |uid| add("uid", uid))?;
        items(&self.fields["as-groups"]).try_for_each(|group| add("group", text(group)))?;
        for (key, values) in self.fields["as-user-extra"].as_object().into_iter().flatten() {
            let name = format!("extra-{}", utf8_percent_encode(key, RESERVED));
            items(values).try_for_each(|value| add(&name, text(value)))?;
        }
        Ok(headers)
    }

    /// The file wins while it can be read.
    fn token(&self) -> Result<Option<Reloading<HeaderValue>>, String> {
        let file = self.path("tokenFile");
        let filed = file.as_ref().map(|path| bearer(&[read(path)?]));
        let first = match (filed, self.text("token")) {
            (Some(Ok(token)), _) => token,
            (_, Some(inline)) => bearer(&[inline.into()])?,
            (Some(Err(problem)), None) => return Err(problem),
            (None, None) => return Ok(None),
        };
        Ok(Some(Reloading::new(first, Vec::from_iter(file), bearer)))
    }

    fn certificate(&self) -> Result<Option<Reloading<Chain>>, String> {
        let Some(certificate) = self.content("client-certificate")? else { return Ok(None) };
        let key = self.content("client-key")?.ok_or("the kubeconfig has a client certificate without its key")?;
        let file = |field: &&str| self.path(field).filter(|_| self.text(&format!("{field}-data")).is_none());
        let files: Option<Vec<_>> = ["client-certificate", "client-key"].iter().map(file).collect();
        Ok(Some(Reloading::new(chain(&[certificate, key])?, files.unwrap_or_default(), chain)))
    }
}
