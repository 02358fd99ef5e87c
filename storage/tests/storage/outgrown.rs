//! Collections that are larger than the cache's budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use coracle_storage::{At, Attributes, Collection, Describe, Options, Selection, Slot, Start};

use crate::rig::*;

const OBJECTS: usize = 300;

/// Counts the values that it is shown.
#[derive(Default)]
struct Counting {
    described: AtomicUsize,
    confidential: bool,
}

impl Describe for Counting {
    fn describe(&self, key: &str, value: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>> {
        self.described.fetch_add(1, Relaxed);
        Words { strict: true }.describe(key, value)
    }

    fn indexed_field(&self) -> Option<&str> {
        Some("node")
    }

    fn is_confidential(&self) -> bool {
        self.confidential
    }
}

/// 4 KiB that do not compress by themselves, after a colour and one of 30 nodes.
fn value(number: usize, seed: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let words: Vec<String> = (0..16).map(|_| (0..128).map(|_| rng.alphanumeric()).collect()).collect();
    format!("{} n{} {}", ["red", "blue"][number % 7 % 2], number % 30, [words.concat(), words.concat()].concat())
}

fn budget(bytes: usize) -> Options {
    let mut options = Cache::On.options();
    options.cache_bytes = bytes;
    options
}

async fn filled(rig: &Rig, describe: Arc<Counting>, seed: fn(usize) -> usize) -> Collection {
    let large = rig.store.collection("large", describe);
    large.get("", None).await.unwrap();
    until(|| rig.store.stats().collections.iter().all(|collection| collection.cached)).await;
    for number in 0..OBJECTS {
        large.create(&format!("k{number:03}"), bytes(&value(number, seed(number))), None).await.unwrap();
    }
    large
}

/// Every page and token of some lists, the initial state of their watches, and some gets.
async fn answers(large: &Collection) -> Vec<String> {
    let mut answers = Vec::new();
    let red = |_: &str, attributes: &Attributes| attributes.label("colour") == Some("red");
    let (all, last) = (Selection::all, Selection::all().matching(|key, _| key.ends_with("99")));
    for selection in [all(), all().indexed("node", "n29"), all().indexed("node", "n3"), all().matching(red), last] {
        let mut at = Some(At::Present);
        while let Some(position) = at {
            let page = large.list(&selection, position, Some(5)).await.unwrap();
            answers.extend(entries(&page).into_iter().chain([format!("{:?} {:?}", page.next, page.remaining)]));
            at = page.next.map(At::Continue);
        }
        let mut watch = large.watch(selection, Start::InitialState { not_older_than: None }).await.unwrap();
        while answers.last().is_none_or(|last| !last.starts_with("end")) {
            answers.extend(events(&mut watch, 1).await);
        }
    }
    for key in ["k000", "k150", "k299"] {
        answers.push(show(&large.get(key, None).await.unwrap().unwrap()));
    }
    answers
}

#[tokio::test]
async fn values_that_do_not_fit_are_fetched_and_not_described_again() {
    let (off, tight) = (Rig::new(Cache::Off.options()).await, Rig::new(budget(600 << 10)).await);
    let uncached = off.collection("large");
    for number in 0..OBJECTS {
        put(&uncached, &format!("k{number:03}"), &value(number, number)).await;
    }
    let counting = Arc::new(Counting::default());
    let large = filled(&tight, counting.clone(), |number| number).await;
    assert_eq!(answers(&large).await, answers(&uncached).await);
    assert_eq!(counting.described.load(Relaxed), OBJECTS);
    assert!(tight.store.stats().cache_bytes <= tight.options.cache_bytes);

    // A change to an object whose value is gone still has both its states.
    let mut watch = large.watch(Selection::all().indexed("node", "n29"), Start::Present).await.unwrap();
    put(&large, "k299", "red n0").await;
    expect(&mut watch, &[&format!("-k299={}@301 at 302", value(299, 299))]).await;

    put(&uncached, "k299", "red n0").await;
    let tight = tight.restart().await;
    let large = tight.collection("large");
    large.get("", None).await.unwrap();
    until(|| tight.store.stats().collections.iter().all(|collection| collection.cached)).await;
    assert_eq!(answers(&large).await, answers(&uncached).await);
}

#[tokio::test]
async fn values_that_are_alike_take_little_room_unless_they_are_confidential() {
    for confidential in [false, true] {
        let rig = Rig::new(Cache::On.options()).await;
        let large = filled(&rig, Arc::new(Counting { confidential, ..Counting::default() }), |_| 0).await;
        rig.compact(OBJECTS as u64 + 1).await;
        let each = rig.store.stats().cache_bytes / OBJECTS;
        assert!(if confidential { each > 4096 } else { each < 600 }, "{each}");

        let entry = large.get("k007", None).await.unwrap().unwrap();
        assert_eq!((entry.value_len(), entry.value()), (value(7, 0).len(), &bytes(&value(7, 0))));
        entry.encoded(Slot { form: 0, edition: 0 }, || Ok::<_, ()>(bytes(&value(0, 1)))).unwrap();
        assert_eq!(
            large.get("k007", None).await.unwrap().unwrap().encoded(Slot { form: 0, edition: 0 }, || Err(())),
            Ok(bytes(&value(0, 1)))
        );
    }
}
