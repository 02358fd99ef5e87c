//! What a controller remembers of each object, beyond what the store says. A restart forgets it, so it may only delay.

use std::sync::Arc;

use coracle_cluster::Meta;
use coracle_schema::Text;
use foldhash::HashMap;
use parking_lot::Mutex;

/// By the object's key, with its uid. Clones share it.
pub(crate) struct Memory<T>(Arc<Mutex<HashMap<Text, (Text, T)>>>);

impl<T> Clone for Memory<T> {
    fn clone(&self) -> Self {
        Memory(self.0.clone())
    }
}

impl<T: Default> Memory<T> {
    pub(crate) fn new() -> Self {
        Memory(Arc::default())
    }

    /// A namesake starts with nothing.
    pub(crate) fn with<R>(&self, object: &Meta, read: impl FnOnce(&mut T) -> R) -> R {
        let mut all = self.0.lock();
        let known = all.entry(object.key.clone()).or_insert_with(|| (object.uid.clone(), T::default()));
        if known.0 != object.uid {
            *known = (object.uid.clone(), T::default());
        }
        read(&mut known.1)
    }

    pub(crate) fn forget(&self, key: &str) -> Option<T> {
        self.0.lock().remove(key).map(|(_, remembered)| remembered)
    }
}
