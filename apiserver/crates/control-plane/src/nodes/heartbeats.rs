//! When each node was last heard from, by this process's steady clock. After a start, that is the start.

use std::sync::Arc;
use std::time::Instant;

use coracle_cluster::{Node, Worker, kinds};
use coracle_schema::Text;
use foldhash::HashMap;
use parking_lot::Mutex;

#[derive(Clone)]
pub(super) struct Heartbeats(Arc<Mutex<HashMap<Text, Instant>>>);

impl Heartbeats {
    /// Also has the worker look at each node that changes. A renewal alone is no cause for that.
    pub(super) fn follow(worker: &Worker) -> Self {
        let (heartbeats, cluster) = (Heartbeats(Arc::default()), worker.client.cluster());
        let (heard, clock) = (heartbeats.0.clone(), cluster.clone());
        worker.on_change(&cluster.nodes(), move |trigger, old, new| match new {
            Some(node) => {
                if old.is_none_or(|old| (&old.uid, &old.heartbeat) != (&node.uid, &node.heartbeat)) {
                    heard.lock().insert(node.key.clone(), clock.now().steady);
                }
                trigger.now(&node.key);
            }
            None => drop(old.map(|node| heard.lock().remove(&node.key))),
        });
        let (heard, clock) = (heartbeats.0.clone(), cluster.clone());
        worker.on_change(&cluster.outlines(&kinds::LEASES), move |_, _, new| {
            if let Some(lease) = new.filter(|lease| lease.namespace() == "kube-node-lease") {
                heard.lock().get_mut(lease.name()).into_iter().for_each(|last| *last = clock.now().steady);
            }
        });
        heartbeats
    }

    pub(super) fn last(&self, node: &Node) -> Option<Instant> {
        self.0.lock().get(&node.key).copied()
    }
}
