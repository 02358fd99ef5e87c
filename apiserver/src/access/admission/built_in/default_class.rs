//! DefaultStorageClass and DefaultIngressClass: an object that names no class gets the newest default one.

use std::cmp::Reverse;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request, Source, meta};
use coracle_schema::{Cursor, Value};

use crate::access::admission::Plugin;

pub(super) const STORAGE_CLASSES: Source = ("storage.k8s.io/v1", "storageclasses");

pub(crate) struct DefaultClass {
    collection: &'static str,
    field: &'static str,
    /// The older way to name a class.
    annotation: &'static str,
    classes: Source,
    /// The annotations that make a class a default.
    marks: &'static [&'static str],
}

impl DefaultClass {
    pub(crate) const STORAGE: Self = DefaultClass {
        collection: "persistentvolumeclaims",
        field: "spec.storageClassName",
        annotation: "volume.beta.kubernetes.io/storage-class",
        classes: STORAGE_CLASSES,
        marks: &["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"],
    };

    pub(crate) const INGRESS: Self = DefaultClass {
        collection: "ingresses.networking.k8s.io",
        field: "spec.ingressClassName",
        annotation: "kubernetes.io/ingress.class",
        classes: ("networking.k8s.io/v1", "ingressclasses"),
        marks: &["ingressclass.kubernetes.io/is-default-class"],
    };

    /// The class that an object names. An empty name asks for no class at all.
    pub(super) fn of<'a>(&self, object: &Cursor<'a>) -> Option<&'a str> {
        object.get("metadata.annotations").key(self.annotation).opt_str().or(object.get(self.field).opt_str())
    }
}

#[async_trait]
impl Plugin for DefaultClass {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.creates(self.collection)
    }

    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        if self.of(&request.read(object)).is_some() {
            return Ok(());
        }
        let classes = request.all(self.classes).await?;
        let defaults = classes
            .iter()
            .filter(|class| self.marks.iter().any(|mark| class["metadata"]["annotations"][mark] == "true"));
        // Of those from one second, the first by name wins.
        if let Some(newest) = defaults.min_by_key(|class| Reverse(meta(class, "creationTimestamp"))) {
            request.editor(object).set(self.field, meta(newest, "name"));
        }
        Ok(())
    }
}
