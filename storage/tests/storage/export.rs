//! An export is one moment of a store, and an import of it is that state with no history.

use std::time::Duration;

use coracle_storage::{At, Import, OpenError, Selection};
use tempfile::TempDir;

use crate::rig::*;

#[tokio::test(flavor = "multi_thread")]
async fn an_import_has_the_objects_their_revisions_and_their_deadlines() {
    let rig = Rig::new(Cache::Off.options()).await;
    rig.fill((0..5).map(|number| format!("big{number}")), &"x".repeat(600_000)).await;
    for key in ["odd\0\u{1}", "gone", "z"] {
        rig.put(key, "red").await;
        rig.put(key, "blue").await;
    }
    rig.remove("gone").await;
    let expected = rig.all(At::Present).await;
    let dir = TempDir::new().unwrap();
    let mut import = Import::begin(dir.path()).unwrap();
    let taken_at = rig.things.create("brief", bytes("red"), Some(Duration::from_secs(1))).await.unwrap().revision();

    let copy = |mut export: coracle_storage::Export| {
        tokio::runtime::Handle::current().block_on(rig.put("z", "too late"));
        while let Some(part) = export.next_part().unwrap() {
            import.add(&part).unwrap();
        }
        export.revision()
    };
    let revision = tokio::task::block_in_place(|| rig.store.local().unwrap().export(copy)).unwrap();
    assert!(revision >= taken_at);
    let epoch = import.finish(revision).unwrap();

    let rig = Rig::open(dir, Cache::On.options()).await;
    until(|| rig.stats().objects == 7).await;
    assert_eq!(rig.all(At::Present).await, expected);
    let mut watch = rig.watch(Selection::all(), after(revision.get())).await;
    assert_eq!(failure(soon(watch.next()).await), format!("Expired {revision} {epoch}"));
}

#[test]
fn an_import_refuses_what_no_export_gives() {
    let object = |key: &[u8], value: &[u8]| {
        [&(key.len() as u64).to_be_bytes(), key, &(value.len() as u64).to_be_bytes(), value].concat()
    };
    let good = object(b"othings\0a\0\xff\xff\xff\xff\xff\xff\xff\xfd", b"\x01red");
    let bad = [good[..good.len() - 1].to_vec(), good.repeat(2), object(b"mrevision", b"12345678"), vec![0xff; 16]];
    for part in bad {
        let dir = TempDir::new().unwrap();
        assert!(matches!(Import::begin(dir.path()).unwrap().add(&part), Err(OpenError::Corrupt { .. })), "{part:?}");
    }
    let dir = TempDir::new().unwrap();
    Import::begin(dir.path()).unwrap().add(&good).unwrap();
}
