//! The cluster under test: which cases apply to it, and the life of one case in it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use coracle_conformance::{Client, Kubeconfig, Protocol};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::case::{Case, Need};
use crate::cleanup::Footprint;
use crate::report::{Outcome, Verdict};
use crate::session::Session;

pub struct Cluster {
    config: Kubeconfig,
    protocol: Protocol,
    deadline: Duration,
    /// Without one, slow cases are skipped.
    slow_deadline: Option<Duration>,
    is_coracle: bool,
    minor: u8,
    has_controllers: bool,
}

impl Cluster {
    pub async fn probe(
        config: Kubeconfig,
        protocol: Protocol,
        deadline: Duration,
        slow_deadline: Option<Duration>,
    ) -> Result<Self> {
        let client = Client::new(&config)?.with_protocol(protocol);
        let version = client.get("/version").send().await?.expect(200)?.json()?;
        let is_coracle = version["gitVersion"].as_str().is_some_and(|version| version.contains("+coracle"));
        let minor = version["emulationMinor"].as_str().or(version["minor"].as_str()).unwrap_or_default();
        let minor = minor.trim_end_matches('+').parse().context("/version gives no minor")?;
        client.get("/api/v1/namespaces?limit=1").send().await?.expect(200).context("an administrator is needed")?;
        // Only a controller makes this account, and a server that has just started may not have got to it.
        let account = client.get("/api/v1/namespaces/default/serviceaccounts/default");
        let found = async || account.clone().send().await?.expect(200);
        let has_controllers = coracle_conformance::eventually(Duration::from_secs(2), found).await.is_ok();
        Ok(Self { config, protocol, deadline, slow_deadline, is_coracle, minor, has_controllers })
    }

    pub async fn run(&self, case: &Case, interrupted: watch::Receiver<bool>) -> Outcome {
        let started = Instant::now();
        let skipped = if *interrupted.borrow() { Some("interrupted".into()) } else { self.reason_to_skip(case) };
        let verdict = match skipped {
            Some(reason) => Verdict::Skipped(reason),
            None => match self.attempt(case, interrupted).await {
                Ok(()) => Verdict::Passed,
                Err(error) => Verdict::Failed(format!("{error:#}")),
            },
        };
        Outcome { name: case.name.clone(), verdict, took: started.elapsed() }
    }

    fn reason_to_skip(&self, case: &Case) -> Option<String> {
        match (&case.beyond, case.needs) {
            _ if !case.minors.contains(&self.minor) => Some(format!("not for Kubernetes 1.{}", self.minor)),
            (Some(reason), _) if !self.is_coracle => Some(format!("beyond kube-apiserver: {reason}")),
            (_, Some(Need::Controllers)) if !self.has_controllers => Some("the cluster runs no controllers".into()),
            (_, Some(Need::Time)) if self.slow_deadline.is_none() => Some("needs --slow".into()),
            _ => None,
        }
    }

    async fn attempt(&self, case: &Case, mut interrupted: watch::Receiver<bool>) -> Result<()> {
        // A connection per case, so that a case that breaks its own harms no other.
        let client = Client::new(&self.config)?.with_protocol(self.protocol);
        let namespace = format!("conformance-{:010x}", fastrand::u64(..1 << 40));
        let footprint = Footprint::new(&namespace);
        let deadline = self.slow_deadline.filter(|_| case.needs == Some(Need::Time)).unwrap_or(self.deadline);
        let steps = async {
            let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
            client.post("/api/v1/namespaces").json(&object).send().await?.expect(201)?;
            // Waits give up before the case does, since they can say what they last saw.
            Session::new(&client, &footprint, case, deadline * 3 / 4).run(&case.steps).await
        };
        let result = tokio::select! {
            result = timeout(deadline, steps) => result.unwrap_or_else(|_| Err(anyhow!("not done in {deadline:?}"))),
            _ = interrupted.wait_for(|&interrupted| interrupted) => Err(anyhow!("interrupted")),
        };
        let cleanup = footprint.remove(&client, self.has_controllers).await;
        match (result, cleanup.with_context(|| format!("cannot clean up {namespace}"))) {
            (Err(failure), Err(cleanup)) => Err(anyhow!("{failure:#}\n{cleanup:#}")),
            (result, cleanup) => result.and(cleanup),
        }
    }
}
