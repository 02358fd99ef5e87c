//! Opening after the write-ahead log was torn or damaged.

use std::fs;
use std::path::{Path, PathBuf};

use coracle_storage::{At, OpenError, Selection, Store};
use tempfile::TempDir;

use crate::rig::*;

const WRITES: usize = 40;

fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// What a killed store leaves, after `damage` to its log. `damage` also gets the offset of each record.
/// The last record is `last_size` bytes or so, and the others 1000.
async fn damaged(last_size: usize, damage: impl FnOnce(&mut Vec<u8>, &[usize])) -> TempDir {
    let rig = Rig::new(Cache::Off.options()).await;
    let [log] = &files(rig.dir.path(), "log")[..] else { panic!("expected one log") };
    let mut offsets = Vec::new();
    for number in 1..=WRITES {
        offsets.push(fs::read(log).unwrap().len());
        rig.put(&format!("k{number}"), &"x".repeat(if number == WRITES { last_size } else { 1000 })).await;
    }
    let image = copy_of(rig.dir.path());
    let mut content = fs::read(log).unwrap();
    damage(&mut content, &offsets);
    fs::write(image.path().join(log.file_name().unwrap()), content).unwrap();
    rig.store.close().await;
    image
}

/// Opens a store that needs a repair, which must keep `kept` objects and never use a revision again.
async fn check_repaired(dir: TempDir, kept: usize) {
    let rig = Rig::open(dir, Cache::On.options()).await;
    let epoch = rig.store.revision().await.unwrap();
    assert!(epoch.get() > 1_000_000_000);
    assert_eq!(files(rig.dir.path(), "damaged").len(), 1);
    rig.put("new", "red").await;

    let rig = rig.crash().await;
    assert_eq!(rig.all(At::Present).await.len(), kept + 1);
    assert_eq!(failure(rig.things.list(&Selection::all(), exact(3), None).await), format!("Expired 3 {epoch}"));
    for collection in [&rig.things, &rig.collection("unused")] {
        let mut watch = collection.watch(Selection::all(), after(41)).await.unwrap();
        assert_eq!(failure(soon(watch.next()).await), format!("Expired 41 {epoch}"));
    }
    let created = format!("+new=red@{}", epoch.get() + 1);
    expect(&mut rig.watch(Selection::all(), after(epoch.get())).await, &[&created]).await;
}

#[tokio::test]
async fn a_last_write_that_was_cut_short_is_dropped_and_the_revision_jumps() {
    for last_size in [1000, 100_000] {
        check_repaired(damaged(last_size, |log, _| log.truncate(log.len() - 100)).await, WRITES - 1).await;
    }
}

#[tokio::test]
async fn zeros_after_the_last_write_cost_nothing() {
    check_repaired(damaged(1000, |log, _| log.extend([0; 4096])).await, WRITES).await;
}

#[tokio::test]
async fn old_records_behind_a_torn_one_are_no_acknowledged_writes() {
    let dir = damaged(1000, |log, records| {
        log[records[WRITES - 1] + 50] ^= 0xff;
        log.extend_from_within(..records[2]);
    });
    check_repaired(dir.await, WRITES - 1).await;
}

#[tokio::test]
async fn only_the_last_few_torn_logs_are_kept() {
    let mut dir = TempDir::new().unwrap();
    for round in 1..=6 {
        let rig = Rig::open(dir, Cache::Off.options()).await;
        assert_eq!(rig.store.local().unwrap().torn_logs().len(), 4.min(round - 1));
        rig.put("a", "red").await;
        dir = copy_of(rig.dir.path());
        let log = fs::File::options().write(true).open(files(dir.path(), "log").iter().max().unwrap()).unwrap();
        log.set_len(log.metadata().unwrap().len() - 1).unwrap();
    }
}

#[tokio::test]
async fn a_garbled_last_write_is_dropped_and_the_revision_jumps() {
    for last_size in [1000, 100_000] {
        check_repaired(damaged(last_size, |log, records| log[records[WRITES - 1] + 50] ^= 0xff).await, WRITES - 1)
            .await;
    }
}

#[tokio::test]
async fn damage_before_acknowledged_writes_needs_consent() {
    type Damage = fn(&mut [u8]);
    let cases: [(usize, Damage); 4] = [
        (10, |record| record[50] ^= 0xff),
        (10, |record| record[..512].fill(0)),
        // In the last block, RocksDB takes a length that overshoots for the end of the log.
        (35, |record| record[5] = 0x70),
        (38, |record| record[0] ^= 1),
    ];
    for (record, damage) in cases {
        let dir = damaged(1000, |log, records| damage(&mut log[records[record]..])).await;
        for _ in 0..2 {
            let error = Store::open(dir.path(), Cache::On.options()).await.err().expect("a refusal");
            assert!(matches!(error, OpenError::DamagedLog { .. }), "{error}");
            assert!(["coracle repair", "snapshot restore"].iter().all(|cure| error.to_string().contains(cure)));
        }
        fs::write(dir.path().join("REPAIR"), "").unwrap();
        check_repaired(dir, record).await;
    }
}

