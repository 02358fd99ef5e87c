//! A `coracle serve` process that a test owns.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use crate::{Client, Kubeconfig};

const PATIENCE: Duration = Duration::from_secs(60);

/// A server on a temporary directory and a free loopback port. Dropping it kills the process and removes the directory.
pub struct Launched {
    binary: PathBuf,
    flags: Vec<OsString>,
    port: u16,
    child: Option<Child>,
    // Held open, so that a later write to stdout cannot fail in the server.
    stdout: Option<BufReader<ChildStdout>>,
    dir: TempDir,
}

impl Launched {
    /// Runs `binary serve --data-dir D --secure-port 0 flags...` and waits until it says that it is ready.
    pub async fn start(binary: impl AsRef<Path>, flags: &[&str]) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("coracle-").tempdir().context("cannot make a temporary directory")?;
        let mut server =
            Self { binary: binary.as_ref().to_owned(), flags: Vec::new(), port: 0, child: None, stdout: None, dir };
        server.set_flags(flags);
        server.restart().await?;
        Ok(server)
    }

    /// Replaces the extra flags, from the next start on.
    pub fn set_flags(&mut self, flags: &[&str]) {
        self.flags = flags.iter().map(OsString::from).collect();
    }

    /// Starts the server again on the same directory and port, after `kill -9` if it still runs.
    pub async fn restart(&mut self) -> Result<()> {
        self.kill().await?;
        self.spawn()?;
        self.await_ready().await.with_context(|| format!("coracle did not start. Its log:\n{}", self.log()))
    }

    fn spawn(&mut self) -> Result<()> {
        let mut child = Command::new(&self.binary)
            .args(["serve", "--secure-port", &self.port.to_string(), "--data-dir"])
            .arg(self.data_dir())
            .args(&self.flags)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::options().create(true).append(true).open(self.log_path())?)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run {}", self.binary.display()))?;
        self.stdout = child.stdout.take().map(BufReader::new);
        self.child = Some(child);
        Ok(())
    }

    async fn await_ready(&mut self) -> Result<()> {
        let mut line = String::new();
        let stdout = self.stdout.as_mut().context("it has no stdout")?;
        let read = timeout(PATIENCE, stdout.read_line(&mut line)).await.context("it printed nothing in time")??;
        ensure!(read > 0, "it ended with {}", self.wait().await?);
        ensure!(line.starts_with("export KUBECONFIG="), "it printed {line:?}");
        let server = self.kubeconfig()?.server;
        let port = server.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        self.port = port.with_context(|| format!("its kubeconfig names no port: {server}"))?;
        Ok(())
    }

    /// Sends SIGKILL, if the server runs, and waits for it to go.
    pub async fn kill(&mut self) -> Result<()> {
        if let Some(mut child) = self.child.take() {
            child.kill().await.context("cannot kill coracle")?;
        }
        Ok(())
    }

    /// Sends SIGTERM and waits for the server to exit.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        terminate(&mut self.child.take().context("coracle is not running")?).await
    }

    async fn wait(&mut self) -> Result<ExitStatus> {
        let child = self.child.as_mut().context("coracle is not running")?;
        let status = timeout(PATIENCE, child.wait()).await.context("coracle did not exit in time")??;
        self.child = None;
        Ok(status)
    }

    pub fn pid(&self) -> Result<u32> {
        self.child.as_ref().and_then(Child::id).context("coracle is not running")
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    pub fn kubeconfig_path(&self) -> PathBuf {
        self.data_dir().join("admin.kubeconfig")
    }

    pub fn kubeconfig(&self) -> Result<Kubeconfig> {
        Kubeconfig::load(self.kubeconfig_path())
    }

    /// An administrator's client on a connection of its own. Take a new one after a restart.
    pub fn client(&self) -> Result<Client> {
        Client::new(&self.kubeconfig()?)
    }

    /// What every start so far wrote to stderr.
    pub fn log(&self) -> String {
        match fs::read(self.log_path()) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => format!("(cannot read the log: {error})"),
        }
    }

    fn log_path(&self) -> PathBuf {
        self.dir.path().join("stderr.log")
    }
}

/// Sends a child the signal with a name such as `TERM`.
pub async fn signal(child: &Child, name: &str) -> Result<()> {
    let pid = child.id().context("the process has ended")?;
    // The shell's builtin sends the signal without unsafe code.
    let sent = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &pid.to_string()]).status().await?;
    ensure!(sent.success(), "cannot signal process {pid}");
    Ok(())
}

/// Sends SIGTERM to a child and waits for it to exit. One that takes a minute is killed, and that is an error.
pub async fn terminate(child: &mut Child) -> Result<ExitStatus> {
    let pid = child.id().context("the process has ended")?;
    signal(child, "TERM").await?;
    let Ok(status) = timeout(PATIENCE, child.wait()).await else {
        child.kill().await?;
        bail!("process {pid} ignored SIGTERM for {PATIENCE:?}");
    };
    Ok(status?)
}
