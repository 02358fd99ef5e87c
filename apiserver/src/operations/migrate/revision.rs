//! Brings etcd's revision up to the one that clients have seen. Its API has no way to do that but to write.

use coracle_storage::Revision;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::raw::RawEtcd;
use super::{Meter, Migration, Outcome, Progress, empty_snapshot, refusal};
use crate::base::data_dir::{self, Durability};
use crate::persistence::etcd::paths;

/// Beyond this, restoring a snapshot is far quicker than writing.
const MOST_WRITES: u64 = 5_000_000;
/// Between two compactions, which keep etcd's file small.
const ROUND: u64 = 50_000;
const CONCURRENT_WRITES: usize = 512;

/// If etcd is too far behind, this leaves a snapshot from which it can start anew, and fails.
pub(super) async fn check_reach(migration: &Migration, etcd: &RawEtcd, wanted: Revision) -> Outcome<()> {
    let present = etcd.store.revision().await?;
    if wanted.get().saturating_sub(present.get()) <= MOST_WRITES {
        return Ok(());
    }
    let path = migration.data_dir.join("empty-etcd.db");
    data_dir::write(&path, &empty_snapshot::at(wanted), Durability::Synced)?;
    Err(refusal(format_args!(
        "etcd's revision is too low to be raised by writing: it is at {present}, and clients have seen {wanted}. \
         {path:?} is a snapshot of an empty etcd at that revision. Restore it for each member, with its --name and \
         --initial- flags, start etcd on the new directory, and run this again:\n  \
         etcdctl snapshot restore {path:?} --data-dir NEW_DIR\n\
         From etcd 3.6 on, that program is called etcdutl. The new etcd has none of the old one's keys and users."
    )))
}

pub(super) async fn raise(etcd: &RawEtcd, wanted: Revision, progress: Progress<'_>) -> Outcome<()> {
    let mut left = wanted.get().saturating_sub(etcd.store.revision().await?.get());
    if left == 0 {
        return Ok(());
    }
    let mut meter = Meter::start(progress, "raising", left);
    while left > 0 {
        let round = left.min(ROUND);
        let pairs = stream::iter(0..round.div_ceil(2)).map(|number| async move {
            let key = format!("{}/filler/{number}", paths::OWN);
            let written = etcd.keys.create(&key, "-".into(), None).await?;
            etcd.keys.delete(&key, written.revision()).await.map(drop)
        });
        pairs.buffer_unordered(CONCURRENT_WRITES).try_collect::<()>().await?;
        etcd.store.compact(etcd.store.revision().await?).await?;
        meter.add(round as usize);
        left -= round;
    }
    Ok(())
}
