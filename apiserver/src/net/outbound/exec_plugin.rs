//! A kubeconfig's `exec`: a program that prints an ExecCredential.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use coracle_schema::{Value, json};
use hyper::header::AUTHORIZATION;
use jiff::Timestamp;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::Mutex;

use super::credentials::{Shown, bearer, chain};
use super::{OutboundError, bad_config};
use crate::base::values::{items, text};

const VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct ExecPlugin {
    program: PathBuf,
    section: Value,
    /// What the program finds in `KUBERNETES_EXEC_INFO`.
    request: Value,
    /// With its expiry. The lock is held while the program runs, so that it runs once for all who wait.
    issued: Mutex<Option<(Shown, Timestamp)>>,
}

impl ExecPlugin {
    /// `directory` is the kubeconfig's. `cluster` is told to a program that asks for it.
    pub(super) fn read(section: &Value, directory: &Path, cluster: &Value) -> Result<Self, String> {
        let (command, version) = (text(&section["command"]), text(&section["apiVersion"]));
        if command.is_empty() || !VERSIONS.contains(&version) {
            return Err(format!("the kubeconfig's exec needs a command, and the apiVersion {}", VERSIONS.join(" or ")));
        }
        if section["interactiveMode"] == "Always" {
            return Err("the kubeconfig's exec asks for a terminal, and gets none".to_owned());
        }
        let mut request = json!({"apiVersion": version, "kind": "ExecCredential", "spec": {"interactive": false}});
        if section["provideClusterInfo"] == true {
            request["spec"]["cluster"] = cluster.clone();
        }
        // A bare name is looked for on the PATH.
        let program = if command.contains('/') { directory.join(command) } else { command.into() };
        Ok(ExecPlugin { program, section: section.clone(), request, issued: Mutex::default() })
    }

    /// The program is killed if the caller stops waiting.
    pub(super) async fn credential(&self) -> Result<Shown, OutboundError> {
        let mut issued = self.issued.lock().await;
        if let Some((shown, _)) = issued.as_ref().filter(|(_, expiry)| Timestamp::now() < *expiry) {
            return Ok(shown.clone());
        }
        let outcome = self.run().await.map_err(|error| error.to_string()).and_then(|output| self.understand(&output));
        let failed = |why| bad_config(format_args!("getting credentials: exec: {}: {why}", self.program.display()));
        Ok(issued.insert(outcome.map_err(failed)?).0.clone())
    }

    /// If the lock is taken, a new one is on its way.
    pub(super) fn forget(&self) {
        if let Ok(mut issued) = self.issued.try_lock() {
            *issued = None;
        }
    }

    async fn run(&self) -> std::io::Result<Vec<u8>> {
        let variables = items(&self.section["env"]).map(|variable| (text(&variable["name"]), text(&variable["value"])));
        let mut child = Command::new(&self.program)
            .args(items(&self.section["args"]).map(text))
            .envs(variables)
            .env("KUBERNETES_EXEC_INFO", self.request.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut output = Vec::new();
        if let Some(printed) = child.stdout.take() {
            printed.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
        }
        let status = child.wait().await?;
        if status.success() { Ok(output) } else { Err(std::io::Error::other(status.to_string())) }
    }

    fn understand(&self, output: &[u8]) -> Result<(Shown, Timestamp), String> {
        let answer = super::kubeconfig::document(output).filter(|it| it["apiVersion"] == self.request["apiVersion"]);
        let answer = answer.ok_or("it printed no ExecCredential of the kubeconfig's apiVersion")?;
        let given = |field: &str| Some(Vec::from(text(&answer["status"][field]))).filter(|value| !value.is_empty());
        let mut shown = Shown::default();
        if let Some(token) = given("token") {
            shown.headers.insert(AUTHORIZATION, bearer(&[token])?);
        }
        if let Some(certificate) = given("clientCertificateData") {
            shown.chain = Some(Arc::new(chain(&[certificate, given("clientKeyData").unwrap_or_default()])?));
        }
        if shown.headers.is_empty() && shown.chain.is_none() {
            return Err("it printed neither a token nor a certificate".to_owned());
        }
        let expiry = answer["status"]["expirationTimestamp"].as_str().map_or(Ok(Timestamp::MAX), str::parse);
        Ok((shown, expiry.map_err(|_| "its expirationTimestamp is not a time")?))
    }
}
