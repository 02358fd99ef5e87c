//! A process that exits while stores are open, busy, opening or closing.

use std::process::Stdio;
use std::time::Duration;
use std::{env, process};

use coracle_storage::{At, Selection, Store};
use tempfile::TempDir;
use tokio::process::Command;

use crate::rig::*;

const DIR: &str = "CORACLE_EXIT_DIR";
const CODE: i32 = 42;

/// Keeps RocksDB writing, flushing, merging, reading, opening and closing, and exits after `writes`.
async fn work_and_exit(dir: std::path::PathBuf, writes: u64) -> ! {
    let mut options = Cache::Off.options();
    (options.compaction_interval, options.scrub) = (Duration::from_millis(1), true);
    let store = Store::open(&dir.join("busy"), options).await.unwrap();
    let things = store.collection("things", std::sync::Arc::new(Words { strict: false }));
    for key in ["a", "b"] {
        let things = things.clone();
        tokio::spawn(async move {
            for number in 0.. {
                let _ = things.create(&format!("{key}{number}"), bytes(&"x".repeat(500_000)), None).await;
                let _ = things.list(&Selection::all(), At::Present, Some(1)).await;
            }
        });
    }
    tokio::spawn(async move {
        while let Ok(store) = Store::open(&dir.join("brief"), Cache::Off.options()).await {
            store.close().await;
        }
    });
    until(|| store.stats().revision.get() > writes).await;
    process::exit(CODE)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_neither_aborts_nor_hangs() {
    if let Some(dir) = env::var_os(DIR) {
        work_and_exit(dir.into(), env::var("CORACLE_EXIT_WRITES").unwrap().parse().unwrap()).await;
    }
    for writes in 0..16 {
        let (dir, mut command) = (TempDir::new().unwrap(), Command::new(env::current_exe().unwrap()));
        command.args(["--exact", "exit::it_neither_aborts_nor_hangs"]).stdin(Stdio::null()).kill_on_drop(true);
        let run =
            soon(command.env(DIR, dir.path()).env("CORACLE_EXIT_WRITES", writes.to_string()).output()).await.unwrap();
        assert_eq!(run.status.code(), Some(CODE), "{run:?}");
        let store = Store::open(&dir.path().join("busy"), Cache::Off.options()).await.unwrap();
        assert!((writes..1000).contains(&store.revision().await.unwrap().get()));
    }
}
