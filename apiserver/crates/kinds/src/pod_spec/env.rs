//! Environment variables, given one by one or taken from a whole ConfigMap or Secret.

use coracle_schema::Cursor;
use foldhash::{HashMap, HashSet};

use super::{all_containers, field_refs, set_members};
use crate::rules::{file_paths, names};
use crate::{Feature, FieldErrors};

const ONLY_ONE: &str = "may not have more than one field specified at a time";

pub(super) fn validate(container: &Cursor<'_>, errors: &mut FieldErrors) {
    for variable in container.get("env").items() {
        if errors.require(&variable.get("name")) {
            errors.check(&variable.get("name"), variable_name);
        }
        if let Some(source) = variable.get("valueFrom").present() {
            validate_source(&source, variable.get("value").exists(), errors);
        }
    }
    let imports = container.get("envFrom");
    for import in imports.items() {
        errors.check(&import.get("prefix"), variable_name);
        let references = set_members(&import, &["configMapRef", "secretRef"]);
        for (_, reference) in &references {
            if errors.require(&reference.get("name")) {
                errors.check(&reference.get("name"), |name| names::subdomain_name(name, true));
            }
        }
        match references.len() {
            0 => errors.invalid_value(&imports, "", "must specify one of: `configMapRef` or `secretRef`"),
            1 => {}
            _ => errors.invalid_value(&imports, "", ONLY_ONE),
        }
    }
}

fn variable_name(name: &str) -> Vec<String> {
    names::unless(name.chars().all(|c| matches!(c, ' '..='~') && c != '='), || {
        "a valid environment variable name must consist only of printable ASCII characters other than '='".to_owned()
    })
}

fn validate_source(source: &Cursor<'_>, has_value: bool, errors: &mut FieldErrors) {
    let references =
        set_members(source, &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]);
    for (member, reference) in &references {
        match *member {
            "fieldRef" => field_refs::validate_field(reference, field_refs::IN_VARIABLES, errors),
            "resourceFieldRef" => field_refs::validate_resource(reference, errors),
            "fileKeyRef" => {
                let rules: [fn(&str) -> Vec<String>; 3] = [variable_name, names::dns_label, file_paths::no_backsteps];
                for (field, rule) in ["key", "volumeName", "path"].into_iter().zip(rules) {
                    if errors.require(&reference.get(field)) {
                        errors.check(&reference.get(field), rule);
                    }
                }
            }
            _ => {
                errors.check(&reference.get("name"), names::dns_subdomain);
                if errors.require(&reference.get("key")) {
                    errors.check(&reference.get("key"), names::config_key);
                }
            }
        }
    }
    let problem = match references.len() {
        0 if errors.release().has(Feature::EnvFiles) => {
            "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`"
        }
        0 => "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`",
        _ if has_value => "may not be specified when `value` is not empty",
        1 => return,
        _ => ONLY_ONE,
    };
    errors.invalid_value(source, "", problem);
}

/// A file of variables is written by an init container, so it has to be in an `emptyDir`.
pub(super) fn validate_file_volumes(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let variables = all_containers(spec).flat_map(|container| container.get("env").items());
    let mut files = variables.filter_map(|variable| variable.get("valueFrom.fileKeyRef").present()).peekable();
    if files.peek().is_none() {
        return;
    }
    let volumes: HashMap<&str, _> = spec.get("volumes").items().map(|one| (one.get("name").str(), one)).collect();
    for name in files.map(|file| file.get("volumeName")) {
        match volumes.get(name.str()) {
            None => errors.not_found(&name),
            Some(volume) if volume.get("emptyDir").exists() => {}
            Some(_) => errors.invalid(&name, "referenced volume must be of type emptyDir"),
        }
    }
}

/// Warns of a variable that is set twice, unless the second value builds on the first.
pub(super) fn warn(container: &Cursor<'_>, warnings: &mut Vec<String>) {
    let mut seen = HashSet::default();
    for variable in container.get("env").items() {
        let (name, value) = (variable.get("name").str(), variable.get("value").str());
        let extends = |reference: String| value != reference && value.contains(&reference);
        if !seen.insert(name) && !extends(format!("$({name})")) {
            let path = variable.path();
            warnings
                .push(format!("{path}: hides previous definition of {name:?}, which may be dropped when using apply"));
        }
    }
}
