//! The filter that asks whether the user may make the request.

use coracle_kinds::rules::names::path_segment_name;
use coracle_registry::{About, AccessRequest, ApiError, ResourceAttributes, Verdict};
use coracle_storage::Error as StorageError;

use super::exchange::Exchange;
use super::options;

/// `selected` is the request's [`selected_name`].
pub(super) fn access_request<'a>(exchange: &'a Exchange, selected: Option<&'a str>) -> AccessRequest<'a> {
    let Exchange { info, call, query, .. } = exchange;
    let selects = has_selectors(exchange);
    let selector = |name| if selects { query.text(name) } else { "" };
    let about = info.target.as_ref().map_or(About::Path(&info.path), |target| {
        // A namespace is inside itself, so a RoleBinding there can grant rights on it.
        let own = target.plural == "namespaces" && !target.has_namespace_segment && !target.malformed;
        About::Resource(ResourceAttributes {
            group: &target.group,
            version: target.version(),
            resource: &target.plural,
            subresource: &target.subresource,
            namespace: if own { &target.name } else { &target.namespace },
            name: selected.unwrap_or(&target.name),
            field_selector: selector("fieldSelector"),
            label_selector: selector("labelSelector"),
        })
    });
    AccessRequest { user: &call.user, verb: &info.right, about }
}

pub(super) async fn check(exchange: &Exchange) -> Result<(), ApiError> {
    check_verb(exchange, &exchange.info.right).await
}

/// Whether the user may do `verb` to what the request names.
pub(super) async fn check_verb(exchange: &Exchange, verb: &str) -> Result<(), ApiError> {
    let (Exchange { call, state, .. }, selected) = (exchange, selected_name(exchange));
    let access_request = AccessRequest { verb, ..access_request(exchange, selected.as_deref()) };
    let decision = state.access.authorizer.decide(&access_request).await;
    if decision.verdict != Verdict::Allow && !decision.error.is_empty() {
        if let Err(outage @ StorageError::Unavailable(_)) = state.registry.store().health() {
            return Err(outage.into());
        }
        call.annotate("authorization.k8s.io/reason", "internal error");
        return Err(ApiError::internal(decision.error));
    }
    call.annotate("authorization.k8s.io/decision", if decision.allowed() { "allow" } else { "forbid" });
    call.annotate("authorization.k8s.io/reason", &decision.reason);
    if decision.allowed() { Ok(()) } else { Err(access_request.refusal(&decision)) }
}

/// Whether selectors in the query are sure to narrow what is served.
fn has_selectors(exchange: &Exchange) -> bool {
    let (info, raw) = (&exchange.info, exchange.request.query_string());
    // An aggregated API written in Go drops a parameter that has a semicolon or a broken escape.
    let is_escape = |rest: &str| rest.as_bytes().get(..2).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit));
    ["list", "watch", "deletecollection"].contains(&&*info.right)
        && !info.verb_in_path
        && !raw.contains(';')
        && raw.split('%').skip(1).all(is_escape)
}

/// The one object to which a list or a watch is narrowed.
pub(super) fn selected_name(exchange: &Exchange) -> Option<String> {
    if !has_selectors(exchange) {
        return None;
    }
    let query = &exchange.query;
    if exchange.info.right == "deletecollection" || !query.text("fieldSelector").contains("metadata.name") {
        return None;
    }
    query.integer("limit").and(query.integer("timeoutSeconds")).ok()?;
    let selectors = options::selectors(query).ok()?;
    selectors.fields.exact("metadata.name").filter(|name| path_segment_name(name, false).is_empty()).map(str::to_owned)
}
