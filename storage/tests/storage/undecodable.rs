//! Records that an earlier release stored and this one cannot read.

use std::sync::Arc;

use coracle_storage::{At, Revision, Selection, Start};

use crate::rig::*;

scenarios!(a_bad_record_fails_the_reads_that_reach_it_and_can_be_deleted);

async fn a_bad_record_fails_the_reads_that_reach_it_and_can_be_deleted(rig: Rig) {
    rig.store.close().await;
    let lenient = rig.reopen().await;
    let things = lenient.collection("things", Arc::new(Words { strict: false }));
    for (key, value) in [("a/good", "red"), ("b/bad", "?"), ("c/worse", "!")] {
        put(&things, key, value).await;
    }
    lenient.close().await;
    let rig = rig.restart().await;

    let all = Selection::all();
    assert_eq!(failure(rig.things.get("b/bad", None).await), "Undecodable b/bad 3");
    assert_eq!(failure(rig.things.get("c/worse", None).await), "Undecodable c/worse 4");
    assert_eq!(failure(rig.things.list(&all, At::Present, None).await), "Undecodable b/bad 3");
    assert_eq!(entries(&rig.things.list(&all, At::Present, Some(1)).await.unwrap()), ["a/good=red@2"]);
    for start in [after(1), Start::InitialState { not_older_than: None }] {
        let mut watch = rig.watch(all.clone(), start).await;
        expect(&mut watch, &["+a/good=red@2"]).await;
        assert_eq!(failure(soon(watch.next()).await), "Undecodable b/bad 3");
    }

    let mut elsewhere = rig.watch(Selection::prefix("a/"), after(2)).await;
    let mut indexed = rig.watch(all.indexed("node", "n1"), Start::Present).await;
    rig.things.delete("c/worse", Revision::new(4)).await.unwrap();
    rig.things.update("b/bad", Revision::new(3), bytes("red"), None).await.unwrap();
    rig.put("a/good", "blue").await;
    assert_eq!(rig.all(At::Present).await, ["a/good=blue@7", "b/bad=red@6"]);
    expect(&mut elsewhere, &["~a/good=blue@7"]).await;
    assert_eq!(failure(soon(indexed.next()).await), "Undecodable c/worse 4");
}
