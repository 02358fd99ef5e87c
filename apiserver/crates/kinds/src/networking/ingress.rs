//! Ingress: HTTP routes from outside the cluster to Services.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::reference;
use crate::columns::{self, Column};
use crate::ratchet::Ratchet;
use crate::rules::{generation, load_balancer, names, network};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Class", "The IngressClass whose controller serves the routes."),
    Column::string("Hosts", "The first hosts that rules match."),
    Column::string("Address", "Where the load balancer can be reached."),
    Column::string("Ports", "The ports that are open."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource::namespaced(super::V1, "Ingress", "ingresses", Ingress).short_names(&["ing"]).status(Status)
}

struct Ingress;

impl Strategy for Ingress {
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(&object.get("spec"), errors);
        let (annotation, class) = classes(object);
        if annotation.exists() && class.exists() && annotation.str() != class.str() {
            let annotation = annotation.at(format!("annotations.{CLASS_ANNOTATION}"));
            errors.invalid(&annotation, "must match `ingressClassName` when both are specified");
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, _: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(&object.get("spec"), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let (annotation, class) = classes(object);
        names::unless(old.is_some() || class.exists() || !annotation.exists(), || {
            format!("annotation {CLASS_ANNOTATION:?} is deprecated, please use 'spec.ingressClassName' instead")
        })
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![
            columns::name(object),
            columns::or_none(object.get("spec.ingressClassName").str()).into(),
            hosts(&object.get("spec.rules")).into(),
            load_balancer::addresses(object).join(",").into(),
            if object.get("spec.tls").is_empty() { "80" } else { "80, 443" }.into(),
            columns::age(object, now),
        ]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        object
            .get(load_balancer::INGRESS)
            .items()
            .for_each(|point| load_balancer::validate_point(&point, |_, _| {}, errors));
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        load_balancer::warnings(object)
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

/// The class as the annotation gives it, and as the field does.
fn classes<'a>(object: &Cursor<'a>) -> (Cursor<'a>, Cursor<'a>) {
    (object.get("metadata.annotations").key(CLASS_ANNOTATION), object.get("spec.ingressClassName"))
}

/// Once rules follow the third host, all rules count towards the rest, those without a host too.
fn hosts(rules: &Cursor<'_>) -> String {
    let named = rules.items().map(|rule| rule.get("host").str()).enumerate().filter(|(_, host)| !host.is_empty());
    let cut = named.clone().nth(2).is_some_and(|(index, _)| index + 1 < rules.len());
    let listed = columns::first_few(named.map(|(_, host)| host), if cut { rules.len() } else { 0 });
    if listed.is_empty() { "*".to_owned() } else { listed }
}

fn validate_spec(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let rules = spec.get("rules");
    match spec.get("defaultBackend").present() {
        Some(backend) => validate_backend(&backend, errors),
        None if rules.is_empty() => {
            errors.invalid(&rules.at(spec), "either `defaultBackend` or `rules` must be specified")
        }
        None => {}
    }
    for rule in rules.items() {
        let (host, paths) = (rule.get("host"), rule.get("http.paths"));
        if !host.is_empty() {
            errors.check(&host, network::not_an_ip);
            errors.check(&host, host_pattern);
        }
        if rule.get("http").exists() && errors.require(&paths) {
            let validate = |errors: &mut FieldErrors| paths.items().for_each(|route| validate_route(&route, errors));
            if host.str().contains('*') {
                errors.ratchet(Ratchet::WildcardHostRule, validate)
            } else {
                validate(errors)
            }
        }
    }
    for tls in spec.get("tls").items() {
        tls.get("hosts").items().for_each(|host| errors.check(&host, host_pattern));
        if !tls.get("secretName").is_empty() {
            errors.ratchet(Ratchet::TlsSecretName, |errors| errors.check(&tls.get("secretName"), names::dns_subdomain));
        }
    }
    if let Some(class) = spec.get("ingressClassName").present() {
        errors.check(&class, names::dns_subdomain);
    }
}

/// A DNS name whose first label may be `*`.
fn host_pattern(host: &str) -> Vec<String> {
    if !host.contains('*') {
        return names::dns_subdomain(host);
    }
    let mut problems = names::at_most(host, 253);
    let valid = host.strip_prefix("*.").is_some_and(|domain| domain.split('.').all(names::is_lower_word));
    problems.extend(names::unless(valid, || {
        names::pattern_message(
            "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist \
             of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character",
            &["*.example.com"],
            &format!(r"\*\.{0}(\.{0})*", names::LABEL_PATTERN),
        )
    }));
    problems
}

fn validate_route(route: &Cursor<'_>, errors: &mut FieldErrors) {
    let (path, path_type) = (route.get("path"), route.get("pathType"));
    match path_type.opt_str() {
        None => return errors.required(&path_type, "pathType must be specified"),
        Some("Exact" | "Prefix") => {
            errors.check(&path, absolute);
            errors.check(&path, normal);
        }
        Some("ImplementationSpecific") if path.is_empty() => {}
        Some("ImplementationSpecific") => errors.check(&path, absolute),
        Some(_) => errors.not_supported(&path_type, &["Exact", "ImplementationSpecific", "Prefix"]),
    }
    validate_backend(&route.get("backend"), errors);
}

fn absolute(path: &str) -> Vec<String> {
    names::unless(path.starts_with('/'), || "must be an absolute path".to_owned())
}

/// A path that no proxy would rewrite before matching it.
fn normal(path: &str) -> Vec<String> {
    let inner = ["//", "/./", "/../", "%2f", "%2F"].into_iter().filter(|part| path.contains(part));
    let last = ["/..", "/."].into_iter().filter(|part| path.ends_with(part));
    let inner = inner.map(|part| format!("must not contain '{part}'"));
    inner.chain(last.map(|part| format!("cannot end with '{part}'"))).collect()
}

fn validate_backend(backend: &Cursor<'_>, errors: &mut FieldErrors) {
    let service = match (backend.get("resource").present(), backend.get("service").present()) {
        (Some(_), Some(_)) => {
            return errors.invalid_value(backend, "", "cannot set both resource and service backends");
        }
        (None, None) => return errors.invalid_value(backend, "", "resource or service backend is required"),
        (Some(resource), None) => return reference::validate_typed(&resource, errors),
        (None, Some(service)) => service,
    };
    let name = service.get("name");
    let is_relaxed = errors.release().has(Feature::RelaxedServiceNameValidation) || errors.waives(Ratchet::ServiceName);
    let validate_name = |errors: &mut FieldErrors| {
        if errors.require(&name) {
            errors.check(&name, if is_relaxed { names::dns_label } else { names::dns_1035_label });
        }
    };
    if is_relaxed {
        validate_name(errors)
    } else {
        errors.ratchet(Ratchet::ServiceName, validate_name)
    }
    match (service.get("port.name").present(), service.get("port.number").present()) {
        (Some(_), Some(_)) => errors.invalid_value(backend, "", "cannot set both port name & port number"),
        (None, None) => errors.required(backend, "port name or number is required"),
        (Some(name), None) => errors.check(&name, network::port_name),
        (None, Some(number)) => network::validate_port(&number, errors),
    }
}
