//! RoleBinding and ClusterRoleBinding: who has a role.

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use super::GROUP;
use crate::columns::{self, Column};
use crate::rules::names;
use crate::{FieldErrors, Release, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Role", "The role that is granted."),
    columns::AGE,
    Column::string("Users", "The users who have the role.").wide(),
    Column::string("Groups", "The groups that have the role.").wide(),
    Column::string("ServiceAccounts", "The service accounts that have the role.").wide(),
];

pub(super) struct Binding {
    pub(super) namespaced: bool,
}

impl Strategy for Binding {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("roleRef.apiGroup", GROUP);
        object.each("subjects", |subject| {
            if matches!(subject.get("kind").str(), "User" | "Group") {
                subject.default("apiGroup", GROUP);
            }
        });
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.one_of(&object.get("roleRef.apiGroup"), &[GROUP]);
        let kinds: &[&str] = if self.namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] };
        errors.one_of(&object.get("roleRef.kind"), kinds);
        let role = object.get("roleRef.name");
        if errors.require(&role) {
            errors.check(&role, |name| names::path_segment_name(name, false));
        }
        object.get("subjects").items().for_each(|subject| self.validate_subject(&subject, errors));
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        // The right to edit the subjects must not become the right to hand them another role.
        let role = object.get("roleRef");
        if !role.same(&old.get("roleRef")) {
            let [group, kind, name] = ["apiGroup", "kind", "name"].map(|field| role.get(field).str());
            errors.invalid_value(role, json!({"APIGroup": group, "Kind": kind, "Name": name}), "field is immutable");
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let subjects = |kind: &str| {
            let of_kind = object.get("subjects").items().filter(|subject| subject.get("kind").str() == kind);
            let names = of_kind.map(|subject| match (kind, subject.get("name").str()) {
                ("ServiceAccount", name) => format!("{}/{name}", subject.get("namespace").str()),
                (_, name) => name.to_owned(),
            });
            names.collect::<Vec<_>>().join(", ").into()
        };
        vec![
            columns::name(object),
            format!("{}/{}", object.get("roleRef.kind").str(), object.get("roleRef.name").str()).into(),
            columns::age(object, now),
            subjects("User"),
            subjects("Group"),
            subjects("ServiceAccount"),
        ]
    }
}

impl Binding {
    fn validate_subject(&self, subject: &Cursor<'_>, errors: &mut FieldErrors) {
        let (kind, name) = (subject.get("kind"), subject.get("name"));
        let named = errors.require(&name);
        match kind.str() {
            "User" | "Group" => errors.one_of(&subject.get("apiGroup"), &[GROUP]),
            "ServiceAccount" => {
                if named {
                    errors.check(&name, names::dns_subdomain);
                }
                errors.one_of(&subject.get("apiGroup"), &[""]);
                // A RoleBinding lends its own namespace.
                if !self.namespaced {
                    errors.require(&subject.get("namespace"));
                }
            }
            _ => errors.not_supported(&kind, &["ServiceAccount", "User", "Group"]),
        }
    }
}
