//! Carries plans out through the registry, with admission, quota and audit, as the stock controller's user.

use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::User;
use coracle_registry::{ApiError, Call, DeleteOptions, Deleted, Endpoint, Object, Reason, account, meta};
use coracle_runtime::Runtime;
use coracle_schema::{Text, Value};
use foldhash::HashMap;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;

use crate::events::Recorder;
use crate::{Action, Cluster, Event, Meta, Plan, Step, Write};

/// Writes in flight together share one synced write.
const CONCURRENCY: usize = 64;
/// Creates of one step mostly share their fate, so their batches start at one and grow by this.
const BATCH_GROWTH: usize = 4;
/// A write whose outcome is unknown gets this long to land, before anything is decided without it.
const UNKNOWN_OUTCOME: Duration = Duration::from_secs(15);

/// The names under which a controller is known.
#[derive(Debug, Clone, Copy)]
pub struct Identity {
    /// That of its queue, in metrics and in the check `controller/NAME`.
    pub queue: &'static str,
    /// A service account of `kube-system`, or a whole user name that starts with `system:`.
    pub account: &'static str,
    /// The source of its Events.
    pub component: &'static str,
    pub field_manager: &'static str,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Client {
    writer: Arc<Writer>,
    recorder: Arc<Recorder>,
}

pub(crate) struct Writer {
    cluster: Cluster,
    user: User,
    field_manager: &'static str,
}

/// The revisions that a plan's own writes have left, by uid.
type Written = Mutex<HashMap<Text, u64>>;

impl Identity {
    /// The account for what is the API server's own doing, and no stock controller's.
    pub const SERVER: &str = "system:apiserver";

    pub const fn controller(queue: &'static str, account: &'static str, component: &'static str) -> Self {
        Identity { queue, account, component, field_manager: "kube-controller-manager" }
    }

    /// For another queue of the same controller.
    pub const fn with_queue(self, queue: &'static str) -> Self {
        Identity { queue, ..self }
    }

    fn user(&self) -> User {
        let mut user = match self.account.starts_with("system:") {
            true => User::new(self.account, Vec::<String>::new()),
            false => account::user("kube-system", self.account),
        };
        user.groups.extend((self.account == Identity::SERVER).then(|| coracle_registry::MASTERS.to_owned()));
        user.groups.push("system:authenticated".to_owned());
        user
    }
}

fn changed(target: &Meta) -> ApiError {
    ApiError::new(Reason::Conflict, format_args!("{:?} {:?} has changed", target.kind, target.key))
}

/// Nothing can be made in a namespace that is going, and nobody needs to hear of that.
pub(crate) fn is_namespace_gone(error: &ApiError) -> bool {
    error.has_cause("NamespaceTerminating") || error.reason == Reason::NotFound
}

impl Client {
    pub fn new(cluster: &Cluster, runtime: &Runtime, identity: Identity) -> Self {
        let writer = Writer { cluster: cluster.clone(), user: identity.user(), field_manager: identity.field_manager };
        let writer = Arc::new(writer);
        Client { recorder: Recorder::new(runtime, writer.clone(), identity.component), writer }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.writer.cluster
    }

    pub fn user(&self) -> &User {
        &self.writer.user
    }

    pub fn record(&self, event: Event) {
        self.recorder.record(event);
    }

