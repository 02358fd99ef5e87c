//! Secret: confidential bytes, with the keys that their type calls for. No message here quotes any part of a value.

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use super::config_map::{MAX_BYTES, validate_frozen};
use super::key_pair;
use crate::columns::{self, Column};
use crate::rules::names;
use crate::{FieldErrors, Release, Resource, Strategy};

const TLS: &str = "kubernetes.io/tls";

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Type", "What the data is for."),
    Column::string("Data", "The number of keys."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource::namespaced("v1", "Secret", "secrets", Secret)
}

struct Secret;

impl Strategy for Secret {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("type", "Opaque");
        if let Some(plain) = object.remove("stringData") {
            for (key, text) in Cursor::untyped(&plain).entries() {
                object.insert("data", key, BASE64_STANDARD.encode(text.str()));
            }
        }
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let data = object.get("data");
        let mut bytes = 0;
        for (key, value) in data.entries() {
            errors.check_text(&value, key, names::config_key);
            bytes += value.byte_count();
        }
        if bytes > MAX_BYTES {
            errors.too_long(&data, MAX_BYTES);
        }
        validate_keys_for_type(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.immutable(&object.get("type"), &old.get("type"));
        validate_frozen(object, old, &["immutable", "data"], errors);
        self.validate(object, errors);
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        if object.get("type").str() != TLS {
            return Vec::new();
        }
        let data = object.get("data");
        key_pair::check(&data.key("tls.crt").bytes(), &data.key("tls.key").bytes()).err().into_iter().collect()
    }

    fn selectable_fields(&self) -> &[&str] {
        &["type"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let keys = object.get("data").len();
        vec![columns::name(object), object.get("type").str().into(), keys.into(), columns::age(object, now)]
    }
}

fn validate_keys_for_type(object: &Cursor<'_>, errors: &mut FieldErrors) {
    let data = object.get("data");
    // A key counts even if its value is null or empty.
    let lacks = |key: &str| data.value().get(key).is_none();
    let mut require_keys = |keys: &[&str]| {
        keys.iter().filter(|key| lacks(key)).for_each(|key| errors.required(data.key(key), ""));
    };
    match object.get("type").str() {
        TLS => require_keys(&["tls.crt", "tls.key"]),
        "kubernetes.io/basic-auth" if lacks("username") && lacks("password") => require_keys(&["username", "password"]),
        "kubernetes.io/dockercfg" if lacks(".dockercfg") => require_keys(&[".dockercfg"]),
        "kubernetes.io/dockercfg" => validate_json_object(&data.key(".dockercfg"), errors),
        "kubernetes.io/dockerconfigjson" if lacks(".dockerconfigjson") => require_keys(&[".dockerconfigjson"]),
        "kubernetes.io/dockerconfigjson" => validate_json_object(&data.key(".dockerconfigjson"), errors),
        "kubernetes.io/ssh-auth" => _ = errors.require(&data.key("ssh-privatekey")),
        "kubernetes.io/service-account-token" => {
            errors.require(&object.get("metadata.annotations").key("kubernetes.io/service-account.name"));
        }
        _ => {}
    }
}

fn validate_json_object(field: &Cursor<'_>, errors: &mut FieldErrors) {
    // The parser's own message would quote the text at which it stopped.
    let problem = match json::parse(&field.bytes()).map(|parsed| parsed.value) {
        Ok(Value::Object(_) | Value::Null) => return,
        Ok(_) => "must be a JSON object",
        Err(_) => "must be valid JSON",
    };
    errors.invalid_value(field, "<secret contents redacted>", problem);
}
