//! Random writes, pages, watches, compactions and restarts, checked against the model.
//!
//! A failure prints its seed. `CORACLE_SEEDS=7..8` runs that seed alone, and `CORACLE_SEEDS=0..1000` runs many.

use std::ops::Range;

use coracle_storage::{At, Error, Revision, Start, Watch};
use fastrand::Rng;

use crate::model::{Model, Object, Query};
use crate::rig::*;

scenarios!(the_store_agrees_with_the_model);

const STEPS: usize = 400;

fn seeds(rig: &Rig) -> Range<u64> {
    let Ok(seeds) = std::env::var("CORACLE_SEEDS") else { return 0..if rig.etcd.is_some() { 2 } else { 6 } };
    let (from, to) = seeds.split_once("..").expect("CORACLE_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

async fn the_store_agrees_with_the_model(rig: Rig) {
    for seed in seeds(&rig) {
        println!("seed {seed}");
        let mut rig = rig.another().await;
        let mut run = Run { rng: Rng::with_seed(seed), model: Model::new(), pagers: Vec::new(), followers: Vec::new() };
        for _ in 0..STEPS {
            match run.rng.u32(0..100) {
                0..45 => run.write(&rig).await,
                45..50 => run.write_elsewhere(&rig).await,
                50..58 => run.start_list(&rig).await,
                58..72 => run.next_page(&rig).await,
                72..78 => run.start_watch(&rig).await,
                78..96 => run.follow(&rig).await,
                96..99 => run.compact(&rig).await,
                _ => rig = run.restart(rig).await,
            }
        }
        assert_eq!(rig.stats().objects, run.model.list(&Query::default(), run.model.revision).len() as u64);
        rig.store.close().await;
    }
}

struct Run {
    rng: Rng,
    model: Model,
    pagers: Vec<Pager>,
    followers: Vec<Follower>,
}

/// A client partway through a list.
struct Pager {
    query: Query,
    at: At,
    revision: u64,
    /// The last key that it has.
    last: String,
}

/// A client with an open watch.
struct Follower {
    query: Query,
    watch: Watch,
    /// It has all events up to here.
    seen: u64,
}

impl Run {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn key(&mut self) -> String {
        format!("{}/{}", self.pick(&["a", "a-b", "b"]), self.pick(&["w", "x", "xx", "y", "z"]))
    }

    fn query(&mut self) -> Query {
        let is_key = self.rng.u8(..6) == 0;
        Query {
            prefix: if is_key { self.key() } else { self.pick(&["", "", "a/", "b/", "a"]).to_owned() },
            is_key,
            colour: self.pick(&[None, None, Some("red")]),
            node: self.pick(&[None, None, Some("n1")]),
        }
    }

    fn recent_revision(&mut self) -> u64 {
        self.model.revision.saturating_sub(self.rng.u64(..20)).max(1)
    }

    async fn write(&mut self, rig: &Rig) {
        let key = self.key();
        let old = self.model.get(&key);
        assert_eq!(rig.things.get(&key, None).await.unwrap().as_deref().map(show), old.as_ref().map(Object::show));
        if old.is_some() && self.rng.u8(..3) == 0 {
            assert_eq!(rig.remove(&key).await.get(), self.model.write(&key, None));
        } else {
            // The cache packs the long ones.
            let padding = " and so on".repeat(self.pick(&[0, 0, 150]));
            let value = format!("{} {}{padding}", self.pick(&["red", "blue"]), self.pick(&["n1", "n2"]));
            assert_eq!(rig.put(&key, &value).await.get(), self.model.write(&key, Some(value)));
        }
    }

    async fn write_elsewhere(&mut self, rig: &Rig) {
        self.model.revision += 1;
        put(&rig.collection("things2"), &self.key(), &self.model.revision.to_string()).await;
    }

    async fn compact(&mut self, rig: &Rig) {
        let floor = self.recent_revision();
        self.model.floor = self.model.floor.max(floor);
        rig.compact(floor).await;
    }

    /// Followers resume from their last bookmark, as an informer does.
    async fn restart(&mut self, rig: Rig) -> Rig {
        self.followers.iter_mut().for_each(|follower| follower.bookmark(&self.model));
        let rig = if self.rng.bool() { rig.restart().await } else { rig.crash().await };
        self.model.forgotten = if rig.etcd.is_some() { self.model.revision } else { 0 };
        for follower in std::mem::take(&mut self.followers) {
            self.resume(&rig, follower.query, follower.seen).await;
        }
        rig
    }

    async fn start_list(&mut self, rig: &Rig) {
        let past = self.recent_revision();
        let (at, revision) = if self.rng.bool() { (At::Present, self.model.revision) } else { (exact(past), past) };
        let pager = Pager { query: self.query(), at, revision, last: String::new() };
        self.page(rig, pager).await;
    }

    async fn next_page(&mut self, rig: &Rig) {
        if let Some(index) = self.rng.choice(0..self.pagers.len()) {
            let pager = self.pagers.swap_remove(index);
            self.page(rig, pager).await;
        }
    }

    async fn page(&mut self, rig: &Rig, mut pager: Pager) {
        let (selection, limit) = (pager.query.selection(), self.rng.usize(1..5));
        let mut outcome = rig.things.list(&selection, pager.at.clone(), Some(limit)).await;
        if pager.revision < self.model.floor {
            if pager.last.is_empty() {
                return assert_eq!(failure(outcome), format!("Expired {} {}", pager.revision, self.model.floor));
            }
            let Err(Error::ContinueExpired { fresh }) = outcome else { panic!("{outcome:?}") };
            pager.revision = self.model.revision;
            outcome = rig.things.list(&selection, At::Continue(fresh), Some(limit)).await;
        }
        let page = outcome.unwrap();
        let mut expected = self.model.list(&pager.query, pager.revision);
        expected.retain(|object| object.key > pager.last);
        let rest = expected.split_off(limit.min(expected.len())).len() as u64;
        assert_eq!(entries(&page), expected.iter().map(Object::show).collect::<Vec<_>>());
        assert_eq!(page.revision.get(), pager.revision);
        let unfiltered = pager.query.colour.is_none() && pager.query.node.is_none();
        assert_eq!(page.remaining, Some(rest).filter(|rest| unfiltered && *rest > 0));
        match page.next {
            Some(token) => {
                assert!(expected.len() == limit && rest > 0);
                let at = At::Continue(token.to_string().parse().unwrap());
                self.pagers.push(Pager { at, last: expected.pop().unwrap().key, ..pager });
            }
            None => {
                assert_eq!(rest, 0);
                self.resume(rig, pager.query, pager.revision).await;
            }
        }
    }

    async fn start_watch(&mut self, rig: &Rig) {
        let (query, past, seen) = (self.query(), self.recent_revision(), self.model.revision);
        if self.rng.bool() {
            return self.resume(rig, query, past).await;
        }
        let start = Start::InitialState { not_older_than: Some(Revision::new(past)) };
        let mut watch = rig.watch(query.selection(), start).await;
        let state = self.model.list(&query, seen).into_iter().map(|object| format!("+{}", object.show()));
        let expected: Vec<_> = state.chain([format!("end {seen}")]).collect();
        assert_eq!(events(&mut watch, expected.len()).await, expected);
        self.followers.push(Follower { query, watch, seen });
    }

    async fn resume(&mut self, rig: &Rig, query: Query, seen: u64) {
        let mut watch = rig.watch(query.selection(), after(seen)).await;
        if seen < self.model.mark() {
            assert_eq!(failure(soon(watch.next()).await), format!("Expired {seen} {}", self.model.mark()));
        } else {
            self.followers.push(Follower { query, watch, seen });
        }
    }

    async fn follow(&mut self, rig: &Rig) {
        let Some(index) = self.rng.choice(0..self.followers.len()) else { return };
        let mut follower = self.followers.swap_remove(index);
        follower.bookmark(&self.model);
        let due = self.model.events(&follower.query, follower.seen);
        if !due.is_empty() {
            match soon(follower.watch.next()).await {
                Ok(batch) => {
                    let sent = due.get(..batch.len()).expect("more events than writes");
                    assert!(batch.iter().map(show_event).eq(sent.iter().map(|(_, event)| event.clone())), "{batch:?}");
                    follower.seen = sent.last().unwrap().0;
                }
                // Only a watch that could not be resumed either may fall behind for good.
                Err(Error::Expired { requested, floor }) => {
                    assert!(follower.seen <= requested.get() && requested < floor && floor.get() == self.model.mark());
                    return self.resume(rig, follower.query, follower.seen).await;
                }
                Err(error) => panic!("{error}"),
            }
        }
        self.followers.push(follower);
    }
}

impl Follower {
    fn bookmark(&mut self, model: &Model) {
        let progress = self.watch.progress().unwrap().get();
        assert!((self.seen..=model.revision).contains(&progress));
        assert!(model.events(&self.query, self.seen).iter().all(|(revision, _)| *revision > progress));
        self.seen = progress;
    }
}
