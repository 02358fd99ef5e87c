//! Delete and deletecollection: preconditions, grace periods, finalizers and propagation.

use std::sync::Arc;
use std::time::Instant;

use coracle_kinds::{FieldErrors, Propagation};
use coracle_schema::{Cursor, Editor, Value, normalize, time};
use coracle_storage::{Entry, Error as StorageError, Revision};
use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::commit::Limit;
use super::update::may_retry;
use super::{Call, Endpoint, Listing, Object, Pages, meta};
use crate::{ApiError, Reason, Subject};

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";
const DELETED_AT: &str = "metadata.deletionTimestamp";
const GRACE: &str = "metadata.deletionGracePeriodSeconds";
/// Deletions in flight together share one synced write.
const CONCURRENT_DELETIONS: usize = 32;
/// How much of the answer to a deletecollection stays in memory, and so needs no history.
const ANSWER_BYTES_KEPT: usize = 4 << 20;

#[derive(Debug, Clone, Default)]
pub struct DeleteOptions {
    pub grace_period_seconds: Option<i64>,
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub orphan_dependents: Option<bool>,
    /// `Background`, `Foreground` or `Orphan`.
    pub propagation_policy: Option<String>,
    /// Whether a record that cannot be decoded may be removed unread.
    pub ignore_read_error: bool,
}

pub enum Deleted {
    /// The object has left the store. This was its last state.
    Gone(Object),
    /// The object stays until its finalizers are gone or its grace period is cut short.
    Marked(Object),
}

/// What a deletion does to the object as it is now.
enum Step {
    Remove,
    Mark,
    /// Watchers see the deletion timestamp before the object goes, as kubelets expect.
    MarkThenRemove,
    Wait,
}

impl DeleteOptions {
    pub const IGNORE_READ_ERROR: &str = "ignoreStoreReadErrorWithClusterBreakingPotential";

    /// Reads a `meta/v1` DeleteOptions.
    pub fn from_value(options: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        DeleteOptions {
            grace_period_seconds: options["gracePeriodSeconds"].as_i64(),
            uid: text(&options["preconditions"]["uid"]),
            resource_version: text(&options["preconditions"]["resourceVersion"]),
            orphan_dependents: options["orphanDependents"].as_bool(),
            propagation_policy: text(&options["propagationPolicy"]),
            ignore_read_error: options[Self::IGNORE_READ_ERROR] == true,
        }
    }

    pub fn validate(&self, errors: &mut FieldErrors) {
        let Some(policy) = self.propagation_policy.as_deref().map(Value::from) else { return };
        let policy = Cursor::untyped(&policy).at("propagationPolicy");
        if self.orphan_dependents.is_some() {
            errors.invalid(&policy, "orphanDependents and deletionPropagation cannot be both set");
        }
        if !["Foreground", "Background", "Orphan"].contains(&policy.str()) {
            errors.not_supported(&policy, &["Foreground", "Background", "Orphan", "nil"]);
        }
    }
}

impl Endpoint {
    pub async fn delete(&self, call: &Call, options: &DeleteOptions) -> Result<Deleted, ApiError> {
        self.delete_as(call, options, &call.name).await
    }

    /// `requested` is the name in the request, which is what admission is told.
    async fn delete_as(&self, call: &Call, options: &DeleteOptions, requested: &str) -> Result<Deleted, ApiError> {
        let resource = self.resource();
        let (key, started) = (self.key(&call.namespace, &call.name), Instant::now());
        loop {
            may_retry(started)?;
            let entry = self.collection().get(&key, None).await?;
            let mut entry: Arc<Entry> = entry.ok_or_else(|| ApiError::not_found(self.subject(&call.name)))?;
            let old = self.live_value(&entry).await?;
            self.check_deletable(call, options, &old)?;
            if options.propagation_policy.is_none() && options.orphan_dependents.is_none() {
                resource.strategy.default_propagation_warning().into_iter().for_each(|text| call.warn(text.to_owned()));
            }
            let mut object = old.clone();
            let step = self.plan(options, &mut Editor::new(&mut object, &resource.stored_ty));
            normalize(&mut object, &resource.stored_ty).map_err(ApiError::internal)?;
            if !matches!(step, Step::Wait) {
                self.admit_deletion(call, options, requested, &old).await?;
            }

            let mut last_state = Object::Stored(entry.clone());
            match step {
                Step::Wait => return Ok(Deleted::Marked(last_state)),
                Step::Remove => {}
                Step::Mark | Step::MarkThenRemove => {
                    let marked = self
                        .swap_within(call, &entry, self.prepare_put(object, None).await?, Limit::marking(&entry))
                        .await?;
                    let Some(marked) = marked else { continue };
                    if matches!(step, Step::Mark) {
                        return Ok(Deleted::Marked(marked));
                    }
                    if let Object::Stored(newer) = &marked {
                        entry = newer.clone();
                    }
                    last_state = marked;
                }
            }
            match self.remove(call, &entry, &old).await? {
                Some(_) if call.dry_run => return Ok(Deleted::Gone(last_state)),
                Some(revision) => return Ok(Deleted::Gone(Object::removed(&entry, revision))),
                // Someone who saw the mark finished the job first.
                None if matches!(step, Step::MarkThenRemove) && self.is_gone(call, &old).await? => {
                    return Ok(Deleted::Gone(last_state));
                }
                None => {}
            }
        }
    }

