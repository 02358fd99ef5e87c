//! From RocksDB to etcd. A key there marks the prefix as unfinished until it has passed the check.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_storage::{Error as StorageError, OpenError, Revision, Store};
use futures_util::future::try_join_all;

use super::raw::{self, RawEtcd};
use super::*;
use crate::etcd::{MIGRATION_KEY, paths, plain_collection};
use crate::services::{NODE_PORTS, bitmap};
use crate::{Config, custom};

pub(super) async fn run(
    migration: &Migration,
    keyring: Option<Arc<Keyring>>,
    progress: Progress<'_>,
) -> Outcome<MigrationReport> {
    refuse_unfinished(&migration.data_dir)?;
    let dir = migration.data_dir.join("store");
    if !dir.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        return Err(OpenError::Missing { dir }.into());
    }
    let store = Store::open(&dir, store_options(keyring.as_ref())).await?;
    let report = fill(migration, &store, keyring, progress).await;
    store.close().await;
    report
}

async fn fill(
    migration: &Migration,
    store: &Store,
    keyring: Option<Arc<Keyring>>,
    progress: Progress<'_>,
) -> Outcome<MigrationReport> {
    let (etcd, marker) = (RawEtcd::connect(migration, keyring).await?, format!("{}/{MIGRATION_KEY}", paths::OWN));
    let (source_revision, earlier) = (store.revision().await?, etcd.keys.get(&marker, None).await?);
    if earlier.is_none() && etcd.size() > 0 {
        return Err(refusal(format_args!(
            "etcd already holds data: {} keys under {:?}; use an empty etcd, or another --etcd-prefix",
            etcd.size(),
            etcd.root
        )));
    }
    check_revision(source_revision, etcd.store.revision().await?)?;
    let marked = match earlier {
        Some(marked) => clear(&etcd, &marker, progress).await.map(|()| marked)?,
        None => etcd.keys.create(&marker, "unfinished".into(), None).await?,
    };

    let findings = copy(migration, store, source_revision, &etcd, progress).await?;
    findings.copied.check(&read_back(&etcd, progress).await?, migration)?;
    // A client with a revision of the source must list again, and not be served another store's history.
    etcd.store.compact(etcd.store.revision().await?).await?;
    let target_revision = etcd.keys.delete(&marker, marked.revision()).await?;
    Ok(findings.report(source_revision, target_revision))
}

fn check_revision(source: Revision, target: Revision) -> Outcome<()> {
    if target >= source {
        return Ok(());
    }
    Err(refusal(format_args!(
        "etcd's revision is too low: it is at {target}, and clients have seen {source}. Its API cannot raise that. \
         Save a snapshot, restore it on each member with a raised revision, start etcd on the new directory, \
         and run this again:\n  \
         etcdctl snapshot save snapshot.db\n  \
         etcdutl snapshot restore snapshot.db --bump-revision {source} --mark-compacted --data-dir NEW_DIR"
    )))
}

/// Removes what an earlier run has left. The source may have changed since.
async fn clear(etcd: &RawEtcd, marker: &str, progress: Progress<'_>) -> Outcome<()> {
    let (mut pages, mut meter) = (Pages::new(&etcd.keys, "", None), Meter::start(progress, "clearing", etcd.size()));
    while let Some(entries) = pages.next().await? {
        let deletions = entries.iter().filter(|entry| entry.key() != marker).map(async |entry| {
            match etcd.keys.delete(entry.key(), entry.revision()).await {
                Err(StorageError::NotFound) => Ok(()),
                outcome => outcome.map(drop),
            }
        });
        try_join_all(deletions).await?;
        meter.add(entries.len());
    }
    Ok(())
}

async fn copy(
    migration: &Migration,
    store: &Store,
    revision: Revision,
    etcd: &RawEtcd,
    progress: Progress<'_>,
) -> Outcome<Findings> {
    let pages_of = |name: &str| Pages::new(&plain_collection(store, name), "", Some(revision));
    let mut definitions = pages_of(custom::COLLECTION);
    while let Some(entries) = definitions.next().await? {
        entries.iter().for_each(|entry| etcd.define(entry.key(), entry.value()));
    }
    let collections: Vec<_> = store.stored_collections().into_iter().map(|name| (pages_of(&name), name)).collect();
    let total = store.stats().collections.iter().map(|collection| collection.objects).sum();
    let (mut findings, mut meter) = (Findings::default(), Meter::start(progress, "copying", total));
    let mut ports = BTreeSet::new();
    for (mut pages, name) in collections {
        while let Some(entries) = pages.next().await? {
            let mut writes = Vec::new();
            for entry in &entries {
                if name == NODE_PORTS {
                    ports.extend(entry.key().parse::<u16>());
                } else if let Some((path, stored)) = translate(etcd, &name, entry, &mut findings) {
                    let ttl = migration.ttl(&name);
                    writes.push(async move {
                        let written = etcd.keys.create(&path, stored, ttl).await;
                        written.map_err(|error| refusal(format_args!("cannot write {path:?}: {error}")))
                    });
                }
            }
            try_join_all(writes).await?;
            meter.add(entries.len());
        }
    }
    findings.check_all_readable()?;
    let ports = bitmap::Ports { range: Config::new("").service_node_port_range, taken: ports };
    etcd.keys.create(&format!("{}/{}", paths::RANGES, bitmap::KEY), ports.encode(), None).await?;
    Ok(findings)
}

/// The path and the value to write. What is tallied is the object that a server is going to read from them.
fn translate(
    etcd: &RawEtcd,
    collection: &str,
    entry: &Entry,
    findings: &mut Findings,
) -> Option<(String, bytes::Bytes)> {
    if collection == UNSERVED {
        let directory = format!("{}{}", etcd.root, raw::top_directory(entry.key()));
        findings.remark(format!("put back as they came from etcd: keys under {directory:?}"));
    } else if !etcd.serves(collection) {
        findings.remark(format!("not copied, since no definition gives their kind: {collection:?}"));
        return None;
    }
    let translated = etcd.to_stored(collection, entry.key(), entry.value());
    match translated.and_then(|(path, stored)| Ok((etcd.to_item(&path, &stored)?, path, stored))) {
        Ok((item, path, stored)) => {
            findings.copied.add(&item.collection, &item.key, &item.value);
            Some((path, stored))
        }
        Err(why) => {
            findings.cannot_read(&format!("{collection}/{}", entry.key()), why);
            None
        }
    }
}

async fn read_back(etcd: &RawEtcd, progress: Progress<'_>) -> Outcome<Tally> {
    let (mut pages, mut meter) = (Pages::new(&etcd.keys, "", None), Meter::start(progress, "checking", etcd.size()));
    let mut found = Tally::default();
    while let Some(entries) = pages.next().await? {
        for entry in entries.iter().filter(|entry| !raw::is_passing(entry.key())) {
            let item = etcd.to_item(entry.key(), entry.value());
            let item = item.map_err(|why| refusal(format_args!("the check failed: {:?}: {why}", entry.key())))?;
            found.add(&item.collection, &item.key, &item.value);
        }
        meter.add(entries.len());
    }
    Ok(found)
}
