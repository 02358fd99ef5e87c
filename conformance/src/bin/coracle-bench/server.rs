//! One run of one server. Both servers are timed the same way: from the spawn to the first 200 from `/readyz`.

use std::fmt;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use coracle_conformance::{Client, Kubeconfig, terminate};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::sleep;

const PATIENCE: Duration = Duration::from_secs(180);

pub struct Sample {
    pub ready_ms: f64,
    pub idle_mib: f64,
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} ms, {:.1} MiB", self.ready_ms, self.idle_mib)
    }
}

pub struct Server {
    child: Child,
    started: Instant,
    /// Name the processes whose memory counts. Without any, it is the child's.
    pid_files: &'static [&'static str],
    dir: TempDir,
}

impl Server {
    pub fn coracle(binary: &Path) -> Result<Self> {
        Self::spawn(binary, &[], |command, dir, port| {
            command.args(["serve", "--secure-port", port, "--data-dir"]).arg(dir);
        })
    }

    pub fn reference(script: &Path) -> Result<Self> {
        Self::spawn(script, &["etcd.pid", "kube-apiserver.pid"], |command, dir, port| {
            command.arg(dir).arg(port);
        })
    }

    fn spawn(
        program: &Path,
        pid_files: &'static [&'static str],
        add_arguments: impl Fn(&mut Command, &Path, &str),
    ) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("coracle-bench-").tempdir()?;
        let mut command = Command::new(program);
        add_arguments(&mut command, &dir.path().join("data"), &free_ports()?.to_string());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(dir.path().join("stderr"))?);
        let started = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { child, started, pid_files, dir })
    }

    pub async fn measure(&mut self, idle: Duration) -> Result<Sample> {
        while let Err(error) = self.ask_readyz().await {
            self.ensure_running()?;
            ensure!(self.started.elapsed() < PATIENCE, "it is not ready after {PATIENCE:?}: {error:#}");
            // Polling adds at most 1% to the figure, or the timer's millisecond, and takes little from a long start.
            sleep(self.started.elapsed() / 100).await;
        }
        let ready_ms = self.started.elapsed().as_secs_f64() * 1000.0;
        sleep(idle).await;
        self.ensure_running()?;
        let kib: u64 = self.pids()?.into_iter().map(resident_kib).sum::<Result<_>>()?;
        Ok(Sample { ready_ms, idle_mib: kib as f64 / 1024.0 })
    }

    pub async fn stop(mut self) -> Result<()> {
        if self.child.id().is_some() {
            terminate(&mut self.child).await?;
        }
        Ok(())
    }

    async fn ask_readyz(&self) -> Result<()> {
        let client = Client::new(&Kubeconfig::load(self.file("admin.kubeconfig"))?)?;
        client.get("/readyz").send().await?.expect(200).map(drop)
    }

    fn ensure_running(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        bail!("it ended with {status}: {}", fs::read_to_string(self.dir.path().join("stderr"))?.trim_end())
    }

    fn pids(&self) -> Result<Vec<u32>> {
        if self.pid_files.is_empty() {
            return Ok(vec![self.child.id().context("it is not running")?]);
        }
        let read = |name: &str| anyhow::Ok(fs::read_to_string(self.file(name))?.trim().parse()?);
        self.pid_files.iter().map(|name| read(name).with_context(|| format!("cannot read {name}"))).collect()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join("data").join(name)
    }
}

fn resident_kib(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).with_context(|| format!("no process {pid}"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB")?.trim().parse().ok());
    kib.with_context(|| format!("process {pid} reports no resident memory"))
}

/// The first of three free loopback ports in a row. They lie below the ephemeral range, where polling could take one.
fn free_ports() -> Result<u16> {
    let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut candidates = (0..100).map(|_| fastrand::u16(20_000..30_000));
    candidates.find(|&first| (first..first + 3).all(is_free)).context("cannot find three free ports")
}
