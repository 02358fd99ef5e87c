//! With `Options::scrub`, a dropped value is in no file.

use std::fs;
use std::time::Duration;

use coracle_storage::At;

use crate::rig::*;

/// Random, so that compression leaves it as it is.
fn secret(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..200).map(|_| random.alphanumeric()).collect()
}

fn is_on_disk(rig: &Rig, secret: &str) -> bool {
    let image = copy_of(rig.dir.path());
    let mut files = fs::read_dir(image.path()).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    files.any(|file| secret.as_bytes().chunks(20).any(|piece| file.windows(20).any(|bytes| bytes == piece)))
}

#[tokio::test]
async fn replaced_and_deleted_values_leave_the_log_and_the_tables() {
    let [in_table, deleted, in_log, kept] = [1, 2, 3, 4].map(secret);
    let mut rig = Rig::new(Cache::On.options()).await;
    rig.put("a", &in_table).await;
    rig.put("b", &deleted).await;
    rig = rig.restart().await;
    rig.put("a", &in_log).await;
    rig.remove("b").await;
    let present = rig.put("a", &kept).await;
    rig.compact(present.get()).await;
    assert!([&in_table, &deleted, &in_log].iter().all(|secret| is_on_disk(&rig, secret)), "the search is blind");

    // What was dropped before the option was set goes too.
    rig.options.scrub = true;
    rig.options.compaction_interval = Duration::from_millis(10);
    let rig = rig.crash().await;
    until(|| [&in_table, &deleted, &in_log].iter().all(|secret| !is_on_disk(&rig, secret))).await;
    assert!(is_on_disk(&rig, &kept));

    rig.put("a", "red").await;
    until(|| !is_on_disk(&rig, &kept)).await;
    assert_eq!(rig.crash().await.all(At::Present).await, ["a=red@7"]);
}

#[tokio::test]
async fn a_scrub_is_not_repeated_even_after_a_restart() {
    let mut options = Cache::On.options();
    options.scrub = true;
    let rig = Rig::new(options).await;
    rig.put("a", "red").await;
    rig.compact(rig.put("a", "blue").await.get()).await;
    let rig = rig.restart().await;
    let listing = || {
        let files = fs::read_dir(rig.dir.path()).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name(), file.metadata().unwrap().len())).collect::<Vec<_>>()
    };
    let before = listing();
    rig.compact(3).await;
    assert_eq!(listing(), before);
}
