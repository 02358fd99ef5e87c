//! The handle that an embedding program holds. A server has threads of its own, so it goes on serving while the
//! caller's runtime is blocked, and can be stopped from a destructor.

mod scratch;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::scratch::Scratch;
use super::liveness;
use super::wiring::Running;
use crate::Config;
use crate::base::{StartError, data_dir};

/// For the store's and the controllers' tasks. Connections have threads of their own.
const WORKERS: usize = 2;
/// How long a stop waits for a blocking call, such as a name lookup, that cannot be cancelled.
const PATIENCE: Duration = Duration::from_secs(2);

/// A running API server.
///
/// Dropping it stops the server, and returns once its port, threads and files are free. [`Server::stop`] does the same
/// without blocking, and gives requests longer to finish.
pub struct Server {
    running: Running,
    kubeconfig: PathBuf,
    finished: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

/// What the checks behind `/livez` and `/readyz` say at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct HealthReport {
    /// Whether `/livez` passes.
    pub live: bool,
    /// Whether `/readyz` passes. It does with a dead aggregated API or a full disk.
    pub ready: bool,
    /// The reason of each failing check, by its name.
    pub failing: BTreeMap<String, String>,
}

impl Server {
    /// Returns once requests are served. No connection is accepted before.
    pub async fn start(mut config: Config) -> Result<Server, StartError> {
        // The process may exit at any moment from here on. Exit handlers run last to first, so the directory goes after
        // its store has closed. Set up like this, OpenSSL adds none that would free what the server's threads use.
        let scratch = config.temporary.then(|| Scratch::within(&config.data_dir));
        let scratch = scratch.transpose().map_err(data_dir::failed(&config.data_dir))?;
        coracle_storage::close_stores_at_exit();
        openssl::init();
        if let Some(scratch) = &scratch {
            config.data_dir = scratch.path().join("data");
        }
        let (sender, outcome) = oneshot::channel();
        let finished = CancellationToken::new();
        let finishing = finished.clone().drop_guard();
        let thread = std::thread::Builder::new().name("coracle".to_owned()).spawn(move || {
            let mut sender = Some(sender);
            let failure = run(config, &mut sender).err();
            drop((scratch, finishing));
            // A failure is reported only when nothing is left of the attempt.
            sender.zip(failure).map(|(sender, failure)| sender.send(Err(failure)));
        });
        let thread = Some(thread.map_err(StartError::Threads)?);
        let running = outcome.await.map_err(|_| StartError::Threads(std::io::Error::other("the start panicked")))??;
        let kubeconfig = running.data_dir.join(crate::operations::kubeconfig::ADMIN_FILE);
        Ok(Server { running, kubeconfig, finished, thread })
    }

    /// Where this machine reaches the server.
    pub fn address(&self) -> SocketAddr {
        self.running.address
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The data directory, as an absolute path.
    pub fn data_dir(&self) -> &Path {
        &self.running.data_dir
    }

    /// An administrator's client. It belongs to the runtime that makes it, and uses no proxy.
    #[cfg(feature = "kube")]
    pub async fn client(&self) -> Result<kube::Client, kube::Error> {
        let kubeconfig = kube::config::Kubeconfig::read_from(&self.kubeconfig)?;
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
        config.proxy_url = None;
        config.try_into()
    }

    /// Runs the health checks.
    pub fn health(&self) -> HealthReport {
        let live = !self.finished.is_cancelled();
        let mut report = HealthReport { live, ready: live, failing: BTreeMap::new() };
        for check in self.running.health.checks("healthz") {
            let Err(reason) = (check.probe)() else { continue };
            report.live &= !check.severity.fails_livez();
            report.ready &= !check.severity.fails_readyz();
            report.failing.insert(check.name, reason);
        }
        report
    }

    /// Asks for `/livez` on new connections, so that each worker has to answer. An error means that a restart would
    /// help. Hung workers give no answer at all, so the caller sets the deadline.
    pub async fn check_liveness(&self) -> Result<(), String> {
        liveness::check(self.running.address, &self.running.authority).await
    }

    /// Waits until the server has stopped. Unless it was asked to, that means that its listener failed.
    pub async fn stopped(&self) {
        self.finished.cancelled().await;
    }

    /// Fails `/readyz` but goes on serving for [`Config::shutdown_delay_duration`]. Then ends watches cleanly, gives
    /// other requests a second to finish, and closes the store.
    pub async fn stop(self) {
        self.running.draining.cancel();
        self.stopped().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.running.hurry.cancel();
        self.running.stopping.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}

/// The whole life of a server. `started` is taken when it serves.
fn run(config: Config, started: &mut Option<oneshot::Sender<Result<Running, StartError>>>) -> Result<(), StartError> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(WORKERS).thread_name("coracle-tasks").enable_all().build();
    let runtime = runtime.map_err(StartError::Threads)?;
    let outcome = runtime.block_on(async {
        let running = Running::start(config).await?;
        let supervisor = running.supervisor.clone();
        // If the caller has given the start up, this drops the server, which stops it.
        started.take().map(|started| started.send(Ok(running)));
        supervisor.wait().await;
        Ok(())
    });
    runtime.shutdown_timeout(PATIENCE);
    outcome
}
