//! Servers inside a test's process. This is one test, since it counts the threads and files of the whole process.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use coracle::{Config, Server};
use tokio::runtime::Builder;

const SERVERS: usize = 100;

fn count(directory: &str) -> usize {
    fs::read_dir(directory).unwrap().count()
}

fn threads_and_files() -> (usize, usize) {
    (count("/proc/self/task"), count("/proc/self/fd"))
}

fn heap_kib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

/// Blocks the caller's runtime, as a test may.
fn kubectl(server: &Server, arguments: &str) -> bool {
    let mut command = Command::new("kubectl");
    command.arg("--kubeconfig").arg(server.kubeconfig()).arg("--cache-dir").arg(server.data_dir().join("cache"));
    command.args(arguments.split(' ')).output().expect("kubectl is on PATH: `make test` installs it").status.success()
}

async fn servers_share_nothing_and_keep_their_data() {
    let directory = tempfile::tempdir().unwrap();
    let mut config = Config::new(directory.path());
    config.secure_port = 0;
    let (kept, other) = tokio::try_join!(Server::start(config.clone()), Server::start(Config::temporary())).unwrap();
    assert!(kubectl(&kept, "create namespace mine"));
    assert!(!kubectl(&other, "get namespace mine"));
    assert!(Server::start(config.clone()).await.is_err());

    config.secure_port = kept.address().port();
    drop(kept);
    assert!(kubectl(&Server::start(config).await.unwrap(), "get namespace mine"));
}

fn control_plane() -> Config {
    let mut config = Config::temporary();
    (config.control_plane, config.simulated_nodes) = (true, 1);
    config
}

async fn a_control_plane_rolls_a_deployment_out() {
    let server = Server::start(control_plane()).await.unwrap();
    assert!(kubectl(&server, "create deployment web --image=web --replicas=2"));
    assert!(kubectl(&server, "rollout status deployment web --timeout=60s"));
}

/// Ends in each of the ways in turn. Every third is a control plane.
async fn start_and_end(round: usize) {
    let server =
        Server::start(if round.is_multiple_of(3) { control_plane() } else { Config::temporary() }).await.unwrap();
    let (address, directory, health) = (server.address(), server.data_dir().to_owned(), server.health());
    assert!(health.live && health.ready && health.failing.is_empty(), "{health:?}");
    server.check_liveness().await.unwrap();
    let _silent = TcpStream::connect(address).unwrap();
    if round.is_multiple_of(2) {
        server.stop().await
    } else {
        drop(server)
    }
    assert!(!directory.exists());
    TcpListener::bind(address).unwrap();
}

#[test]
fn a_hundred_servers_leave_nothing_behind() {
    let runtimes = [Builder::new_current_thread(), Builder::new_multi_thread()];
    let runtimes = runtimes.map(|mut builder| builder.enable_all().build().unwrap());
    // RocksDB starts its pool of background threads once for the process, and tables are built on first use.
    runtimes.iter().for_each(|runtime| runtime.block_on(servers_share_nothing_and_keep_their_data()));
    runtimes[0].block_on(a_control_plane_rolls_a_deployment_out());
    let before = threads_and_files();

    let heaps: Vec<usize> = (0..SERVERS)
        .map(|round| {
            runtimes[round / 2 % 2].block_on(start_and_end(round));
            heap_kib()
        })
        .collect();
    let abandoned = async { tokio::time::timeout(Duration::ZERO, Server::start(Config::temporary())).await.is_err() };
    assert!(runtimes[0].block_on(abandoned));

    let deadline = Instant::now() + Duration::from_secs(30);
    while threads_and_files().0 > before.0 || threads_and_files().1 > before.1 {
        assert!(Instant::now() < deadline, "{:?} threads and files, and {before:?} before", threads_and_files());
        std::thread::sleep(Duration::from_millis(10));
    }
    // A running server has several MiB of heap. The first half of the rounds fills the allocator's arenas.
    let kept_by_each = heaps[SERVERS - 1].saturating_sub(heaps[SERVERS / 2]) / (SERVERS / 2);
    assert!(kept_by_each < 256, "each server left {kept_by_each} KiB: {heaps:?}");
}
