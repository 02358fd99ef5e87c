//! Lets the writers of one thing take turns, instead of racing for it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tokio::sync::{Mutex, MutexGuard};

/// `N` locks for any number of keys, so two keys may share one.
pub struct Turns<const N: usize>([Mutex<()>; N]);

impl<const N: usize> Default for Turns<N> {
    fn default() -> Self {
        Turns(std::array::from_fn(|_| Mutex::new(())))
    }
}

impl<const N: usize> Turns<N> {
    pub async fn take(&self, key: &str) -> MutexGuard<'_, ()> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
        self.0[hash as usize % N].lock().await
    }
}
