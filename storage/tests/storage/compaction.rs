//! Compaction by the clock, and what it leaves on disk.

use std::time::Duration;

use coracle_storage::{At, Selection};

use crate::rig::*;

#[tokio::test]
async fn the_floor_reaches_the_present_and_then_nothing_is_written() {
    let mut options = Cache::On.options();
    options.compaction_interval = Duration::from_millis(10);
    let rig = Rig::new(options).await;
    for value in ["red", "blue"] {
        let revision = rig.put("a", value).await;
        until(|| rig.store.stats().floor == revision).await;
    }
    let settled = rig.store.stats().disk_bytes;
    rig.compact(2).await;
    rig.compact(3).await;
    // Only time can show that nothing happens.
    tokio::time::sleep(5 * rig.options.compaction_interval).await;
    let stats = rig.store.stats();
    assert_eq!((stats.disk_bytes, stats.floor.get()), (settled, 3));
    assert_eq!(rig.all(At::Present).await, ["a=blue@3"]);
}

#[tokio::test]
async fn only_the_present_state_is_left_of_a_long_history() {
    let rig = Rig::new(Cache::Off.options()).await;
    rig.fill((0..1500).map(|number| format!("k{number}")), "red").await;
    let doomed = rig.things.list(&Selection::all(), At::Present, None).await.unwrap().entries;
    let deletes = doomed.iter().map(|entry| rig.things.delete(entry.key(), entry.revision()));
    futures_util::future::try_join_all(deletes).await.unwrap();
    let hour = Some(Duration::from_secs(3600));
    rig.things.create("kept", bytes("red"), hour).await.unwrap();
    rig.compact(rig.put("kept", "blue").await.get()).await;
    rig.store.close().await;

    let db = rocksdb::DB::open_for_read_only(&rocksdb::Options::default(), rig.dir.path(), false).unwrap();
    let tags: String = db.iterator(rocksdb::IteratorMode::Start).map(|pair| char::from(pair.unwrap().0[0])).collect();
    assert_eq!(tags, "ckmmo", "a count, a mark, the floor, the revision and one object");
}
