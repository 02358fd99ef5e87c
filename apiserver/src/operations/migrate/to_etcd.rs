//! From RocksDB to etcd. A key there marks the prefix as unfinished until it has passed the check.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use coracle_registry::record;
use coracle_storage::{Error as StorageError, OpenError, Revision, Store};
use futures_util::future::try_join_all;

use super::raw::{self, Item, RawEtcd};
use super::trust::{Withdrawal, Withdrawn};
use super::*;
use crate::apis::custom;
use crate::apis::services::{DEFAULT_NODE_PORTS, NODE_PORTS, bitmap};
use crate::persistence::etcd::{Failure, MIGRATION_KEY, lost_in_etcd, paths, plain_collection};
use crate::persistence::served_version;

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
    revision::check_reach(migration, &etcd, source_revision).await?;
    let marked = match earlier {
        Some(marked) => clear(&etcd, &marker, progress).await.map(|()| marked)?,
        None => etcd.keys.create(&marker, "unfinished".into(), None).await?,
    };
    revision::raise(&etcd, source_revision, progress).await?;

    if let Some(minor) = served_version::read(store).await? {
        etcd.translation.write_as(minor);
        etcd.keys.create(&raw::version_path(), minor.to_string().into(), None).await?;
    }
    let findings = copy(migration, store, source_revision, &etcd, progress).await?;
    findings.copied.check(&read_back(&etcd, progress).await?, migration)?;
    // A client with a revision of the source must list again, and not be served another store's history.
    etcd.store.compact(etcd.store.revision().await?).await?;
    let target_revision = etcd.keys.delete(&marker, marked.revision()).await?;
    Ok(findings.report(source_revision, target_revision))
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
    let (mut findings, mut meter) = (Findings::new(migration), Meter::start(progress, "copying", total));
    let (withdrawal, mut ports) = (Withdrawal::new(migration, store).await?, BTreeSet::new());
    for (mut pages, name) in collections {
        while let Some(entries) = pages.next().await? {
            let mut records = Vec::new();
            for entry in &entries {
                if name == NODE_PORTS {
                    ports.extend(entry.key().parse::<u16>());
                } else if name != paths::OWN {
                    let value = select(etcd, &withdrawal, &name, entry, &mut findings);
                    records.extend(value.map(|value| (entry.key(), value)));
                }
            }
            let writes = records.iter().map(|(key, value)| write(etcd, &name, key, value, migration.ttl(&name)));
            for ((key, _), written) in records.iter().zip(try_join_all(writes).await?) {
                match written {
                    Ok(Written { item, lost }) => {
                        findings.loses(&name, &format!("{name}/{key}"), &lost);
                        findings.copied.add(&item.collection, &item.key, &item.value);
                    }
                    Err(why) => findings.cannot_read(&format!("{name}/{key}"), why),
                }
            }
            meter.add(entries.len());
        }
    }
    findings.check_whole()?;
    let ports = bitmap::Ports { range: DEFAULT_NODE_PORTS, taken: ports };
    etcd.keys.create(&format!("{}/{}", paths::RANGES, bitmap::KEY), ports.encode(), None).await?;
    Ok(findings)
}

/// The record to copy, if any.
fn select(
    etcd: &RawEtcd,
    withdrawal: &Withdrawal,
    collection: &str,
    entry: &Entry,
    findings: &mut Findings,
) -> Option<Bytes> {
    if collection == UNSERVED {
        let directory = format!("{}{}", etcd.root, raw::top_directory(entry.key()));
        findings.remark(format!("put back as they came from etcd: keys under {directory:?}"));
    } else if !etcd.serves(collection) {
        let whole = "the whole object, whose kind no definition gives".to_owned();
        findings.loses(collection, &format!("{collection}/{}", entry.key()), &[whole]);
        return None;
    }
    let Some(withdrawn) = (collection == CONFIG_MAPS).then(|| withdrawal.apply(entry.key(), entry.value())).flatten()
    else {
        return Some(entry.value().clone());
    };
    let name = entry.key().rsplit('/').next().unwrap_or_default();
    let (remark, value) = match withdrawn {
        Withdrawn::Changed(value) => ("copied without the authorities that coracle has generated", Some(value)),
        Withdrawn::LeftOut => ("not copied, since they name only an authority that coracle has generated", None),
    };
    findings.remark(format!("{remark}: ConfigMaps {name:?}"));
    value
}

struct Written {
    /// What a server is going to read.
    item: Item,
    /// What the record holds beyond that.
    lost: Vec<String>,
}

/// The inner error is for a record that cannot be translated. Only the outer one ends the copy.
async fn write(
    etcd: &RawEtcd,
    collection: &str,
    key: &str,
    record: &Bytes,
    ttl: Option<Duration>,
) -> Outcome<Result<Written, Failure>> {
    let translate = |value: &Bytes| -> Result<_, Failure> {
        let (path, stored) = etcd.to_stored(collection, key, value)?;
        let item = etcd.to_item(&path, &stored)?;
        let lost = if collection == UNSERVED { Vec::new() } else { lost_in_etcd(collection, record, &item.value)? };
        Ok((path, stored, Written { item, lost }))
    };
    let mut value = record.clone();
    loop {
        let (path, stored, written) = match translate(&value) {
            Ok(translated) => translated,
            Err(why) => return Ok(Err(why)),
        };
        let Err(error) = etcd.keys.create(&path, stored, ttl).await else { return Ok(Ok(written)) };
        let StorageError::OversizedForEtcd { .. } = error else {
            return Err(refusal(format_args!("cannot write {path:?}: {error}")));
        };
        // A server would store it so. That is a loss like any other.
        value = record::without_managed_fields(&value).ok_or_else(|| {
            refusal(format_args!(
                "cannot write {path:?}: {error}; raise etcd's --max-request-bytes, and run this again"
            ))
        })?;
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
