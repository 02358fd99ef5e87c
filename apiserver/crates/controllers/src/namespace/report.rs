//! What holds a namespace up, as the conditions that the stock controller writes.

use std::collections::BTreeMap;

use coracle_registry::{ApiError, Reason};
use coracle_schema::Value;

#[derive(Default)]
pub(super) struct Report {
    /// Counts of objects, by `plural.group` and by finalizer.
    remaining: BTreeMap<String, usize>,
    finalizers: BTreeMap<String, usize>,
    failures: Vec<String>,
    /// Group versions whose resources are not known.
    undiscovered: Vec<String>,
}

impl Report {
    /// Records the objects of a resource that are still there, and how many of them have each finalizer.
    pub(super) fn remains(&mut self, plural: &str, group: &str, count: usize, finalizers: &BTreeMap<String, usize>) {
        self.remaining.insert(format!("{plural}.{group}"), count);
        finalizers.iter().for_each(|(name, count)| *self.finalizers.entry(name.clone()).or_default() += count);
    }

    pub(super) fn failed(&mut self, resource: &str, error: &ApiError) {
        self.failures.push(format!("{resource}: {error}"));
    }

    pub(super) fn undiscovered(&mut self, api_version: String) {
        self.undiscovered.push(format!("{api_version}: stale GroupVersion discovery: {api_version}"));
    }

    pub(super) fn is_clear(&self) -> bool {
        self.remaining.is_empty() && self.failures.is_empty() && self.undiscovered.is_empty()
    }

    pub(super) fn into_failure(self) -> Result<(), ApiError> {
        if self.failures.is_empty() {
            Ok(())
        } else {
            Err(ApiError::new(Reason::ServiceUnavailable, self.failures.join(", ")))
        }
    }

    pub(super) fn write_conditions(&self, namespace: &mut Value) {
        let counted = |opening: &str, verb: &str, counts: &BTreeMap<String, usize>| {
            let parts: Vec<String> =
                counts.iter().map(|(name, count)| format!("{name} {verb} {count} resource instances")).collect();
            (!parts.is_empty()).then(|| format!("{opening}: {}", parts.join(", ")))
        };
        let failed = (!self.failures.is_empty()).then(|| {
            format!(
                "Failed to delete all resource types, {} remaining: {}",
                self.failures.len(),
                self.failures.join(", ")
            )
        });
        let undiscovered = (!self.undiscovered.is_empty()).then(|| {
            format!(
                "Discovery failed for some groups, {} failing: unable to retrieve the complete list of server APIs: {}",
                self.undiscovered.len(),
                self.undiscovered.join(", ")
            )
        });
        let remaining = counted("Some resources are remaining", "has", &self.remaining);
        let finalizers = counted("Some content in the namespace has finalizers remaining", "in", &self.finalizers);
        // Each type, its reason and message when all is well, and those of its problem.
        let conditions = [
            (
                "NamespaceDeletionDiscoveryFailure",
                ("ResourcesDiscovered", "All resources successfully discovered"),
                undiscovered.as_deref().map(|message| ("DiscoveryFailed", message)),
            ),
            (
                "NamespaceDeletionGroupVersionParsingFailure",
                ("ParsedGroupVersions", "All legacy kube types successfully parsed"),
                None,
            ),
            (
                "NamespaceDeletionContentFailure",
                ("ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
                failed.as_deref().map(|message| ("ContentDeletionFailed", message)),
            ),
            (
                "NamespaceContentRemaining",
                ("ContentRemoved", "All content successfully removed"),
                remaining.as_deref().map(|message| ("SomeResourcesRemain", message)),
            ),
            (
                "NamespaceFinalizersRemaining",
                ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
                finalizers.as_deref().map(|message| ("SomeFinalizersRemain", message)),
            ),
        ];
        for (kind, well, problem) in conditions {
            let (reason, message) = problem.unwrap_or(well);
            coracle_runtime::conditions::set(namespace, kind, problem.is_some(), reason, message);
        }
    }
}
