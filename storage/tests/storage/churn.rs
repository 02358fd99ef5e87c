//! Disk use levels off under endless updates, with nothing to run but the compaction of history.

use crate::rig::*;

#[tokio::test]
async fn the_store_stays_a_fraction_of_what_was_written() {
    const VALUE_BYTES: usize = 256 << 10;
    let rig = Rig::new(Cache::Off.options()).await;
    let mut random = fastrand::Rng::with_seed(1);
    let value: String = (0..VALUE_BYTES).map(|_| random.alphanumeric()).collect();
    // 200 MiB that do not compress pass through a store whose objects take 1 MiB.
    for round in 0..200 {
        for key in ["a", "b", "c", "d"] {
            rig.put(key, &format!("red n{round} {value}")).await;
        }
        rig.store.compact(rig.store.revision().await.unwrap()).await.unwrap();
        if round % 50 == 49 {
            until(|| rig.store.stats().disk_bytes < 32 << 20).await;
        }
    }
}
