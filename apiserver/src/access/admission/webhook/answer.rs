//! Checks a webhook's reply, and turns it into warnings, annotations and a patch or a denial.

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_kinds::rules::names;
use coracle_registry::{ApiError, Call};
use coracle_schema::{Type, Value, json, normalize};

use super::Phase;
use crate::base::values::{items, text};

/// A webhook gave no usable answer, which is for its failure policy to judge.
pub(super) struct Failure {
    /// For metrics.
    pub(super) code: u16,
    pub(super) why: String,
}

pub(super) struct Answer {
    response: Value,
    /// A JSON Patch with at least one operation.
    patch: Option<Value>,
}

impl Answer {
    pub(super) fn read(mut reply: Value, review: &Value, phase: Phase) -> Result<Self, Failure> {
        let failure = |why: String| Failure { code: 503, why };
        let invalid = |why: String| failure(format!("received invalid webhook response: {why}"));
        let mut response = reply.get_mut("response").map(Value::take).unwrap_or_default();
        check_types(&mut response).map_err(invalid)?;
        // v1beta1 asks nothing of the envelope, and implies the type of a patch.
        let strict = review["apiVersion"] == "admission.k8s.io/v1";
        if strict && (reply["apiVersion"] != review["apiVersion"] || reply["kind"] != review["kind"]) {
            let (api_version, kind) = (text(&reply["apiVersion"]), text(&reply["kind"]));
            let slash = if api_version.contains('/') { "" } else { "/" };
            return Err(invalid(format!(
                "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got {slash}{api_version:.100}, \
                 Kind={kind:.100}"
            )));
        }
        if response.is_null() {
            return Err(invalid("webhook response was absent".to_owned()));
        }
        if strict {
            check_v1(&response, text(&review["request"]["uid"]), phase).map_err(invalid)?;
        }

        let patch = text(&response["patch"]);
        if patch.is_empty() || phase == Phase::Validating || response["allowed"] != true {
            return Ok(Answer { response, patch: None });
        }
        let operations = decode_patch(patch)
            .map_err(|why| failure(format!("received undecodable patch in webhook response: {why}")))?;
        let patch = Some(operations).filter(|operations| !operations.is_empty()).map(Value::Array);
        if strict && patch.is_some() && response["patchType"] != "JSONPatch" {
            return Err(failure(format!("unsupported patch type \"{:.100}\"", text(&response["patchType"]))));
        }
        Ok(Answer { response, patch })
    }

    /// Passes warnings and audit annotations on, which a denial has too.
    pub(super) fn deliver(self, webhook: &str, call: &Call) -> Result<Option<Value>, ApiError> {
        let Answer { response, patch } = self;
        for (key, value) in response["auditAnnotations"].as_object().into_iter().flatten() {
            let key = format!("{webhook}/{key}");
            if names::qualified_name(&key).is_empty() {
                call.annotate(&key, text(value));
            }
        }
        items(&response["warnings"]).map(text).filter(|it| !it.is_empty()).for_each(|it| call.warn(it.to_owned()));
        if response["allowed"] == true {
            return Ok(patch);
        }
        let status = &response["status"];
        let message = match [&status["message"], &status["reason"]].map(text).into_iter().find(|it| !it.is_empty()) {
            Some(why) => format!("admission webhook {webhook:?} denied the request: {why}"),
            None => format!("admission webhook {webhook:?} denied the request without explanation"),
        };
        Err(ApiError::denied(status, message))
    }
}

/// Also normalizes the Status, which goes on to the client in any encoding.
fn check_types(response: &mut Value) -> Result<(), String> {
    if response.is_null() {
        return Ok(());
    }
    let expect = |field: &str, fits: fn(&Value) -> bool| match &response[field] {
        value if value.is_null() || fits(value) => Ok(()),
        _ => Err(format!("response.{field} has the wrong type")),
    };
    ["uid", "patch", "patchType"].into_iter().try_for_each(|field| expect(field, Value::is_string))?;
    expect("allowed", Value::is_boolean)?;
    expect("warnings", |list| list.as_array().is_some_and(|list| list.iter().all(Value::is_string)))?;
    expect("auditAnnotations", |map| map.as_object().is_some_and(|map| map.values().all(Value::is_string)))?;
    let members = response.as_object_mut().ok_or("response has the wrong type")?;
    match members.get_mut("status").zip(Type::kind("meta.k8s.io/v1", "Status")) {
        Some((status, ty)) => normalize(status, ty).map_err(|error| format!("response.status: {error}")),
        None => Ok(()),
    }
}

fn check_v1(response: &Value, uid: &str, phase: Phase) -> Result<(), String> {
    if response["uid"] != uid {
        return Err(format!("expected response.uid={uid:?}, got \"{:.100}\"", text(&response["uid"])));
    }
    let why = match (phase, !text(&response["patch"]).is_empty(), response["patchType"].as_str()) {
        (_, false, None) => return Ok(()),
        (Phase::Validating, true, _) => "validating webhook may not return response.patch",
        (Phase::Validating, false, _) => "validating webhook may not return response.patchType",
        (Phase::Mutating, true, None) => "webhook returned response.patch but not response.patchType",
        (Phase::Mutating, false, _) => "webhook returned response.patchType but not response.patch",
        (Phase::Mutating, true, Some("")) => r#"webhook returned invalid response.patchType of """#,
        (Phase::Mutating, true, _) => return Ok(()),
    };
    Err(why.to_owned())
}

fn decode_patch(encoded: &str) -> Result<coracle_schema::Items, String> {
    let bytes = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|error| error.to_string())?;
    match json::parse(&bytes).map_err(|error| error.to_string())?.value {
        Value::Null => Ok(Default::default()),
        Value::Array(operations) if operations.iter().all(|it| it.is_object() || it.is_null()) => Ok(operations),
        _ => Err("a JSON patch is a list of objects".to_owned()),
    }
}
