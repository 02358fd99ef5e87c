//! A disk that fills up and is freed again. Each test runs itself in a mount namespace with a small file system.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use coracle_storage::{At, Error, Selection, Start};
use tempfile::{NamedTempFile, TempDir};

use crate::rig::*;

/// The file system, or `None` once the test has passed in the namespace.
fn small_disk() -> Option<PathBuf> {
    if let Some(disk) = env::var_os("CORACLE_SMALL_DISK") {
        return Some(disk.into());
    }
    let (disk, thread) = (TempDir::new().unwrap(), std::thread::current());
    let script = r#"mount -t tmpfs -o size=24m tmpfs "$CORACLE_SMALL_DISK" && exec "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]).arg(env::current_exe().unwrap());
    let run =
        command.args(["--exact", thread.name().unwrap()]).env("CORACLE_SMALL_DISK", disk.path()).output().unwrap();
    let output = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    assert!(output.contains("ok. 1 passed"), "{output}");
    None
}

fn fill(disk: &Path) -> NamedTempFile {
    let filler = NamedTempFile::new_in(disk).unwrap();
    assert_eq!(fs::write(&filler, vec![1; 32 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
    filler
}

async fn check_refuses_writes(rig: &Rig) {
    for value in ["x".repeat(100_000), "red".to_owned()] {
        assert!(matches!(rig.things.create("refused", bytes(&value), None).await, Err(Error::Backend(_))));
        assert!(rig.store.health().unwrap_err().to_string().contains("No space left"));
        assert_eq!(rig.all(At::Present).await, ["a=red@2"]);
    }
}

#[tokio::test]
async fn writes_fail_loudly_and_resume_unaided() {
    let Some(disk) = small_disk() else { return };
    for restart in [false, true] {
        let mut rig = Rig::open(TempDir::new_in(&disk).unwrap(), Cache::On.options()).await;
        rig.put("a", "red").await;
        let filler = fill(&disk);
        check_refuses_writes(&rig).await;
        if restart {
            rig = rig.restart().await;
            check_refuses_writes(&rig).await;
        }
        let mut watch = rig.watch(Selection::all(), Start::Present).await;

        drop(filler);
        until(|| rig.store.health().is_ok()).await;
        rig.put("b", "red").await;
        expect(&mut watch, &["+b=red@3"]).await;
        assert_eq!(rig.crash().await.all(At::Present).await, ["a=red@2", "b=red@3"]);
    }
}

#[tokio::test]
async fn a_torn_log_on_a_full_disk_is_recovered_once_there_is_room() {
    let Some(disk) = small_disk() else { return };
    let rig = Rig::new(Cache::On.options()).await;
    rig.put("a", "red").await;
    rig.put("torn", "red").await;
    let dir = TempDir::new_in(&disk).unwrap();
    for file in fs::read_dir(rig.dir.path()).unwrap().map(|file| file.unwrap().path()) {
        let bytes = fs::read(&file).unwrap();
        let cut = usize::from(file.extension().is_some_and(|extension| extension == "log"));
        fs::write(dir.path().join(file.file_name().unwrap()), &bytes[..bytes.len() - cut]).unwrap();
    }
    let filler = fill(&disk);
    let rig = Rig::open(dir, Cache::Off.options()).await;
    check_refuses_writes(&rig).await;
    let epoch = rig.store.revision().await.unwrap();
    assert_eq!(failure(rig.watch(Selection::all(), after(3)).await.next().await), format!("Expired 3 {epoch}"));

    drop(filler);
    until(|| rig.store.health().is_ok()).await;
    assert_eq!(rig.put("b", "red").await.get(), epoch.get() + 1);
    assert_eq!(rig.store.local().unwrap().torn_logs().len(), 1);
    assert_eq!(rig.crash().await.all(At::Present).await.len(), 2);
}

#[tokio::test]
async fn a_store_that_fills_its_own_disk_keeps_all_that_it_acknowledged() {
    let Some(disk) = small_disk() else { return };
    let reserve = NamedTempFile::new_in(&disk).unwrap();
    fs::write(&reserve, vec![1; 14 << 20]).unwrap();
    let rig = Rig::open(TempDir::new_in(&disk).unwrap(), Cache::Off.options()).await;
    let mut random = fastrand::Rng::with_seed(1);
    let value = bytes(&(0..200_000).map(|_| random.alphanumeric()).collect::<String>());
    let mut stored = 0;
    while soon(rig.things.create(&format!("k{stored}"), value.clone(), None)).await.is_ok() {
        stored += 1;
    }
    assert_eq!(rig.all(At::Present).await.len(), stored);

    drop(reserve);
    until(|| rig.store.health().is_ok()).await;
    assert_eq!(rig.put("last", "red").await.get(), stored as u64 + 2);
    assert_eq!(rig.crash().await.all(At::Present).await.len(), stored + 1);
}
