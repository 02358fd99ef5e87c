//! Custom resources: kinds whose rules come from a CustomResourceDefinition.
//!
//! Each version is a [`Resource`] of its own, whose rules see objects in that version. Converting between versions
//! may need a webhook, so the server does that.

mod alphabet;
mod check;
mod coerce;
mod defaults;
mod extensions;
pub(crate) mod formats;
mod ownership;
pub(crate) mod pattern;
mod publish;
pub(crate) mod rules;
pub(crate) mod schema;
mod strategy;

use std::sync::{Arc, OnceLock};

use coracle_schema::{Cursor, DecodeError, Type, Value};

pub(crate) use self::check::check;
pub use self::coerce::Origin;
pub use self::defaults::TooManyDefaults;
pub(crate) use self::extensions::check_embedded;
pub(crate) use self::formats::is_checked as is_checked_format;
use self::schema::Schema;
pub use self::strategy::same_content;
use crate::{Release, Resource, Subresource};

/// An object with more bytes of defaults is too large to be stored.
const MAX_WRITTEN_DEFAULTS: usize = 4 << 20;
/// A schema may gain defaults after its objects are stored, so for a read this guards only the server's memory.
const MAX_READ_DEFAULTS: usize = 48 << 20;

/// What one version of a custom resource has besides its [`Resource`].
#[non_exhaustive]
pub struct CustomVersion {
    pub singular: String,
    pub list_kind: String,
    pub served: bool,
    /// The `apiVersion` in which new objects are stored.
    pub storage_api_version: String,
    pub scale: Option<ScalePaths>,
    /// Dotted paths, such as `spec.colour`.
    pub selectable_fields: Vec<String>,
    /// These two are made on first use. They take several times the room of their text, and many kinds have no objects.
    schema: OnceLock<Schema>,
    ownership: OnceLock<Type>,
    definition: DefinitionSource,
    /// The place of this version in the definition.
    position: usize,
}

/// Gives a whole definition again, from wherever it is kept anyway.
pub type DefinitionSource = Arc<dyn Fn() -> Value + Send + Sync>;

/// Dotted paths, such as `spec.replicas`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ScalePaths {
    pub spec_replicas: String,
    pub status_replicas: String,
    pub selector: Option<String>,
}

impl CustomVersion {
    /// The `openAPIV3Schema`.
    fn source(&self) -> Value {
        (self.definition)()["spec"]["versions"][self.position]["schema"]["openAPIV3Schema"].clone()
    }

    fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| Schema::root(&self.source()))
    }

    pub(crate) fn shape(&self) -> Option<Arc<crate::rules::cel::shape::Shape>> {
        self.schema().shape().cloned()
    }

    /// Whether the schema has been read, which takes long for a large one.
    pub fn is_ready(&self) -> bool {
        self.schema.get().is_some()
    }

    /// The type by which fields are owned. The resource's own type knows only the metadata.
    pub fn ownership(&self) -> &Type {
        self.ownership.get_or_init(|| self.schema().ownership(false))
    }

    /// Removes the fields that the schema lacks, and returns their paths.
    pub fn prune(&self, object: &mut Value) -> Result<Vec<String>, DecodeError> {
        self.prune_from(object, Origin::Client)
    }

    pub fn prune_from(&self, object: &mut Value, origin: Origin) -> Result<Vec<String>, DecodeError> {
        self.schema().prune(object, origin)
    }

    /// Whether the schema has any `x-kubernetes-validations`.
    pub fn has_rules(&self) -> bool {
        self.schema().has_rules
    }

    /// For an object that is being written.
    pub fn set_defaults(&self, object: &mut Value) -> Result<(), TooManyDefaults> {
        self.schema().set_defaults(object, MAX_WRITTEN_DEFAULTS).map(drop)
    }

    /// For an object that is being read. Returns about how many bytes it has gained.
    pub fn set_stored_defaults(&self, object: &mut Value) -> Result<usize, TooManyDefaults> {
        self.schema().set_defaults(object, MAX_READ_DEFAULTS)
    }
}

fn dotted(path: &Cursor<'_>) -> String {
    path.str().trim_start_matches('.').to_owned()
}

