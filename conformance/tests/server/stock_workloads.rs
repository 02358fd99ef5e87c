//! The stock controllers take workloads through their lives, and none of their writes is refused as invalid.
//!
//! The tests stand in for the kubelet, and set the pods' statuses.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, eventually};
use serde_json::{Value, json};

use crate::controllers::create;
use crate::fixture::{PATIENCE, launch, read};

const PODS: &str = "/api/v1/namespaces/default/pods";

struct Workload<'a> {
    client: &'a Client,
    name: &'a str,
    path: String,
}

impl<'a> Workload<'a> {
    /// `resource` is a group version and a plural, such as `batch/v1 jobs`.
    async fn start(client: &'a Client, resource: &str, name: &'a str, mut spec: Value) -> Result<Self> {
        let labels = json!({"app": name});
        spec["template"] =
            json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}});
        if resource.starts_with("batch") {
            spec["template"]["spec"]["restartPolicy"] = "Never".into();
        } else {
            spec["selector"] = json!({"matchLabels": labels});
        }
        let collection = format!("/apis/{}", resource.replace(' ', "/namespaces/default/"));
        create(client, &collection, json!({"metadata": {"name": name}, "spec": spec})).await?;
        Ok(Self { client, name, path: format!("{collection}/{name}") })
    }

    async fn job(client: &'a Client, name: &'a str, spec: Value) -> Result<Self> {
        Self::start(client, "batch/v1 jobs", name, spec).await
    }

    async fn patch(&self, subresource: &str, patch: Value) -> Result<()> {
        merge(self.client, &format!("{}{subresource}", self.path), &patch).await
    }

    /// Reports each pending pod as running or, if `exit_code` gives one for its index, as ended.
    async fn run_pods(&self, exit_code: impl Fn(&str) -> Option<i32>) -> Result<()> {
        let pods =
            read(self.client, &format!("{PODS}?labelSelector=app={}&fieldSelector=status.phase=Pending", self.name))
                .await?;
        for metadata in pods["items"].as_array().into_iter().flatten().map(|pod| &pod["metadata"]) {
            let index = metadata["annotations"]["batch.kubernetes.io/job-completion-index"].as_str();
            let status = match exit_code(index.unwrap_or_default()) {
                None => json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
                Some(code) => json!({
                    "phase": if code == 0 { "Succeeded" } else { "Failed" },
                    "containerStatuses": [{"name": "a", "state": {"terminated": {"exitCode": code}}}],
                }),
            };
            let name = metadata["name"].as_str().context("a pod has no name")?;
            merge(self.client, &format!("{PODS}/{name}/status"), &json!({"status": status})).await?;
        }
        Ok(())
    }

    /// Runs pods until the status passes `test`.
    async fn reach(&self, exit_code: fn(&str) -> Option<i32>, test: impl Fn(&Value) -> bool) -> Result<()> {
        eventually(4 * PATIENCE, async || {
            self.run_pods(exit_code).await?;
            let status = read(self.client, &self.path).await?["status"].take();
            ensure!(test(&status), "{} has the status {status}", self.name);
            Ok(())
        })
        .await
    }
}

async fn merge(client: &Client, path: &str, patch: &Value) -> Result<()> {
    client.patch(path).content_type("application/merge-patch+json").json(patch).send().await?.expect(200).map(drop)
}

fn holds(status: &Value, condition: &str) -> bool {
    status["conditions"].as_array().into_iter().flatten().any(|one| one["type"] == condition && one["status"] == "True")
}

async fn suspend_and_resume(client: &Client) -> Result<()> {
    const LONG_AGO: &str = "2020-01-01T00:00:00Z";
    let job = Workload::job(client, "paused", json!({})).await?;
    job.reach(|_| None, |status| status["ready"] == 1).await?;
    job.patch("", json!({"spec": {"suspend": true}})).await?;
    job.reach(|_| None, |status| holds(status, "Suspended") && status["active"].is_null()).await?;
    // The new start would otherwise fall in the same second, and be no change.
    job.patch("/status", json!({"status": {"startTime": LONG_AGO}})).await?;
    job.patch("", json!({"spec": {"suspend": false}})).await?;
    job.reach(|_| Some(0), |status| holds(status, "Complete") && status["startTime"] != LONG_AGO).await
}

