//! ServiceAccount: the identity that pods run under.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::{Context, Release, Resource, Strategy, Subresource};

const COLUMNS: &[Column] = &[columns::NAME, columns::AGE];

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced("v1", "ServiceAccount", "serviceaccounts", ServiceAccount);
    let token = Subresource::action("token", "authentication.k8s.io/v1", "TokenRequest");
    Resource { returns_deleted: true, ..resource }.short_names(&["sa"]).with(token)
}

struct ServiceAccount;

impl Strategy for ServiceAccount {
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        keep_secret_names(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, _: &Cursor<'_>, _: &Context<'_>) {
        keep_secret_names(object);
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let enforces = |account: &Cursor<'_>| {
            account.get("metadata.annotations").key("kubernetes.io/enforce-mountable-secrets").exists()
        };
        let warning = "metadata.annotations[kubernetes.io/enforce-mountable-secrets]: deprecated in v1.32+; prefer \
                       separate namespaces to isolate access to mounted secrets";
        (enforces(object) && !old.is_some_and(enforces)).then(|| warning.to_owned()).into_iter().collect()
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), columns::age(object, now)]
    }
}

/// A listed Secret is always in the account's own namespace, so the rest of a reference could only mislead.
fn keep_secret_names(object: &mut Editor<'_>) {
    object.each("secrets", |reference| {
        if let Value::Object(fields) = reference.value_mut() {
            fields.retain(|field, _| field == "name");
        }
    });
}
