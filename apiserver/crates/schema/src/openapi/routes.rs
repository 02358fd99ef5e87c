//! Works out the operations that a resource's verbs give: their paths, names, parameters and types.

use std::collections::BTreeSet;

use super::parameters::{self, Parameter};
use super::{Resource, Subresource};
use crate::types::Type;
use crate::{Value, json};

pub(super) const JSON: &str = "application/json";
pub(super) const YAML: &str = "application/yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const ANY: &[&str] = &["*/*"];
const OBJECTS: &[&str] = &[JSON, YAML, PROTOBUF];
const STREAMS: &[&str] =
    &[JSON, YAML, PROTOBUF, "application/json;stream=watch", "application/vnd.kubernetes.protobuf;stream=watch"];
const PATCHES: &[&str] = &[
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/strategic-merge-patch+json",
    "application/apply-patch+yaml",
];

/// One method on one path.
#[derive(Clone)]
pub(super) struct Route {
    pub path: String,
    pub method: &'static str,
    pub id: String,
    pub tag: String,
    pub description: String,
    /// `x-kubernetes-action` and `x-kubernetes-group-version-kind`.
    pub action: Option<(&'static str, Value)>,
    pub parameters: Vec<Parameter>,
    pub consumes: &'static [&'static str],
    /// The type of the request's body, and whether it is required.
    pub body: Option<(Type, bool)>,
    pub produces: &'static [&'static str],
    pub codes: &'static [u16],
    pub answer: Type,
}

impl Route {
    fn plain(path: String, id: String, tag: String, description: &str, answer: Type) -> Route {
        let (description, parameters) = (description.to_owned(), Vec::new());
        let (method, action, consumes, body, produces, codes) = ("get", None, OBJECTS, None, OBJECTS, &[200]);
        Route { path, method, id, tag, description, action, parameters, consumes, body, produces, codes, answer }
    }
}

pub(super) fn group_version_kind(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"group": group, "version": version, "kind": kind})
}

/// The discovery documents above the group versions, and `/version`.
pub(super) fn of_server(built_in_versions: &BTreeSet<String>) -> Vec<Route> {
    let fixed =
        |path: &str, id: &str, tag: &str, text, answer| Route::plain(path.into(), id.into(), tag.into(), text, answer);
    let info = Type::named("apimachinery.pkg.version.Info").cloned().unwrap_or(Type::Raw);
    let version = fixed("/version/", "getCodeVersion", "version", "Reports the server's version.", info);
    let mut routes = vec![
        fixed("/api/", "getCoreAPIVersions", "core", "Lists the versions of the core group.", meta("APIVersions")),
        fixed("/apis/", "getAPIVersions", "apis", "Lists the named groups.", meta("APIGroupList")),
        Route { consumes: &[JSON], produces: &[JSON], ..version },
    ];
    let groups: BTreeSet<&str> = built_in_versions.iter().filter_map(|one| Some(one.split_once('/')?.0)).collect();
    routes.extend(groups.into_iter().map(|group| {
        let (path, id) = (format!("/apis/{group}/"), format!("get{}APIGroup", capitalized(&group_word(group))));
        fixed(&path, &id, &group_word(group), "Lists the versions of this group.", meta("APIGroup"))
    }));
    routes
}

/// The first resource of each built-in group version brings the route of its discovery document.
pub(super) fn of_resource(resource: &Resource, built_in_versions: &mut BTreeSet<String>) -> Vec<Route> {
    let mut routes = Vec::new();
    let mut builder = Builder::new(resource, &mut routes);
    if resource.custom.is_none() && built_in_versions.insert(resource.api_version()) {
        builder.add_resource_list();
    }
    builder.add_resource();
    resource.subresources.iter().for_each(|subresource| builder.add_subresource(subresource));
    routes
}

struct Builder<'a> {
    resource: &'a Resource,
    routes: &'a mut Vec<Route>,
    /// `/apis/apps/v1`.
    root: String,
    /// `AppsV1`.
    id_prefix: String,
    /// `apps_v1`.
    tag: String,
    /// `/namespaces/{namespace}/deployments`.
    collection: String,
    /// `NamespacedDeployment`.
    noun: String,
}

/// What a path acts on.
struct Target<'a> {
    /// Below the group version's root.
    path: String,
    /// The end of the operation's name.
    noun: String,
    api_version: &'a str,
    kind: &'a str,
}

impl<'a> Builder<'a> {
    fn new(resource: &'a Resource, routes: &'a mut Vec<Route>) -> Self {
        let Resource { group, version, plural, kind, .. } = resource;
        let (scope, adjective) = if resource.namespaced { ("/namespaces/{namespace}", "Namespaced") } else { ("", "") };
        Builder {
            resource,
            routes,
            root: format!("/{}/{}", if group.is_empty() { "api" } else { "apis" }, resource.api_version()),
            id_prefix: capitalized(&group_word(group)) + &capitalized(version),
            tag: format!("{}_{version}", group_word(group)),
            collection: format!("{scope}/{plural}"),
            noun: format!("{adjective}{kind}"),
        }
    }

    fn add_resource_list(&mut self) {
        let (path, id) = (format!("{}/", self.root), format!("get{}APIResources", self.id_prefix));
        let description = "Lists the resources of this group version.";
        self.routes.push(Route::plain(path, id, self.tag.clone(), description, meta("APIResourceList")));
    }

    fn add_resource(&mut self) {
        let Resource { plural, kind, verbs, namespaced, .. } = self.resource;
        let (api_version, collection, noun) =
            (&self.resource.api_version(), self.collection.clone(), self.noun.clone());
        let target = |path: String, noun: String| Target { path, noun, api_version, kind };
        for verb in verbs {
            match verb.as_str() {
                "create" => self.add(verb, target(collection.clone(), noun.clone())),
                "deletecollection" => self.add(verb, target(collection.clone(), format!("Collection{noun}"))),
                "list" => {
                    self.add(verb, target(collection.clone(), noun.clone()));
                    if *namespaced {
                        self.add(verb, target(format!("/{plural}"), format!("{kind}ForAllNamespaces")));
                    }
                }
                "watch" if self.resource.custom.is_some() => {}
                "watch" => {
                    self.add(verb, target(format!("/watch{collection}/{{name}}"), noun.clone()));
                    self.add("watchlist", target(format!("/watch{collection}"), format!("{noun}List")));
                    if *namespaced {
                        self.add(
                            "watchlist",
                            target(format!("/watch/{plural}"), format!("{kind}ListForAllNamespaces")),
                        );
                    }
                }
                _ => self.add(verb, target(format!("{collection}/{{name}}"), noun.clone())),
            }
        }
    }

    fn add_subresource(&mut self, Subresource { name, api_version, kind, verbs }: &Subresource) {
        let (path, noun) = (format!("{}/{{name}}/{name}", self.collection), self.noun.clone() + &capitalized(name));
        let target = |path_end: &str, noun_end: &str| Target {
            path: format!("{path}{path_end}"),
            noun: format!("{noun}{noun_end}"),
            api_version,
            kind,
        };
        const STREAMING: &[&str] = &["get", "post"];
        const EVERY_METHOD: &[&str] = &["get", "put", "post", "delete", "options", "head", "patch"];
        match name.as_str() {
            "attach" => self.add_connections(&target("", ""), STREAMING, &[parameters::ATTACH]),
            "exec" => self.add_connections(&target("", ""), STREAMING, &[parameters::ATTACH, parameters::COMMAND]),
            "portforward" => self.add_connections(&target("", ""), STREAMING, &[parameters::PORTS]),
            "proxy" => {
                self.add_connections(&target("", ""), EVERY_METHOD, &[parameters::PROXY]);
                self.add_connections(&target("/{path}", "WithPath"), EVERY_METHOD, &[parameters::PROXY]);
            }
            "log" => {
                let read = self.route(
                    &target("", ""),
                    ["get", "read", "get"],
                    "Reads the log of one",
                    &[parameters::LOG, parameters::PRETTY],
                );
                self.routes.push(Route {
                    produces: &["text/plain", JSON, YAML, PROTOBUF],
                    answer: Type::String,
                    ..read
                });
            }
            _ => verbs.iter().for_each(|verb| self.add(verb, target("", ""))),
        }
    }

    fn add_connections(&mut self, target: &Target<'_>, methods: &[&'static str], parameters: &[&[Parameter]]) {
        for method in methods {
            let route = self.route(target, [method, "", "connect"], "Opens a connection described by", parameters);
            let id = format!("connect{}{}{}", self.id_prefix, capitalized(method), target.noun);
            self.routes.push(Route { id, produces: ANY, answer: Type::String, ..route });
        }
    }

    fn add(&mut self, verb: &str, target: Target<'_>) {
        use parameters::{DELETE, FORCE, PRETTY, SELECT, WATCH, WRITE};
        let route = |names, description, parameters: &[&[Parameter]]| {
            self.route(&target, names, description, &[&parameters.concat(), PRETTY])
        };
        let object = self.type_of(&target, false);
        let (whole, options) = (Some((object.clone(), true)), Some((meta("DeleteOptions"), false)));
        let watch = |action| Route {
            produces: STREAMS,
            answer: meta("WatchEvent"),
            ..route(["get", "watch", action], "Deprecated: list with 'watch'. Streams changes to", &[SELECT, WATCH])
        };
        let made = match verb {
            "get" => route(["get", "read", "get"], "Reads one", &[]),
            "list" => Route {
                produces: STREAMS,
                answer: self.type_of(&target, true),
                ..route(["get", "list", "list"], "Lists or watches each", &[SELECT, WATCH])
            },
            "watch" => watch("watch"),
            "watchlist" => watch("watchlist"),
            "create" => Route {
                body: whole,
                codes: &[200, 201, 202],
                ..route(["post", "create", "post"], "Creates one", &[WRITE])
            },
            "update" => {
                Route { body: whole, codes: &[200, 201], ..route(["put", "replace", "put"], "Replaces one", &[WRITE]) }
            }
            "patch" => Route {
                consumes: PATCHES,
                body: Some((meta("Patch"), true)),
                codes: &[200, 201],
                ..route(["patch"; 3], "Changes part of one", &[WRITE, FORCE])
            },
            "delete" => Route {
                body: options,
                codes: &[200, 202],
                answer: if self.resource.returns_deleted { object } else { meta("Status") },
                ..route(["delete"; 3], "Deletes one", &[DELETE])
            },
            "deletecollection" => Route {
                body: options,
                answer: meta("Status"),
                ..route(["delete", "delete", "deletecollection"], "Deletes each selected", &[DELETE, SELECT])
            },
            // Verbs such as `impersonate` exist only in authorization.
            _ => return,
        };
        self.routes.push(if self.resource.custom.is_some() { self.resource.custom_route(verb, made) } else { made });
    }

    /// The type of the target, or of a list of it. A kind that the table lacks is an object of any shape.
    fn type_of(&self, target: &Target<'_>, list: bool) -> Type {
        match &self.resource.custom {
            Some(types) if target.api_version == self.resource.api_version() => types[usize::from(list)].clone(),
            _ => {
                let kind = format!("{}{}", target.kind, if list { "List" } else { "" });
                Type::kind(target.api_version, &kind).cloned().unwrap_or(Type::Raw)
            }
        }
    }

    /// A route without a body that answers with the target's kind. `word` starts the operation's name.
    fn route(
        &self,
        target: &Target<'_>,
        [method, word, action]: [&'static str; 3],
        description: &str,
        parameters: &[&[Parameter]],
    ) -> Route {
        let path = format!("{}{}", self.root, target.path);
        let mut parameters = parameters.concat();
        parameters.extend(parameters::SEGMENTS.iter().filter(|one| path.contains(&format!("{{{}}}", one.name))));
        parameters.sort();
        let id = format!("{word}{}{}", self.id_prefix, target.noun);
        let (description, answer) = (format!("{description} {}.", target.kind), self.type_of(target, false));
        Route {
            method,
            action: Some((action, group_version_kind(target.api_version, target.kind))),
            parameters,
            consumes: ANY,
            ..Route::plain(path, id, self.tag.clone(), &description, answer)
        }
    }
}

fn meta(name: &str) -> Type {
    Type::named(&format!("apimachinery.pkg.apis.meta.v1.{name}")).cloned().unwrap_or(Type::Raw)
}

/// `rbacAuthorization` for `rbac.authorization.k8s.io`.
fn group_word(group: &str) -> String {
    let mut labels = group.trim_end_matches(".k8s.io").split(['.', '-']);
    let first = labels.next().filter(|first| !first.is_empty()).unwrap_or("core");
    labels.fold(first.to_owned(), |word, label| word + &capitalized(label))
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
