//! Turns a request's body into an object or a change.

use coracle_kinds::FieldErrors;
use coracle_kinds::custom::CustomVersion;
use coracle_registry::{ApiError, Call, Change, PatchKind, Reason, Subject};
use coracle_schema::{DecodeError, Type, Value, json, protobuf, yaml};

use super::media::{Encoding, JSON, PROTOBUF, YAML};

pub(super) const APPLY_PATCH: &str = "application/apply-patch+yaml";
const MAX_UNKNOWN_IN_OPERATIONS: usize = 100;
const PATCHES: [(&str, PatchKind); 3] = [
    ("application/json-patch+json", PatchKind::Json),
    ("application/merge-patch+json", PatchKind::Merge),
    ("application/strategic-merge-patch+json", PatchKind::Strategic),
];
/// Versions that are no longer served, but that clients may send: they have the same fields as their successors.
const STILL_ACCEPTED: [(&str, &str); 1] = [("policy/v1beta1", "Eviction")];

/// The kind that a route takes. A body may leave its `apiVersion` and `kind` out, but not give others.
pub(super) struct Expected<'a> {
    /// `None` for options, which every group version has.
    pub(super) api_version: Option<&'a str>,
    pub(super) kind: &'a str,
    pub(super) ty: &'a Type,
    pub(super) custom: Option<&'a CustomVersion>,
}

fn unsupported(accepted: &[&str]) -> ApiError {
    let message = "the body of the request was in an unknown format - accepted media types include";
    ApiError::new(Reason::UnsupportedMediaType, format_args!("{message}: {}", accepted.join(", ")))
}

fn wrong_version(found: &str, expected: &str) -> ApiError {
    ApiError::bad_request(format_args!(
        "the API version in the data ({found}) does not match the expected API version ({expected})"
    ))
}

/// A custom resource has no protobuf form.
pub(super) fn encoding(content_type: &str, custom: bool) -> Result<Encoding, ApiError> {
    match content_type {
        "" => Ok(Encoding::Json),
        other if custom && other != JSON && other != YAML => Err(unsupported(&[JSON, YAML])),
        other => Encoding::from_media_type(other).ok_or_else(|| unsupported(&[JSON, YAML, PROTOBUF])),
    }
}

/// `None` stands for server-side apply. A custom resource takes no strategic merge patch.
pub(super) fn patch_kind(content_type: &str, custom: bool) -> Result<Option<PatchKind>, ApiError> {
    let offered = PATCHES.into_iter().filter(|&(_, kind)| !(custom && kind == PatchKind::Strategic));
    match offered.clone().find(|(media_type, _)| *media_type == content_type) {
        None if content_type != APPLY_PATCH => {
            Err(unsupported(&offered.map(|(name, _)| name).chain([APPLY_PATCH]).collect::<Vec<_>>()))
        }
        found => Ok(found.map(|(_, kind)| kind)),
    }
}