    /// One write to a resource that has no [`crate::Kind`], which `write` makes with the call that it is given.
    pub async fn update_any(
        &self,
        endpoint: &Endpoint,
        (namespace, name, subresource): (&str, &str, &str),
        write: impl for<'a> FnOnce(&'a Call) -> BoxFuture<'a, Result<Option<Object>, ApiError>>,
    ) -> Result<(), ApiError> {
        let call = self.writer.call(namespace, name, subresource);
        self.writer.audited(endpoint, "update", call, None, write).await.map(drop)
    }

    /// A `Conflict` says that the plan was made from a state that no longer holds. Its wake-ups are the caller's concern.
    pub async fn run(&self, plan: Plan) -> Result<(), ApiError> {
        let written = Written::default();
        let Err(error) = self.take(plan.steps, &written).await else { return Ok(()) };
        if error.reason == Reason::Timeout {
            tokio::time::sleep(UNKNOWN_OUTCOME).await;
        }
        if let Some(fallback) = plan.fallback.filter(|_| error.reason != Reason::Conflict) {
            // The first failure is the one to report.
            let _ = self.take(fallback(&error).steps, &written).await;
        }
        if is_namespace_gone(&error) { Ok(()) } else { Err(error) }
    }

    async fn take(&self, steps: Vec<Step>, written: &Written) -> Result<(), ApiError> {
        for step in steps {
            match step {
                Step::Writes(writes) => self.write_all(writes, written).await?,
                Step::Event(event) => self.record(event),
                Step::Confirm(object) => {
                    let present = self.cluster().get(object.kind, &object.key).await?;
                    present.filter(|it| it.uid == object.uid && !it.is_deleted()).ok_or_else(|| changed(&object))?;
                }
                Step::Fail(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn write_all(&self, writes: Vec<Write>, written: &Written) -> Result<(), ApiError> {
        let creates = writes.iter().all(|write| matches!(write.action, Action::Create(..)));
        let (mut size, mut writes) = (if creates { 1 } else { writes.len() }, writes.into_iter());
        while writes.len() > 0 {
            let batch: Vec<_> = writes.by_ref().take(size).map(|write| Box::pin(self.write(write, written))).collect();
            let outcomes: Vec<_> = stream::iter(batch).buffer_unordered(CONCURRENCY).collect().await;
            let gravity = |error: &ApiError| (error.reason == Reason::Timeout, error.reason != Reason::Conflict);
            outcomes.into_iter().filter_map(Result::err).max_by_key(gravity).map_or(Ok(()), Err)?;
            size = size.saturating_mul(BATCH_GROWTH);
        }
        Ok(())
    }

    async fn write(&self, write: Write, written: &Written) -> Result<(), ApiError> {
        let Write { action, subresource, is_pinned, on_success, on_failure } = write;
        let (target, is_nameless) = match &action {
            Action::Create(_, object) => (None, meta(object, "name").is_empty()),
            Action::Edit(target, _) | Action::Delete(target, _) | Action::Act(target, _) => {
                (Some(target.clone()), false)
            }
        };
        let own_revision = |target: &Meta| written.lock().get(&target.uid).copied().unwrap_or(target.revision);
        let pinned = target.as_ref().filter(|_| is_pinned).map(own_revision);
        match (self.writer.write(action, subresource, pinned).await, target) {
            (Ok(object), target) => {
                let revision = object.as_ref().and_then(Object::revision).map(|revision| revision.get());
                written.lock().extend(target.filter(|_| is_pinned).map(|target| target.uid).zip(revision));
                let name = match &object {
                    Some(Object::Stored(entry)) if is_nameless => coracle_registry::split_key(entry.key()).1,
                    _ => "",
                };
                on_success.into_iter().for_each(|event| self.record(event.ending_in(name)));
                Ok(())
            }
            (Err(error), Some(target)) if error.reason == Reason::NotFound => {
                if is_pinned {
                    Err(changed(&target))
                } else {
                    Ok(())
                }
            }
            (Err(error), _) => {
                let is_news = error.reason != Reason::Conflict && !is_namespace_gone(&error);
                on_failure.filter(|_| is_news).into_iter().for_each(|it| self.record(it.ending_in(&error.message)));
                Err(error)
            }
        }
    }
}

impl Writer {
    pub(crate) fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    fn call(&self, namespace: &str, name: &str, subresource: &str) -> Call {
        Call {
            user: self.user.clone(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            subresource: subresource.to_owned(),
            field_manager: self.field_manager.to_owned(),
            ..Call::default()
        }
    }

    /// `pinned` is the revision that the object must have.
    pub(crate) async fn write(
        &self,
        action: Action,
        subresource: &str,
        pinned: Option<u64>,
    ) -> Result<Option<Object>, ApiError> {
        let about = |target: &Meta| {
            (self.cluster.endpoint(target.kind), self.call(target.namespace(), target.name(), subresource))
        };
        let version = pinned.map(|revision| revision.to_string());
        match action {
            Action::Create(kind, object) => {
                let (endpoint, call) = (self.cluster.endpoint(kind), self.call(meta(&object, "namespace"), "", ""));
                let (sent, writing) = (Some(object.clone()), endpoint.clone());
                self.audited(&endpoint, "create", call, sent, |call| {
                    Box::pin(async move { writing.create(call, object).await.map(Some) })
                })
                .await
            }
            Action::Edit(target, change) => {
                let (endpoint, call) = about(&target);
                let edit = move |object: &mut Value| {
                    let is_stale = version.as_ref().is_some_and(|version| meta(object, "resourceVersion") != version);
                    if is_stale || target.uid != meta(object, "uid") {
                        return Err(changed(&target));
                    }
                    change(object);
                    Ok(())
                };
                let writing = endpoint.clone();
                self.audited(&endpoint, "update", call, None, |call| {
                    Box::pin(async move { writing.edit(call, edit).await.map(Some) })
                })
                .await
            }
            Action::Delete(target, options) => {
                let (endpoint, call) = about(&target);
                let options = DeleteOptions { uid: Some(target.uid.to_string()), resource_version: version, ..options };
                let writing = endpoint.clone();
                self.audited(&endpoint, "delete", call, None, |call| {
                    Box::pin(async move {
                        let (Deleted::Gone(object) | Deleted::Marked(object)) = writing.delete(call, &options).await?;
                        Ok(Some(object))
                    })
                })
                .await
            }
            Action::Act(target, body) => {
                let (endpoint, call) = about(&target);
                let (sent, writing) = (Some(body.clone()), endpoint.clone());
                self.audited(&endpoint, "create", call, sent, |call| {
                    Box::pin(async move { writing.act(call, body).await.map(|_| None) })
                })
                .await
            }
        }
    }

    async fn audited(
        &self,
        endpoint: &Endpoint,
        verb: &str,
        mut call: Call,
        sent: Option<Value>,
        write: impl for<'a> FnOnce(&'a Call) -> BoxFuture<'a, Result<Option<Object>, ApiError>>,
    ) -> Result<Option<Object>, ApiError> {
        let trail = self.cluster.0.audit.as_deref().and_then(|audit| endpoint.audit_trail(audit, verb, &mut call));
        let Some(trail) = trail else { return write(&call).await };
        trail.begin().await?;
        let outcome = write(&call).await;
        let answer = outcome.as_ref().map(|object| object.as_ref().and_then(|object| endpoint.value(object).ok()));
        // An edit is made in place, so its outcome stands for what a client would have sent.
        let sent = sent.or_else(|| answer.clone().ok().flatten().filter(|_| verb == "update"));
        trail.end(sent, answer.map(|object| (if verb == "create" { 201 } else { 200 }, object))).await;
        outcome
    }
}