/// What a kill leaves during a write of 100 KB, in the directory in which it happened. `damage` gets the log, and where
/// the record starts in it. Also gives the note as it was before the last acknowledged write.
async fn killed(damage: impl FnOnce(&mut Vec<u8>, usize)) -> (TempDir, Vec<u8>) {
    let rig = Rig::new(Cache::Off.options()).await;
    let (log, note) = (files(rig.dir.path(), "log").remove(0), rig.dir.path().join("ACKNOWLEDGED"));
    rig.put("a", "red").await;
    let earlier_note = fs::read(&note).unwrap();
    rig.put("b", "red").await;
    let (image, start) = (copy_of(rig.dir.path()), fs::read(&log).unwrap().len());
    rig.put("torn", &"x".repeat(100_000)).await;
    let mut content = fs::read(&log).unwrap();
    rig.store.close().await;
    files(rig.dir.path(), "sst")
        .iter()
        .chain(&files(rig.dir.path(), "log"))
        .for_each(|new| fs::remove_file(new).unwrap());
    for file in fs::read_dir(image.path()).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), rig.dir.path().join(file.file_name())).unwrap();
    }
    damage(&mut content, start);
    fs::write(log, content).unwrap();
    (rig.dir, earlier_note)
}

#[tokio::test]
async fn a_write_that_a_kill_cut_short_changes_nothing() {
    // Within a header, within a fragment, and on each side of the end of a block.
    let lengths: [fn(usize) -> usize; 5] = [|start| start + 3, |start| start + 50, |_| 32_768, |_| 32_775, |_| 99_000];
    for length in lengths {
        let (dir, _) = killed(|log, start| log.truncate(length(start))).await;
        assert!(coracle_storage::repair(dir.path()).unwrap().is_none());
        let rig = Rig::open(dir, Cache::On.options()).await;
        assert!(rig.store.local().unwrap().torn_logs().is_empty());
        assert_eq!(rig.all(exact(2)).await, ["a=red@2"]);
        rig.put("c", "red").await;
        let rig = rig.crash().await;
        expect(&mut rig.watch(Selection::all(), after(2)).await, &["+b=red@3", "+c=red@4"]).await;
    }
}

#[tokio::test]
async fn without_proof_of_that_the_revision_jumps() {
    let cut = |log: &mut Vec<u8>, _| log.truncate(50_000);
    // A note from another boot, one that lags, and one without an origin.
    type Doubt = fn(&mut Vec<u8>, Vec<u8>);
    let doubts: [Doubt; 3] = [|note, _| note[40] ^= 1, |note, earlier| *note = earlier, |note, _| note.truncate(20)];
    for doubt in doubts {
        let (dir, earlier) = killed(cut).await;
        let mut note = fs::read(dir.path().join("ACKNOWLEDGED")).unwrap();
        doubt(&mut note, earlier);
        fs::write(dir.path().join("ACKNOWLEDGED"), note).unwrap();
        check_repaired(dir, 2).await;
    }
    check_repaired(copy_of(killed(cut).await.0.path()), 2).await;
    check_repaired(killed(|log, start| log[start + 50] ^= 0xff).await.0, 2).await;
    check_repaired(killed(|log, start| log[start..].fill(0)).await.0, 2).await;
}

/// The same kill, in a log that has room set aside at its end.
async fn killed_with_room(length: impl FnOnce(usize) -> usize) -> TempDir {
    let damage = |log: &mut Vec<u8>, start| {
        log.truncate(length(start));
        log.resize(128 << 10, 0);
    };
    killed(damage).await.0
}

#[tokio::test]
async fn room_at_the_end_of_a_log_is_no_damage() {
    let lengths: [fn(usize) -> usize; 5] = [|start| start, |start| start + 50, |_| 4096, |_| 32_768, |_| 98_304];
    for length in lengths {
        let rig = Rig::open(killed_with_room(length).await, Cache::On.options()).await;
        assert!(rig.store.local().unwrap().torn_logs().is_empty());
        rig.put("c", "red").await;
        let rig = rig.crash().await;
        expect(&mut rig.watch(Selection::all(), after(2)).await, &["+b=red@3", "+c=red@4"]).await;
    }
}

#[tokio::test]
async fn room_does_not_hide_the_loss_of_an_acknowledged_write() {
    check_repaired(killed_with_room(|start| start - 10).await, 1).await;
    let error = Store::open(killed_with_room(|_| 0).await.path(), Cache::On.options()).await.err().expect("a refusal");
    assert!(matches!(error, OpenError::Corrupt { .. }), "{error}");
}

#[tokio::test]
async fn a_busy_log_gets_room_and_keeps_every_write() {
    let rig = Rig::new(Cache::Off.options()).await;
    for number in 0..300 {
        rig.put(&format!("k{number}"), "red").await;
    }
    assert!(fs::read(&files(rig.dir.path(), "log")[0]).unwrap().ends_with(&[0; 4096]));
    let rig = rig.crash().await;
    assert_eq!((rig.all(At::Present).await.len(), rig.all(exact(3)).await.len()), (300, 2));
}

#[tokio::test]
async fn small_records_of_a_busy_log_stay_within_a_page_each() {
    let rig = Rig::new(Cache::Off.options()).await;
    for number in 100..500 {
        rig.put(&format!("k{number}"), &"x".repeat(if number == 300 { 40_000 } else { 700 })).await;
    }
    let log = fs::read(&files(rig.dir.path(), "log")[0]).unwrap();
    let pages: Vec<_> = log.chunks(4096).filter(|page| page.iter().any(|byte| *byte != 0)).collect();
    // The seventh byte of a page is then the kind of a whole record.
    assert!(pages.iter().rev().take(30).all(|page| page[6] == 1));
    assert_eq!(rig.crash().await.all(At::Present).await.len(), 400);
}
