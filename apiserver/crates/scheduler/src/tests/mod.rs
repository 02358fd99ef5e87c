//! Runs the scheduler on objects that are given as JSON, without a server.

mod devices;
mod filters;
mod lifecycle;
mod preemption;
mod scores;
mod volumes;

use std::sync::Arc;

use coracle_cluster::{Digest, Document, Interner, Kind, kinds};
use coracle_runtime::clock::{Clock, Now, SystemClock};
use coracle_schema::{Text, Value, json};

use crate::cache::{Catalog, Table};
use crate::digest::{HOSTNAME, Pod, ZONE, entries, string};
use crate::placement::{Decision, decide};
use crate::scheduler::Scheduler;

struct World {
    scheduler: Scheduler,
    now: Now,
    revision: u64,
}

fn merged(mut base: Value, more: &Value) -> Value {
    if !more.is_object() {
        return more.clone();
    }
    base.make_object();
    entries(more).for_each(|(name, value)| base[name] = merged(base[name].take(), value));
    base
}

/// The part of a pod that asks for CPU.
fn cpu(amount: &str) -> Value {
    json!({"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": amount}}}]}})
}

fn app(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}})
}

fn on(node: &str, pod: Value) -> Value {
    merged(pod, &json!({"spec": {"nodeName": node}}))
}

impl World {
    /// Each node has 4 CPUs, and is in the zone that is the first letter of its name.
    fn of(nodes: &[&str]) -> Self {
        let mut world = World { scheduler: Scheduler::default(), now: SystemClock.now(), revision: 0 };
        world.scheduler.cache.catalog.has_extended_devices = true;
        nodes.iter().for_each(|name| world.node(name, json!({})));
        world
    }

    fn digest<T: Digest>(&mut self, kind: &'static Kind, key: &str, object: Value) -> Arc<T> {
        let (namespace, name) = key.split_once('/').unwrap_or(("", key));
        self.revision += 1;
        let metadata =
            json!({"namespace": namespace, "name": name, "uid": name, "resourceVersion": self.revision.to_string()});
        let document = Document::new(kind, merged(json!({"metadata": metadata}), &object));
        Arc::new(T::read(&document, &mut Interner::default()))
    }

    fn put<T: Digest>(&mut self, kind: &'static Kind, of: fn(&mut Catalog) -> &mut Table<T>, key: &str, object: Value) {
        let digest = self.digest(kind, key, object);
        of(&mut self.scheduler.cache.catalog).insert(key.into(), digest);
    }

    fn node(&mut self, name: &str, more: Value) {
        let usual = json!({
            "metadata": {"labels": {HOSTNAME: name, ZONE: name[..1]}},
            "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "10"}},
        });
        let node = self.digest(&kinds::NODES, name, merged(usual, &more));
        self.scheduler.set_node(&name.into(), Some(node));
    }

    fn read_pod(&mut self, name: &str, more: &Value) -> Arc<Pod> {
        let usual = json!({"spec": {"schedulerName": "default-scheduler", "containers": [{"name": "main"}]}});
        self.digest(&kinds::PODS, &format!("ns/{name}"), merged(usual, more))
    }

    fn pod(&mut self, name: &str, more: Value) {
        let pod = self.read_pod(name, &more);
        self.scheduler.set_pod(&pod.key.clone(), Some(pod));
    }

    fn remove_pod(&mut self, name: &str) {
        self.scheduler.set_pod(&Text::from(format!("ns/{name}")), None);
    }

    fn decide(&mut self, pod: &Value) -> Decision {
        let pod = self.read_pod("new", pod);
        decide(&self.scheduler.cache, &pod, &mut 0, self.now.wall)
    }

    /// `expected` is the pod's node, or a part of the message that says why it has none.
    #[track_caller]
    fn check(&mut self, pod: &Value, expected: &str) {
        match self.decide(pod) {
            Decision::Place(node, _) => assert_eq!(node, expected),
            Decision::Fail(it) => assert!(expected.contains(' ') && it.message.contains(expected), "{}", it.message),
            Decision::Hold => assert_eq!("held", expected),
        }
    }
}

fn names(list: &Value, field: &str) -> String {
    list.items().iter().map(|item| string(&item[field])).collect::<Vec<_>>().join(" ")
}
