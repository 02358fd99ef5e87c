//! Which directories open, and what is said of those that do not.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coracle_storage::{At, Selection, Store};
use tempfile::TempDir;

use crate::rig::*;

async fn check_refused(dir: &Path, words: &[&str]) {
    let message = Store::open(dir, Cache::On.options()).await.err().expect("a refusal").to_string();
    assert!(!message.contains('\n') && words.iter().all(|word| message.contains(word)), "{message}");
}

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")
}

#[tokio::test]
async fn a_directory_is_private_and_locked_until_its_store_is_gone() {
    let parent = TempDir::new().unwrap();
    let dir = parent.path().join("new/store");
    let store = Store::open(&dir, Cache::On.options()).await.unwrap();
    assert_eq!(fs::metadata(&dir).unwrap().permissions().mode() & 0o777, 0o700);
    check_refused(&dir, &["locked", "stop that process"]).await;
    store.close().await;

    drop(Store::open(&dir, coracle_storage::Options::default()).await.unwrap());
    let reopened = soon(async {
        loop {
            if let Ok(store) = Store::open(&dir, Cache::On.options()).await {
                return store;
            }
        }
    });
    reopened.await.health().unwrap();
}

#[tokio::test]
async fn a_path_that_cannot_be_a_directory_is_unwritable() {
    let parent = TempDir::new().unwrap();
    let file = parent.path().join("two\nlines");
    fs::write(&file, "").unwrap();
    for dir in [file.join("store"), file] {
        check_refused(&dir, &["cannot write", "permissions"]).await;
    }
}

#[tokio::test]
async fn unknown_and_broken_stores_are_refused_and_keep_their_data() {
    for (file, content, words) in [
        ("FORMAT", Some("2\n"), &["format version 2", "reads version 1"][..]),
        ("FORMAT", Some("one"), &["corrupt", "backup"]),
        ("FORMAT", None, &["corrupt", "FORMAT"]),
        ("CURRENT", None, &["corrupt", "CURRENT"]),
        ("CURRENT", Some("nonsense\n"), &["corrupt", "backup"]),
        ("CURRENT", Some("MANIFEST-999999\n"), &["corrupt", "backup"]),
    ] {
        let dir = copy_of(&fixture());
        let path = dir.path().join(file);
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
        check_refused(dir.path(), words).await;
        fs::copy(fixture().join(file), path).unwrap();
        assert_eq!(Rig::open(dir, Cache::Off.options()).await.all(exact(8)).await.len(), 3);
    }
}

#[tokio::test]
async fn format_1_opens() {
    let rig = Rig::open(copy_of(&fixture()), Cache::On.options()).await;
    let history = ["-n/b=red@3 at 5", "+odd\0\u{1}=red@7", "+n/c=red@8", "-n/c=red@8 at 9"];
    expect(&mut rig.watch(Selection::all(), after(4)).await, &history).await;
    assert_eq!(rig.all(At::Present).await, ["n/a=blue n1@4", "odd\0\u{1}=red@7"]);
    assert_eq!(rig.all(exact(4)).await, ["n/a=blue n1@4", "n/b=red@3"]);
    assert_eq!(failure(rig.things.list(&Selection::all(), exact(3), None).await), "Expired 3 4");
    assert_eq!(failure(rig.watch(Selection::all(), after(3)).await.next().await), "Expired 3 4");
    assert_eq!(show(&rig.collection("others").get("x", None).await.unwrap().unwrap()), "x=red@6");
    assert_eq!(rig.stats().objects, 2);
}

/// The history in the fixture: a table, a log to replay and a key that is due to expire.
#[tokio::test]
#[ignore = "writes the fixture, which must not change once its format is released"]
async fn write_fixture() {
    fs::create_dir(fixture()).expect("the fixture must not exist yet");
    let rig = Rig::new(Cache::Off.options()).await;
    for (key, value) in [("n/a", "red"), ("n/b", "red"), ("n/a", "blue n1")] {
        rig.put(key, value).await;
    }
    rig.remove("n/b").await;
    rig.compact(4).await;
    put(&rig.collection("others"), "x", "red").await;
    let rig = rig.restart().await;
    rig.put("odd\0\u{1}", "red").await;
    rig.things.create("n/c", bytes("red"), Some(Duration::from_secs(5))).await.unwrap();
    for file in fs::read_dir(rig.dir.path()).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        if !["LOG", "LOCK", "OPTIONS", "IDENTITY"].iter().any(|needless| name.starts_with(needless)) {
            fs::copy(rig.dir.path().join(&name), fixture().join(&name)).unwrap();
        }
    }
}
