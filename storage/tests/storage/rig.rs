//! A store in a temporary directory or in an etcd of its own, and short ways to say what it holds.

use std::fmt::Debug;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_storage::{
    At, Attributes, Collection, CollectionStats, Describe, Entry, Error, Event, Options, Page, Revision, Selection,
    Start, Store, Watch,
};
use tempfile::TempDir;

use crate::etcd_process::Etcd;

const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cache {
    On,
    Off,
    /// Holds about ten small objects and two changes, so reads keep falling off its edge.
    Tiny,
}

impl Cache {
    pub fn options(self) -> Options {
        let mut options = Options::default();
        options.compaction_interval = Duration::ZERO;
        match self {
            Self::On => {}
            Self::Off => options.watch_cache = false,
            Self::Tiny => options.cache_bytes = 6000,
        }
        options
    }
}

/// Runs each `async fn(Rig)` on both backends, with the cache on, off and tiny.
macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        $(mod $name {
            scenarios!(@run $name new: cache_on On, cache_off Off, cache_tiny Tiny);
            scenarios!(@run $name on_etcd: etcd_cache_on On, etcd_cache_off Off, etcd_cache_tiny Tiny);
        })*
    };
    (@run $name:ident $rig:ident: $($test:ident $cache:ident),*) => {
        $(#[tokio::test]
        async fn $test() {
            super::$name(crate::rig::Rig::$rig(crate::rig::Cache::$cache.options()).await).await;
        })*
    };
}

/// Reads values such as `red n1 anything`: the label `colour`, then the field `node`. One that ends
/// with ` marked` is being deleted.
/// A strict one refuses values that start with `?`, and panics on those that start with `!`.
pub struct Words {
    pub strict: bool,
}

impl Describe for Words {
    fn describe(&self, _: &str, value: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>> {
        match value.first() {
            Some(b'?') if self.strict => return Err("not words".into()),
            Some(b'!') if self.strict => panic!("a bug in the decoder"),
            _ => {}
        }
        let mut words = value.split(|byte| *byte == b' ');
        let mut pair =
            |name: &str| words.next().map(|word| (name.to_owned(), String::from_utf8_lossy(word).into_owned()));
        Ok(Attributes::new(pair("colour"), pair("node")).being_deleted(value.ends_with(b" marked")))
    }

    fn indexed_field(&self) -> Option<&str> {
        Some("node")
    }
}

pub fn coloured(selection: Selection, colour: &'static str) -> Selection {
    selection.filter(Arc::new(move |entry| entry.attributes().label("colour") == Some(colour)))
}

pub struct Rig {
    pub store: Store,
    pub things: Collection,
    pub options: Options,
    /// Unused on etcd.
    pub dir: TempDir,
    pub etcd: Option<Etcd>,
}

impl Rig {
    pub async fn new(options: Options) -> Self {
        Self::open(TempDir::new().unwrap(), options).await
    }

    pub async fn on_etcd(options: Options) -> Self {
        Self::attach(TempDir::new().unwrap(), Some(Etcd::start().await), options).await
    }

    /// An empty one with the same backend and options.
    pub async fn another(&self) -> Self {
        let options = self.options.clone();
        if self.etcd.is_some() { Self::on_etcd(options).await } else { Self::new(options).await }
    }

    pub async fn open(dir: TempDir, options: Options) -> Self {
        Self::attach(dir, None, options).await
    }

    /// Another handle to the data, for when `store` is closed.
    pub async fn reopen(&self) -> Store {
        open(&self.dir, self.etcd.as_ref(), &self.options).await
    }

    async fn attach(dir: TempDir, etcd: Option<Etcd>, options: Options) -> Self {
        let store = open(&dir, etcd.as_ref(), &options).await;
        let rig =
            Self { things: store.collection("things", Arc::new(Words { strict: true })), store, options, dir, etcd };
        // The cache loads in the background. Without this wait, a short scenario could be over before it has.
        rig.things.get("", None).await.unwrap();
        if rig.options.watch_cache && rig.options.cache_bytes == Options::default().cache_bytes {
            until(|| rig.stats().cached).await;
        }
        rig
    }

    pub async fn restart(self) -> Self {
        self.store.close().await;
        Self::attach(self.dir, self.etcd, self.options).await
    }

    /// Goes on from what a killed process would leave.
    pub async fn crash(self) -> Self {
        let image = copy_of(self.dir.path());
        self.store.close().await;
        Self::attach(image, self.etcd, self.options).await
    }