async fn end_by_policies(client: &Client) -> Result<()> {
    let indexed = |field: &str, value: Value| json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3, field: value});
    let job = Workload::job(client, "leader", indexed("successPolicy", json!({"rules": [{"succeededIndexes": "0"}]})))
        .await?;
    job.reach(|index| (index == "0").then_some(0), |status| holds(status, "Complete")).await?;

    let job = Workload::job(client, "per-index", indexed("backoffLimitPerIndex", json!(0))).await?;
    job.reach(|index| Some((index == "1").into()), |status| holds(status, "Failed") && status["failedIndexes"] == "1")
        .await?;

    let rule = json!({"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}});
    let job = Workload::job(client, "fatal", indexed("podFailurePolicy", json!({"rules": [rule]}))).await?;
    job.reach(|index| (index == "2").then_some(42), |status| holds(status, "Failed")).await
}

async fn end_without_pods_ending(client: &Client) -> Result<()> {
    let job = Workload::job(client, "late", json!({"activeDeadlineSeconds": 1})).await?;
    job.reach(|_| None, |status| holds(status, "Failed")).await?;
    let job = Workload::job(client, "idle", json!({"suspend": true, "completions": 0})).await?;
    job.reach(|_| None, |status| holds(status, "Complete")).await
}

async fn shrink_an_indexed_job(client: &Client) -> Result<()> {
    let job =
        Workload::job(client, "elastic", json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3}))
            .await?;
    job.reach(|index| (index != "0").then_some(0), |status| status["succeeded"] == 2).await?;
    job.patch("", json!({"spec": {"completions": 2, "parallelism": 2}})).await?;
    job.reach(|_| None, |status| status["succeeded"] == 1 && status["completedIndexes"] == "1").await
}

async fn scale_and_roll_out(client: &Client, resource: &str, name: &str) -> Result<()> {
    let workload = Workload::start(client, resource, name, json!({"replicas": 2})).await?;
    let budget =
        json!({"metadata": {"name": name}, "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}}});
    create(client, "/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget).await?;
    workload.reach(|_| None, |status| status["readyReplicas"] == 2).await?;
    workload.patch("", json!({"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})).await?;
    workload.reach(|_| None, |status| status["observedGeneration"] == 2 && status["updatedReplicas"] == 2).await?;
    workload.patch("/scale", json!({"spec": {"replicas": 0}})).await?;
    workload.reach(|_| None, |status| status["observedGeneration"] == 3 && status["readyReplicas"].is_null()).await
}

#[tokio::test]
async fn no_write_of_the_stock_controllers_is_invalid() -> Result<()> {
    let server = launch(&[]).await?;
    let client = &server.client()?;
    let _manager = tokio::process::Command::new("kube-controller-manager")
        .arg("--kubeconfig")
        .arg(server.kubeconfig_path())
        .args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=200"])
        .arg("--controllers=job,deployment,replicaset,statefulset,disruption")
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .context("kube-controller-manager must be on PATH")?;
    tokio::try_join!(
        suspend_and_resume(client),
        end_by_policies(client),
        end_without_pods_ending(client),
        shrink_an_indexed_job(client),
        scale_and_roll_out(client, "apps/v1 deployments", "web"),
        scale_and_roll_out(client, "apps/v1 statefulsets", "database"),
    )?;

    let metrics = client.get("/metrics").send().await?.expect(200)?.text().into_owned();
    let with_code = |code: u16| {
        let counts = metrics.lines().filter(|line| line.starts_with("apiserver_request_total"));
        counts.filter(|line| line.contains(&format!("code=\"{code}\""))).collect::<Vec<_>>()
    };
    assert!(!with_code(201).is_empty());
    assert_eq!(with_code(422), [""; 0]);
    Ok(())
}
