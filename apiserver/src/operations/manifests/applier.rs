//! Decides which objects are due and in what order, and remembers how each has fared.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use coracle_runtime::informer::Informer;
use futures_util::{StreamExt, stream};

use super::files::File;
use super::objects::{self, Fault, Identity, Manifest};
use super::report::Problems;
use super::writer::Writer;
use crate::apis::custom::Definition;

/// Writes in flight together share one synced write, and one wait for a dead webhook.
const CONCURRENCY: usize = 16;
/// A definition is established within milliseconds, unless its names are taken.
const ESTABLISHING: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Definitions,
    Namespaces,
    /// What admission looks up, and what a pod needs to start.
    Prerequisites,
    Others,
    /// Until its backend runs, each of these fails the requests that it matches.
    Extensions,
}

impl Stage {
    fn of(manifest: &Manifest) -> Stage {
        match (manifest.group(), manifest.kind()) {
            ("apiextensions.k8s.io", _) => Stage::Definitions,
            ("", "Namespace") => Stage::Namespaces,
            ("", "ServiceAccount" | "ConfigMap" | "Secret" | "LimitRange" | "ResourceQuota")
            | ("rbac.authorization.k8s.io" | "scheduling.k8s.io" | "node.k8s.io" | "storage.k8s.io", _)
            | ("networking.k8s.io", "IngressClass" | "ServiceCIDR") => Stage::Prerequisites,
            (_, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" | "APIService") => Stage::Extensions,
            _ => Stage::Others,
        }
    }
}

/// Of a file's name and text.
type Digest = [u8; 32];

pub(super) struct Entry {
    file: Arc<str>,
    digest: Digest,
    manifest: Manifest,
}

/// What the files hold at one moment.
#[derive(Default)]
pub(super) struct Reading {
    /// One for each object, in the order of the files.
    entries: Vec<Entry>,
    problems: Problems,
}

impl Reading {
    /// It computes for long.
    pub(super) fn of(files: Vec<File>) -> Self {
        let (mut entries, mut problems) = (Vec::new(), Problems::default());
        for File { name, content } in files {
            let content = match content {
                Ok(content) => content,
                Err(message) => {
                    problems.add(&name, Fault { line: 0, message });
                    continue;
                }
            };
            let (manifests, faults) = objects::parse(content.text());
            faults.into_iter().for_each(|fault| problems.add(&name, fault));
            let digest = openssl::sha::sha256([&name, "\0", content.text()].concat().as_bytes());
            let file = Arc::<str>::from(name);
            entries.extend(manifests.into_iter().map(|manifest| Entry { file: file.clone(), digest, manifest }));
        }
        // Applied in turn, two forms of an object would drop each other's fields at every start.
        let (mut last, mut kept) = (HashMap::<Identity, usize>::new(), Vec::<Entry>::new());
        for entry in entries.into_iter().rev() {
            match kept.get(*last.entry(entry.manifest.identity()).or_insert(kept.len())) {
                None => kept.push(entry),
                Some(later) if later.manifest.value == entry.manifest.value => {}
                Some(Entry { file, manifest, .. }) => {
                    let problem =
                        format!("line {} of {file} takes its place; remove one of them", manifest.line_of(""));
                    problems.add(&entry.file, entry.manifest.fault("", &problem));
                }
            }
        }
        kept.reverse();
        Reading { entries: kept, problems }
    }
}

pub(super) struct Applier {
    writer: Writer,
    definitions: Informer<Definition>,
    /// For each object in the files: the state of its file when it was last tried, and why that failed.
    tried: HashMap<Identity, (Digest, Option<Fault>)>,
}

impl Applier {
    pub(super) fn new(writer: Writer, definitions: Informer<Definition>) -> Self {
        Applier { writer, definitions, tried: HashMap::new() }
    }

    /// Whether the server has refused something, which it may take later.
    pub(super) fn has_refusals(&self) -> bool {
        self.tried.values().any(|(_, fault)| fault.is_some())
    }

    /// Applies the objects of new and changed files, and with `retry` those that were refused. Gives all that is wrong.
    pub(super) async fn pass(&mut self, Reading { entries, mut problems }: Reading, retry: bool) -> Problems {
        let (mut earlier, mut due) = (std::mem::take(&mut self.tried), BTreeMap::<Stage, Vec<&Entry>>::new());
        for entry in &entries {
            match earlier.remove_entry(&entry.manifest.identity()) {
                Some((identity, (digest, fault))) if digest == entry.digest && !(retry && fault.is_some()) => {
                    fault.iter().for_each(|fault| problems.add(&entry.file, fault.clone()));
                    self.tried.insert(identity, (digest, fault));
                }
                _ => due.entry(Stage::of(&entry.manifest)).or_default().push(entry),
            }
        }
        let mut applied = BTreeMap::<&str, usize>::new();
        for (stage, entries) in due {
            let writes: Vec<_> = entries.iter().map(|entry| Box::pin(self.writer.apply(&entry.manifest))).collect();
            let outcomes: Vec<_> = stream::iter(writes).buffered(CONCURRENCY).collect().await;
            let mut names = Vec::new();
            for (Entry { file, digest, manifest }, outcome) in entries.into_iter().zip(outcomes) {
                match &outcome {
                    Ok(()) => {
                        *applied.entry(file).or_default() += 1;
                        names.push(manifest.name());
                    }
                    Err(fault) => problems.add(file, fault.clone()),
                }
                self.tried.insert(manifest.identity(), (*digest, outcome.err()));
            }
            if stage == Stage::Definitions {
                // The objects of one that is late fail, and are tried again.
                let _ = tokio::time::timeout(ESTABLISHING, self.established(&names)).await;
            }
        }
        for (file, objects) in applied {
            tracing::info!(file, objects, "applied a manifest");
        }
        problems
    }

    async fn established(&self, definitions: &[&str]) {
        let registry = &self.writer.registry;
        let mut changes = registry.resource_changes();
        // A definition that has only changed is served in its new form after this. A failure has its own check.
        let _ = self.definitions.synced().await;
        while definitions.iter().any(|name| registry.collection(name).is_none()) {
            changes.next().await;
        }
    }
}
