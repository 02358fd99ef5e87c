//! What a method and a URL ask for. It is worked out once, so a request is authorized as what it is served as.

use std::borrow::Cow;

use actix_web::http::Method;
use coracle_kinds::Verb;

use super::query::Query;

#[derive(Debug)]
pub(crate) struct RequestInfo {
    /// `None` for a method that stands for no verb.
    pub(crate) verb: Option<Verb>,
    /// Whether it is a HEAD for a path that names no resource.
    pub(crate) is_head: bool,
    /// The verb that the user must be allowed. For a path that names no resource, it is the method in lower case.
    pub(crate) right: Cow<'static, str>,
    /// Whether the path has the old form that starts with `watch` or `proxy`.
    pub(crate) verb_in_path: bool,
    /// Percent-decoded.
    pub(crate) path: String,
    pub(crate) target: Option<Target>,
}

/// `/apis/GROUP/VERSION[/watch][/namespaces/NAMESPACE]/PLURAL[/NAME[/SUBRESOURCE]]`. Absent parts are empty.
#[derive(Debug, Default)]
pub(crate) struct Target {
    pub(crate) group: String,
    pub(crate) api_version: String,
    pub(crate) namespace: String,
    pub(crate) plural: String,
    pub(crate) name: String,
    pub(crate) subresource: String,
    /// Whether the path has `/namespaces/NAMESPACE`. Generated clients leave the name empty to ask for all.
    pub(crate) has_namespace_segment: bool,
    /// Whether the path has any other empty segment, or more segments than any route.
    pub(crate) malformed: bool,
}

impl Target {
    pub(crate) fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }
}

impl RequestInfo {
    pub(super) fn new(method: &Method, raw_path: &str, query: &Query) -> Self {
        let path = percent_encoding::percent_decode_str(raw_path).decode_utf8_lossy().into_owned();
        let (target, path_verb) = parse_target(&path).unzip();
        let collection = target.as_ref().is_some_and(|target| target.name.is_empty());
        let verb_of = |method| match (method, path_verb) {
            ("GET", Some(Some("watch"))) => Some(Verb::Watch),
            (_, Some(Some(_))) => None,
            ("GET", _) if collection && query.flag("watch") == Some(true) => Some(Verb::Watch),
            ("GET", _) if collection => Some(Verb::List),
            ("GET", _) => Some(Verb::Get),
            ("POST", _) => Some(Verb::Create),
            ("PUT", _) => Some(Verb::Update),
            ("PATCH", _) => Some(Verb::Patch),
            ("DELETE", _) if collection => Some(Verb::DeleteCollection),
            ("DELETE", _) => Some(Verb::Delete),
            _ => None,
        };
        let verb = verb_of(method.as_str());
        let right = match path_verb {
            Some(Some(named)) => named.into(),
            Some(None) if method == Method::HEAD => verb_of("GET").map_or("", Verb::as_str).into(),
            Some(None) => verb.map_or("", Verb::as_str).into(),
            None if method == Method::GET => "get".into(),
            None => method.as_str().to_ascii_lowercase().into(),
        };
        let is_head = method == Method::HEAD && target.is_none();
        RequestInfo { verb, is_head, right, verb_in_path: path_verb.flatten().is_some(), path, target }
    }

    /// Whether it is for a subresource that leads to another server.
    pub(crate) fn is_connection(&self) -> bool {
        let subresource = self.target.as_ref().map_or("", |target| &target.subresource);
        ["attach", "exec", "log", "portforward", "proxy"].contains(&subresource)
    }

    pub(crate) fn is_mutating(&self) -> bool {
        !matches!(self.verb, Some(Verb::Get | Verb::List | Verb::Watch))
    }

    /// Whether the response may last as long as the client likes.
    pub(crate) fn is_long_running(&self) -> bool {
        self.verb == Some(Verb::Watch) || self.is_connection()
    }
}

/// The resource that a path names, and the verb that it names, if any.
fn parse_target(path: &str) -> Option<(Target, Option<&'static str>)> {
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let (group, api_version, rest) = match segments.as_slice() {
        ["api", version, rest @ ..] => ("", (*version).to_owned(), rest),
        ["apis", group, version, rest @ ..] => (*group, format!("{group}/{version}"), rest),
        _ => return None,
    };
    let (verb, rest) = match rest {
        ["watch", rest @ ..] if !rest.is_empty() => (Some("watch"), rest),
        ["proxy", rest @ ..] if !rest.is_empty() => (Some("proxy"), rest),
        _ => (None, rest),
    };
    let (namespace, rest) = match rest {
        ["namespaces", namespace, next, ..] if !["status", "finalize"].contains(next) => (Some(*namespace), &rest[2..]),
        _ => (None, rest),
    };
    let part = |index: usize| rest.get(index).copied().unwrap_or_default().to_owned();
    let empty_segments = segments.iter().filter(|segment| segment.is_empty()).count();
    let has_stray_slash = empty_segments > usize::from(namespace == Some("")) || path.starts_with("//");
    let target = Target {
        group: group.to_owned(),
        api_version,
        namespace: namespace.unwrap_or_default().to_owned(),
        has_namespace_segment: namespace.is_some(),
        plural: (*rest.first()?).to_owned(),
        name: part(1),
        subresource: if verb == Some("proxy") { String::new() } else { part(2) },
        malformed: rest.len() > 3 || has_stray_slash || verb == Some("proxy"),
    };
    Some((target, verb))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(request: &str, expected: &str) {
        let (method, url) = request.split_once(' ').unwrap();
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let info = RequestInfo::new(&method.parse().unwrap(), path, &Query::parse(query));
        let target = info.target.map_or("path".to_owned(), |t| match t.malformed {
            true => "malformed".to_owned(),
            false => [t.api_version, t.namespace, t.plural, t.name, t.subresource].join("|"),
        });
        assert_eq!(format!("{} {target}", info.verb.map_or("", Verb::as_str)), expected);
    }

    #[test]
    fn paths_name_their_target() {
        check("GET /apis/apps/v1/", "get path");
        check("GET /api/v1/namespaces/a", "get v1||namespaces|a|");
        check("PUT /api/v1/namespaces/a/finalize", "update v1||namespaces|a|finalize");
        check("GET /api/v1/namespaces/a/pods/?watch", "watch v1|a|pods||");
        check("GET /api/v1/namespaces/a/pods/b?watch=1", "get v1|a|pods|b|");
        check("GET /api/v1/watch/namespaces/a/pods/b", "watch v1|a|pods|b|");
        check("DELETE /apis/apps/v1/namespaces/a/deployments", "deletecollection apps/v1|a|deployments||");
        check("GET /api/v1/namespaces/a/pods/b%2Fstatus", "get v1|a|pods|b|status");
        check("GET /api/v1/namespaces//pods", "list v1||pods||");
        check("GET /api/v1/namespaces///pods", "get malformed");
    }
}
