//! A disk that fills up and is freed again. Each test runs itself in a mount namespace with a small file system.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use bytes::Bytes;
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

fn incompressible(size: usize) -> Bytes {
    let mut random = fastrand::Rng::with_seed(1);
    bytes(&(0..size).map(|_| random.alphanumeric()).collect::<String>())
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
        let bytes = if file.ends_with("RESERVE") { Vec::new() } else { fs::read(&file).unwrap() };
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
    let value = incompressible(200_000);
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

/// Creates keys until the store has stayed full over one test of the disk. Gives the keys.
async fn fill_with_objects(rig: &Rig, prefix: &str, value: &Bytes) -> Vec<String> {
    let (mut keys, mut waited) = (Vec::new(), false);
    loop {
        let key = format!("{prefix}{:03}", keys.len());
        match soon(rig.things.create(&key, value.clone(), None)).await {
            Ok(_) => {
                keys.push(key);
                waited = false;
            }
            Err(_) if waited => return keys,
            Err(_) => {
                tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
                waited = true;
            }
        }
    }
}

#[tokio::test]
async fn deleting_a_part_of_a_store_that_filled_its_disk_makes_room_again_and_again() {
    let Some(disk) = small_disk() else { return };
    let (mut rig, value) =
        (Rig::open(TempDir::new_in(&disk).unwrap(), Cache::On.options()).await, incompressible(300_000));
    for round in ["a", "b"] {
        let keys = fill_with_objects(&rig, round, &value).await;
        assert!(rig.stats().objects * 300_000 > 8 << 20, "only {} objects fit", rig.stats().objects);
        if round == "b" {
            rig = rig.restart().await;
        }
        let mut watch = rig.watch(Selection::all(), Start::Present).await;
        let deleting = async {
            for key in &keys[..6] {
                rig.remove(key).await;
            }
        };
        assert_eq!(tokio::join!(deleting, events(&mut watch, 6)).1.len(), 6);
        until(|| rig.store.health().is_ok()).await;
        rig.put(&format!("{round}-after"), "red").await;
        assert!(rig.dir.path().join("RESERVE").metadata().unwrap().len() > 6 << 20);
    }
}

#[tokio::test]
async fn every_object_can_be_marked_before_any_is_deleted_on_a_disk_that_another_has_filled() {
    let Some(disk) = small_disk() else { return };
    let (rig, value) =
        (Rig::open(TempDir::new_in(&disk).unwrap(), Cache::Off.options()).await, incompressible(600_000));
    let mut entries = Vec::new();
    for number in 0..10 {
        entries.push(rig.things.create(&format!("k{number}"), value.clone(), None).await.unwrap());
    }
    // No flush may free a log after the disk has been filled.
    let rig = rig.restart().await;
    let _filler = fill(&disk);
    let marked = Bytes::from([&value[..], b" marked"].concat());
    let longer = Bytes::from([&value[..], b" more"].concat());
    assert!(rig.things.update("k0", entries[0].revision(), longer, None).await.is_err());
    assert!(rig.things.create("new", marked.clone(), None).await.is_err());
    let marks = entries.iter().map(|old| rig.things.update(old.key(), old.revision(), marked.clone(), None));
    let entries = soon(futures_util::future::try_join_all(marks)).await.unwrap();
    // An update that shrinks a value frees space too.
    rig.things.update("k0", entries[0].revision(), bytes("red"), None).await.unwrap();
    for entry in &entries[1..] {
        rig.things.delete(entry.key(), entry.revision()).await.unwrap();
    }
    until(|| rig.store.health().is_ok()).await;
    rig.things.create("new", value, None).await.unwrap();
    assert_eq!(rig.crash().await.stats().objects, 2);
}

#[tokio::test]
async fn history_that_fills_the_disk_is_dropped_ahead_of_time() {
    let Some(disk) = small_disk() else { return };
    let (rig, value) =
        (Rig::open(TempDir::new_in(&disk).unwrap(), Cache::Off.options()).await, incompressible(600_000));
    let mut entry = rig.things.create("k", value.clone(), None).await.unwrap();
    let next = |round: u64| Bytes::from([&value[..], &round.to_be_bytes()].concat());
    while let Ok(newer) = rig.things.update("k", entry.revision(), next(entry.revision().get()), None).await {
        entry = newer;
    }
    until(|| rig.store.health().is_ok()).await;
    assert!(rig.store.stats().disk_bytes < 2 << 20);
    assert_eq!(rig.store.stats().floor, entry.revision());
    rig.things.update("k", entry.revision(), next(0), None).await.unwrap();
}
