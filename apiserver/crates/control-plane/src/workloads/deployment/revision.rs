//! Makes the ReplicaSet of a new template, and numbers it.

use coracle_cluster::{Event, Plan, Write, kinds};
use coracle_registry::Reason;
use coracle_runtime::clock::seconds_after;
use coracle_schema::{Value, json};

use super::Rollout;
use super::progress::{PROGRESSING, has_deadline, set_condition};
use super::set::{self, DESIRED, HASH, MAX, REVISION};
use crate::ownership::dependent_of;
use crate::workloads::template;

/// The numbers that a set had before it was rolled back to.
const HISTORY: &str = "deployment.kubernetes.io/revision-history";
const MAX_HISTORY_BYTES: usize = 2000;
const NOT_INHERITED: [&str; 6] = [
    REVISION,
    HISTORY,
    DESIRED,
    MAX,
    "kubectl.kubernetes.io/last-applied-configuration",
    "deprecated.deployment.rollback.to",
];

impl Rollout<'_> {
    fn next_revision(&self) -> i64 {
        self.older().into_iter().map(|place| self.sets[place].revision()).max().unwrap_or_default().saturating_add(1)
    }

    /// Gives the newest set what it takes from the Deployment, and the Deployment its number.
    fn hand_down(&mut self, set: &mut Value, revision: i64) {
        let inherited =
            self.deployment.get("metadata.annotations").entries().filter(|it| !NOT_INHERITED.contains(&it.0));
        inherited.for_each(|(name, value)| set["metadata"]["annotations"][name] = value.value().clone());
        set["metadata"]["annotations"][REVISION] = revision.to_string().into();
        set["spec"]["minReadySeconds"] = self.deployment.get("spec.minReadySeconds").int().into();
        self.next["metadata"]["annotations"][REVISION] = revision.to_string().into();
    }

    pub(super) fn renumber_newest(&mut self) {
        let Some(place) = self.newest else { return };
        let (own, least) = (self.sets[place].revision(), self.next_revision());
        let mut set = self.sets[place].next.take();
        if (1..least).contains(&own) {
            let history = &mut set["metadata"]["annotations"][HISTORY];
            let mut numbers = history.as_str().map_or(own.to_string(), |earlier| format!("{earlier},{own}"));
            while let Some((_, rest)) = numbers.split_once(',').filter(|_| numbers.len() > MAX_HISTORY_BYTES) {
                numbers = rest.to_owned();
            }
            *history = numbers.into();
        }
        self.hand_down(&mut set, own.max(least));
        self.sets[place].next = set;
        if has_deadline(self.deployment) && self.progress().is_null() {
            let message = format!("Found new replica set {:?}", self.sets[place].stored.name());
            set_condition(&mut self.next, PROGRESSING, "True", "FoundNewReplicaSet", &message, self.now);
        }
    }

    pub(super) fn create_newest(&mut self, replicas: i64) {
        let (deployment, now, collisions) =
            (self.deployment, self.now, self.deployment.get("status.collisionCount").int());
        let mut template = deployment.get("spec.template").value().clone();
        let hash = template::hash(&template, collisions);
        let name = template::name(deployment.name(), &hash);
        // A webhook that changes the template of every new set would otherwise have them made without end.
        if let Some(namesake) = self.sets.iter().find(|set| set.stored.name() == name).filter(|_| collisions > 0)
            && !self.plan.is_past(seconds_after(namesake.stored.created, 1 << collisions.min(16)), now)
        {
            return;
        }
        template["metadata"]["labels"][HASH] = hash.as_str().into();
        let mut set = json!({"metadata": dependent_of(deployment), "spec": {"selector": deployment.get("spec.selector").value()}});
        set["metadata"]["name"] = name.as_str().into();
        set["metadata"]["labels"] = template["metadata"]["labels"].clone();
        set["spec"]["selector"]["matchLabels"][HASH] = hash.into();
        set["spec"]["template"] = template;
        self.hand_down(&mut set, self.next_revision());
        set::resize(&mut set, replicas, self.replicas, self.replicas + self.surge);

        let create = Write::create(&kinds::REPLICA_SETS, set);
        self.plan.write(match replicas {
            0 => create,
            _ => create.on_success(set::scaling_event(deployment, &name, 0, replicas)),
        });
        if has_deadline(deployment) {
            let message = format!("Created new replica set {name:?}");
            set_condition(&mut self.next, PROGRESSING, "True", "NewReplicaSetCreated", &message, now);
        }
        let deployment = deployment.clone();
        self.plan.otherwise(move |error| {
            let (mut plan, mut next) = (Plan::default(), deployment.value.clone());
            if error.reason == Reason::AlreadyExists {
                next["status"]["collisionCount"] = (collisions + 1).into();
            } else {
                let message = format!("Failed to create new replica set {name:?}: {}", error.message);
                if has_deadline(&deployment) {
                    set_condition(&mut next, PROGRESSING, "False", "ReplicaSetCreateError", &message, now);
                }
                plan.event(Event::warning(&deployment, "ReplicaSetCreateError", message));
            }
            plan.write_all(Write::status(&deployment, next));
            plan
        });
    }
}
