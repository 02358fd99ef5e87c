//! Update, patch and apply: read, change, check, then compare and swap, again from the top if another write won.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_kinds::{Context, FieldErrors, Strategy, SubresourceHandler};
use coracle_schema::{Cursor, Value, managed, normalize};
use coracle_storage::{Entry, Error as StorageError, Put, Revision};

use super::change::{View, match_url, with_owners_of};
use super::commit::{Limit, is_too_large};
use super::{Call, Change, Endpoint, Object, meta};
use crate::exemption::Skips;
use crate::{AccessRequest, ApiError, Reason, ResourceAttributes, Transaction, is_master};

/// A write outlives its client, and behind a slow webhook it can lose every race for a busy object.
const LONGEST_CONTEST: Duration = Duration::from_secs(60);

/// Ends a write that began at `started` and has lost a race, once no client waits for it any more.
pub(super) fn may_retry(started: Instant) -> Result<(), ApiError> {
    if started.elapsed() < LONGEST_CONTEST { Ok(()) } else { Err(ApiError::timeout("the object keeps changing")) }
}

pub struct Updated {
    pub object: Object,
    pub created: bool,
    /// Whether the write has ended a deletion. The object was then never stored, and is in the endpoint's version.
    pub removed: bool,
}

/// How a write gets from the live object, in the served version, to the one that it wants.
#[derive(Clone, Copy)]
pub(super) enum Intent<'a> {
    Change(&'a Change),
    /// A change to the object's Scale.
    Scale(&'a Change),
    Edit(&'a (dyn Fn(&mut Value) -> Result<(), ApiError> + Send + Sync)),
}

impl Endpoint {
    /// Changes the object that `call` names, through the subresource that it names.
    pub async fn update(&self, call: &Call, change: &Change) -> Result<Updated, ApiError> {
        self.check_replacement(call, change)?;
        self.write(call, self.strategy(call)?, Intent::Change(change)).await
    }

    /// Changes the present state of an object, for the server's own use. `edit` may run more than once.
    pub async fn edit(
        &self,
        call: &Call,
        edit: impl Fn(&mut Value) -> Result<(), ApiError> + Send + Sync,
    ) -> Result<Object, ApiError> {
        Ok(self.write(call, self.strategy(call)?, Intent::Edit(&edit)).await?.object)
    }

    /// The object that a write asks for, after mutating admission.
    async fn desired(
        &self,
        call: &Call,
        strategy: &dyn Strategy,
        intent: Intent<'_>,
        live: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let may_create = |change: &Change| match change {
            _ if !call.subresource.is_empty() => false,
            Change::Replace(_) => self.resource().create_on_update,
            Change::Patch { .. } => false,
            Change::Apply { .. } => true,
        };
        let mut object = match (intent, live) {
            (Intent::Scale(change), Some(live)) => return self.rescaled(call, change, live).await,
            (Intent::Change(change), _) if live.is_some() || may_create(change) => {
                self.check_uid(call, change, live)?;
                self.resolve(change, self.view(strategy), call, live).await?
            }
            (Intent::Edit(edit), Some(live)) => {
                let mut object = live.clone();
                edit(&mut object)?;
                normalize(&mut object, &self.resource().ty).map_err(ApiError::internal)?;
                self.view(strategy).track(call, Some(live), object)?
            }
            _ => return Err(ApiError::not_found(self.subject(&call.name))),
        };
        match_url(self.resource(), call, &mut object)?;
        self.mutate(call, &mut object, live).await?;
        if live.is_some() && meta(&object, "name") != call.name {
            let (name, mut errors) = (meta(&object, "name"), FieldErrors::default());
            errors.invalid_value("metadata.name", name, "field is immutable");
            return Err(self.rejected(name)(errors.into()));
        }
        Ok(object)
    }

    pub fn strategy(&self, call: &Call) -> Result<&dyn Strategy, ApiError> {
        match self.resource().subresource(&call.subresource).map(|subresource| &subresource.handler) {
            Some(SubresourceHandler::Part(strategy)) => Ok(strategy.as_ref()),
            None if call.subresource.is_empty() => Ok(self.resource().strategy.as_ref()),
            _ => Err(ApiError::no_route()),
        }
    }

    pub(super) fn view<'a>(&'a self, strategy: &'a dyn Strategy) -> View<'a> {
        let resource = self.resource();
        View {
            ty: &resource.ty,
            ownership: resource.ownership(),
            api_version: &resource.api_version,
            kind: &resource.kind,
            reset_fields: strategy.reset_fields(),
            endpoint: Some(self),
            conversions: None,
        }
    }

    /// A replacement for the wrong object is a bad request even if the right one is missing.
    pub(super) fn check_replacement(&self, call: &Call, change: &Change) -> Result<(), ApiError> {
        let Change::Replace(object) = change else { return Ok(()) };
        match_url(self.resource(), call, &mut object.clone())
    }

    /// A uid in a whole object is a precondition, so that a stale client cannot overwrite a namesake.
    pub(super) fn check_uid(&self, call: &Call, change: &Change, live: Option<&Value>) -> Result<(), ApiError> {
        let actual = live.map_or("", |live| meta(live, "uid"));
        let why = match change {
            Change::Replace(object) if !["", actual].contains(&meta(object, "uid")) => {
                format!(
                    "Precondition failed: UID in precondition: {}, UID in object meta: {actual}",
                    meta(object, "uid")
                )
            }
            Change::Apply { config, .. } if live.is_none() && !meta(config, "uid").is_empty() => format!(
                "uid mismatch: the provided object specified uid {}, and no existing object was found",
                meta(config, "uid")
            ),
            _ => return Ok(()),
        };
        Err(ApiError::conflict(self.subject(&call.name), why))
    }

    pub(super) async fn write(
        &self,
        call: &Call,
        strategy: &dyn Strategy,
        intent: Intent<'_>,
    ) -> Result<Updated, ApiError> {
        let is_apply = matches!(intent, Intent::Change(Change::Apply { .. }) | Intent::Scale(Change::Apply { .. }));
        let applying = is_apply.then(|| Call { is_apply, ..call.clone() });
        let call = applying.as_ref().unwrap_or(call);
        let key = self.key(&call.namespace, &call.name);
        let (started, mut turn) = (Instant::now(), None);
        loop {
            if let Some(updated) = self.attempt(call, &key, strategy, intent).await? {
                return Ok(updated);
            }
            may_retry(started)?;
            if turn.is_none() {
                turn = Some(self.served.turns.take(&key).await);
            }
        }
    }

    /// `None` means that another write got in between.
    async fn attempt(
        &self,
        call: &Call,
        key: &str,
        strategy: &dyn Strategy,
        intent: Intent<'_>,
    ) -> Result<Option<Updated>, ApiError> {
        let resource = self.resource();
        let entry = self.collection().get(key, None).await?;
        let old = match &entry {
            Some(entry) => Some(self.live_value(entry).await?),
            None => None,
        };
        let converted =
            old.as_ref().filter(|_| resource.conversion.is_some()).map(|old| resource.to_served(old.clone()));
        let converted = converted.transpose().map_err(ApiError::internal)?;
        let mut object = self.desired(call, strategy, intent, converted.as_ref().or(old.as_ref())).await?;
        match_url(resource, call, &mut object)?;
        let mut object = match (intent, old.as_ref().zip(converted.as_ref())) {
            // A conversion may lose detail, which an apply that changes only owners must not.
            (Intent::Change(change), Some((old, live)))
                if change.applies_nothing(&self.view(strategy), call, live, &object) =>
            {
                with_owners_of(&object, old)
            }
            _ => resource.to_stored(object).map_err(ApiError::bad_request)?,
        };

        let Some((entry, old)) = entry.zip(old) else {
            self.authorize_creation(call).await?;
            object["metadata"]["resourceVersion"] = Value::Null;
            return match self.insert(call, object).await {
                Err(error) if error.reason == Reason::AlreadyExists => Ok(None),
                outcome => Ok(Some(Updated { object: outcome?, created: true, removed: false })),
            };
        };
        self.check_resource_version(call, &object, entry.revision())?;
        object["metadata"]["resourceVersion"] = entry.revision().to_string().into();

        let transaction = self.begin(call, &mut object, Some(&old)).await?;
        let outcome = self.commit_change(call, strategy, object, old, &entry).await;
        if let Some(transaction) = transaction.filter(|_| super::create::is_known(&outcome)) {
            transaction.finish(matches!(outcome, Ok(Some(_))) && !call.dry_run).await;
        }
        outcome
    }

    /// An update or an apply that makes an object takes the right to create it too.
    async fn authorize_creation(&self, call: &Call) -> Result<(), ApiError> {
        if self.skips == Skips::Admission || is_master(&call.user) {
            return Ok(());
        }
        let (group, version, resource) = (self.resource().group(), self.resource().version(), &self.resource().plural);
        let (namespace, name) = (&call.namespace, &call.name);
        let about = ResourceAttributes { group, version, resource, namespace, name, ..Default::default() };
        let (access_request, authorizer) =
            (AccessRequest::resource(&call.user, "create", about), self.registry.authorizer()?);
        let decision = authorizer.decide(&access_request).await;
        if decision.allowed() { Ok(()) } else { Err(access_request.refusal(&decision)) }
    }

    pub(super) async fn begin(
        &self,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        match &self.served.behaviour {
            Some(behaviour) => behaviour.begin(self, call, object, old).await,
            None => Ok(None),
        }
    }

    fn check_resource_version(&self, call: &Call, object: &Value, present: Revision) -> Result<(), ApiError> {
        let given = meta(object, "resourceVersion");
        let mut errors = FieldErrors::default();
        match if given.is_empty() { Ok(0) } else { given.parse::<u64>() } {
            Ok(0) if self.resource().unconditional_update => return Ok(()),
            Ok(0) => errors.invalid_value("metadata.resourceVersion", 0, "must be specified for an update"),
            Ok(given) if given == present.get() => return Ok(()),
            Ok(_) => {
                let why = "the object has been modified; please apply your changes to the latest version and try again";
                return Err(ApiError::conflict(self.subject(&call.name), why));
            }
            Err(_) => {
                errors.invalid_value("metadata.resourceVersion", given, "must be a version that the server gave out")
            }
        }
        Err(ApiError::invalid(self.subject(&call.name), &errors))
    }

    async fn commit_change(
        &self,
        call: &Call,
        strategy: &dyn Strategy,
        mut object: Value,
        old: Value,
        entry: &Arc<Entry>,
    ) -> Result<Option<Updated>, ApiError> {
        let resource = self.resource();
        let context = Context::new(jiff::Timestamp::now(), &call.user, self.resource().release);
        resource.prepare_update(strategy, &mut object, &old, &context).map_err(self.rejected(&call.name))?;
        let warnings =
            resource.check(self.rules(strategy), &mut object, Some(&old)).map_err(self.rejected(&call.name))?;
        warnings.into_iter().for_each(|warning| call.warn(warning));
        self.approve(call, &object, Some(&old)).await?;

        if self.releases_deletion(&object) {
            let last_state = Updated { object: Object::loose(resource, object), created: false, removed: true };
            return Ok(self.remove(call, entry, &old).await?.map(|_| last_state));
        }
        if managed::same_but_for_times(&object, &old) {
            // Rewriting is how an object moves to a new key or storage version. Equal bytes still take no revision.
            object = old.clone();
        }
        let stored = self.swap(call, entry, object, Some(old)).await?;
        Ok(stored.map(|object| Updated { object, created: false, removed: false }))
    }

    /// Whether the object has been waiting only for finalizers, and has none left.
    fn releases_deletion(&self, object: &Value) -> bool {
        let object = Cursor::unnamed(object, &self.resource().stored_ty);
        object.get("metadata.deletionTimestamp").exists()
            && object.get("metadata.deletionGracePeriodSeconds").int() == 0
            && object.get("metadata.finalizers").is_empty()
            && !self.resource().strategy.holds_deletion(&object)
    }

    /// Replaces `entry` with a normalized object of the stored version, unchecked. `None` if `entry` is out of date.
    /// With the `old` object at hand, the store learns whether the update is a minor one.
    pub(crate) async fn swap(
        &self,
        call: &Call,
        entry: &Entry,
        object: Value,
        old: Option<Value>,
    ) -> Result<Option<Object>, ApiError> {
        let limit = Limit::replacing(entry, &object);
        let put = self.prepare_put(object, old.as_ref()).await?;
        // While this write waits for the disk, the next one can use the memory, which is still in the processor's cache.
        drop(old);
        self.swap_within(call, entry, put, limit).await
    }

    pub(super) async fn swap_within(
        &self,
        call: &Call,
        entry: &Entry,
        put: Put,
        limit: Limit,
    ) -> Result<Option<Object>, ApiError> {
        let (revision, put) = (Some(entry.revision()), Put { seems_unchanged: put.value == entry.value(), ..put });
        if call.dry_run {
            return Ok(Some(Object::Loose { record: put.value, revision }));
        }
        let mut outcome = self.commit(call, entry.key(), revision, put.clone(), limit).await;
        if is_too_large(&outcome)
            && let Some(smaller) = Box::pin(self.with_stored_content(entry, &put.value)).await?
        {
            outcome = self.commit(call, entry.key(), revision, Put { value: smaller, ..put }, limit).await;
        }
        match outcome {
            Err(StorageError::Conflict | StorageError::NotFound) => Ok(None),
            outcome => Ok(Some(Object::Stored(outcome?))),
        }
    }
}
