//! Watches from each kind of start, and what a bookmark may claim.

use coracle_storage::{Put, Revision, Selection, Start};
use futures_util::FutureExt;

use crate::rig::*;

scenarios!(
    the_initial_state_is_that_of_the_call,
    objects_enter_and_leave_a_selection,
    only_dropped_changes_make_a_start_too_old,
    a_quiet_watch_outlives_the_history_of_its_neighbours,
    a_lagging_watch_expires_without_skipping,
    progress_never_passes_an_unsent_event,
    a_backlog_comes_in_batches_and_survives_cancellation,
    a_dropped_watch_is_freed,
);

const INITIAL: Start = Start::InitialState { not_older_than: None };

async fn the_initial_state_is_that_of_the_call(rig: Rig) {
    let mut empty = rig.watch(Selection::all(), INITIAL).await;
    rig.put("a", "red").await;
    let mut initial = rig.watch(Selection::all(), INITIAL).await;
    let mut present = rig.watch(Selection::all(), Start::Present).await;
    rig.put("a", "blue").await;
    assert_eq!(initial.progress(), None);
    expect(&mut empty, &["end 1", "+a=red@2", "~a=blue@3"]).await;
    expect(&mut initial, &["+a=red@2", "end 2", "~a=blue@3"]).await;
    expect(&mut present, &["~a=blue@3"]).await;
}

async fn objects_enter_and_leave_a_selection(rig: Rig) {
    let mut red = rig.watch(coloured(Selection::all(), "red"), Start::Present).await;
    let mut on_n1 = rig.watch(Selection::all().indexed("node", "n1"), Start::Present).await;
    let mut unbound = rig.watch(Selection::all().indexed("node", ""), Start::Present).await;
    for value in ["blue", "red n1", "blue n1", "red n2"] {
        rig.put("a", value).await;
    }
    rig.remove("a").await;
    expect(&mut red, &["+a=red n1@3", "-a=red n1@3 at 4", "+a=red n2@5", "-a=red n2@5 at 6"]).await;
    expect(&mut on_n1, &["+a=red n1@3", "~a=blue n1@4", "-a=blue n1@4 at 5"]).await;
    expect(&mut unbound, &["+a=blue@2", "-a=blue@2 at 3"]).await;
}

async fn only_dropped_changes_make_a_start_too_old(rig: Rig) {
    rig.put("a", "red").await;
    rig.put("a", "blue").await;
    put(&rig.collection("busy"), "x", "red").await;
    rig.compact(4).await;
    let mut too_old = rig.watch(Selection::all(), after(2)).await;
    for _ in 0..2 {
        assert_eq!(failure(soon(too_old.next()).await), "Expired 2 3");
    }
    assert_eq!(too_old.progress(), None);
    rig.remove("a").await;
    expect(&mut rig.watch(Selection::all(), after(3)).await, &["-a=blue@3 at 5"]).await;
}

async fn a_quiet_watch_outlives_the_history_of_its_neighbours(rig: Rig) {
    let mut watches = Vec::new();
    for selection in [Selection::prefix("n/"), Selection::key("n/a"), Selection::all().indexed("node", "n1")] {
        watches.push(rig.watch(selection, Start::Present).await);
    }
    rig.put("m/a", "red n2").await;
    put(&rig.collection("busy"), "n/a", "red n1").await;
    rig.compact(3).await;
    for watch in &watches {
        assert_eq!(watch.progress(), Some(Revision::new(3)));
    }
    rig.put("n/a", "red n1").await;
    for watch in &mut watches {
        expect(watch, &["+n/a=red n1@4"]).await;
    }
}

async fn a_lagging_watch_expires_without_skipping(rig: Rig) {
    let mut watch = rig.watch(Selection::all(), Start::Present).await;
    rig.put("a", "red").await;
    expect(&mut watch, &["+a=red@2"]).await;
    rig.put("b", "red").await;
    rig.put("c", "red").await;
    rig.compact(3).await;
    assert_eq!(failure(soon(watch.next()).await), "Expired 2 3");
}

async fn progress_never_passes_an_unsent_event(rig: Rig) {
    let busy = rig.collection("busy");
    let mut live = rig.watch(Selection::all(), Start::Present).await;
    put(&busy, "x", "red").await;
    rig.put("a", "red").await;
    put(&busy, "y", "red").await;
    let mut resumed = rig.watch(Selection::all(), after(2)).await;
    for watch in [&mut live, &mut resumed] {
        assert_eq!(watch.progress(), Some(Revision::new(2)));
        expect(watch, &["+a=red@3"]).await;
        assert_eq!(watch.progress(), Some(Revision::new(4)));
    }
}

async fn a_backlog_comes_in_batches_and_survives_cancellation(rig: Rig) {
    let changes = rig.watch(Selection::all(), Start::Present).await;
    rig.fill((0..700).map(|number| format!("k{number}")), "red").await;
    for (mut watch, count) in [(changes, 700), (rig.watch(Selection::all(), INITIAL).await, 701)] {
        let mut seen = Vec::new();
        while seen.len() < count {
            let batch = match watch.next().now_or_never() {
                Some(batch) => batch,
                None => soon(watch.next()).await,
            };
            let batch = batch.unwrap();
            assert!(batch.len() <= 257);
            seen.extend(batch.iter().map(show_event));
        }
        seen.sort();
        seen.dedup();
        assert_eq!(seen.len(), count);
    }
}

async fn a_dropped_watch_is_freed(rig: Rig) {
    let mut kept = rig.watch(Selection::key("a"), Start::Present).await;
    let dropped = [rig.watch(Selection::key("a"), INITIAL).await, rig.watch(Selection::all(), after(9)).await];
    assert_eq!(rig.stats().watchers, 3);
    drop(dropped);
    assert_eq!(rig.stats().watchers, 1);
    rig.put("a", "red").await;
    expect(&mut kept, &["+a=red@2"]).await;
}

#[tokio::test]
async fn a_watch_of_major_changes_sleeps_through_minor_ones() {
    let rig = Rig::new(Cache::On.options()).await;
    let created = rig.things.create("a", bytes("red"), None).await.unwrap();
    let mut all = rig.watch(Selection::all(), Start::Present).await;
    let mut major = rig.watch(Selection::all().major_changes(), Start::Present).await;
    let minor = Put { value: bytes("blue"), is_minor: true, ..Put::default() };
    let updated = rig.things.put("a", Some(created.revision()), minor.clone()).await.unwrap();
    expect(&mut all, &["~a=blue@3"]).await;
    assert!(major.next().now_or_never().is_none());
    assert_eq!(rig.things.last_major_change().await.unwrap(), created.revision());
    assert_eq!(rig.things.last_change().await.unwrap(), updated.revision());

    // A create is never minor.
    rig.things.put("b", None, minor).await.unwrap();
    expect(&mut major, &["+b=blue@4"]).await;
}
