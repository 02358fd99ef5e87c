//! The rules of a MutatingAdmissionPolicy, and what each makes of an object.

use coracle_kinds::Resource;
use coracle_kinds::rules::cel::{Budget, Error};
use coracle_registry::{ApiError, Endpoint};
use coracle_schema::managed::{self, MergeError};
use coracle_schema::patch::{self, PatchError};
use coracle_schema::{Type, Value, unknown_fields};

use super::definition::{Policy, Rules};
use crate::access::AuthorizerChain;
use crate::access::admission::matching::{Authorize, Expression, View, with_authorizer};
use crate::base::values::{items, text};

pub(super) struct Mutations {
    pub(super) all: Vec<Mutation>,
    pub(super) reinvocable: bool,
}

pub(super) struct Mutation {
    is_json_patch: bool,
    expression: Expression,
}

/// Why a mutation has no result.
pub(super) enum Failure {
    /// For the failure policy to judge. `label` is the `error_type` of the metric.
    Judged { label: &'static str, why: String },
    /// Refuses the request in any case.
    Fatal(ApiError),
}

fn invalid(why: String) -> Failure {
    Failure::Judged { label: "invalid_error", why }
}

impl Rules for Mutations {
    fn read(spec: &Value) -> Self {
        let read = |mutation: &Value| {
            let is_json_patch = mutation["patchType"] == "JSONPatch";
            let holder = &mutation[if is_json_patch { "jsonPatch" } else { "applyConfiguration" }];
            Mutation { is_json_patch, expression: Expression::read(&holder["expression"]) }
        };
        Mutations {
            all: items(&spec["mutations"]).map(read).collect(),
            reinvocable: spec["reinvocationPolicy"] == "IfNeeded",
        }
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.all.iter().map(|mutation| &mutation.expression)
    }
}

impl Policy<Mutations> {
    /// The view's object after one mutation. Each has a budget of its own, and evaluates the variables anew.
    pub(super) async fn apply(
        &self,
        mutation: &Mutation,
        authorizer: &AuthorizerChain,
        view: &View<'_>,
        params: &Value,
        namespace: &Value,
    ) -> Result<Value, Failure> {
        let pass = |authorize: Authorize<'_>| {
            let inputs = self.inputs(view, params, namespace, authorize)?;
            mutation.expression.evaluate(&inputs, &mut Budget::new(Budget::PER_OBJECT))
        };
        let outcome = with_authorizer(authorizer, &view.request.call.user, pass).await.map_err(Failure::Fatal)?;
        let mut change = outcome.map_err(|error| {
            let label = match error {
                Error::Syntax(_) => "compile_error",
                Error::OutOfBudget => "out_of_budget",
                _ => "invalid_error",
            };
            Failure::Judged { label, why: mutation.expression.explain(&error) }
        })?;
        drop_zero_fractions(&mut change);
        let author = format!("policy {:?}", self.name);
        if mutation.is_json_patch { patched(view, change, &author) } else { merged(view, change, &author) }
    }
}

/// So that `3.0` fits an integer field.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        _ => {
            let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < 2f64.powi(53);
            if let Some(whole) = value.as_f64().filter(is_whole) {
                *value = (whole as i64).into();
            }
        }
    }
}

fn merged(view: &View<'_>, mut config: Value, author: &str) -> Result<Value, Failure> {
    let mut object = Value::clone(&view.object);
    if !config.is_object() {
        return Err(invalid("unsupported return type from ApplyConfiguration expression".to_owned()));
    }
    let [api_version, kind] = ["apiVersion", "kind"].map(|field| text(&view.object[field]));
    config.set_type(api_version, kind);
    // The reference merges only kinds that are resources, which a Scale or an Eviction is not.
    let other = view.request.endpoint.registry().endpoint_in(api_version, Some(kind));
    let is_own = view.version.api_version == api_version && view.version.kind == kind;
    let Some(ty) = is_own.then_some(view.version).or(other.as_ref().map(Endpoint::resource)).map(Resource::ownership)
    else {
        let slash = if api_version.contains('/') { "" } else { "/" };
        let why = MergeError::Misfit(format!("no corresponding type for {slash}{api_version}, Kind={kind}"));
        return Err(invalid(format!("error applying patch: {why}")));
    };
    managed::merge_configuration(&mut object, &config, ty)
        .map_err(|error| invalid(format!("error applying patch: {error}")))?;
    view.complete(object, author).map_err(invalid)
}

/// A patch whose `test` fails changes nothing. One that leaves the object malformed is a fault of the server's
/// configuration, as it is from a webhook.
fn patched(view: &View<'_>, mut operations: Value, author: &str) -> Result<Value, Failure> {
    let Some(list) = operations.as_array_mut() else {
        return Err(invalid("type mismatch: JSONPatchType.expression should evaluate to array".to_owned()));
    };
    list.iter_mut().filter_map(Value::as_object_mut).for_each(|operation| operation.insert_missing("path", "".into()));
    let mut object = Value::clone(&view.object);
    match patch::json(&mut object, &operations) {
        Ok(()) => {}
        Err(PatchError::TestFailed(_)) => return Ok(Value::clone(&view.object)),
        Err(error) => return Err(invalid(format!("JSON Patch: {error}"))),
    }
    let built_in = Type::kind(text(&view.object["apiVersion"]), text(&view.object["kind"]));
    let unknown = built_in.map(|ty| unknown_fields(&object, ty)).unwrap_or_default();
    let object = view.complete(object, author).map_err(|why| Failure::Fatal(ApiError::internal(why)))?;
    if unknown.is_empty() {
        return Ok(object);
    }
    let problems: Vec<String> = unknown.iter().map(|path| format!("unknown field {path:?}")).collect();
    Err(Failure::Fatal(ApiError::internal(format_args!("strict decoding error: {}", problems.join(", ")))))
}
