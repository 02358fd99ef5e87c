//! The server under test, and the way to crash it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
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

    /// Returns as soon as the write-ahead log grows by much, so that a kill has a chance to land within a write.
    pub async fn await_large_write(&self) -> Result<()> {
        let Self::Process(server) = self else { return Ok(()) };
        let paths = fs::read_dir(server.data_dir().join("store"))?.flatten().map(|entry| entry.path());
        let log = paths.filter(|path| path.extension().is_some_and(|found| found == "log")).max();
        let (log, started) = (File::open(log.context("the store has no log")?)?, Instant::now());
        let length = log.metadata()?.len();
        // The server may have moved on to another log.
        while log.metadata()?.len() < length + 4096 && started.elapsed() < Duration::from_secs(1) {
            tokio::task::yield_now().await;
        }
        Ok(())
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

    /// How often a start has found a record that a kill had cut short.
    pub fn torn_records(&self) -> Option<usize> {
        let Self::Process(server) = self else { return None };
        Some(server.log().matches("dropping an unfinished write").count())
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
