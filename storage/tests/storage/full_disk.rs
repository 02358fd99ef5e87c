//! A disk that fills up and is freed again. It needs a small file system, so it runs only on request:
//!
//! ```text
//! mount -t tmpfs -o size=24m tmpfs DIR
//! CORACLE_SMALL_DISK=DIR cargo test -p coracle-storage -- --ignored full_disk
//! ```

use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use coracle_storage::{At, Error, Selection, Start};
use tempfile::TempDir;

use crate::rig::*;

#[tokio::test]
#[ignore = "needs a file system of 16 to 60 MiB in CORACLE_SMALL_DISK"]
async fn writes_fail_loudly_and_resume_unaided() {
    let disk = std::env::var("CORACLE_SMALL_DISK").expect("CORACLE_SMALL_DISK");
    let rig = Rig::open(TempDir::new_in(&disk).unwrap(), Cache::On.options()).await;
    rig.put("a", "red").await;
    let mut watch = rig.watch(Selection::all(), Start::Present).await;

    let filler = tempfile::NamedTempFile::new_in(&disk).unwrap();
    assert_eq!(fs::write(&filler, vec![1; 64 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
    for value in ["x".repeat(100_000), "red".to_owned()] {
        assert!(matches!(rig.things.create("refused", bytes(&value), None).await, Err(Error::Backend(_))));
        assert!(rig.store.health().is_err());
        assert_eq!(rig.all(At::Present).await, ["a=red@2"]);
    }

    drop(filler);
    soon(async {
        while rig.things.create("b", bytes("red"), None).await.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
    rig.store.health().unwrap();
    expect(&mut watch, &["+b=red@3"]).await;
    assert_eq!(rig.crash().await.all(At::Present).await, ["a=red@2", "b=red@3"]);
}
