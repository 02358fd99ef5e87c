//! Keys with a time to live.

use std::time::Duration;

use coracle_storage::{At, Selection};

use crate::rig::*;

scenarios!(expiry_is_a_delete_and_outlives_the_process, an_update_replaces_the_time_to_live, many_keys_expire_at_once);

const SHORT: Option<Duration> = Some(Duration::from_millis(300));

async fn expiry_is_a_delete_and_outlives_the_process(rig: Rig) {
    rig.things.create("late", bytes("red"), Some(Duration::MAX)).await.unwrap();
    rig.things.create("soon", bytes("red"), SHORT).await.unwrap();
    let rig = rig.crash().await;
    expect(&mut rig.watch(Selection::all(), after(3)).await, &["-soon=red@3 at 4"]).await;
    assert_eq!(rig.all(At::Present).await, ["late=red@2"]);
}

async fn an_update_replaces_the_time_to_live(rig: Rig) {
    let created = rig.things.create("kept", bytes("red"), Some(Duration::from_secs(2))).await.unwrap();
    rig.things.update("kept", created.revision(), bytes("blue"), None).await.unwrap();
    let lasting = rig.put("gone", "red").await;
    rig.things.update("gone", lasting, bytes("blue"), Some(Duration::from_secs(2))).await.unwrap();
    expect(&mut rig.watch(Selection::all(), after(5)).await, &["-gone=blue@5 at 6"]).await;
    assert_eq!(rig.all(At::Present).await, ["kept=blue@3"]);
}

async fn many_keys_expire_at_once(rig: Rig) {
    let keys: Vec<_> = (0..600).map(|number| format!("k{number}")).collect();
    let creates = keys.iter().map(|key| rig.things.create(key, bytes("red"), SHORT));
    futures_util::future::try_join_all(creates).await.unwrap();
    until(|| rig.stats().objects == 0).await;
    // In etcd, keys that expire together share a revision.
    let least = if rig.etcd.is_some() { 602 } else { 1201 };
    assert!((least..=1201).contains(&rig.store.revision().await.unwrap().get()));
}
