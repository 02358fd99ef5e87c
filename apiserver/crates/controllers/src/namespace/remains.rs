//! The objects that a sweep has left in a namespace. They are followed, so that one that goes costs no look at the others.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use coracle_registry::{ApiError, Endpoint, Object, Selectors};
use coracle_storage::{At, Entry, Event, Revision, Selection, Start};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Marks {
    finalizers: Vec<String>,
    deletion_timestamp: Option<String>,
}

/// Of one resource.
#[derive(Default)]
pub(super) struct Remains {
    /// The finalizers of each object, by its key.
    objects: HashMap<String, Vec<String>>,
    /// How many objects have each finalizer.
    pub(super) finalizers: BTreeMap<String, usize>,
    revision: Option<Revision>,
    /// Set if an object has not been deleted, or changes have been missed.
    needs_sweep: bool,
}

impl Remains {
    pub(super) async fn read(endpoint: &Endpoint, namespace: &str) -> Result<Self, ApiError> {
        let (mut remains, mut pages) =
            (Remains::default(), endpoint.pages(namespace, Selectors::default(), At::Present, None));
        while !pages.is_done() {
            let page = pages.next().await?;
            remains.revision = page.revision;
            for object in page.items {
                if let Object::Stored(entry) = object {
                    remains.note(entry)?;
                }
            }
        }
        Ok(remains)
    }

    pub(super) fn count(&self) -> usize {
        self.objects.len()
    }

    /// Whether another sweep would change nothing. Only a sweep may find a namespace empty.
    pub(super) fn are_all_waiting(&self) -> bool {
        !self.needs_sweep && !self.objects.is_empty()
    }

    fn note(&mut self, entry: Arc<Entry>) -> Result<(), ApiError> {
        let marks: Marks = Object::Stored(entry.clone()).metadata()?;
        self.remove(entry.key());
        self.needs_sweep |= marks.deletion_timestamp.is_none();
        marks.finalizers.iter().for_each(|finalizer| *self.finalizers.entry(finalizer.clone()).or_default() += 1);
        self.objects.insert(entry.key().to_owned(), marks.finalizers);
        Ok(())
    }

    fn remove(&mut self, key: &str) {
        for finalizer in self.objects.remove(key).into_iter().flatten() {
            match self.finalizers.get_mut(&finalizer) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.finalizers.remove(&finalizer)),
            }
        }
    }

    /// Keeps `remains` up to date, and tells `changed`. It ends only if the changes cannot be followed.
    pub(super) async fn follow(remains: &Mutex<Self>, endpoint: &Endpoint, namespace: &str, changed: &Notify) {
        let start = remains.lock().revision.map_or(Start::Present, Start::After);
        let _: Result<(), ApiError> = async {
            let mut watch = endpoint.stored().watch(Selection::prefix(format!("{namespace}/")), start).await?;
            loop {
                let events = watch.next().await?;
                let mut remains = remains.lock();
                for event in events {
                    match event {
                        Event::Added(entry) | Event::Modified(entry) => remains.note(entry)?,
                        Event::Deleted { entry, .. } => remains.remove(entry.key()),
                        _ => {}
                    }
                }
                remains.revision = watch.progress();
                changed.notify_one();
            }
        }
        .await;
        remains.lock().needs_sweep = true;
        changed.notify_one();
    }
}
