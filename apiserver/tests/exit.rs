//! A process that ends while its servers run, or are still starting.

use std::process::{self, Command};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs};

use coracle::{Config, Server};

const WAY: &str = "CORACLE_EXIT_WAY";

static SERVER: OnceLock<Server> = OnceLock::new();

/// Keeps its threads in TLS until the process is gone.
async fn leave_running() {
    let server = Server::start(Config::temporary()).await.unwrap();
    let server = SERVER.get_or_init(|| server);
    server.check_liveness().await.unwrap();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        while runtime.block_on(server.check_liveness()).is_ok() {}
    });
}

async fn end(way: &str) {
    if let Ok(milliseconds) = way.parse() {
        let mut start = std::pin::pin!(Server::start(Config::temporary()));
        let _server = tokio::time::timeout(Duration::from_millis(milliseconds), &mut start).await;
        process::exit(42);
    }
    leave_running().await;
    match way {
        "exit" => process::exit(42),
        "panic" => panic!("as the test asks"),
        _ => {}
    }
}

#[tokio::test]
async fn it_keeps_its_exit_code_and_leaves_no_directory() {
    if let Ok(way) = env::var(WAY) {
        return end(&way).await;
    }
    let during_start = [0, 1, 2, 4, 8, 16, 32, 64].map(|milliseconds| (milliseconds.to_string(), 42));
    let running = [("return", 0), ("exit", 42), ("panic", 101)].map(|(way, code)| (way.to_owned(), code));
    for (way, code) in running.into_iter().chain(during_start) {
        let scratch = tempfile::tempdir().unwrap();
        let run =
            Command::new(env::current_exe().unwrap()).env(WAY, &way).env("TMPDIR", scratch.path()).output().unwrap();
        assert_eq!(run.status.code(), Some(code), "{way}: {run:?}");
        // A start goes on making files until the process is gone.
        assert!(way.parse::<u64>().is_ok() || fs::read_dir(scratch.path()).unwrap().count() == 0, "{way}");
    }
}