    /// Deletes the objects of a list, a page at a time. The answer is that list: its start, and the pages after it.
    ///
    /// Those pages are read again, from history, which a full disk drops as soon as the deletions have made it. The
    /// deletions go on without it, and the answer then ends after its start.
    pub async fn delete_collection(
        &self,
        call: &Call,
        options: &DeleteOptions,
        mut pages: Pages,
    ) -> Result<(Listing, Pages), ApiError> {
        let store = self.registry().store();
        let mut has_history = store.health().is_ok();
        let mut start = pages.opening().await?;
        let (mut rest, mut left_out) = (pages.clone(), 0);
        let mut outcome = self.delete_listed(call, options, &start).await;
        while !pages.is_done() {
            let mut page = pages.next_even_if_expired().await?;
            outcome = outcome.and(self.delete_listed(call, options, &page).await);
            if start.bytes() < ANSWER_BYTES_KEPT {
                start.items.append(&mut page.items);
                rest = pages.clone();
            }
            left_out += page.items.len();
            start = Listing { items: start.items, ..page };
        }
        outcome?;
        has_history &= store.health().is_ok();
        if left_out == 0 {
            return Ok((start, pages));
        }
        if has_history && rest.clone().next().await.is_ok() {
            return Ok((start, rest));
        }
        call.warn(format!("the deletion is complete, but its answer lacks the last {left_out} objects"));
        Ok((start, pages))
    }

    async fn delete_listed(&self, call: &Call, options: &DeleteOptions, listing: &Listing) -> Result<(), ApiError> {
        let calls = listing.items.iter().filter_map(|item| match item {
            Object::Stored(entry) => Some(super::split_key(entry.key())),
            Object::Loose { .. } => None,
        });
        let calls: Vec<(String, String)> =
            calls.map(|(namespace, name)| (namespace.to_owned(), name.to_owned())).collect();
        let deletions = calls.into_iter().map(|(namespace, name)| async move {
            self.delete_as(&Call { namespace, name, ..call.clone() }, options, "").await
        });
        let mut deletions = stream::iter(deletions).buffer_unordered(CONCURRENT_DELETIONS);
        // Every deletion runs to its end: dropping one half way would skip its clean-up.
        let mut failure = None;
        while let Some(outcome) = deletions.next().await {
            failure = failure.or(outcome.err().filter(|error| error.reason != Reason::NotFound));
        }
        failure.map_or(Ok(()), Err)
    }

    async fn is_gone(&self, call: &Call, object: &Value) -> Result<bool, ApiError> {
        let present = self.find(&call.namespace, &call.name).await?;
        Ok(present.is_none_or(|present| meta(&present, "uid") != meta(object, "uid")))
    }

    /// Takes `entry` out of the store. `None` if it is out of date.
    pub(super) async fn remove(
        &self,
        call: &Call,
        entry: &Entry,
        object: &Value,
    ) -> Result<Option<Revision>, ApiError> {
        if call.dry_run {
            return Ok(Some(entry.revision()));
        }
        let revision = match self.collection().delete(entry.key(), entry.revision()).await {
            Err(StorageError::Conflict | StorageError::NotFound) => return Ok(None),
            outcome => outcome?,
        };
        if let Some(behaviour) = &self.served.behaviour {
            behaviour.removed(self, object).await;
        }
        Ok(Some(revision))
    }

