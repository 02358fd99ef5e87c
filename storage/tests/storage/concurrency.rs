//! Many writers and readers at once, on runtimes of their own, as an HTTP server's workers are.

use std::collections::BTreeMap;
use std::thread;

use coracle_storage::{At, Collection, Error, Event, Selection, Start};
use futures_util::future::join_all;

use crate::rig::*;

scenarios!(racing_increments_all_land_in_order, one_of_many_creates_wins, lists_and_watches_agree_under_compaction);

/// Runs `work` on a new thread with a new runtime.
async fn elsewhere<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> T {
    let (to, outcome) = tokio::sync::oneshot::channel();
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        to.send(runtime.block_on(work())).ok()
    });
    soon(outcome).await.expect("the thread panicked")
}

async fn increment(things: &Collection) {
    loop {
        let old = things.get("counter", None).await.unwrap().unwrap();
        let count: u32 = str::from_utf8(old.value()).unwrap().parse().unwrap();
        match things.update("counter", old.revision(), bytes(&(count + 1).to_string()), None).await {
            Err(Error::Conflict) => {}
            written => {
                let written = written.unwrap().revision();
                return assert!(things.get("counter", None).await.unwrap().unwrap().revision() >= written);
            }
        }
    }
}

async fn racing_increments_all_land_in_order(rig: Rig) {
    rig.put("counter", "0").await;
    let mut watch = rig.watch(Selection::all(), Start::Present).await;
    let writers = (0..4).map(|_| rig.things.clone()).map(|things| {
        elsewhere(async move || {
            for _ in 0..25 {
                increment(&things).await;
            }
        })
    });
    let (_, seen) = tokio::join!(join_all(writers), events(&mut watch, 100));
    assert_eq!(seen, (1..=100).map(|count| format!("~counter={count}@{}", count + 2)).collect::<Vec<_>>());
}

async fn one_of_many_creates_wins(rig: Rig) {
    let outcomes = join_all((0..50).map(|_| rig.things.create("a", bytes("red"), None))).await;
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(Error::AlreadyExists))).count(), 49);
    assert_eq!(rig.all(At::Present).await, ["a=red@2"]);
    assert_eq!(rig.stats().objects, 1);
}

/// Lists and watches as an informer does, until the key `done` exists.
async fn mirror(things: Collection) -> Vec<String> {
    let mut mirror = BTreeMap::new();
    while !mirror.contains_key("done") {
        let page = things.list(&Selection::all(), At::Present, None).await.unwrap();
        mirror = page.entries.iter().map(|entry| (entry.key().to_owned(), show(entry))).collect();
        let mut watch = things.watch(Selection::all(), Start::After(page.revision)).await.unwrap();
        while !mirror.contains_key("done") {
            let events = match watch.next().await {
                Err(Error::Expired { .. }) => break,
                events => events.unwrap(),
            };
            for event in events {
                match event {
                    Event::Added(entry) => assert_eq!(mirror.insert(entry.key().to_owned(), show(&entry)), None),
                    Event::Modified(entry) => assert!(mirror.insert(entry.key().to_owned(), show(&entry)).is_some()),
                    Event::Deleted { entry, .. } => assert_eq!(mirror.remove(entry.key()), Some(show(&entry))),
                    other => panic!("{other:?}"),
                }
            }
        }
    }
    mirror.into_values().collect()
}

async fn lists_and_watches_agree_under_compaction(rig: Rig) {
    let rig = &rig;
    let churn = async |writer: u32| {
        for round in 0..30 {
            let key = format!("w{writer}/k{}", round % 7);
            let revision = rig.put(&key, &format!("red n1 {round}")).await;
            if round % 3 == 0 {
                rig.remove(&key).await;
            }
            if round % 10 == writer {
                rig.compact(revision.get()).await;
            }
        }
    };
    let writers = async {
        join_all((0..4).map(churn)).await;
        rig.put("done", "").await
    };
    let readers = (0..3).map(|_| rig.things.clone()).map(|things| elsewhere(async move || mirror(things).await));
    let (mirrors, _) = tokio::join!(join_all(readers), writers);
    assert_eq!(mirrors, vec![rig.all(At::Present).await; 3]);
}
