//! The `scale` subresource: an `autoscaling/v1` Scale as a view of a workload's replica count.

use coracle_kinds::rules::metadata;
use coracle_kinds::{FieldErrors, Resource, Role};
use coracle_schema::{Cursor, Type, managed, normalize};
use serde_json::{Value, json};

use super::change::{View, match_url};
use super::update::Intent;
use super::{Call, Change, Endpoint, Object, meta};
use crate::status::{ApiError, Subject};

const API_VERSION: &str = "autoscaling/v1";
const REPLICAS: &str = "spec.replicas";

pub(crate) fn scale_type() -> &'static Type {
    Type::kind(API_VERSION, "Scale").expect("the type table has Scale")
}

impl Endpoint {
    pub(crate) fn scale_of(&self, object: &Object) -> Result<Value, ApiError> {
        self.scale_view(&self.value(object)?)
    }

    fn scale_view(&self, parent: &Value) -> Result<Value, ApiError> {
        let Some(Role::Scale(selector)) = self.resource().subresource("scale").map(|scale| &scale.role) else {
            return Err(ApiError::no_route());
        };
        let identity = ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"];
        let mut scale = json!({
            "apiVersion": API_VERSION,
            "kind": "Scale",
            "metadata": identity.into_iter().map(|field| (field, parent["metadata"][field].clone())).collect::<Value>(),
            "spec": {"replicas": parent["spec"]["replicas"]},
            "status": {
                "replicas": parent["status"]["replicas"],
                "selector": selector(&Cursor::new(parent, &self.resource().ty)),
            },
        });
        normalize(&mut scale, scale_type()).map_err(ApiError::internal)?;
        Ok(scale)
    }

    pub(crate) async fn update_scale(&self, call: &Call, change: &Change) -> Result<Value, ApiError> {
        let resource = self.resource();
        self.check_replacement(call, change)?;
        let updated = self.write(call, resource.strategy.as_ref(), Intent::Scale(change)).await?;
        self.scale_of(&updated.object)
    }

    /// The workload with the replica count that a change to its Scale asks for.
    pub(super) async fn rescaled(&self, call: &Call, change: &Change, live: &Value) -> Result<Value, ApiError> {
        let resource = self.resource();
        self.check_uid(call, change, Some(live))?;
        let mut old_scale = self.scale_view(live)?;
        old_scale["metadata"]["managedFields"] = managed::scale_entries(live, REPLICAS);
        let view =
            View { ty: scale_type(), api_version: API_VERSION, kind: "Scale", reset_fields: &[], endpoint: None };
        let mut scale = change.resolve(&view, call, Some(&old_scale))?;
        match_url(resource, call, &mut scale)?;
        self.admit(&self.review(call, &call.name, Some(&old_scale)), &mut scale).await?;
        validate(resource, call, &scale)?;
        let (given, actual) = (meta(&scale, "uid"), meta(live, "uid"));
        if !["", actual].contains(&given) {
            let subject = Subject { kind: &format!("{}/scale", resource.plural), ..self.subject(&call.name) };
            let why = format!("Precondition failed: UID in precondition: {given}, UID in object meta: {actual}");
            return Err(ApiError::conflict(subject, why));
        }

        let mut parent = live.clone();
        parent["spec"]["replicas"] = scale["spec"]["replicas"].as_i64().unwrap_or(0).into();
        parent["metadata"]["resourceVersion"] = scale["metadata"]["resourceVersion"].take();
        managed::absorb_scale_entries(
            &mut parent,
            &resource.api_version,
            REPLICAS,
            &scale["metadata"]["managedFields"],
        );
        Ok(parent)
    }
}

fn validate(resource: &Resource, call: &Call, scale: &Value) -> Result<(), ApiError> {
    let mut errors = FieldErrors::default();
    let scale = Cursor::new(scale, scale_type());
    metadata::validate(&scale.get("metadata"), resource, &mut errors);
    errors.non_negative(&scale.get(REPLICAS));
    let subject = Subject { group: "autoscaling", kind: "Scale", name: &call.name };
    if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid(subject, &errors)) }
}
