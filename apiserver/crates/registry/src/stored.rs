//! A resource's records, for reading only.

use std::sync::Arc;

use coracle_storage::{At, Collection, Entry, Error, Page, Revision, Selection, Start, Watch};

use crate::Endpoint;

/// For a reader that needs keys and revisions more than objects. The methods are those of the store's collection.
#[derive(Clone)]
pub struct Stored(pub(crate) Collection);

impl Endpoint {
    pub fn stored(&self) -> &Stored {
        &self.served.stored
    }
}

impl Stored {
    pub fn get(
        &self,
        key: &str,
        not_older_than: Option<Revision>,
    ) -> impl Future<Output = Result<Option<Arc<Entry>>, Error>> {
        self.0.get(key, not_older_than)
    }

    pub fn list(
        &self,
        selection: &Selection,
        at: At,
        limit: Option<usize>,
    ) -> impl Future<Output = Result<Page, Error>> {
        self.0.list(selection, at, limit)
    }

    pub fn watch(&self, selection: Selection, start: Start) -> impl Future<Output = Result<Watch, Error>> {
        self.0.watch(selection, start)
    }

    pub fn last_change(&self) -> impl Future<Output = Result<Revision, Error>> {
        self.0.last_change()
    }

    pub fn last_major_change(&self) -> impl Future<Output = Result<Revision, Error>> {
        self.0.last_major_change()
    }
}
