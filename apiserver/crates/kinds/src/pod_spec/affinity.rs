//! Where a pod wants to run: affinity to nodes and to other pods, and spreading over a topology.

use coracle_schema::Cursor;
use foldhash::{HashMap, HashSet};

use super::set_members;
use crate::FieldErrors;
use crate::ratchet::Ratchet;
use crate::rules::{labels, names, node_selector};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const POD_AFFINITIES: &[&str] = &["podAffinity", "podAntiAffinity"];

pub(super) fn validate(affinity: &Cursor<'_>, errors: &mut FieldErrors) {
    let nodes = affinity.get("nodeAffinity");
    if let Some(selector) = nodes.get(REQUIRED).present() {
        node_selector::validate(&selector, false, errors);
    }
    for preference in nodes.get(PREFERRED).items() {
        validate_weight(&preference, errors);
        node_selector::validate_term(&preference.get("preference"), true, errors);
    }
    for (_, pods) in set_members(affinity, POD_AFFINITIES) {
        pods.get(REQUIRED).items().for_each(|term| validate_pod_term(&term, errors));
        for preference in pods.get(PREFERRED).items() {
            validate_weight(&preference, errors);
            validate_pod_term(&preference.get("podAffinityTerm"), errors);
        }
    }
}

fn validate_weight(preference: &Cursor<'_>, errors: &mut FieldErrors) {
    if !(1..=100).contains(&preference.get("weight").int()) {
        errors.invalid(&preference.get("weight"), "must be in the range 1-100");
    }
}

fn validate_pod_term(term: &Cursor<'_>, errors: &mut FieldErrors) {
    labels::validate_selector(&term.get("labelSelector"), errors);
    labels::validate_selector(&term.get("namespaceSelector"), errors);
    for namespace in term.get("namespaces").strings() {
        errors.check_text(term.path().child("namespace"), namespace, names::dns_label);
    }
    validate_label_keys(term, &["matchLabelKeys", "mismatchLabelKeys"], errors);
    let mismatched: HashSet<&str> = term.get("mismatchLabelKeys").strings().collect();
    for key in term.get("matchLabelKeys").items().filter(|key| mismatched.contains(key.str())) {
        errors.invalid(&key, "exists in both matchLabelKeys and mismatchLabelKeys");
    }
    errors.require_with(&term.get("topologyKey"), "can not be empty");
    errors.check(&term.get("topologyKey"), names::qualified_name);
}

/// `lists` name labels whose values the pod's creation adds to the term's selector.
fn validate_label_keys(term: &Cursor<'_>, lists: &[&'static str], errors: &mut FieldErrors) {
    let selector = term.get("labelSelector");
    for (_, keys) in set_members(term, lists) {
        if selector.exists() {
            keys.items().for_each(|key| errors.check(&key, names::qualified_name));
        } else {
            errors.forbidden(keys, "must not be specified when labelSelector is not set");
        }
    }
    // One requirement on a key may be the added one. A second must have been there before.
    let positions: HashMap<&str, usize> = term.get("matchLabelKeys").strings().zip(0..).collect();
    let mut required: HashSet<&str> = selector.get("matchLabels").keys().collect();
    for key in selector.get("matchExpressions").items().map(|expression| expression.get("key").str()) {
        if let (false, Some(&index)) = (required.insert(key), positions.get(key)) {
            errors.invalid_value(term.path().index(index), key, "exists in both matchLabelKeys and labelSelector");
        }
    }
}

pub(super) fn validate_spread(constraints: &Cursor<'_>, errors: &mut FieldErrors) {
    fn identity<'a>(constraint: &Cursor<'a>) -> (&'a str, &'a str) {
        (constraint.get("topologyKey").str(), constraint.get("whenUnsatisfiable").str())
    }
    let last: HashMap<_, usize> = constraints.items().map(|constraint| identity(&constraint)).zip(0..).collect();
    for (index, constraint) in constraints.items().enumerate() {
        let (key, action) = identity(&constraint);
        if constraint.get("maxSkew").int() <= 0 {
            errors.invalid(&constraint.get("maxSkew"), "must be greater than zero");
        }
        errors.require_with(&constraint.get("topologyKey"), "can not be empty");
        errors.one_of(&constraint.get("whenUnsatisfiable"), &["DoNotSchedule", "ScheduleAnyway"]);
        if last.get(&(key, action)) != Some(&index) {
            let path = constraint.path().child("{topologyKey, whenUnsatisfiable}");
            errors.duplicate_value(path, format!("{{{key}, {action}}}"));
        }
        if let Some(domains) = constraint.get("minDomains").present() {
            if domains.int() <= 0 {
                errors.invalid(&domains, "must be greater than zero");
            }
            if action != "DoNotSchedule" {
                let rule = "can only use minDomains if whenUnsatisfiable=DoNotSchedule";
                errors.invalid(&domains, format_args!("{rule}, not {action}"));
            }
        }
        for (_, policy) in set_members(&constraint, &["nodeAffinityPolicy", "nodeTaintsPolicy"]) {
            errors.one_of(&policy, &["Honor", "Ignore"]);
        }
        validate_label_keys(&constraint, &["matchLabelKeys"], errors);
        errors.ratchet(Ratchet::SpreadSelector, |errors| {
            labels::validate_selector(&constraint.get("labelSelector"), errors)
        });
    }
}

pub(super) fn warn_of_nodes(spec: &Cursor<'_>, warnings: &mut Vec<String>) {
    warnings.extend(node_selector::map_warnings(&spec.get("nodeSelector")));
    let nodes = spec.get("affinity.nodeAffinity");
    warnings.extend(node_selector::warnings(&nodes.get(REQUIRED)));
    for expression in nodes.get(PREFERRED).items().flat_map(|term| term.get("preference.matchExpressions").items()) {
        warnings.extend(node_selector::key_warning(&expression.get("key")));
        for value in expression.get("values").items() {
            let problems = names::label_value(value.str()).into_iter();
            warnings.extend(problems.map(|problem| format!("{}: {} is invalid, {problem}", value.path(), value.str())));
        }
    }
    for constraint in spec.get("topologySpreadConstraints").items() {
        warnings.extend(node_selector::key_warning(&constraint.get("topologyKey")));
        warnings.extend(missing_selector(&constraint));
    }
}

pub(super) fn warn_of_pods(spec: &Cursor<'_>, warnings: &mut Vec<String>) {
    for (_, pods) in set_members(&spec.get("affinity"), POD_AFFINITIES) {
        let preferred = pods.get(PREFERRED).items().map(|preference| preference.get("podAffinityTerm"));
        warnings.extend(pods.get(REQUIRED).items().chain(preferred).filter_map(|term| missing_selector(&term)));
    }
}

fn missing_selector(term: &Cursor<'_>) -> Option<String> {
    let selector = term.get("labelSelector");
    (!selector.exists()).then(|| format!("{}: a null labelSelector results in matching no pod", selector.path()))
}
