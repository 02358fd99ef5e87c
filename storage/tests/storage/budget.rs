//! What the cache shares, and that it keeps to its budget.

use std::sync::Arc;

use coracle_storage::{At, Entry, Selection, Slot, Start};

use crate::rig::*;

fn encoded(entry: &Entry, slot: u8, text: &str) -> bytes::Bytes {
    entry.encoded(Slot { form: slot, edition: 0 }, || Ok::<_, ()>(bytes(text))).unwrap()
}

#[tokio::test]
async fn readers_share_an_entry_and_its_encodings() {
    let rig = Rig::new(Cache::On.options()).await;
    let written = rig.things.create("a", bytes("red"), None).await.unwrap();
    let read = rig.collection("things").get("a", None).await.unwrap().unwrap();
    assert!(Arc::ptr_eq(&written, &read));

    let before = rig.store.stats().cache_bytes;
    assert_eq!(written.encoded(Slot { form: 0, edition: 0 }, || Err("failed")), Err("failed"));
    assert_eq!(
        written.encoded(Slot { form: 0, edition: 0 }, || Ok::<_, ()>(encoded(&written, 1, "first"))).unwrap(),
        "first"
    );
    assert_eq!([encoded(&read, 0, "x"), encoded(&read, 1, "x"), encoded(&read, 2, "x")], ["first", "first", "x"]);
    assert!(rig.store.stats().cache_bytes > before);

    drop((written, read));
    rig.compact(rig.remove("a").await.get()).await;
    assert_eq!(rig.store.stats().cache_bytes, 0);
}

#[tokio::test]
async fn a_collection_that_outgrows_the_budget_is_left_to_the_backend() {
    let rig = Rig::new(Cache::Tiny.options()).await;
    until(|| rig.stats().cached).await;
    let small = rig.collection("small");
    put(&small, "a", "red").await;
    until(|| rig.store.stats().collections.iter().all(|collection| collection.cached)).await;
    let _idle = rig.watch(Selection::all(), Start::Present).await;
    let mut held = Vec::new();
    for number in 0..40 {
        let entry = rig.things.create(&format!("k{number}"), bytes("red"), None).await.unwrap();
        encoded(&entry, 0, &"x".repeat(500));
        held.push(entry);
        assert!(rig.store.stats().cache_bytes <= rig.options.cache_bytes);
    }
    let cached: Vec<_> = rig.store.stats().collections.into_iter().filter(|c| c.cached).map(|c| c.name).collect();
    assert_eq!(cached, ["small"]);
    assert_eq!(rig.all(At::Present).await.len(), 40);
}

#[tokio::test]
async fn a_cache_that_is_off_holds_nothing() {
    let rig = Rig::new(Cache::Off.options()).await;
    let _idle = rig.watch(Selection::all(), Start::Present).await;
    let entry = rig.things.create("a", bytes("red"), None).await.unwrap();
    assert_eq!([encoded(&entry, 0, "first"), encoded(&entry, 0, "second")], ["first", "second"]);
    assert_eq!((rig.store.stats().cache_bytes, rig.stats().cached), (0, false));
}

#[tokio::test]
async fn changes_stay_in_memory_only_until_every_watcher_has_read_them() {
    let rig = Rig::new(Cache::On.options()).await;
    let mut noise = fastrand::Rng::with_seed(1);
    let mut change = async |times| {
        for _ in 0..times {
            rig.put("a", &std::iter::repeat_with(|| noise.alphanumeric()).take(50_000).collect::<String>()).await;
        }
    };
    let mut slow = rig.watch(Selection::all(), Start::Present).await;
    change(40).await;
    assert!(rig.store.stats().cache_bytes > 2_000_000);
    let seen = events(&mut slow, 40).await;

    drop(slow);
    change(4).await;
    assert!(rig.store.stats().cache_bytes < 1_000_000);
    assert!(events(&mut rig.watch(Selection::all(), after(1)).await, 40).await[..40] == seen);
}
