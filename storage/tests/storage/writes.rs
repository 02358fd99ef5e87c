//! Compare-and-swap on single keys.

use bytes::Bytes;
use coracle_storage::{At, Error, Revision, Selection, Start};
use futures_util::FutureExt;

use crate::rig::*;

scenarios!(
    each_write_takes_one_revision_of_the_whole_store,
    refused_and_empty_writes_take_no_revision,
    any_key_keeps_its_place_in_byte_order,
    an_abandoned_write_is_committed_and_announced,
    a_closed_store_refuses_everything,
);

async fn each_write_takes_one_revision_of_the_whole_store(rig: Rig) {
    assert_eq!(rig.store.revision().await.unwrap().get(), 1);
    let entry = rig.things.create("a", bytes("red n1"), None).await.unwrap();
    assert_eq!(show(&entry), "a=red n1@2");
    let attributes = entry.attributes();
    assert_eq!((attributes.label("colour"), attributes.field("node")), (Some("red"), Some("n1")));
    assert_eq!((attributes.field("colour"), attributes.label("node")), (None, None));

    assert_eq!(put(&rig.collection("thing"), "a", "other").await.get(), 3);
    assert_eq!(rig.put("a", "").await.get(), 4);
    assert_eq!(rig.all(At::Present).await, ["a=@4"]);
    assert_eq!(rig.stats().objects, 1);
    assert_eq!(rig.remove("a").await.get(), 5);
    assert!(rig.things.get("a", None).await.unwrap().is_none());
    assert_eq!(rig.stats().objects, 0);
    assert!(rig.store.stats().disk_bytes > 0);
}

async fn refused_and_empty_writes_take_no_revision(rig: Rig) {
    let stale = rig.put("a", "red").await;
    let latest = rig.put("a", "blue").await;
    let things = &rig.things;
    assert_eq!(failure(things.create("a", bytes("blue"), None).await), "AlreadyExists");
    assert_eq!(failure(things.update("a", stale, bytes("blue"), None).await), "Conflict");
    assert_eq!(failure(things.delete("a", stale).await), "Conflict");
    assert_eq!(failure(things.update("b", latest, bytes("red"), None).await), "NotFound");
    assert_eq!(failure(things.delete("b", latest).await), "NotFound");
    assert_eq!(failure(things.create("b", bytes("?"), None).await), "Undecodable b 0");
    assert!(matches!(things.create("b", Bytes::from(vec![0; 16 << 20]), None).await, Err(Error::Oversized { .. })));
    assert_eq!(things.update("a", latest, bytes("blue"), None).await.unwrap().revision(), latest);
    assert_eq!(rig.store.revision().await.unwrap(), latest);
    rig.store.health().unwrap();
}

async fn any_key_keeps_its_place_in_byte_order(rig: Rig) {
    let keys = ["", "\0", "a", "a\0", "a\0\0", "a\u{1}", "a\u{2}", "a-b/x", "a/x", "a0/x", "é", "\u{10ffff}"];
    for key in keys.iter().rev() {
        rig.put(key, key).await;
    }
    let (mut seen, mut at) = (Vec::new(), Some(At::Present));
    while let Some(position) = at {
        let page = rig.things.list(&Selection::all(), position, Some(1)).await.unwrap();
        seen.extend(page.entries.iter().map(|entry| entry.key().to_owned()));
        at = page.next.map(|token| At::Continue(token.to_string().parse().unwrap()));
    }
    assert_eq!(seen, keys);
    for key in keys {
        assert_eq!(rig.things.get(key, None).await.unwrap().unwrap().value(), key);
    }
}

async fn an_abandoned_write_is_committed_and_announced(rig: Rig) {
    let mut watch = rig.watch(Selection::all(), Start::Present).await;
    drop(tokio::task::unconstrained(rig.things.create("a", bytes("red"), None)).now_or_never());
    expect(&mut watch, &["+a=red@2"]).await;
    assert_eq!(rig.crash().await.all(At::Present).await, ["a=red@2"]);
}

async fn a_closed_store_refuses_everything(rig: Rig) {
    let mut watch = rig.watch(Selection::all(), Start::Present).await;
    let ahead = rig.things.get("a", Some(Revision::new(9)));
    let (waiting, ahead, ()) = soon(async { tokio::join!(watch.next(), ahead, rig.store.close()) }).await;
    assert_eq!([failure(waiting), failure(ahead)], ["Closed", "Closed"]);
    assert_eq!(failure(rig.things.create("a", bytes("red"), None).await), "Closed");
    assert_eq!(failure(rig.things.list(&Selection::all(), At::Present, None).await), "Closed");
    assert_eq!(failure(rig.things.watch(Selection::all(), Start::Present).await.map(drop)), "Closed");
    assert_eq!(failure(rig.store.health()), "Closed");
    soon(rig.store.close()).await;
}
