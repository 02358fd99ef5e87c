//! What clients hold stays good when the process ends, cleanly or not.

use coracle_storage::{At, Selection};

use crate::rig::*;

scenarios!(tokens_and_watch_positions_outlive_the_process);

async fn tokens_and_watch_positions_outlive_the_process(rig: Rig) {
    rig.put("a", "red").await;
    rig.put("b", "red").await;
    let token = rig.things.list(&Selection::all(), At::Present, Some(1)).await.unwrap().next.unwrap().to_string();
    rig.compact(3).await;
    rig.remove("b").await;

    let rig = rig.crash().await;
    rig.put("c", "red").await;
    let rig = rig.restart().await;

    assert_eq!(rig.all(At::Continue(token.parse().unwrap())).await, ["b=red@3"]);
    expect(&mut rig.watch(Selection::all(), after(3)).await, &["-b=red@3 at 4", "+c=red@5"]).await;
    assert_eq!(failure(rig.watch(Selection::all(), after(2)).await.next().await), "Expired 2 3");
    assert_eq!((rig.stats().objects, rig.store.stats().floor.get()), (2, 3));
}