    pub fn check_deletable(&self, call: &Call, options: &DeleteOptions, object: &Value) -> Result<(), ApiError> {
        let resource = self.resource();
        if let Some(why) = resource.strategy.forbid_deletion(&Cursor::unnamed(object, &resource.stored_ty)) {
            return Err(ApiError::forbidden(self.subject(&call.name), why));
        }
        let preconditions = [
            (&options.uid, "uid", "UID", "deleted and then recreated"),
            (&options.resource_version, "resourceVersion", "ResourceVersion", "modified"),
        ];
        for (expected, field, label, guess) in preconditions {
            let actual = meta(object, field);
            if let Some(expected) = expected.as_ref().filter(|expected| *expected != actual) {
                let why = format!(
                    "the {label} in the precondition ({expected}) does not match the {label} in record ({actual}). \
                     The object might have been {guess}"
                );
                return Err(ApiError::conflict(Subject::kind(resource, &call.name), why));
            }
        }
        Ok(())
    }

    /// Decides the step, and marks `object` for it.
    fn plan(&self, options: &DeleteOptions, object: &mut Editor<'_>) -> Step {
        let strategy = &self.resource().strategy;
        let now = Timestamp::now();
        let deleted_at = object.get(DELETED_AT).time();
        if deleted_at.is_none() && self.served.behaviour.as_ref().is_some_and(|behaviour| behaviour.terminates_first())
        {
            object.set(DELETED_AT, time::format(now));
            strategy.mark_deleting(object);
            self.set_propagation(options, object);
            return Step::Mark;
        }
        if deleted_at.is_some() && strategy.holds_deletion(&object.view()) {
            return Step::Mark;
        }

        let requested = options.grace_period_seconds.map(|seconds| if seconds < 0 { 1 } else { seconds });
        let running = object.get(GRACE).int();
        let grace = match (strategy.grace_period(&object.view(), requested), deleted_at) {
            (Some(seconds), None) => Some((shift(now, seconds), seconds)),
            (Some(_), Some(end)) if running > 0 => match requested.filter(|&seconds| seconds < running) {
                None => return Step::Wait,
                // A shorter period counts from the first deletion. If it is already over, it ends now.
                Some(seconds) if shift(end, seconds - running) < now => Some((now, seconds.min(1))),
                Some(seconds) => Some((shift(end, seconds - running), seconds)),
            },
            _ => None,
        };
        self.set_propagation(options, object);
        let finalizers = !object.get("metadata.finalizers").is_empty();
        let (end, seconds) = match grace {
            Some(grace) => grace,
            None if finalizers => (deleted_at.map_or(now, |earlier| earlier.min(now)), 0),
            None => return Step::Remove,
        };
        let generation = object.get("metadata.generation").int();
        if deleted_at.is_none() && generation > 0 {
            object.set("metadata.generation", generation.saturating_add(1));
        }
        object.set(DELETED_AT, time::format(end));
        object.set(GRACE, seconds);
        if finalizers || seconds > 0 { Step::Mark } else { Step::MarkThenRemove }
    }

    /// Leaves the one finalizer, or none, that tells the garbage collector what to do with dependents.
    /// The request decides, then a finalizer that the object already has, then the kind's default.
    fn set_propagation(&self, options: &DeleteOptions, object: &mut Editor<'_>) {
        let default = match self.resource().propagation {
            Propagation::Unsupported => return,
            Propagation::Orphan => Some(ORPHAN),
            _ => None,
        };
        let has =
            |object: &Editor<'_>, name: &str| object.get("metadata.finalizers").strings().any(|other| other == name);
        let wanted = match (options.orphan_dependents, options.propagation_policy.as_deref()) {
            (Some(true), _) | (None, Some("Orphan")) => Some(ORPHAN),
            (None, Some("Foreground")) => Some(FOREGROUND),
            (None, None) => [ORPHAN, FOREGROUND].into_iter().find(|name| has(object, name)).or(default),
            _ => None,
        };
        object.retain("metadata.finalizers", |name| {
            ![ORPHAN, FOREGROUND].contains(&name.str()) || Some(name.str()) == wanted
        });
        if let Some(name) = wanted.filter(|name| !has(object, name)) {
            object.push("metadata.finalizers", name);
        }
    }
}

/// Stays within the years that RFC 3339 can write, however many seconds a client asks for.
fn shift(time: Timestamp, seconds: i64) -> Timestamp {
    time.saturating_add(SignedDuration::from_secs(seconds)).unwrap_or(time).max(Timestamp::UNIX_EPOCH)
}
