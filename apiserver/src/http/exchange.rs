//! One request, with everything that has been learnt about it so far.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use coracle_kinds::Verb;
use coracle_registry::Call;
use coracle_runtime::metrics::RequestLabels;

use super::audit::Trail;
use super::fairness::Ticket;
use super::limits::Admitted;
use super::query::Query;
use super::transport::Peer;
use super::{RequestInfo, State};

pub(super) const AUDIT_ID: HeaderName = HeaderName::from_static("audit-id");
const MAX_AUDIT_ID_BYTES: usize = 256;

pub(super) struct Exchange {
    pub(super) state: Arc<State>,
    pub(super) request: HttpRequest,
    pub(super) peer: Rc<Peer>,
    pub(super) payload: Payload,
    /// The length of the body, once it has been read.
    pub(super) body_bytes: usize,
    pub(super) query: Query,
    pub(super) info: RequestInfo,
    pub(super) call: Call,
    /// Whether the answer leaves a read unfinished: a page with more to come, or an open watch.
    pub(super) read_goes_on: bool,
    /// The client's own, if it gave one.
    pub(super) audit_id: HeaderValue,
    pub(super) trail: Option<Rc<Trail>>,
    pub(super) ticket: Option<Ticket>,
    /// How long it has waited for a seat.
    pub(super) queued_for: Cell<Duration>,
    /// Shared with a write that outlives its request.
    pub(super) seat: Option<Arc<Admitted>>,
}

impl Exchange {
    pub(super) fn new(request: HttpRequest, peer: Rc<Peer>, payload: Payload, state: Arc<State>) -> Self {
        let query = Query::parse(request.query_string());
        let info = RequestInfo::new(request.method(), request.uri().path(), &query);
        let given = request.headers().get(AUDIT_ID).filter(|id| (1..=MAX_AUDIT_ID_BYTES).contains(&id.len())).cloned();
        // A client may choose the ID, so it need not be hard to guess, and is not worth a system call.
        let random = || uuid::Builder::from_random_bytes(fastrand::u128(..).to_ne_bytes()).into_uuid();
        let audit_id = given.or_else(|| {
            HeaderValue::from_str(random().hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer())).ok()
        });
        let (audit_id, call) = (audit_id.unwrap_or(HeaderValue::from_static("")), Call::default());
        Exchange {
            state,
            request,
            peer,
            payload,
            body_bytes: 0,
            query,
            info,
            call,
            read_goes_on: false,
            audit_id,
            trail: None,
            ticket: None,
            queued_for: Cell::default(),
            seat: None,
        }
    }

    /// The first header of a name, or the empty string.
    pub(super) fn header(&self, name: HeaderName) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.request.headers().get(name).map_or(&[], |value| value.as_bytes()))
    }

    /// The `Content-Type` without its parameters.
    pub(super) fn content_type(&self) -> String {
        let header = self.header(header::CONTENT_TYPE);
        // Parameters without a type must not pass for an absent header, which means JSON.
        let media_type = header.split(';').next().filter(|name| !name.is_empty()).unwrap_or(&header);
        media_type.trim().to_ascii_lowercase()
    }

    /// A resource that is not served is counted without its name, so that clients cannot mint label values.
    pub(super) fn labels(&self) -> RequestLabels {
        let verb = match self.info.verb {
            _ if self.info.is_connection() => "CONNECT",
            _ if self.info.is_head => "GET",
            Some(Verb::Get) => "GET",
            Some(Verb::List) => "LIST",
            Some(Verb::Watch) => "WATCH",
            Some(Verb::Create) => "POST",
            Some(Verb::Update) => "PUT",
            Some(Verb::Patch) if self.content_type() == super::decode::APPLY_PATCH => "APPLY",
            Some(Verb::Patch) => "PATCH",
            Some(Verb::Delete | Verb::DeleteCollection) => "DELETE",
            _ => "other",
        };
        let mut labels = RequestLabels { verb, dry_run: self.call.dry_run, ..RequestLabels::default() };
        if let Some(target) = &self.info.target
            && let Ok(endpoint) = self.state.registry.offered_endpoint(&target.api_version, &target.plural)
        {
            let resource = endpoint.resource();
            (labels.group, labels.version) = (resource.group().into(), resource.version().into());
            labels.resource = resource.plural.as_str().into();
            labels.subresource = resource.subresource(&target.subresource).map_or("", |known| &known.name).into();
            labels.scope = match (target.name.is_empty() && verb != "POST", target.namespace.is_empty()) {
                (false, _) => "resource",
                (true, false) => "namespace",
                (true, true) => "cluster",
            };
        }
        labels
    }
}