    pub fn collection(&self, name: &str) -> Collection {
        self.store.collection(name, Arc::new(Words { strict: true }))
    }

    pub fn stats(&self) -> CollectionStats {
        self.store.stats().collections.into_iter().find(|stats| stats.name == "things").unwrap()
    }

    pub async fn put(&self, key: &str, value: &str) -> Revision {
        put(&self.things, key, value).await
    }

    /// Creates many keys at once.
    pub async fn fill(&self, keys: impl Iterator<Item = String>, value: &str) {
        let creates = keys.map(|key| async move { self.things.create(&key, bytes(value), None).await });
        futures_util::future::try_join_all(creates).await.unwrap();
    }

    pub async fn remove(&self, key: &str) -> Revision {
        let entry = self.things.get(key, None).await.unwrap().unwrap();
        self.things.delete(key, entry.revision()).await.unwrap()
    }

    pub async fn compact(&self, revision: u64) {
        self.store.compact(Revision::new(revision)).await.unwrap();
    }

    pub async fn all(&self, at: At) -> Vec<String> {
        entries(&self.things.list(&Selection::all(), at, None).await.unwrap())
    }

    pub async fn watch(&self, selection: Selection, start: Start) -> Watch {
        self.things.watch(selection, start).await.unwrap()
    }
}

async fn open(dir: &TempDir, etcd: Option<&Etcd>, options: &Options) -> Store {
    match etcd {
        Some(etcd) => Store::connect(&etcd.options("/registry"), options.clone()).await.unwrap(),
        None => Store::open(dir.path(), options.clone()).await.unwrap(),
    }
}

pub async fn put(collection: &Collection, key: &str, value: &str) -> Revision {
    let written = match collection.get(key, None).await.unwrap() {
        Some(old) => collection.update(key, old.revision(), bytes(value), None).await,
        None => collection.create(key, bytes(value), None).await,
    };
    written.unwrap().revision()
}

/// The files of a store, as they are at one moment even if RocksDB is merging tables meanwhile.
pub fn copy_of(dir: &Path) -> TempDir {
    let listing = || {
        let files = fs::read_dir(dir).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name(), file.metadata().map(|metadata| metadata.len()).ok())).collect::<Vec<_>>()
    };
    loop {
        let (copy, files) = (TempDir::new().unwrap(), listing());
        if files.iter().all(|(name, _)| fs::copy(dir.join(name), copy.path().join(name)).is_ok()) && files == listing()
        {
            return copy;
        }
    }
}

pub fn bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

pub fn after(revision: u64) -> Start {
    Start::After(Revision::new(revision))
}

pub fn exact(revision: u64) -> At {
    At::Exact(Revision::new(revision))
}

/// `key=value@revision`
pub fn show(entry: &Entry) -> String {
    format!("{}={}@{}", entry.key(), String::from_utf8_lossy(entry.value()), entry.revision())
}

pub fn entries(page: &Page) -> Vec<String> {
    page.entries.iter().map(|entry| show(entry)).collect()
}

pub fn show_event(event: &Event) -> String {
    match event {
        Event::Added(entry) => format!("+{}", show(entry)),
        Event::Modified(entry) => format!("~{}", show(entry)),
        Event::Deleted { entry, revision } => format!("-{} at {revision}", show(entry)),
        Event::InitialStateEnd(revision) => format!("end {revision}"),
        other => panic!("unknown event {other:?}"),
    }
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, future).await.expect("the deadline passed")
}

pub async fn until(condition: impl Fn() -> bool) {
    soon(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    })
    .await;
}

/// Reads batches until there are at least `count` events.
pub async fn events(watch: &mut Watch, count: usize) -> Vec<String> {
    let mut events = Vec::new();
    while events.len() < count {
        let batch = soon(watch.next()).await.unwrap();
        assert!(!batch.is_empty());
        events.extend(batch.iter().map(show_event));
    }
    events
}

pub async fn expect(watch: &mut Watch, expected: &[&str]) {
    assert_eq!(events(watch, expected.len()).await, expected);
}

/// The error's variant and numbers, such as `Expired 2 5`.
#[track_caller]
pub fn failure<T: Debug>(outcome: Result<T, Error>) -> String {
    match outcome.unwrap_err() {
        Error::Expired { requested, floor } => format!("Expired {requested} {floor}"),
        Error::TooLarge { requested, present } => format!("TooLarge {requested} {present}"),
        Error::Undecodable { key, revision, .. } => format!("Undecodable {key} {revision}"),
        other => format!("{other:?}"),
    }
}
