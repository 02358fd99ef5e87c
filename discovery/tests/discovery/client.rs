//! The client returns what it finds together with a failure for the rest.

use coracle_discovery::{ApiResource, ApiSubresource, Catalog, Transport, Version, discover, discover_version};
use futures_util::FutureExt;

/// Serves a catalog, except that one path gives other text, or fails if there is none.
struct Server {
    catalog: Catalog,
    aggregated: bool,
    fault: (&'static str, Option<&'static str>),
}

impl Transport for Server {
    type Error = &'static str;

    async fn get(&self, path: &str, _: &str) -> Result<Vec<u8>, Self::Error> {
        let document = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            _ if path == self.fault.0 => return self.fault.1.map(Vec::from).ok_or("down"),
            [root] if self.aggregated => Some(self.catalog.aggregated(root == "api")),
            ["api"] => Some(self.catalog.core_versions("")),
            ["apis"] => Some(self.catalog.group_list()),
            ["api", version] => self.catalog.resource_list("", version),
            ["apis", group, version] => self.catalog.resource_list(group, version),
            _ => None,
        };
        Ok(document.ok_or("missing")?.to_string().into())
    }
}

fn catalog() -> Catalog {
    let (mut resource, mut status) = (ApiResource::default(), ApiSubresource::default());
    (status.name, status.kind.kind, status.verbs) = ("status".into(), "Widget".into(), vec!["get".into()]);
    (resource.plural, resource.singular, resource.kind) = ("widgets".into(), "widget".into(), "Widget".into());
    (resource.namespaced, resource.short_names, resource.subresources) = (true, vec!["w".into()], vec![status]);
    let mut catalog = Catalog::default();
    ["", "b", "a"].into_iter().for_each(|group| catalog.add(group, "v1", resource.clone()));
    catalog
}

#[track_caller]
fn check(server: Server, groups: &[&str], failures: &[&str]) {
    let found = discover(&server).now_or_never().unwrap();
    let expected: Vec<_> = groups.iter().map(|name| server.catalog.group(name).unwrap().clone()).collect();
    assert_eq!(found.catalog.groups(), expected);
    assert_eq!(found.failures.iter().map(ToString::to_string).collect::<Vec<_>>(), failures);
}

fn legacy(path: &'static str, answer: Option<&'static str>) -> Server {
    Server { catalog: catalog(), aggregated: false, fault: (path, answer) }
}

#[test]
fn both_forms_read_back_as_they_were_written() {
    check(legacy("", None), &["", "b", "a"], &[]);
    check(Server { aggregated: true, ..legacy("", None) }, &["", "b", "a"], &[]);
}

#[test]
fn a_failure_takes_only_its_own_part() {
    check(legacy("/apis/b/v1", None), &["", "a"], &["b/v1: down"]);
    check(legacy("/api", None), &["b", "a"], &["/api: down"]);
    let mut server = Server { aggregated: true, ..legacy("", None) };
    server.catalog.set_version("b", Version::new("v1", Vec::new(), true));
    check(server, &["", "a"], &["b/v1: its discovery is stale"]);
}

#[test]
fn garbage_is_a_failure_and_not_an_empty_group() {
    for (garbage, why) in [
        ("<html>", "it is not a JSON object"),
        (r#"{"resources": ["#, "it is not JSON"),
        (r#"{"resources": 1}"#, "it has the wrong form"),
        (r#"{"kind": "Status"}"#, "it is not an APIResourceList"),
        ("{}", "it is not an APIResourceList"),
    ] {
        let failure = format!("b/v1: the discovery document is unusable: {why}");
        check(legacy("/apis/b/v1", Some(garbage)), &["", "a"], &[&failure]);
    }
    let climbing = r#"{"kind": "APIGroupList", "groups": [{"name": "..", "versions": [{"version": "api"}]}]}"#;
    let failure = "../api: the discovery document is unusable: it has a name that cannot be part of a path";
    check(legacy("/apis", Some(climbing)), &[""], &[failure]);
}

#[test]
fn one_version_comes_from_either_document() {
    for server in [legacy("/apis", None), Server { aggregated: true, ..legacy("/apis/a/v1", None) }] {
        let found = discover_version(&server, "a", "v1").now_or_never().unwrap().unwrap();
        assert_eq!(Some(&found), server.catalog.version("a", "v1"));
    }
}
