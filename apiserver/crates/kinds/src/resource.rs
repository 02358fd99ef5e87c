//! How a kind is served: its names, verbs, subresources and habits.

use std::sync::Arc;

use coracle_schema::{Cursor, Type};

use crate::custom::CustomVersion;
use crate::rules::names::{self, NameRule};
use crate::{Conversion, Feature, Release, Strategy, Verb};

/// What happens to dependents when a deletion does not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Propagation {
    Background,
    Orphan,
    /// The kind takes no part in garbage collection, whatever the deletion says.
    Unsupported,
}

/// One resource in one group version.
#[derive(Clone)]
#[non_exhaustive]
pub struct Resource {
    /// `v1` or `apps/v1`.
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub verbs: Vec<Verb>,
    pub ty: Type,
    pub strategy: Arc<dyn Strategy>,
    pub subresources: Vec<Subresource>,
    pub name_rule: NameRule,
    /// Whether `name_rule` holds on updates too, where `generateName` may change. Subresources never apply it.
    pub names_on_update: bool,
    /// Whether a new object's metadata is judged only once the rest of it is valid.
    pub metadata_last: bool,
    /// Whether a finalizer without a domain must be one of Kubernetes' own.
    pub standard_finalizers: bool,
    /// Whether PUT makes a missing object.
    pub create_on_update: bool,
    /// Whether PUT may leave out `resourceVersion`.
    pub unconditional_update: bool,
    /// Whether DELETE answers with the object instead of a Status.
    pub returns_deleted: bool,
    pub propagation: Propagation,
    /// Whether objects live only for the event TTL.
    pub expires: bool,
    /// The warning that every request gets.
    pub deprecation: Option<String>,
    /// The `apiVersion` in which objects are stored. Resources that share it and their plural share their objects.
    pub stored_api_version: String,
    pub stored_ty: Type,
    pub conversion: Option<Arc<dyn Conversion>>,
    /// Set for a version of a custom resource.
    pub custom: Option<Arc<CustomVersion>>,
    /// The one whose rules apply.
    pub release: Release,
    /// The gate without which it is not served.
    pub gate: Option<Feature>,
    /// Whether clients can reach it. The objects of a built-in resource stay in the store all the same.
    pub served: bool,
    /// Whether the release has defaults for it that an earlier one did not store, so that readers have to apply them.
    pub defaults_on_read: bool,
}

#[derive(Clone)]
#[non_exhaustive]
pub struct Subresource {
    pub name: String,
    pub verbs: Vec<Verb>,
    pub handler: SubresourceHandler,
}

