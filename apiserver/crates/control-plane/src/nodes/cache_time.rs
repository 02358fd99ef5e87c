//! Tells kubelets for how long they may cache Secrets and ConfigMaps, which is longer in a larger cluster.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use coracle_cluster::{Identity, Plan, Write, kinds};

use crate::Context;

const ANNOTATION: &str = "node.alpha.kubernetes.io/ttl";
/// The fewest and the most nodes, and the seconds. They overlap, so that one node that comes and goes changes nothing.
const STEPS: [(usize, usize, &str); 5] =
    [(0, 100, "0"), (90, 500, "15"), (450, 1000, "30"), (900, 2000, "60"), (1800, usize::MAX, "300")];

fn step_for(nodes: usize, present: usize) -> usize {
    let fitting = (0..STEPS.len()).filter(|step| (STEPS[*step].0..=STEPS[*step].1).contains(&nodes));
    fitting.min_by_key(|step| step.abs_diff(present)).unwrap_or(present)
}

pub(crate) fn start(context: &Context) {
    let worker = context.worker(Identity::controller("ttlcontroller", "ttl-controller", "ttl-controller"));
    worker
        .on_change(&context.cluster.nodes(), |trigger, _, new| new.into_iter().for_each(|node| trigger.now(&node.key)));
    let present = Arc::new(AtomicUsize::new(0));
    worker.start(move |cluster, key| {
        let present = present.clone();
        async move {
            let step = step_for(cluster.nodes().synced().await?.count(), present.load(Ordering::Relaxed));
            present.store(step, Ordering::Relaxed);
            let seconds = STEPS[step].2;
            let node =
                cluster.get(&kinds::NODES, &key).await?.filter(|node| node.annotation(ANNOTATION) != Some(seconds));
            Ok(Plan::of(
                node.map(|node| {
                    Write::edit(&node, move |it| it["metadata"]["annotations"][ANNOTATION] = seconds.into())
                }),
            ))
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_left_only_beyond_its_overlap() {
        assert_eq!(
            [(100, 0), (101, 0), (90, 1), (89, 1), (5000, 0)].map(|(nodes, at)| step_for(nodes, at)),
            [0, 1, 1, 0, 4]
        );
    }
}
