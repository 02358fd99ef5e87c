//! The ControllerRevisions in which StatefulSets and DaemonSets keep their templates.

use std::cmp::Reverse;

use coracle_cluster::{Cluster, Document, Plan, Write, kinds};
use coracle_kinds::Resource;
use coracle_registry::{ApiError, Reason};
use coracle_schema::{Value, json, normalize};

use super::{at_most, template};
use crate::ownership::{self, dependent_of};

/// The label by which a pod names its revision.
pub(super) const POD_LABEL: &str = "controller-revision-hash";

pub(super) struct History {
    /// The newest first, which has the workload's template.
    pub(super) revisions: Vec<Document>,
}

/// The template of a revision, with the defaults that its workload would be given today.
pub(super) fn template_of(revision: &Document, workload: &Document, resource: &Resource) -> Option<Value> {
    let mut template = revision.value["data"]["spec"]["template"].as_object()?.clone();
    template.remove("$patch");
    let mut restored = workload.value.clone();
    restored["spec"]["template"] = template.into();
    normalize(&mut restored, &resource.ty).ok()?;
    resource.set_defaults(&mut restored).ok()?;
    Some(restored["spec"]["template"].take())
}

/// The stock DaemonSet controller compares these bytes: a patch, with all its members sorted.
fn data(template: &Value) -> Value {
    let mut template = json::read(&json::encode(template, template::ty())).unwrap_or_default();
    template["$patch"] = "replace".into();
    [("spec", [("template", template)].into_iter().collect::<Value>())].into_iter().collect()
}

fn number(revision: &Document) -> i64 {
    revision.get("revision").int()
}

impl History {
    /// A workload's history, or else the plan that has to bring it up to date first. Revisions have their hash in `label`.
    pub(super) async fn gather(
        cluster: &Cluster,
        workload: &Document,
        label: &str,
    ) -> Result<Result<Self, Plan>, ApiError> {
        Ok(match ownership::members(workload, &cluster.outlines(&kinds::REVISIONS), |_| true).await? {
            Ok(own) => {
                Self::settle(workload, cluster.get_each(&own).await?, label, cluster.endpoint(workload.kind).resource())
            }
            Err(first) => Err(first),
        })
    }

    pub(super) fn settle(
        workload: &Document,
        mut revisions: Vec<Document>,
        label: &str,
        resource: &Resource,
    ) -> Result<Self, Plan> {
        revisions.sort_by_key(|revision| Reverse((number(revision), revision.created)));
        let (wanted, next) =
            (workload.get("spec.template").value(), revisions.first().map_or(0, number).saturating_add(1));
        let has_it = |revision: &Document| {
            template_of(revision, workload, resource).is_some_and(|it| template::same(&it, wanted))
        };
        match revisions.iter().position(has_it) {
            Some(0) => Ok(History { revisions }),
            _ if workload.is_deleted() => Err(Plan::default()),
            Some(place) => {
                Err(Write::edit(&revisions[place], move |revision| revision["revision"] = next.into()).into())
            }
            None => Err(create(workload, label, next)),
        }
    }

    /// Deletes the oldest of those that are not `in_use`, beyond the workload's limit.
    pub(super) fn prune(&self, workload: &Document, in_use: impl Fn(&Document) -> bool) -> Vec<Write> {
        let unused = self.revisions.iter().skip(1).filter(|revision| !in_use(revision));
        unused.skip(at_most(workload.get("spec.revisionHistoryLimit").int())).map(|it| Write::delete(it)).collect()
    }
}

fn create(workload: &Document, label: &str, number: i64) -> Plan {
    let (template, collisions) = (workload.get("spec.template").value(), workload.get("status.collisionCount").int());
    let (mut metadata, hash) = (dependent_of(workload), template::hash(template, collisions));
    metadata["name"] = template::name(workload.name(), &hash).into();
    metadata["annotations"] = workload.get("metadata.annotations").value().clone();
    metadata["labels"] = template["metadata"]["labels"].clone();
    metadata["labels"][label] = hash.into();
    let revision = [("metadata", metadata), ("data", data(template)), ("revision", number.into())];
    let (mut plan, workload) =
        (Plan::from(Write::create(&kinds::REVISIONS, revision.into_iter().collect())), workload.clone());
    plan.otherwise(move |error| {
        let mut next = workload.value.clone();
        next["status"]["collisionCount"] = (collisions + 1).into();
        Plan::of(Write::status(&workload, next).filter(|_| error.reason == Reason::AlreadyExists))
    });
    plan
}
