//! Follows one request through its stages, and hands each to the audit log.

mod event;
pub(crate) mod in_process;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use coracle_registry::{About, AccessRequest, ApiError, Call, ResourceAttributes, meta};
use coracle_schema::{Type, Value, json, protobuf};
use futures_util::future::OptionFuture;
use parking_lot::Mutex;

use super::exchange::Exchange;
use super::media::Encoding;
use crate::access::Impersonated;
use crate::access::audit::{Auditor, Detail, Level, Stage};

/// A larger body is left out.
const MAX_BODY_BYTES: usize = 4 << 20;
/// A Status is never longer, short of a thousand causes.
const MAX_STATUS_BYTES: usize = 4 << 10;

/// The record of a request that the policy wants. However the request ends, its last event is written.
pub(super) struct Trail {
    auditor: Arc<Auditor>,
    detail: Detail,
    event: RefCell<Value>,
    annotations: Arc<Mutex<BTreeMap<String, String>>>,
    /// Whether the bodies hold a Secret's values or a token. They are never recorded, whatever the policy says.
    confidential: bool,
    ended: Cell<bool>,
}

/// Starts the trail of a request whose user has been looked for, if the policy wants one.
pub(super) fn open(exchange: &mut Exchange) {
    let Some(auditor) = exchange.state.auditor.clone() else { return };
    let selected = super::authorize::selected_name(exchange);
    let access_request = super::authorize::access_request(exchange, selected.as_deref());
    let Some(detail) = auditor.detail(&access_request) else { return };
    let event = event::new(exchange, &access_request, detail.level);
    let (confidential, call) = (is_confidential(&access_request), &mut exchange.call);
    exchange.trail = Some(Rc::new(Trail::new(auditor, detail, event, confidential, call)));
}

fn is_confidential(access_request: &AccessRequest<'_>) -> bool {
    matches!(
        access_request.about,
        About::Resource(
            ResourceAttributes { group: "", resource: "secrets", .. }
                | ResourceAttributes { group: "", resource: "serviceaccounts", subresource: "token", .. }
                | ResourceAttributes { group: "authentication.k8s.io", resource: "tokenreviews", .. }
        )
    )
}

impl Trail {
    fn new(auditor: Arc<Auditor>, detail: Detail, event: Value, confidential: bool, call: &mut Call) -> Self {
        let annotations = call.annotations.get_or_insert_default().clone();
        Trail { auditor, detail, event: RefCell::new(event), annotations, confidential, ended: Cell::new(false) }
    }

    pub(super) fn received(&self) -> impl Future<Output = Result<(), ApiError>> + use<> {
        let (written, rejections) = (self.write(Stage::RequestReceived), self.auditor.rejections.clone());
        async move {
            if written.await {
                return Ok(());
            }
            rejections.inc();
            Err(ApiError::internal("failed to store audit event"))
        }
    }

    pub(super) fn impersonated(&self, other: &Impersonated) {
        let mut event = self.event.borrow_mut();
        event["impersonatedUser"] = event::user(&other.user);
        if let Some(constraint) = other.constraint {
            event["authenticationMetadata"]["impersonationConstraint"] = constraint.into();
        }
    }

    /// The object in a request names what the URL does not.
    pub(super) fn identify(&self, object: &Value) {
        let reference = &mut self.event.borrow_mut()["objectRef"];
        for field in ["name", "namespace", "uid", "resourceVersion"] {
            if reference[field].is_null() && !meta(object, field).is_empty() {
                reference[field] = meta(object, field).into();
            }
        }
    }

    pub(super) fn request_body(&self, body: impl FnOnce() -> Option<Value>) {
        self.attach("requestObject", Level::Request, body);
    }

