//! Counts what each ResourceQuota's namespace uses. Admission only ever adds to that figure.
//!
//! The quota is read, then the writes that it may have been charged for are waited out, then the objects are counted,
//! and the result is stored only if the quota has not been charged again. So a count never undoes a charge that holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use coracle_cluster::{Cluster, Document, Identity, Plan, Write, kinds};
use coracle_kinds::Feature;
use coracle_kinds::amounts::{self, Amounts};
use coracle_kinds::quota::scopes::Scope;
use coracle_kinds::quota::usage::{self, DEVICE_CLAIMS, DEVICES};
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value};

use super::consumption::{Consumer, Consumers};
use crate::Context;

/// A new object has been charged for already, as a rule.
const AFTER_CHARGE: Duration = Duration::from_secs(1);

/// By collection, and then by key.
type Counted<'a> = BTreeMap<&'a str, BTreeMap<String, Arc<Consumer>>>;

pub(crate) fn start(context: &Context) {
    let worker = context.worker(Identity::controller(
        "resourcequota_primary",
        "resourcequota-controller",
        "resourcequota-controller",
    ));
    let (quotas, trigger) = (context.cluster.outlines(&kinds::QUOTAS), worker.trigger.clone());
    let known = quotas.clone();
    let consumers = Arc::new(Consumers::new(context.runtime, move |namespace, is_new| {
        for quota in known.filter(namespace, |_| true) {
            if is_new { trigger.after(&quota.key, AFTER_CHARGE) } else { trigger.soon(&quota.key) }
        }
    }));
    super::on_resource_changes(context, &worker, &kinds::QUOTAS);
    worker.on_either(&context.cluster.outlines(&kinds::DEVICE_CLASSES), move |trigger, _| {
        quotas.all().iter().for_each(|quota| trigger.soon(&quota.key));
    });
    worker.on_either(&context.cluster.outlines(&kinds::QUOTAS), |trigger, quota| trigger.soon(&quota.key));
    worker.start(move |cluster, key| gather(cluster, key, consumers.clone()));
}

async fn gather(cluster: Cluster, key: Text, consumers: Arc<Consumers>) -> Result<Plan, ApiError> {
    let Some(quota) = cluster.get(&kinds::QUOTAS, &key).await? else { return Ok(Plan::default()) };
    cluster.registry().settle_creates(quota.namespace()).await;
    let mut counted = Counted::new();
    let collections: BTreeSet<&str> = quota.get("spec.hard").keys().flat_map(usage::sources).collect();
    for collection in collections {
        let found = consumers.of(&cluster, collection, quota.namespace()).await?;
        counted.extend(found.map(|found| (collection, found.into_iter().collect())));
    }
    let has_extended = cluster.has(Feature::DRAExtendedResource) && counted.contains_key(DEVICE_CLAIMS);
    let classes = if has_extended { Some(cluster.list(&kinds::DEVICE_CLASSES, "").await?) } else { None };
    reconcile(&quota, &counted, classes.as_deref(), cluster.now())
}

fn as_extended(claim: &Consumer, classes: &[Document]) -> Amounts {
    let mut extended = Amounts::new();
    for (name, count) in claim.amounts.iter().filter_map(|(entry, count)| Some((entry.strip_suffix(DEVICES)?, count))) {
        let own_name = classes
            .iter()
            .find(|class| class.name() == name)
            .and_then(|it| it.get("spec.extendedResourceName").opt_str());
        usage::extended_entries(name, own_name).for_each(|entry| amounts::add(&mut extended, &entry, count.clone()));
    }
    extended
}

/// `classes` are those of devices, if claims on them count as extended resources.
fn reconcile(
    quota: &Document,
    counted: &Counted<'_>,
    classes: Option<&[Document]>,
    now: Now,
) -> Result<Plan, ApiError> {
    let (mut plan, scopes) = (Plan::default(), Scope::of_quota(&quota.root()).map_err(ApiError::internal)?);
    let is_known = |entry: &&str| usage::sources(entry).iter().any(|collection| counted.contains_key(collection));
    let mut used: Amounts =
        quota.get("spec.hard").keys().filter(is_known).map(|entry| (entry.to_owned(), 0.into())).collect();
    let mut have_paid = BTreeSet::new();
    for (collection, consumers) in counted {
        for consumer in consumers.values().filter(|it| scopes.iter().all(|scope| scope.matches(&it.traits))) {
            let is_overdue = consumer.overdue_at.is_some_and(|time| plan.is_past(time, now));
            let mut extended = classes
                .filter(|_| *collection == DEVICE_CLAIMS)
                .map(|it| as_extended(consumer, it))
                .unwrap_or_default();
            // A pod pays for one claim only.
            if let Some(pod) = consumer
                .made_for
                .as_ref()
                .filter(|pod| have_paid.insert(*pod))
                .and_then(|pod| counted.get("pods")?.get(pod))
            {
                extended = amounts::beyond(&extended, &pod.amounts);
            }
            for (entry, amount) in consumer.amounts.iter().chain(&extended) {
                if used.contains_key(entry) && (!is_overdue || entry.starts_with("count/")) {
                    amounts::add(&mut used, entry, amount.clone());
                }
            }
        }
    }
    // An amount that is right keeps the form in which it is written.
    let stored = quota.get("status.used");
    let text =
        |entry: &str, amount| stored.key(entry).quantity().filter(|it| *it == amount).unwrap_or(amount).to_string();
    let mut next = quota.value.clone();
    next["status"]["hard"] = quota.value["spec"]["hard"].clone();
    next["status"]["used"] =
        used.into_iter().map(|(entry, amount)| (entry.clone(), text(&entry, amount))).collect::<Value>();
    plan.write_all(Write::status(quota, next));
    Ok(plan)
}
