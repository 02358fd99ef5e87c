//! Lists at each kind of position, and paging.

use coracle_storage::{At, Error, Revision, Selection};

use crate::rig::*;

scenarios!(
    a_list_shows_the_state_at_its_revision,
    pages_form_one_snapshot,
    a_filtered_page_is_filled_and_the_last_has_no_token,
    an_expired_token_yields_one_for_the_present,
    a_read_waits_for_its_revision,
    a_large_collection_pages_with_exact_counts,
);

async fn a_list_shows_the_state_at_its_revision(rig: Rig) {
    rig.put("a", "red").await;
    rig.put("b", "red").await;
    rig.put("a", "blue").await;
    rig.remove("b").await;
    assert!(rig.all(exact(1)).await.is_empty());
    assert_eq!(rig.all(exact(3)).await, ["a=red@2", "b=red@3"]);
    assert_eq!(rig.all(At::NotOlderThan(Revision::new(3))).await, ["a=blue@4"]);

    rig.compact(4).await;
    assert_eq!(rig.all(exact(4)).await, ["a=blue@4", "b=red@3"]);
    assert_eq!(rig.all(At::NotOlderThan(Revision::new(2))).await, ["a=blue@4"]);
    for collection in [&rig.things, &rig.collection("unused")] {
        assert_eq!(failure(collection.list(&Selection::all(), exact(3), None).await), "Expired 3 4");
    }
}

async fn pages_form_one_snapshot(rig: Rig) {
    for key in ["m/z", "n/a", "n/b", "n/c", "n/d", "n0/a"] {
        rig.put(key, "red").await;
    }
    let namespace = Selection::prefix("n/");
    let first = rig.things.list(&namespace, At::Present, Some(2)).await.unwrap();
    assert_eq!(entries(&first), ["n/a=red@3", "n/b=red@4"]);
    assert_eq!((first.revision.get(), first.remaining), (7, Some(2)));

    rig.put("n/bb", "new").await;
    rig.put("n/c", "changed").await;
    rig.remove("n/d").await;
    let second = rig.things.list(&namespace, At::Continue(first.next.unwrap()), Some(2)).await.unwrap();
    assert_eq!(entries(&second), ["n/c=red@5", "n/d=red@6"]);
    assert_eq!((second.revision.get(), second.remaining, second.next), (7, None, None));
}

async fn a_filtered_page_is_filled_and_the_last_has_no_token(rig: Rig) {
    for (key, value) in [("a", "red n1"), ("b", "blue"), ("c", "blue"), ("d", "red n1"), ("e", "blue")] {
        rig.put(key, value).await;
    }
    // More than one step of the search for another match.
    rig.fill((0..100).map(|number| format!("f{number}")), "blue").await;
    let by_attributes = Selection::all().matching(|_, attributes| attributes.label("colour") == Some("red"));
    for red in [coloured(Selection::all(), "red"), by_attributes, Selection::all().indexed("node", "n1")] {
        let whole = rig.things.list(&red, At::Present, Some(2)).await.unwrap();
        assert_eq!((entries(&whole), whole.next), (vec!["a=red n1@2".into(), "d=red n1@5".into()], None));
        let first = rig.things.list(&red, At::Present, Some(1)).await.unwrap();
        assert_eq!(first.remaining, None);
        let second = rig.things.list(&red, At::Continue(first.next.unwrap()), Some(1)).await.unwrap();
        assert_eq!((entries(&second), second.next), (vec!["d=red n1@5".into()], None));
    }
}

async fn an_expired_token_yields_one_for_the_present(rig: Rig) {
    rig.put("a", "red").await;
    rig.put("b", "red").await;
    let token = rig.things.list(&Selection::all(), At::Present, Some(1)).await.unwrap().next.unwrap();
    rig.put("b", "blue").await;
    rig.compact(4).await;
    let outcome = rig.things.list(&Selection::all(), At::Continue(token), Some(1)).await;
    let Err(Error::ContinueExpired { fresh }) = outcome else { panic!("{outcome:?}") };
    rig.put("c", "red").await;
    rig.compact(5).await;
    assert_eq!(rig.all(At::Continue(fresh.to_string().parse().unwrap())).await, ["b=blue@4", "c=red@5"]);
}

async fn a_read_waits_for_its_revision(rig: Rig) {
    let (all, far) = (Selection::all(), Revision::new(u64::MAX));
    let mut near_watch = rig.watch(all.clone(), after(2)).await;
    let mut far_watch = rig.watch(all.clone(), after(u64::MAX)).await;
    assert_eq!(far_watch.progress(), None);
    let (near, get, list, watch, _) = tokio::join!(
        rig.all(exact(2)),
        rig.things.get("a", Some(far)),
        rig.things.list(&all, At::NotOlderThan(far), None),
        far_watch.next(),
        async { (rig.put("a", "red").await, rig.put("b", "red").await) },
    );
    assert_eq!(near, ["a=red@2"]);
    expect(&mut near_watch, &["+b=red@3"]).await;
    for error in [failure(get), failure(list), failure(watch), failure(rig.store.compact(far).await)] {
        assert_eq!(error, format!("TooLarge {far} 3"));
    }
}

async fn a_large_collection_pages_with_exact_counts(rig: Rig) {
    let keys: Vec<_> = (0..1500).map(|number| format!("k{number:04}")).collect();
    rig.fill(keys.iter().cloned(), "red").await;
    assert_eq!(rig.all(At::Present).await.len(), keys.len());
    let (mut seen, mut at) = (Vec::new(), Some(At::Present));
    for limit in [1, 600, 7, 512, 1000] {
        let page = rig.things.list(&Selection::all(), at.unwrap(), Some(limit)).await.unwrap();
        seen.extend(page.entries.iter().map(|entry| entry.key().to_owned()));
        assert_eq!(page.remaining.unwrap_or(0), (keys.len() - seen.len()) as u64);
        at = page.next.map(At::Continue);
    }
    assert_eq!(seen, keys);
}
