//! Checks a namespace's Pod Security labels, and says which of its pods a stricter level would refuse.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{Duration, Instant};

use coracle_registry::{ApiError, Request, Selectors, Subject, meta};
use coracle_schema::{Cursor, Value};
use coracle_storage::At;

use super::policy::{LABELS, Level, PREFIX, Policy, Standard};
use super::{PodSecuritySettings, checks, field_errors};

const MAX_PODS: usize = 3000;
const MAX_TIME: Duration = Duration::from_secs(1);

pub(super) async fn review(
    settings: &PodSecuritySettings,
    request: &Request<'_>,
    namespace: &Value,
) -> Result<(), ApiError> {
    let [(policy, bad), (old, old_bad)] = [namespace, request.before()]
        .map(|it| settings.defaults.of_namespace(|label| it["metadata"]["labels"][label].as_str()));
    // Labels from before the plugin do not stand in the way of other changes.
    if !bad.is_empty() && bad != old_bad {
        return Err(ApiError::invalid(Subject::kind(request.endpoint.resource(), request.name), &field_errors(&bad)));
    }
    let (new, old) = (policy.enforce, old.enforce);
    let tightens = new.level != Level::Privileged && (new.minor != old.minor || new.level > old.level);
    if request.old.is_some() && !tightens {
        return Ok(());
    }
    if settings.exempt_namespaces.iter().any(|name| name == request.name) {
        ignored_labels(namespace, policy, settings.defaults).into_iter().for_each(|text| request.call.warn(text));
    } else if request.old.is_some() && warn_of_pods(settings, request, new).await.is_err() {
        request.call.warn("failed to list pods while checking new PodSecurity enforce level".to_owned());
    }
    Ok(())
}

fn ignored_labels(namespace: &Value, policy: Policy, defaults: Policy) -> Option<String> {
    let in_force = |policy: Policy| policy.standards().map(|it| Some(it).filter(|it| it.level != Level::Privileged));
    if in_force(policy) == in_force(defaults) {
        return None;
    }
    let labelled = in_force(policy).into_iter().zip(LABELS).map(|(standard, labels)| {
        let standard =
            standard.filter(|_| labels.iter().any(|label| namespace["metadata"]["labels"][label].is_string()))?;
        Some(format!("{}={standard}", labels[0].trim_start_matches(PREFIX)))
    });
    let (name, labelled) = (meta(namespace, "name"), checks::joined(labelled, ", ")?);
    Some(format!("namespace {name:?} is exempt from Pod Security, and the policy ({labelled}) will be ignored"))
}

async fn warn_of_pods(
    settings: &PodSecuritySettings,
    request: &Request<'_>,
    standard: Standard,
) -> Result<(), ApiError> {
    let endpoint = request.source(("v1", "pods"))?;
    let pods = endpoint.list(request.name, &Selectors::default(), At::Present, None).await?.items;
    // Replicas are alike, so if not all pods can be checked, one of each controller's comes first.
    let mut controllers = HashSet::new();
    let (mut first, mut replicas) = (Vec::new(), Vec::new());
    for pod in &pods {
        let is_replica = pods.len() > MAX_PODS && {
            let metadata: Value = pod.metadata()?;
            let mut owners = metadata["ownerReferences"].as_array().into_iter().flatten();
            owners.find(|it| it["controller"] == true).is_some_and(|it| !controllers.insert(it["uid"].to_string()))
        };
        if is_replica {
            replicas.push(pod)
        } else {
            first.push(pod)
        }
        tokio::task::consume_budget().await;
    }

    // The first name and the number of pods, for each list of reasons.
    let mut groups = BTreeMap::<String, (String, usize)>::new();
    let served = endpoint.registry().release().minor();
    let (began, mut checked) = (Instant::now(), 0);
    for pod in first.into_iter().chain(replicas).take(MAX_PODS) {
        if began.elapsed() > MAX_TIME {
            break;
        }
        tokio::task::consume_budget().await;
        checked += 1;
        let pod = endpoint.value(pod)?;
        let (name, pod) = (meta(&pod, "name").to_owned(), Cursor::new(&pod, &endpoint.resource().ty));
        let reasons: Vec<&str> = checks::violations(&pod, standard, served).iter().map(|it| it.reason).collect();
        if !reasons.is_empty() && !settings.exempts_runtime_of(&pod) {
            let group = groups.entry(reasons.join(", ")).or_insert((name.clone(), 0));
            *group = (name.min(group.0.clone()), group.1 + 1);
        }
    }

    let (call, total) = (request.call, pods.len());
    if checked < total {
        call.warn(format!(
            "new PodSecurity enforce level only checked against the first {checked} of {total} existing pods"
        ));
    }
    if !groups.is_empty() {
        let name = request.name;
        call.warn(format!(
            "existing pods in namespace {name:?} violate the new PodSecurity enforce level \"{standard}\""
        ));
    }
    let lines = groups.into_iter().map(|(reasons, (name, count))| match count - 1 {
        0 => format!("{name}: {reasons}"),
        others => format!("{name} (and {others} {}): {reasons}", checks::plural("other pod", others)),
    });
    lines.collect::<BTreeSet<_>>().into_iter().for_each(|line| call.warn(line));
    Ok(())
}
