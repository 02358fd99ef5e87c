//! One informer for all who need a kind, with indexes.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Weak};

use coracle_registry::{ApiError, Endpoint, Object};
use coracle_runtime::Runtime;
use coracle_runtime::informer::{Informer, Subscription};
use coracle_schema::{Text, Value};
use coracle_storage::Entry;
use parking_lot::{Mutex, RwLock};

use crate::{Digest, Document, Index, Interner, Kind, Meta};

/// Told the old digest and the new one. It returns false once it wants no more.
type Listener<T> = Box<dyn Fn(Option<&Arc<T>>, Option<&Arc<T>>) -> bool + Send + Sync>;
/// By the index, the value in it, and the object's key.
type Indexes<T> = BTreeMap<(Index, Text, Text), Arc<T>>;

/// Cheap to clone.
pub struct Shared<T> {
    informer: Informer<T>,
    indexes: Arc<RwLock<Indexes<T>>>,
    /// The informer's task owns them, since they may hold other informers.
    listeners: Weak<Mutex<Vec<Listener<T>>>>,
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared { informer: self.informer.clone(), indexes: self.indexes.clone(), listeners: self.listeners.clone() }
    }
}

fn places<T: Digest>(digest: &T) -> impl Iterator<Item = (Index, Text, Text)> {
    let meta = digest.meta();
    let controller = meta.controller.as_ref().map_or_else(|| meta.namespace().into(), |owner| owner.uid.clone());
    let places = digest.places().into_iter().chain([(Index::Controller, controller)]);
    places.map(|(index, value)| (index, value, meta.key.clone()))
}

fn found<'a, T>(indexes: &'a Indexes<T>, index: Index, value: &'a str) -> impl Iterator<Item = &'a Arc<T>> {
    let from = indexes.range((index, value.into(), Text::new())..);
    from.take_while(move |((own, under, _), _)| *own == index && under == value).map(|(_, digest)| digest)
}

fn read<T: Digest>(endpoint: &Endpoint, kind: &'static Kind, entry: &Arc<Entry>) -> Result<Document, ApiError> {
    if !T::reads_only_metadata(kind) {
        return crate::read(endpoint, kind, entry.clone());
    }
    let metadata: Value = Object::Stored(entry.clone()).metadata()?;
    let mut document = Document::new(kind, [("metadata", metadata)].into_iter().collect());
    document.meta.revision = entry.revision().get();
    Ok(document)
}

impl<T: Digest> Shared<T> {
    pub(crate) fn start(runtime: &Runtime, endpoint: Endpoint, kind: &'static Kind) -> Self {
        let (indexes, listeners) = (Arc::<RwLock<Indexes<T>>>::default(), Arc::<Mutex<Vec<Listener<T>>>>::default());
        let (kept, told, interner) = (indexes.clone(), listeners.clone(), Mutex::new(Interner::default()));
        let digest = move |endpoint: &Endpoint, entry: &Arc<Entry>| {
            let document = T::wants(kind, entry).then(|| read::<T>(endpoint, kind, entry)).transpose()?;
            Ok(document.map(|document| T::read(&document, &mut interner.lock())))
        };
        let subscription = Subscription::unparsed("control-plane", endpoint, digest).on_change(move |_, old, new| {
            let mut indexes = kept.write();
            old.into_iter().flat_map(|old| places(&**old)).for_each(|place| drop(indexes.remove(&place)));
            indexes.extend(new.into_iter().flat_map(|new| places(&**new).map(|place| (place, new.clone()))));
            drop(indexes);
            told.lock().retain(|listener| listener(old, new));
        });
        Shared { informer: subscription.start(runtime), indexes, listeners: Arc::downgrade(&listeners) }
    }

    /// Tells `listener` of each object that there is, and then of each change, until `runtime` stops. It may hear of a
    /// change twice, but never out of order. It must be quick.
    pub fn listen(
        &self,
        runtime: &Runtime,
        listener: impl Fn(Option<&Arc<T>>, Option<&Arc<T>>) + Send + Sync + 'static,
    ) {
        let (Some(listeners), stopping) = (self.listeners.upgrade(), runtime.stopping.clone()) else { return };
        let mut listeners = listeners.lock();
        self.all().iter().for_each(|digest| listener(None, Some(digest)));
        listeners.push(Box::new(move |old, new| {
            listener(old, new);
            !stopping.is_cancelled()
        }));
    }

    /// Waits until it has every write that was acknowledged before this call.
    pub async fn synced(&self) -> Result<&Self, ApiError> {
        self.informer.synced().await.map(|()| self)
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        self.informer.get(key)
    }

    pub fn count(&self) -> usize {
        self.informer.items().len()
    }

    /// In the order of their keys, as are those of the other lookups.
    pub fn all(&self) -> Vec<Arc<T>> {
        self.filter("", |_| true)
    }

    /// Those in a namespace, or in all if that is empty, that are `wanted`.
    pub fn filter(&self, namespace: &str, wanted: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        let (items, prefix) = (self.informer.items(), crate::key(namespace, ""));
        let from = items.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        let inside = from.take_while(|(key, _)| key.starts_with(&prefix)).map(|(_, digest)| digest);
        inside.filter(|digest| wanted(digest)).cloned().collect()
    }

    pub fn find(&self, index: Index, value: &str) -> Vec<Arc<T>> {
        found(&self.indexes.read(), index, value).cloned().collect()
    }

    /// Those under whichever of the `values` has fewest.
    pub fn find_fewest(&self, index: Index, values: &[Text]) -> Vec<Arc<T>> {
        let indexes = self.indexes.read();
        let mut rests: Vec<_> = values.iter().map(|value| (value, found(&indexes, index, value))).collect();
        while !rests.is_empty() {
            if let Some(value) = rests.iter_mut().find_map(|(value, rest)| rest.next().is_none().then_some(*value)) {
                return found(&indexes, index, value).cloned().collect();
            }
        }
        Vec::new()
    }

    /// Those that `owner` controls, and then those without a controller that it `may_adopt`.
    pub fn family(&self, owner: &Meta, may_adopt: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        let (indexes, namespace) = (self.indexes.read(), owner.namespace());
        let own = found(&indexes, Index::Controller, &owner.uid)
            .filter(|digest| digest.meta().namespace() == namespace && digest.meta().controller.is_some());
        let orphans = found(&indexes, Index::Controller, namespace);
        own.chain(orphans.filter(|digest| digest.meta().controller.is_none() && may_adopt(digest))).cloned().collect()
    }
}