/// One resource for each version of a valid definition, under the names that have been accepted for it.
pub fn resources(definition: &Value, source: &DefinitionSource, release: Release) -> Vec<Resource> {
    let definition = Cursor::untyped(definition);
    let (spec, names) = (definition.get("spec"), definition.get("status.acceptedNames"));
    let api_version = |version: &Cursor<'_>| format!("{}/{}", spec.get("group").str(), version.get("name").str());
    let storage = spec.get("versions").items().find(|version| version.get("storage").bool());
    let kind = names.get("kind").str();

    let resource = |(position, version): (usize, Cursor<'_>)| {
        let custom = Arc::new(CustomVersion {
            singular: names.get("singular").str().to_owned(),
            list_kind: names.get("listKind").str().to_owned(),
            served: version.get("served").bool(),
            storage_api_version: storage.as_ref().map(api_version).unwrap_or_default(),
            scale: version.get("subresources.scale").present().map(|scale| ScalePaths {
                spec_replicas: dotted(&scale.get("specReplicasPath")),
                status_replicas: dotted(&scale.get("statusReplicasPath")),
                selector: Some(dotted(&scale.get("labelSelectorPath"))).filter(|path| !path.is_empty()),
            }),
            selectable_fields: version
                .get("selectableFields")
                .items()
                .map(|field| dotted(&field.get("jsonPath")))
                .collect(),
            schema: OnceLock::new(),
            ownership: OnceLock::new(),
            definition: source.clone(),
            position,
        });
        let has_status = version.get("subresources.status").exists();
        let strategy = strategy::Custom::new(custom.clone(), has_status, &version.get("additionalPrinterColumns"));
        let mut resource = Resource::of_type(
            &api_version(&version),
            kind,
            names.get("plural").str(),
            Type::unstructured().clone(),
            strategy,
        );
        resource.release = release;
        resource.namespaced = spec.get("scope").str() == "Namespaced";
        resource.short_names = names.get("shortNames").strings().map(str::to_owned).collect();
        resource.categories = names.get("categories").strings().map(str::to_owned).collect();
        resource.names_on_update = false;
        resource.standard_finalizers = false;
        resource.unconditional_update = false;
        resource.deprecation = deprecation(&spec, &version, kind);
        resource.subresources.extend(has_status.then(|| Subresource::part("status", strategy::Status(custom.clone()))));
        resource.subresources.extend(custom.scale.is_some().then(|| Subresource::scale(|_| String::new())));
        resource.custom = Some(custom);
        resource
    };
    spec.get("versions").items().enumerate().map(resource).collect()
}

fn deprecation(spec: &Cursor<'_>, version: &Cursor<'_>, kind: &str) -> Option<String> {
    if !version.get("deprecated").bool() {
        return None;
    }
    if let Some(warning) = version.get("deprecationWarning").opt_str() {
        return Some(warning.to_owned());
    }
    let (group, name) = (spec.get("group").str(), version.get("name").str());
    let current =
        spec.get("versions").items().filter(|other| other.get("served").bool() && !other.get("deprecated").bool());
    let best = current.map(|other| other.get("name").str()).min_by_key(|other| version_rank(other));
    let advice =
        best.filter(|best| version_rank(best) < version_rank(name)).map(|best| format!("; use {group}/{best} {kind}"));
    Some(format!("{group}/{name} {kind} is deprecated{}", advice.unwrap_or_default()))
}

/// Sorts versions with the preferred first: `v2`, `v1`, `v1beta2`, `v1alpha1`, then other names by alphabet.
pub fn version_rank(version: &str) -> impl Ord + use<> {
    use std::cmp::Reverse;
    let number = |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
    let parsed = version.strip_prefix('v').and_then(|rest| match (rest.split_once("beta"), rest.split_once("alpha")) {
        (Some((major, minor)), _) => Some((2, number(major)?, number(minor)?)),
        (_, Some((major, minor))) => Some((1, number(major)?, number(minor)?)),
        _ => Some((3, number(rest)?, 0)),
    });
    (Reverse(parsed), version.to_owned())
}

/// Holds a deleted definition until its objects are gone.
pub const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

/// Whether a group belongs to the Kubernetes project.
pub fn is_protected_group(group: &str) -> bool {
    ["k8s.io", "kubernetes.io"]
        .iter()
        .any(|domain| group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')))
}
