//! Files that are missing, cut or garbled never pass unnoticed, and a repair keeps what can be read.

use std::fs;
use std::path::{Path, PathBuf};

use coracle_storage::{At, Error, OpenError, Repair, Selection, Store, repair};
use tempfile::TempDir;

use crate::rig::*;

const IN_TABLE: u64 = 300;
const IN_LOG: u64 = 10;

fn only(dir: &Path, part: &str) -> PathBuf {
    let paths = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path());
    let found: Vec<_> = paths.filter(|path| path.file_name().unwrap().to_str().unwrap().contains(part)).collect();
    let [path] = &found[..] else { panic!("expected one {part} in {found:?}") };
    path.clone()
}

fn edit(path: PathBuf, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(&path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// What a killed store leaves: one table of many blocks, and a log of `in_log` writes.
async fn image(in_log: u64) -> TempDir {
    let mut rig = Rig::new(Cache::Off.options()).await;
    let mut random = fastrand::Rng::with_seed(1);
    let value: String = (0..1000).map(|_| random.alphanumeric()).collect();
    rig.fill((0..IN_TABLE).map(|number| format!("t{number:03}")), &value).await;
    rig = rig.restart().await;
    for number in 0..in_log {
        rig.put(&format!("l{number}"), "red").await;
    }
    copy_of(rig.dir.path())
}

async fn check_refused(dir: &Path) {
    for _ in 0..2 {
        let message = Store::open(dir, Cache::On.options()).await.err().expect("a refusal").to_string();
        assert!(message.contains("coracle repair") && message.contains("snapshot restore"), "{message}");
    }
}

async fn repaired(dir: TempDir) -> Repair {
    let report = repair(dir.path()).unwrap().expect("damage");
    assert!(report.copy.join("FORMAT").exists() && report.revision.get() > 1_000_000_000, "{report:?}");
    assert!(repair(dir.path()).unwrap().is_none(), "it is still damaged");
    let rig = Rig::open(dir, Cache::Off.options()).await;
    assert_eq!(rig.store.revision().await.unwrap(), report.revision);
    assert_eq!((rig.all(At::Present).await.len() as u64, rig.stats().objects), (report.objects, report.objects));
    rig.put("new", "red").await;
    report
}

#[tokio::test]
async fn a_log_that_is_deleted_or_emptied() {
    for damage in [fs::remove_file, |log| fs::write(log, "")] {
        let dir = image(IN_LOG).await;
        damage(only(dir.path(), ".log")).unwrap();
        check_refused(dir.path()).await;
        let report = repaired(dir).await;
        assert_eq!((report.objects, report.reached.get()), (IN_TABLE, IN_TABLE + 1));
        assert_eq!(report.acknowledged.unwrap().get(), IN_TABLE + IN_LOG + 1);
    }
}

#[tokio::test]
async fn a_deleted_log_in_a_store_that_has_no_table_yet() {
    let rig = Rig::new(Cache::Off.options()).await;
    rig.put("a", "red").await;
    let dir = copy_of(rig.dir.path());
    fs::remove_file(only(dir.path(), ".log")).unwrap();
    check_refused(dir.path()).await;
    assert_eq!(repaired(dir).await.objects, 0);
}

#[tokio::test]
async fn a_manifest_that_is_cut_garbled_or_deleted_costs_nothing() {
    let cases: [fn(PathBuf); 4] = [
        |manifest| edit(manifest, |bytes| bytes.truncate(40)),
        |manifest| edit(manifest, Vec::clear),
        |manifest| edit(manifest, |bytes| bytes[50] ^= 0xff),
        |manifest| fs::remove_file(manifest).unwrap(),
    ];
    for in_log in [0, IN_LOG] {
        let intact = image(in_log).await;
        for damage in cases {
            let dir = copy_of(intact.path());
            damage(only(dir.path(), "MANIFEST"));
            check_refused(dir.path()).await;
            assert_eq!(repaired(dir).await.objects, IN_TABLE + in_log);
        }
    }
}

#[tokio::test]
async fn a_record_that_a_power_cut_tore_off_the_manifest_needs_no_help() {
    let intact = image(IN_LOG).await;
    for torn in [&b"\x01\x02\x03\x04\x03\x00\x01abc"[..], b"\x01\x02\x03\x04\x40\x00\x01abc", &[0; 512]] {
        let dir = copy_of(intact.path());
        edit(only(dir.path(), "MANIFEST"), |bytes| bytes.extend(torn));
        let rig = Rig::open(dir, Cache::Off.options()).await;
        assert_eq!(rig.all(exact(IN_TABLE + IN_LOG + 1)).await.len() as u64, IN_TABLE + IN_LOG);
    }
}

/// Whichever record the damage is in, the store is refused or has everything.
#[tokio::test]
async fn no_cut_or_garbling_of_a_manifest_loses_anything_unnoticed() {
    let rig = Rig::open(image(IN_LOG).await, Cache::Off.options()).await;
    rig.put("flushed at the stop", "red").await;
    rig.store.close().await;
    let length = fs::read(only(rig.dir.path(), "MANIFEST")).unwrap().len();
    for (offset, cut) in (0..length).step_by(23).flat_map(|offset| [(offset, false), (offset, true)]) {
        let dir = copy_of(rig.dir.path());
        edit(only(dir.path(), "MANIFEST"), |bytes| if cut { bytes.truncate(offset) } else { bytes[offset] ^= 0xff });
        match Store::open(dir.path(), Cache::Off.options()).await {
            Ok(store) => store.close().await,
            Err(_) => drop(repair(dir.path()).unwrap()),
        }
        let objects = Rig::open(dir, Cache::Off.options()).await.all(At::Present).await.len();
        assert_eq!(objects as u64, IN_TABLE + IN_LOG + 1, "at {offset}, cut: {cut}");
    }
}

#[tokio::test]
async fn a_table_that_is_deleted_or_cut() {
    let cases: [fn(PathBuf); 2] =
        [|table| fs::remove_file(table).unwrap(), |table| edit(table, |bytes| bytes.truncate(99))];
    for damage in cases {
        let dir = image(IN_LOG).await;
        damage(only(dir.path(), ".sst"));
        check_refused(dir.path()).await;
        let report = repaired(dir).await;
        assert_eq!((report.objects, report.missing["things"], report.has_holes), (IN_LOG, IN_TABLE, true));
    }
}

#[tokio::test]
async fn a_garbled_block_fails_its_reads_and_costs_only_its_objects() {
    let dir = image(IN_LOG).await;
    edit(only(dir.path(), ".sst"), |bytes| {
        let length = bytes.len();
        [length / 3, length * 2 / 3].into_iter().for_each(|offset| bytes[offset] ^= 0xff);
    });
    let rig = Rig::open(dir, Cache::Off.options()).await;
    assert!(matches!(rig.things.list(&Selection::all(), At::Present, None).await, Err(Error::Corrupt(_))));
    let local = rig.store.local().unwrap();
    assert!(local.damage().unwrap().to_string().contains("coracle repair"));
    assert!(matches!(repair(rig.dir.path()), Err(OpenError::Locked { .. })));
    rig.store.close().await;

    let report = repaired(rig.dir).await;
    assert!(report.has_holes && (1..=40).contains(&report.missing["things"]), "{report:?}");
    assert_eq!(report.objects + report.missing["things"], IN_TABLE + IN_LOG);
}

#[tokio::test]
async fn a_repair_names_the_writes_that_it_undoes_and_can_be_run_again() {
    let dir = image(IN_LOG).await;
    edit(only(dir.path(), ".log"), |bytes| {
        let offset = bytes.len() * 65 / 100;
        bytes[offset] ^= 0xff;
    });
    check_refused(dir.path()).await;
    repair(dir.path()).unwrap();

    // As an interruption leaves it, with the store's own files half gone.
    fs::write(dir.path().join("REPAIRING"), "1").unwrap();
    fs::remove_file(dir.path().join("CURRENT")).unwrap();
    check_refused(dir.path()).await;
    let report = repaired(dir).await;
    assert_eq!(Vec::from_iter(&report.undone), ["things/l7", "things/l8", "things/l9"]);
    assert_eq!((report.objects, report.has_holes), (IN_TABLE + 6, false));
}