impl Expected<'_> {
    pub(super) fn decode(&self, call: &Call, encoding: Encoding, body: &[u8]) -> Result<Value, ApiError> {
        let unrecognized = |error: DecodeError| {
            ApiError::bad_request(format_args!(
                "the object provided is unrecognized (must be of type {}): {error}",
                self.kind
            ))
        };
        if encoding == Encoding::Protobuf {
            let envelope = protobuf::open(body).map_err(unrecognized)?;
            let refuse = self.accept(&envelope.api_version, &envelope.kind)?;
            return protobuf::decode(envelope.body, self.ty).map_err(|error| refuse(error.to_string()));
        }
        let converted = (encoding == Encoding::Yaml).then(|| yaml::to_json(body)).transpose().map_err(unrecognized)?;
        let text = converted.as_ref().map_or(body, |converted| &converted.json);
        let decoded = json::decode(text, self.ty);
        let (api_version, kind) = match &decoded {
            // Without a stray or repeated field, no other spelling of these two can be in the text.
            Ok(json::Decoded { value, strict_errors })
                if strict_errors.is_empty() && self.custom.is_none() && is_plain_type(value) =>
            {
                ["apiVersion", "kind"].map(|field| value[field].as_str().unwrap_or_default().to_owned()).into()
            }
            _ => json::type_meta(text).map_err(unrecognized)?,
        };
        if self.custom.is_some() {
            self.require_type(&api_version, &kind)?;
        }
        let refuse = self.accept(&api_version, &kind)?;
        let mut decoded = decoded.map_err(|error| refuse(error.to_string()))?;
        if let Some(custom) = self.custom {
            let pruned = custom.prune(&mut decoded.value).map_err(|error| refuse(error.to_string()))?;
            decoded.strict_errors.extend(pruned.iter().map(|path| format!("unknown field {path:?}")));
        }
        let problems = match converted {
            None => decoded.strict_errors,
            Some(yaml) if call.field_validation == coracle_registry::FieldValidation::Strict => {
                yaml.strict_message().into_iter().chain(decoded.strict_errors).collect()
            }
            Some(yaml) => [yaml.strict_errors, decoded.strict_errors].concat(),
        };
        call.check_fields(&problems).map_err(refuse)?;
        Ok(decoded.value)
    }

    /// A custom object must state its type.
    fn require_type(&self, api_version: &str, kind: &str) -> Result<(), ApiError> {
        let expected = self.api_version.unwrap_or_default();
        if kind.is_empty() {
            let opening = format!("the object provided is unrecognized (must be of type {})", self.kind);
            return Err(ApiError::bad_request(format_args!("{opening}: Object 'Kind' is missing")));
        }
        if api_version != expected {
            return Err(wrong_version(api_version, expected));
        }
        if kind != self.kind {
            let mut errors = FieldErrors::default();
            errors.invalid_value("kind", kind, format_args!("must be {}", self.kind));
            return Err(ApiError::invalid(
                Subject { group: expected.split('/').next().unwrap_or_default(), kind, name: "" },
                &errors,
            ));
        }
        Ok(())
    }

    /// Checks the type that a body claims. Returns the way to word any later complaint about that body.
    fn accept<'a>(&'a self, api_version: &'a str, kind: &'a str) -> Result<impl Fn(String) -> ApiError + 'a, ApiError> {
        let expected_version = self.api_version.unwrap_or(api_version);
        let api_version = without_empty_group(api_version);
        let api_version = if api_version.is_empty() { expected_version } else { api_version };
        let kind = if kind.is_empty() { self.kind } else { kind };
        let refuse = move |why: String| {
            let (version, expected) = (api_version.rsplit('/').next().unwrap_or_default(), self.kind);
            ApiError::bad_request(format_args!(
                "{kind} in version {version:?} cannot be handled as a {expected}: {why}"
            ))
        };
        let known = || Type::kind(api_version, kind).is_some();
        match (kind == self.kind, api_version == expected_version || STILL_ACCEPTED.contains(&(api_version, kind))) {
            (true, true) => Ok(refuse),
            (true, false) if known() => Err(wrong_version(api_version, expected_version)),
            _ if known() => Err(refuse("unknown conversion".to_owned())),
            _ => Err(refuse(format!("no kind {kind:?} is registered for version {api_version:?}"))),
        }
    }
}

fn is_plain_type(object: &Value) -> bool {
    object["apiVersion"].as_str().is_none_or(|api_version| api_version.matches('/').count() < 2)
}

/// The core group's empty name may be spelt out, as in `/v1`.
fn without_empty_group(api_version: &str) -> &str {
    api_version.strip_prefix('/').filter(|rest| !rest.contains('/')).unwrap_or(api_version)
}

fn with_plain_version(mut parsed: json::Decoded) -> json::Decoded {
    if let Some(Value::String(api_version)) = parsed.value.get_mut("apiVersion") {
        *api_version = without_empty_group(api_version).into();
    }
    parsed
}

pub(super) fn patch(kind: Option<PatchKind>, force: bool, body: &[u8]) -> Result<Change, ApiError> {
    let Some(kind) = kind else {
        let malformed = |error: DecodeError| ApiError::bad_request(format_args!("error decoding YAML: {error}"));
        let json::Decoded { value: config, strict_errors } = with_plain_version(yaml::parse(body).map_err(malformed)?);
        if !config.is_object() && !config.is_null() {
            return Err(ApiError::bad_request("error decoding YAML: the document must be an object"));
        }
        return Ok(Change::Apply { config, force, repeated: strict_errors });
    };
    let mut parsed = json::parse(body)
        .map(with_plain_version)
        .map_err(|error| ApiError::bad_request(format_args!("error decoding patch: {error}")))?;
    let mut problems = parsed.strict_errors;
    if kind == PatchKind::Strategic {
        drop_zero_fractions(&mut parsed.value);
    }
    if kind == PatchKind::Json {
        problems.extend(unknown_in_operations(&parsed.value));
        problems.iter_mut().for_each(|problem| problem.insert_str(0, "json patch "));
    }
    Ok(Change::Patch { kind, patch: parsed.value, problems })
}

/// A strategic merge patch may write an integer as `2.0`, which the other patch formats may not.
fn drop_zero_fractions(value: &mut Value) {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        _ => {
            if let Some(whole) = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < EXACT) {
                *value = (whole as i64).into();
            }
        }
    }
}

fn unknown_in_operations(patch: &Value) -> impl Iterator<Item = String> {
    let operations = patch.as_array().into_iter().flatten().enumerate();
    operations
        .flat_map(|(index, operation)| operation.as_object().into_iter().flatten().map(move |(name, _)| (index, name)))
        .filter(|(_, name)| !["op", "path", "from", "value"].contains(&name.as_str()))
        .map(|(index, name)| format!("unknown field {:?}", format!("[{index}].{name}")))
        .take(MAX_UNKNOWN_IN_OPERATIONS)
}
