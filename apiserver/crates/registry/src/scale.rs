//! The `scale` subresource: an `autoscaling/v1` Scale as a view of a workload's replica count.

use coracle_kinds::custom::ScalePaths;
use coracle_kinds::{FieldErrors, SubresourceHandler};
use coracle_schema::{Cursor, Editor, Type, Value, json, managed, normalize};

use super::change::{View, match_url};
use super::update::Intent;
use super::{Call, Change, Endpoint, Object, meta};
use crate::{ApiError, Subject};

const API_VERSION: &str = "autoscaling/v1";
const REPLICAS: &str = "spec.replicas";

pub fn scale_type() -> &'static Type {
    Type::kind(API_VERSION, "Scale").expect("the type table has Scale")
}

impl Endpoint {
    pub async fn scale_of(&self, object: Object) -> Result<Value, ApiError> {
        let parent = self.value(&self.converted(object).await?)?;
        if self.scale_paths().is_some() && !Cursor::untyped(&parent).get(self.replicas_path()).exists() {
            return Err(ApiError::internal(format_args!(
                "the spec replicas field \".{}\" does not exist",
                self.replicas_path()
            )));
        }
        self.scale_view(&parent)
    }

    /// Only a custom resource chooses where its counts are.
    fn scale_paths(&self) -> Option<&ScalePaths> {
        self.resource().custom.as_ref()?.scale.as_ref()
    }

    fn replicas_path(&self) -> &str {
        self.scale_paths().map_or(REPLICAS, |paths| &paths.spec_replicas)
    }

    fn replicas_path_in(&self, api_version: &str) -> Option<&str> {
        if self.custom().is_none() {
            return Some(REPLICAS);
        }
        let version = self.versions().iter().find(|version| version.api_version == api_version)?;
        Some(&version.custom.as_ref()?.scale.as_ref()?.spec_replicas)
    }

    pub(super) fn scale_view(&self, parent: &Value) -> Result<Value, ApiError> {
        let Some(SubresourceHandler::Scale(selector)) =
            self.resource().subresource("scale").map(|scale| &scale.handler)
        else {
            return Err(ApiError::no_route());
        };
        let (workload, paths) = (Cursor::new(parent, &self.resource().ty), self.scale_paths());
        let selector = paths
            .and_then(|paths| paths.selector.as_ref())
            .map_or_else(|| selector(&workload), |path| workload.get(path).str().to_owned());
        let identity = ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"];
        let mut scale = json!({
            "apiVersion": API_VERSION,
            "kind": "Scale",
            "metadata": identity.into_iter().map(|field| (field, parent["metadata"][field].clone())).collect::<Value>(),
            "spec": {"replicas": workload.get(self.replicas_path()).value()},
            "status": {
                "replicas": workload.get(paths.map_or("status.replicas", |paths| &paths.status_replicas)).value(),
                "selector": selector,
            },
        });
        normalize(&mut scale, scale_type()).map_err(ApiError::internal)?;
        Ok(scale)
    }

    pub async fn update_scale(&self, call: &Call, change: &Change) -> Result<Value, ApiError> {
        let resource = self.resource();
        self.check_replacement(call, change)?;
        let updated = self.write(call, resource.strategy.as_ref(), Intent::Scale(change)).await?;
        self.scale_of(updated.object).await
    }

    /// The workload with the replica count that a change to its Scale asks for.
    pub(super) async fn rescaled(&self, call: &Call, change: &Change, live: &Value) -> Result<Value, ApiError> {
        let resource = self.resource();
        self.check_uid(call, change, Some(live))?;
        let mut old_scale = self.scale_view(live)?;
        old_scale["metadata"]["managedFields"] =
            managed::scale_entries(live, &|version| self.replicas_path_in(version));
        let view = View {
            ty: scale_type(),
            ownership: scale_type(),
            api_version: API_VERSION,
            kind: "Scale",
            reset_fields: &[],
            endpoint: None,
            conversions: None,
        };
        let mut scale = change.resolve(&view, call, Some(&old_scale))?;
        match_url(resource, call, &mut scale)?;
        self.mutate(call, &mut scale, Some(&old_scale)).await?;
        match_url(resource, call, &mut scale)?;
        // A custom object's own rules cover its count.
        if resource.custom.is_none() {
            validate(call, &scale)?;
        }
        let (given, actual) = (meta(&scale, "uid"), meta(live, "uid"));
        if !["", actual].contains(&given) {
            let subject = Subject { kind: &format!("{}/scale", resource.plural), ..self.subject(&call.name) };
            let why = format!("Precondition failed: UID in precondition: {given}, UID in object meta: {actual}");
            return Err(ApiError::conflict(subject, why));
        }

        let mut parent = live.clone();
        Editor::new(&mut parent, &resource.ty)
            .set(self.replicas_path(), scale["spec"]["replicas"].as_i64().unwrap_or(0));
        // A Scale needs no version, even where its parent does.
        if !meta(&scale, "resourceVersion").is_empty() {
            parent["metadata"]["resourceVersion"] = scale["metadata"]["resourceVersion"].take();
        }
        managed::absorb_scale_entries(
            &mut parent,
            &resource.api_version,
            &|version| self.replicas_path_in(version),
            &scale["metadata"]["managedFields"],
        );
        Ok(parent)
    }
}

fn validate(call: &Call, scale: &Value) -> Result<(), ApiError> {
    let mut errors = FieldErrors::default();
    let scale = Cursor::new(scale, scale_type());
    errors.non_negative(&scale.get(REPLICAS));
    let subject = Subject { group: "autoscaling", kind: "Scale", name: &call.name };
    if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid(subject, &errors)) }
}
