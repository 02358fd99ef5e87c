//! Invalidates a token that an old Kubernetes made for an account once it has lain unused, and later deletes it.

use coracle_cluster::{Cluster, Identity, Plan, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::clock::seconds_after;
use coracle_schema::{Text, json};
use jiff::Timestamp;
use jiff::tz::Offset;

use super::account_tokens::{TYPE, account_of};
use crate::Context;

/// Says since which day the use of tokens has been recorded.
const TRACKING: &str = "kube-system/kube-apiserver-legacy-service-account-token-tracking";
const LAST_USED: &str = "kubernetes.io/legacy-token-last-used";
const INVALID_SINCE: &str = "kubernetes.io/legacy-token-invalid-since";
const DAY: i64 = 24 * 60 * 60;

pub(crate) fn start(context: &Context) {
    let identity =
        Identity::controller("legacy_token_cleaner", "legacy-service-account-token-cleaner", "legacy-token-cleaner");
    let period = context.options.legacy_service_account_token_clean_up_period.as_secs().try_into().unwrap_or(i64::MAX);
    let (cleaner, secrets) = (context.worker(identity), context.cluster.outlines(&kinds::SECRETS));
    let tracker =
        context.worker(Identity { account: Identity::SERVER, ..identity.with_queue("legacy_token_tracking") });
    let to_track = tracker.trigger.clone();
    cleaner.on_either(&context.cluster.outlines(&kinds::CONFIG_MAPS), move |trigger, map| {
        if map.key == TRACKING {
            to_track.now(TRACKING);
            secrets.all().iter().for_each(|secret| trigger.now(&secret.key));
        }
    });
    cleaner.on_each(&kinds::SECRETS).start(move |cluster, key| gather(cluster, key, period));
    tracker.trigger.now(TRACKING);
    tracker.start(|cluster, _| track(cluster));
}

fn day(time: Timestamp) -> String {
    Offset::UTC.to_datetime(time).date().to_string()
}

fn end_of(day: &str) -> Option<Timestamp> {
    Some(seconds_after(Offset::UTC.to_timestamp(day.parse::<jiff::civil::Date>().ok()?.into()).ok()?, DAY))
}

async fn track(cluster: Cluster) -> Result<Plan, ApiError> {
    let ((namespace, name), today) = (coracle_registry::split_key(TRACKING), day(cluster.now().wall));
    Ok(Plan::of(match cluster.get(&kinds::CONFIG_MAPS, TRACKING).await? {
        Some(map) if end_of(map.get("data").key("since").str()).is_some() => None,
        Some(map) => Some(Write::edit(&map, move |map| map["data"]["since"] = today.as_str().into())),
        None => Some(Write::create(
            &kinds::CONFIG_MAPS,
            json!({"metadata": {"namespace": namespace, "name": name}, "data": {"since": today}}),
        )),
    }))
}

async fn gather(cluster: Cluster, key: Text, period: i64) -> Result<Plan, ApiError> {
    let (mut plan, now) = (Plan::default(), cluster.now());
    let secret =
        cluster.get(&kinds::SECRETS, &key).await?.filter(|it| it.get("type").str() == TYPE && !it.is_deleted());
    let tracked =
        cluster.get(&kinds::CONFIG_MAPS, TRACKING).await?.and_then(|map| end_of(map.get("data").key("since").str()));
    let Some((secret, tracked)) = secret.zip(tracked) else { return Ok(plan) };
    let [last_used, invalid] = [LAST_USED, INVALID_SINCE].map(|label| secret.labels.get(label).and_then(end_of));
    let quiet_since = [last_used, invalid].into_iter().flatten().fold(tracked.max(secret.created), Ord::max);
    if !plan.is_past(seconds_after(quiet_since, period), now) {
        return Ok(plan);
    }
    // A token that a user asked for is not among its account's `secrets`.
    let account = account_of(&cluster, &secret).await?;
    if !account.is_some_and(|it| it.get("secrets").items().any(|listed| listed.get("name").str() == secret.name())) {
        return Ok(plan);
    }
    // A pod can name a Secret in many places, and any mention will do to spare it.
    let (pods, quoted) = (cluster.list(&kinds::PODS, secret.namespace()).await?, format!("{:?}", secret.name()));
    let today = day(now.wall);
    match invalid {
        _ if pods.iter().any(|pod| pod.value["spec"].to_string().contains(&quoted)) => {
            plan.wake_at([seconds_after(now.wall, DAY)])
        }
        None => plan.write(
            Write::edit(&secret, move |it| it["metadata"]["labels"][INVALID_SINCE] = today.as_str().into()).pinned(),
        ),
        Some(_) => plan.write(Write::delete(&secret).pinned()),
    }
    Ok(plan)
}
