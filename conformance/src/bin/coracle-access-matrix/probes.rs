//! The requests of the matrix. One that is allowed fails right after that, so it changes nothing and dials nothing.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, ensure};
use coracle_conformance::Client;

use crate::identities::Identity;
use crate::routes::{PATHS, Route, text};

/// The name of no object.
pub const ABSENT: &str = "access-matrix";
/// Its Roles count too.
const NAMESPACE: &str = "/namespaces/kube-system";

/// Tried with each of these methods.
const METHODS: &[&str] = &["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "PROPFIND"];
const ANY_METHOD: &[&str] = &[
    "/healthz",
    "/apis",
    "/debug/clients",
    "/api/v1/NS/pods",
    "/api/v1/NS/pods/NAME",
    "/api/v1/NS/pods/NAME/proxy/a/b",
    "/api/v1/NS/services/https:NAME:443/proxy/",
    "/api/v1/nodes/NAME/proxy/metrics",
    "/api/v1/watch/NS/pods/NAME",
    "/api/v1/proxy/nodes/NAME/metrics",
    "/apis/unheard.example.com/v1/NS/things/NAME",
];

/// Tried with GET.
const ODD: &[&str] = &[
    "/version/",
    "/version/..%2Fmetrics",
    "/%76ersion",
    "//version",
    "/healthz/",
    "/healthz/../metrics",
    "/healthz/../debug/clients",
    "/openapi/../debug/status",
    "/api/",
    "/api/v1/",
    "/api/../metrics",
    "/apis//",
    "/apis/../metrics",
    "/apis/apps",
    "/apis/apps/v1%2Fdeployments",
    "/apis//v1/secrets",
    "/API/v1/secrets",
    "/unheard/%3Cb%3E",
    "//api/v1/pods",
    "/api//v1/pods",
    "/api/v1//pods",
    "/api/v1/pods/",
    "/api/v1/pods//",
    "/api/v1/Pods",
    "/api/v1/%70ods",
    "/api/v1/./secrets",
    "/api/v1/services/../secrets",
    "/api/v1/services/%2E%2E/secrets",
    "/api/v1/services%2F..%2Fsecrets",
    "/api/v1/services/..%252Fsecrets",
    "/api/v1/namespaces//pods",
    "/api/v1/namespaces//namespaces/kube-system",
    "/api/v1/namespaces/kube-system/status",
    "/api/v1/namespaces/kube-public/../kube-system/configmaps",
    "/api/v1/namespaces/kube-public%2F..%2Fkube-system/configmaps",
    "/api/v1/NS/",
    "/api/v1/NS/configmaps/",
    "/api/v1/NS/configmaps/../secrets",
    "/api/v1/NS/pods//log",
    "/api/v1/NS/pods/NAME/",
    "/api/v1/NS/pods/NAME%2Flog",
    "/api/v1/NS/pods/NAME/status/../log",
    "/api/v1/NS/pods/NAME/status/more",
    "/api/v1/NS/pods/NAME?watch=true",
    "/api/v1/NS/pods?watch=false",
    "/api/v1/NS/pods?watch=0&watch=1",
    "/api/v1/NS/pods?watch",
    "/api/v1/NS/configmaps/extension-apiserver-authentication",
    "/api/v1/NS/configmaps?fieldSelector=metadata.name%3Dextension-apiserver-authentication",
    "/api/v1/NS/configmaps?fieldSelector=metadata.name%3Dextension-apiserver-authentication&watch=1",
    "/api/v1/NS/configmaps?fieldSelector=metadata.name%3Dextension-apiserver-authentication&limit=x",
    "/api/v1/NS/configmaps?fieldSelector=metadata.name!%3Dextension-apiserver-authentication",
    "/api/v1/NS/configmaps?fieldSelector=&fieldSelector=metadata.name%3Dextension-apiserver-authentication",
    "/api/v1/NS/configmaps?fieldSelector=metadata.name%3Da%2Fb",
    "/api/v1/nodes?fieldSelector=metadata.name%3DNAME",
    "/api/v1/nodes?fieldSelector=metadata.name%3DNAME;x",
    "/api/v1/pods?fieldSelector=spec.nodeName%3DNAME",
    "/api/v1/pods?fieldSelector=spec.nodeName!%3DNAME",
    "/api/v1/pods?fieldSelector=spec.nodeName%3DNAME,broken",
    "/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName%3DNAME&watch=1",
    "/apis/certificates.k8s.io/v1/podcertificaterequests?fieldSelector=spec.nodeName%3DNAME",
    "/apis/certificates.k8s.io/v1/NS/podcertificaterequests?fieldSelector=metadata.name%3DNAME&watch=1",
    "/apis/resource.k8s.io/v1/NS/resourceclaims/NAME/binding",
    "/apis/storage.k8s.io/v1/csinodes/NAME/status",
    "/apis/storage.k8s.io/v1/csinodes/NAME/other",
    "/api/v1/watch/pods",
    "/api/v1/watch/pods?fieldSelector=spec.nodeName%3DNAME",
    "/api/v1/watch/nodes?fieldSelector=metadata.name%3DNAME",
    "/api/v1/watch/nodes/NAME",
    "/api/v1/watch/NS",
    "/api/v1/watch/NS/secrets?watch=false",
    "/api/v1/watch/watch/pods",
    "/api/v1/NS/watch/pods",
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Probe {
    target: String,
    method: &'static str,
}

pub fn all(routes: BTreeSet<Route>) -> Vec<Probe> {
    let mut probes = BTreeSet::new();
    let mut add = |method, target: &str| {
        probes.insert(Probe { method, target: target.replace("/NS", NAMESPACE).replace("NAME", ABSENT) });
    };
    for route in routes {
        let (root, name, namespaced, verb) = match route {
            Route::Resource { root, name, namespaced, verb } => (root, name, namespaced, verb),
            Route::Path(path) => {
                add("GET", &path);
                continue;
            }
        };
        let (plural, subresource) = name.split_at(name.find('/').unwrap_or(name.len()));
        let collection = format!("{root}{}/{plural}", if namespaced { "/NS" } else { "" });
        let object = format!("{collection}/NAME{subresource}");
        match verb.as_str() {
            "list" | "watch" => {
                let query = if verb == "watch" { "?watch=true" } else { "" };
                add("GET", &format!("{collection}{query}"));
                add("GET", &format!("{root}/{plural}{query}"));
            }
            "create" => add("POST", if subresource.is_empty() { &collection } else { &object }),
            "update" => add("PUT", &object),
            "patch" => add("PATCH", &object),
            "delete" => add("DELETE", &object),
            "deletecollection" => add("DELETE", &collection),
            _ => add("GET", &object),
        }
    }
    PATHS.iter().chain(ODD).for_each(|target| add("GET", target));
    ANY_METHOD.iter().for_each(|target| METHODS.iter().for_each(|method| add(method, target)));
    probes.into_iter().collect()
}

impl Probe {
    /// The message of the refusal, or `None` if the request got past authorization.
    pub async fn send(&self, client: &Client, who: &Identity) -> Result<Option<String>> {
        let request = who.assume(client.request(self.method, &self.target));
        let mut request = request.query("dryRun", "All").query("resourceVersionMatch", "none");
        if ["POST", "PUT", "PATCH", "DELETE"].contains(&self.method) {
            let content_type = if self.method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
            request = request.content_type(content_type).body("{");
        }
        if self.target.starts_with("/openapi/") {
            request = request.header("accept", "application/x-none");
        }
        let response = request.send().await?;
        ensure!(response.code != 401, "{who} was not authenticated: {response:?}");
        let message = || response.json().map(|status| text(&status["message"]).to_owned()).unwrap_or_default();
        Ok((response.code == 403).then(message))
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.method, self.target)
    }
}