/// What a subresource does.
#[derive(Clone)]
#[non_exhaustive]
pub enum SubresourceHandler {
    /// Reads the whole object and writes a part of it, as `status` does.
    Part(Arc<dyn Strategy>),
    /// Shows `spec.replicas` as an `autoscaling/v1` Scale. The function gives the selector as text.
    Scale(fn(&Cursor<'_>) -> String),
    /// Takes an object of another kind and acts on it, as `eviction` does. The server supplies the action.
    Action { api_version: &'static str, kind: &'static str },
    /// Leads to another server, as `exec` does. The kind is the one that discovery shows.
    Connect { kind: &'static str },
}

impl Subresource {
    pub fn part(name: &str, strategy: impl Strategy) -> Self {
        Subresource {
            name: name.into(),
            verbs: vec![Verb::Get, Verb::Patch, Verb::Update],
            handler: SubresourceHandler::Part(Arc::new(strategy)),
        }
    }

    pub fn scale(selector: fn(&Cursor<'_>) -> String) -> Self {
        Subresource {
            name: "scale".into(),
            verbs: vec![Verb::Get, Verb::Patch, Verb::Update],
            handler: SubresourceHandler::Scale(selector),
        }
    }

    pub fn action(name: &str, api_version: &'static str, kind: &'static str) -> Self {
        Subresource {
            name: name.into(),
            verbs: vec![Verb::Create],
            handler: SubresourceHandler::Action { api_version, kind },
        }
    }

    pub fn connect(name: &str, kind: &'static str) -> Self {
        Subresource {
            name: name.into(),
            verbs: vec![Verb::Create, Verb::Get],
            handler: SubresourceHandler::Connect { kind },
        }
    }

    pub fn proxy(kind: &'static str) -> Self {
        Subresource::connect("proxy", kind).verbs(&[Verb::Create, Verb::Delete, Verb::Get, Verb::Patch, Verb::Update])
    }

    pub fn verbs(self, verbs: &[Verb]) -> Self {
        Subresource { verbs: verbs.to_vec(), ..self }
    }
}

fn built_in_type(api_version: &str, kind: &str) -> Type {
    Type::kind(api_version, kind).unwrap_or_else(|| panic!("the type table lacks {api_version} {kind}")).clone()
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

impl Resource {
    /// A built-in kind with the most common habits: all verbs, DNS subdomain names, unconditional updates,
    /// no creation by PUT, and a Status in answer to DELETE.
    pub(crate) fn namespaced(api_version: &str, kind: &str, plural: &str, strategy: impl Strategy) -> Self {
        Resource::of_type(api_version, kind, plural, built_in_type(api_version, kind), strategy)
    }

    pub(crate) fn of_type(api_version: &str, kind: &str, plural: &str, ty: Type, strategy: impl Strategy) -> Self {
        Resource {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
            namespaced: true,
            short_names: Vec::new(),
            categories: Vec::new(),
            verbs: Verb::ALL.to_vec(),
            ty: ty.clone(),
            strategy: Arc::new(strategy),
            subresources: Vec::new(),
            name_rule: names::subdomain_name,
            names_on_update: true,
            metadata_last: false,
            standard_finalizers: true,
            create_on_update: false,
            unconditional_update: true,
            returns_deleted: false,
            propagation: Propagation::Background,
            expires: false,
            deprecation: None,
            stored_api_version: api_version.into(),
            stored_ty: ty,
            conversion: None,
            custom: None,
            release: Release::default(),
            gate: None,
            served: true,
            defaults_on_read: false,
        }
    }

    pub(crate) fn cluster(api_version: &str, kind: &str, plural: &str, strategy: impl Strategy) -> Self {
        Resource { namespaced: false, ..Resource::namespaced(api_version, kind, plural, strategy) }
    }

    pub(crate) fn short_names(self, names: &[&str]) -> Self {
        Resource { short_names: owned(names), ..self }
    }

    pub(crate) fn categories(self, categories: &[&str]) -> Self {
        Resource { categories: owned(categories), ..self }
    }

    pub(crate) fn behind(self, gate: Feature) -> Self {
        Resource { gate: Some(gate), ..self }
    }

    pub(crate) fn with(mut self, subresource: Subresource) -> Self {
        self.subresources.push(subresource);
        self
    }

    pub(crate) fn status(self, strategy: impl Strategy) -> Self {
        self.with(Subresource::part("status", strategy))
    }

    pub(crate) fn stored_as(self, api_version: &str, conversion: impl Conversion) -> Self {
        Resource {
            stored_api_version: api_version.into(),
            stored_ty: built_in_type(api_version, &self.kind),
            conversion: Some(Arc::new(conversion)),
            ..self
        }
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// The `apiVersion` in which new records are written.
    pub fn storage_api_version(&self) -> &str {
        self.custom.as_ref().map_or(&self.stored_api_version, |custom| &custom.storage_api_version)
    }

    /// The type by which the fields of a served object are owned.
    pub fn ownership(&self) -> &Type {
        self.custom.as_ref().map_or(&self.ty, |custom| custom.ownership())
    }

    pub fn subresource(&self, name: &str) -> Option<&Subresource> {
        self.subresources.iter().find(|subresource| subresource.name == name)
    }

    /// The `apiVersion` and kind of the objects that a subresource takes.
    pub fn kind_of(&self, subresource: &Subresource) -> (&str, &str) {
        match subresource.handler {
            SubresourceHandler::Part(_) => (&self.api_version, &self.kind),
            SubresourceHandler::Scale(_) => ("autoscaling/v1", "Scale"),
            SubresourceHandler::Action { api_version, kind } => (api_version, kind),
            SubresourceHandler::Connect { kind } => (&self.api_version, kind),
        }
    }

    /// The name under which a field of a selector is kept beside the object, or the message that refuses it.
    pub fn selectable<'a>(&self, field: &'a str) -> Result<&'a str, String> {
        let own = self.strategy.selectable_fields();
        let stored = self.conversion.as_ref().map_or(Some(field), |conversion| conversion.stored_field(field));
        match stored {
            Some(name @ "metadata.name") => Ok(name),
            Some(name @ "metadata.namespace") if self.namespaced || (own.is_empty() && self.custom.is_none()) => {
                Ok(name)
            }
            Some(name) if own.contains(&name) => Ok(name),
            Some(name)
                if self
                    .custom
                    .as_ref()
                    .is_some_and(|custom| custom.selectable_fields.iter().any(|own| own == name)) =>
            {
                Ok(name)
            }
            _ if own.is_empty() && self.custom.is_none() => {
                Err(format!(r#"{field:?} is not a known field selector: only "metadata.name", "metadata.namespace""#))
            }
            _ => Err(self.strategy.unselectable(field)),
        }
    }
}
