//! The server under test, and the way to crash it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_conformance::{Client, Kubeconfig, Launched};
use tokio::process::Command;

pub enum Subject {
    Process(Box<Launched>),
    Remote { kubeconfig: PathBuf, command: String },
}

impl Subject {
    /// History is compacted all the time, so that crashes hit that too.
    pub async fn launch(binary: PathBuf) -> Result<Self> {
        Ok(Self::Process(Box::new(Launched::start(binary, &["--etcd-compaction-interval=50ms"]).await?)))
    }

    pub fn client(&self) -> Result<Client> {
        match self {
            Self::Process(server) => server.client(),
            Self::Remote { kubeconfig, .. } => Client::new(&Kubeconfig::load(kubeconfig)?),
        }
    }

    pub async fn crash(&mut self) -> Result<()> {
        match self {
            Self::Process(server) => server.kill().await,
            Self::Remote { command, .. } => {
                let status = Command::new("sh").args(["-c", command]).status().await?;
                ensure!(status.success(), "the crash command ended with {status}");
                Ok(())
            }
        }
    }

    /// Every fourth time or so, the start itself is killed first.
    pub async fn restart(&mut self, random: &mut fastrand::Rng) -> Result<()> {
        let Self::Process(server) = self else { return Ok(()) };
        if random.u8(..4) == 0 {
            let lifetime = Duration::from_millis(random.u64(..60));
            tokio::time::timeout(lifetime, server.restart()).await.unwrap_or(Ok(()))?;
        }
        server.restart().await
    }
}
