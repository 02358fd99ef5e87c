//! An etcd that a test owns.

use std::net::TcpListener;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use coracle_conformance::{Launched, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::fixture::{PATIENCE, launch};

/// Dropping it kills the process and removes its data.
pub struct Etcd {
    child: Option<Child>,
    port: u16,
    flags: Vec<String>,
    dir: TempDir,
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Etcd {
    pub async fn start() -> Result<Self> {
        Self::with_flags(Vec::new()).await
    }

    /// With `--cert-file`, it speaks https.
    pub async fn with_flags(flags: Vec<String>) -> Result<Self> {
        let mut etcd = Etcd { child: None, port: free_port()?, flags, dir: tempfile::tempdir()? };
        etcd.restart().await?;
        Ok(etcd)
    }

    /// A cluster of one voting member and one learner, which answers and serves no read.
    pub async fn with_learner() -> Result<(Self, Self)> {
        let [first, second] = [free_port()?, free_port()?].map(|port| format!("http://127.0.0.1:{port}"));
        let member = |name: &str, url: &str, cluster: &str| {
            let peers = ["listen", "initial-advertise"].map(|flag| format!("--{flag}-peer-urls={url}"));
            [&peers[..], &[format!("--name={name}"), format!("--initial-cluster={cluster}")]].concat()
        };
        let voter = Self::with_flags(member("voter", &first, &format!("voter={first}"))).await?;
        let addition = json!({"peerURLs": [second], "isLearner": true});
        eventually(PATIENCE, async || voter.keys().post("cluster/member/add", addition.clone()).await).await?;
        let mut flags = member("learner", &second, &format!("voter={first},learner={second}"));
        flags.push("--initial-cluster-state=existing".to_owned());
        let learner = Self::with_flags(flags).await?;
        eventually(PATIENCE, async || learner.keys().post("maintenance/status", json!({})).await).await?;
        Ok((voter, learner))
    }

    /// Sends a signal such as `STOP`.
    pub async fn signal(&self, name: &str) -> Result<()> {
        coracle_conformance::signal(self.child.as_ref().context("etcd is not running")?, name).await
    }

    pub async fn restart(&mut self) -> Result<()> {
        self.kill().await?;
        let child = Command::new("etcd")
            .args(["--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=100", "--data-dir"])
            .arg(self.dir.path().join("data"))
            .args(["listen", "advertise"].map(|flag| format!("--{flag}-client-urls={}", self.url())))
            .arg("--listen-peer-urls=http://127.0.0.1:0")
            .args(&self.flags)
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn();
        self.child = Some(child.context("etcd is not on PATH: `make test` installs it")?);
        eventually(PATIENCE, async || Ok(TcpStream::connect(("127.0.0.1", self.port)).await.map(drop)?)).await
    }

    pub async fn kill(&mut self) -> Result<()> {
        if let Some(mut child) = self.child.take() {
            child.kill().await?;
        }
        Ok(())
    }

    pub fn url(&self) -> String {
        let is_secure = self.flags.iter().any(|flag| flag.starts_with("--cert-file"));
        format!("http{}://127.0.0.1:{}", if is_secure { "s" } else { "" }, self.port)
    }

    pub fn flag(&self) -> String {
        format!("--etcd-servers={}", self.url())
    }

    /// A server on this etcd.
    pub async fn launch(&self, flags: &[&str]) -> Result<Launched> {
        launch(&[&[self.flag().as_str()], flags].concat()).await
    }

    pub fn keys(&self) -> Keys {
        Keys(self.port)
    }
}

/// Reads and writes the keys of the etcd on a port, through its JSON gateway.
pub struct Keys(pub u16);

impl Keys {
    async fn call(&self, method: &str, request: Value) -> Result<Value> {
        self.post(&format!("kv/{method}"), request).await
    }

    async fn post(&self, path: &str, request: Value) -> Result<Value> {
        let (mut socket, body) = (TcpStream::connect(("127.0.0.1", self.0)).await?, request.to_string());
        let request = format!("POST /v3/{path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        socket.write_all(request.as_bytes()).await?;
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await?;
        let (head, body) = answer.split_once("\r\n\r\n").context("etcd gave no answer")?;
        ensure!(head.contains(" 200 "), "etcd answered {answer}");
        Ok(serde_json::from_str(body)?)
    }

    /// The key's value, and whether it has a lease.
    pub async fn get(&self, key: &str) -> Result<Option<(Vec<u8>, bool)>> {
        let found = self.call("range", json!({"key": BASE64_STANDARD.encode(key)})).await?;
        let Some(value) = found["kvs"][0]["value"].as_str() else { return Ok(None) };
        Ok(Some((BASE64_STANDARD.decode(value)?, !found["kvs"][0]["lease"].is_null())))
    }

    /// Gives the revision of the write.
    pub async fn put(&self, key: &str, value: &[u8]) -> Result<u64> {
        let request = json!({"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value)});
        Ok(self.call("put", request).await?["header"]["revision"].as_str().context("no revision")?.parse()?)
    }
}
