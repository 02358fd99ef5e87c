//! Checks a ValidatingAdmissionPolicy's expressions against the types of the kinds that it matches.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_schema::{Cursor, Type, Value, json};

use super::expressions::Scope;
use crate::Resource;
use crate::rules::cel::shape::{Form, Order, Shape, field_names};

/// A definition's schema holds further schemas without end.
const MAX_DEPTH: usize = 14;

fn shape_of_type(ty: &Type, depth: usize) -> Arc<Shape> {
    let form = match ty {
        _ if depth > MAX_DEPTH => Form::Dynamic,
        Type::String | Type::Duration => Form::String,
        Type::Bool => Form::Bool,
        Type::Int32 | Type::Int64 => Form::Int,
        Type::Double => Form::Double,
        Type::Bytes => Form::Bytes,
        Type::Time | Type::MicroTime => Form::DateTime,
        Type::List(list) => Form::List(shape_of_type(&list.element, depth + 1), Order::Position),
        Type::Map(map) => Form::Map(shape_of_type(&map.element, depth + 1)),
        _ => match ty.as_struct().filter(|definition| definition.short_name() != "JSONSchemaProps") {
            Some(definition) => {
                let mut fields = BTreeMap::new();
                for field in &definition.fields {
                    let member = (field.name.to_string(), shape_of_type(&field.ty, depth + 1));
                    fields.extend(field_names(&field.name).into_iter().map(|name| (name, member.clone())));
                }
                Form::Object(fields)
            }
            None => Form::Dynamic,
        },
    };
    Arc::new(Shape { form, max_size: 0, min_json: 0 })
}

fn shape_of(resource: &Resource) -> Arc<Shape> {
    let built_in = shape_of_type(&resource.ty, 0);
    let own = resource.custom.as_ref().and_then(|custom| custom.shape());
    let (Some(Form::Object(own)), Form::Object(common)) = (own.as_ref().map(|own| &own.form), &built_in.form) else {
        return built_in;
    };
    // A policy sees all of the metadata, where a definition's own rules see only the names.
    let fields = own.clone().into_iter().chain(common.clone()).collect();
    Arc::new(Shape { form: Form::Object(fields), max_size: 0, min_json: 0 })
}

/// The `expressionWarnings` of a policy that matches `resources`, and whose parameters are of the kind `params`.
pub fn policy_warnings(policy: &Cursor<'_>, resources: &[&Resource], params: Option<&Resource>) -> Vec<Value> {
    let (spec, params) = (policy.get("spec"), params.map(shape_of));
    let scope_of = |resource: &Resource| {
        let (mut scope, shape) =
            (Scope::new(spec.get("paramKind").exists(), Some(policy)).with_variables(), shape_of(resource));
        scope.declare_typed(&["object", "oldObject"], &resource.kind, &shape);
        params.iter().for_each(|params| scope.declare_typed(&["params"], "Params", params));
        for variable in spec.get("variables").items() {
            scope.define(variable.get("name").str(), &variable.get("expression"), &mut Default::default());
        }
        (format!("{}/{}, Kind={}", resource.group(), resource.version(), resource.kind), scope)
    };
    let scopes: Vec<(String, Scope)> = resources.iter().map(|resource| scope_of(resource)).collect();
    let mut warnings = Vec::new();
    for (index, validation) in spec.get("validations").items().enumerate() {
        for field in ["expression", "messageExpression"] {
            let Some(text) = validation.get(field).opt_str().filter(|text| !text.is_empty()) else { continue };
            let problems =
                scopes.iter().filter_map(|(kind, scope)| Some(format!("{kind}: {}\n", scope.problem(text)?)));
            let warning = problems.collect::<Vec<_>>().join("\n");
            if !warning.is_empty() {
                warnings.push(json!({"fieldRef": format!("spec.validations[{index}].{field}"), "warning": warning}));
            }
        }
    }
    warnings
}
