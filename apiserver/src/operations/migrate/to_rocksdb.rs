//! From etcd to RocksDB. The store is built beside its place, and moved there once it has passed the check.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use coracle_storage::{Revision, Store};
use futures_util::future::try_join_all;

use super::keys::Keys;
use super::raw::{self, Item, RawEtcd};
use super::write_detector::WriteDetector;
use super::*;
use crate::apis::custom;
use crate::base::data_dir::{self, failed};
use crate::operations::cluster_keys::ORIGIN_KEY;
use crate::persistence::encryption;
use crate::persistence::etcd::{MIGRATION_KEY, StoreLock, paths, plain_collection};
use crate::persistence::served_version;

pub(super) async fn run(
    migration: &Migration,
    keyring: Option<Arc<Keyring>>,
    progress: Progress<'_>,
) -> Outcome<MigrationReport> {
    let (place, unfinished) = (migration.data_dir.join("store"), migration.data_dir.join(UNFINISHED));
    let lock = StoreLock::take(&place)?;
    if lock.holds_files {
        return Err(refusal(format_args!("{place:?} already holds data; move it away, or choose another --data-dir")));
    }
    let etcd = RawEtcd::connect(migration, keyring.clone()).await?;
    if etcd.size() == 0 {
        return Err(refusal(format_args!("etcd has no key under {:?}; check --etcd-prefix", etcd.root)));
    }
    if etcd.keys.get(&format!("{}/{MIGRATION_KEY}", paths::OWN), None).await?.is_some() {
        return Err(refusal("this etcd is itself the target of a migration that has not finished"));
    }
    let authorities = etcd.authorities().await?;
    let keys =
        migration.pki_dir.as_deref().map(|dir| Keys::read(dir, &migration.data_dir, &authorities)).transpose()?;
    data_dir::create(&unfinished)?;
    sync(&migration.data_dir)?;
    let write_detector = WriteDetector::begin(&etcd, progress).await?;
    let source_revision = write_detector.revision;

    let emptied = unfinished.clone();
    tokio::task::spawn_blocking(move || begin_anew(&emptied, source_revision)).await.map_err(refusal)??;
    let store = Store::open(&unfinished, store_options(keyring.as_ref())).await?;
    let filled = async {
        let findings = copy(migration, &etcd, source_revision, &store, progress).await?;
        findings.copied.check(&read_back(&store, &findings, progress).await?, migration)?;
        encryption::check_keys(&store, keyring.as_deref(), &migration.data_dir, "").await?;
        let origin = serde_json::to_vec(&authorities).map_err(refusal)?;
        plain_collection(&store, paths::OWN).create(ORIGIN_KEY, origin.into(), None).await?;
        if let Some(version) = etcd.keys.get(&raw::version_path(), None).await? {
            plain_collection(&store, paths::OWN).create(served_version::KEY, version.value().clone(), None).await?;
        }
        write_detector.end(&etcd).await?;
        Outcome::Ok(findings.report(source_revision, store.revision().await?))
    };
    let report = filled.await;
    store.close().await;
    let (mut report, pki) = (report?, migration.data_dir.join("pki"));
    match keys {
        Some(keys) => report.notes.push(keys.write()?),
        None if pki.join("ca.crt").exists() => {}
        None => report.notes.push(format!(
            "The cluster's keys are not in etcd, and --pki-dir was not given. Before serving, copy ca.crt, ca.key, \
             sa.key, front-proxy-ca.crt and front-proxy-ca.key to {pki:?}."
        )),
    }
    fs::rename(&unfinished, &place).map_err(failed(&place))?;
    sync(&migration.data_dir)?;
    Ok(report)
}

fn sync(directory: &Path) -> Result<(), StartError> {
    File::open(directory).and_then(|directory| directory.sync_all()).map_err(failed(directory))
}

/// The directory itself stays, since it is what keeps a server from starting.
fn begin_anew(unfinished: &Path, source_revision: Revision) -> Outcome<()> {
    let remove = |file: std::io::Result<fs::DirEntry>| fs::remove_file(file?.path());
    fs::read_dir(unfinished).and_then(|mut files| files.try_for_each(remove)).map_err(failed(unfinished))?;
    Ok(coracle_storage::create_successor(unfinished, source_revision)?)
}

async fn copy(
    migration: &Migration,
    etcd: &RawEtcd,
    revision: Revision,
    store: &Store,
    progress: Progress<'_>,
) -> Outcome<Findings> {
    let mut definitions = Pages::new(&etcd.keys, &paths::directory(custom::COLLECTION), Some(revision));
    while let Some(entries) = definitions.next().await? {
        let items = entries.iter().filter_map(|entry| etcd.to_item(entry.key(), entry.value()).ok());
        items.for_each(|item| etcd.define(&item.key, &item.value));
    }

    let (mut findings, mut meter) = (Findings::new(migration), Meter::start(progress, "copying", etcd.size()));
    let mut pages = Pages::new(&etcd.keys, "", Some(revision));
    while let Some(entries) = pages.next().await? {
        let mut writes = Vec::new();
        for entry in &entries {
            let directory = || format!("{}{}", etcd.root, raw::top_directory(entry.key()));
            if raw::is_passing(entry.key()) {
                findings.remark(format!("not copied, since a server makes them anew: keys under {:?}", directory()));
                continue;
            }
            let (path, stored, etcd_key) = (entry.key(), entry.value(), format!("{}{}", etcd.root, entry.key()));
            match etcd.to_item(path, stored).and_then(|item| Ok((etcd.lost_in(&item, path, stored)?, item))) {
                Err(why) => findings.cannot_read(&etcd_key, why),
                Ok((lost, Item { collection, key, value })) => {
                    findings.loses(&collection, &etcd_key, &lost);
                    if collection == UNSERVED {
                        findings.remark(format!("kept for a move back, but not served: keys under {:?}", directory()));
                    }
                    findings.copied.add(&collection, &key, &value);
                    let (target, ttl) = (plain_collection(store, &collection), migration.ttl(&collection));
                    writes.push(async move { target.create(&key, value, ttl).await });
                }
            }
        }
        try_join_all(writes).await?;
        meter.add(entries.len());
    }
    findings.check_whole()?;
    Ok(findings)
}

async fn read_back(store: &Store, findings: &Findings, progress: Progress<'_>) -> Outcome<Tally> {
    let mut meter = Meter::start(progress, "checking", findings.copied.counts().values().sum());
    let mut found = Tally::default();
    for name in store.stored_collections() {
        let mut pages = Pages::new(&plain_collection(store, &name), "", None);
        while let Some(entries) = pages.next().await? {
            entries.iter().for_each(|entry| found.add(&name, entry.key(), entry.value()));
            meter.add(entries.len());
        }
    }
    Ok(found)
}