    /// `body` is JSON unless the encoding is protobuf. `None` stands for one that is streamed.
    pub(super) fn response_body(&self, encoding: Encoding, body: Option<&[u8]>) {
        let read = |limit: usize| {
            let body = body.filter(|body| body.len() <= limit)?;
            if encoding != Encoding::Protobuf {
                return json::read(body).ok();
            }
            let protobuf::Envelope { api_version, kind, body, .. } = protobuf::open(body).ok()?;
            let ty = Type::kind(&api_version, &kind).or_else(|| Type::kind("meta.k8s.io/v1", &kind))?;
            let mut value = protobuf::decode(body, ty).ok()?;
            (value["apiVersion"], value["kind"]) = (api_version[..].into(), kind[..].into());
            Some(value)
        };
        if let Some(status) = read(MAX_STATUS_BYTES).filter(|value| value["kind"] == "Status") {
            self.set_status(status);
        }
        self.attach("responseObject", Level::RequestResponse, || read(MAX_BODY_BYTES));
    }

    pub(super) fn failed(&self, error: &ApiError) {
        self.set_status(error.to_status());
        if self.event.borrow().get("objectRef").is_some() {
            self.attach("responseObject", Level::RequestResponse, || Some(error.to_status()));
        }
    }

    /// Writes the event of a stage that has a response. Only `ResponseStarted` may be followed by another.
    pub(super) fn answered(&self, stage: Stage, code: u16, goes_on: bool) -> impl Future<Output = ()> + use<> {
        let mut event = self.event.borrow_mut();
        event["responseStatus"]["metadata"] = json!({});
        event["responseStatus"]["code"] = code.into();
        drop(event);
        let written = (!self.ended.replace(!goes_on)).then(|| self.write(stage));
        async {
            OptionFuture::from(written).await;
        }
    }

    fn set_status(&self, mut status: Value) {
        // A refusal of a body may quote it.
        let may_quote = self.confidential && ![401, 404, 429].contains(&status["code"].as_i64().unwrap_or_default());
        let wanted = ["status", "reason", "message", "details"];
        let wanted = &wanted[..if may_quote && status["status"] != "Success" { 2 } else { 4 }];
        status.as_object_mut().into_iter().for_each(|members| members.retain(|name, _| wanted.contains(&&**name)));
        self.event.borrow_mut()["responseStatus"] = status;
    }

    fn attach(&self, field: &str, level: Level, body: impl FnOnce() -> Option<Value>) {
        if self.detail.level < level {
            return;
        }
        let Some(mut body) = (!self.confidential).then(body).flatten() else {
            let key = if self.confidential { "audit.coracle/bodies-withheld" } else { "audit.k8s.io/truncated" };
            self.annotations.lock().insert(key.to_owned(), "true".to_owned());
            return;
        };
        if self.detail.omit_managed_fields {
            let strip = |object: &mut Value| {
                object.get_mut("metadata").and_then(Value::as_object_mut).map(|meta| meta.remove("managedFields"));
            };
            strip(&mut body);
            body.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(strip);
        }
        self.event.borrow_mut()[field] = body;
    }

    fn write(&self, stage: Stage) -> impl Future<Output = bool> + use<> {
        let written = (!self.detail.omit_stages.contains(&stage)).then(|| {
            let (mut event, annotations) = (self.event.borrow_mut(), self.annotations.lock());
            event["stage"] = json!(stage);
            event["stageTimestamp"] = match stage {
                Stage::RequestReceived => event["requestReceivedTimestamp"].clone(),
                _ => coracle_schema::time::format_micro(jiff::Timestamp::now()).into(),
            };
            if !annotations.is_empty() {
                event["annotations"] = json!(*annotations);
            }
            self.auditor.record(&event, event::line)
        });
        async { OptionFuture::from(written).await.unwrap_or(true) }
    }
}

impl Drop for Trail {
    fn drop(&mut self) {
        if self.ended.get() {
            return;
        }
        if self.event.borrow()["responseStatus"]["code"].is_null() {
            self.event.borrow_mut()["responseStatus"] = json!({
                "metadata": {},
                "status": "Failure",
                "reason": "Timeout",
                "message": "the client left before the answer; a write may still have been made",
                "code": 504,
            });
        }
        drop(self.write(Stage::ResponseComplete));
    }
}
