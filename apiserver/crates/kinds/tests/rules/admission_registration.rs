use coracle_schema::{Value, json};

use crate::harness::Kind;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

fn rule(resources: &[&str]) -> Value {
    json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": resources})
}

pub fn policy() -> Kind {
    let spec =
        json!({"matchConstraints": {"resourceRules": [rule(&["pods"])]}, "validations": [{"expression": "true"}]});
    Kind::new(ADMISSION, "ValidatingAdmissionPolicy", json!({"spec": spec}))
}

/// `causes` leave out `webhooks[0].`.
#[track_caller]
fn check_webhook(patch: Value, causes: &[&str]) {
    let mut webhook = json!({
        "name": "a.example.com",
        "clientConfig": {"url": "https://hook.invalid"},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    coracle_schema::patch::merge(&mut webhook, &patch).unwrap();
    let causes: Vec<_> = causes.iter().map(|cause| cause.replace(' ', " webhooks[0].")).collect();
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let causes: Vec<_> = causes.iter().map(String::as_str).collect();
        Kind::new(ADMISSION, kind, json!({})).check_create(json!({"webhooks": [webhook]}), &causes);
    }
}

#[test]
fn a_webhook_is_reached_by_a_plain_https_url_or_a_service() {
    let url = |url| json!({"clientConfig": {"url": url}});
    for good in ["HTTPS://a", "https://[::1]:80/x", "https://a?", "https://a/b c"] {
        check_webhook(url(good), &[]);
    }
    for unwanted in ["http://a", "https:///x", "https://u@a", "https://a?x", "https://a#x"] {
        check_webhook(url(unwanted), &["Invalid clientConfig.url"]);
    }
    for malformed in [":a", "https://a:b", "https://a b", "https://a/%é", "https://[::1"] {
        check_webhook(url(malformed), &["Required clientConfig.url"]);
    }
    let nameless = json!({"clientConfig": {"service": {"namespace": "a"}, "url": null}});
    check_webhook(nameless, &["Required clientConfig.service.namespace"]);
    let service = json!({"namespace": "a", "name": "b", "path": "é/A"});
    check_webhook(json!({"clientConfig": {"service": service}}), &["Required clientConfig"]);
    check_webhook(json!({"clientConfig": {"service": service, "url": null}}), &["Invalid clientConfig.service.path"]);
}

#[test]
fn overlap_between_resources_depends_on_their_order() {
    let check = |resources, causes| check_webhook(json!({"rules": [rule(resources)]}), causes);
    check(&["pods/log", "pods/*", "nodes", "*"], &[]);
    check(&["pods/*", "pods/log"], &["Invalid rules[0].resources[1]"]);
    check(&["*", "nodes"], &["Invalid rules[0].resources"]);
    check(&["nodes", "*/*"], &["Invalid rules[0].resources"]);
}

#[test]
fn each_expression_sees_its_own_variables() {
    let conditions = |expression| json!({"matchConditions": [{"name": "a", "expression": expression}]});
    check_webhook(conditions("authorizer.path('/').check('get').allowed()"), &[]);
    check_webhook(conditions("params.a == 1"), &["Invalid matchConditions[0].expression"]);
    policy().check_create(
        json!({"spec": {
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "matchConditions": [{"name": "a", "expression": "variables.late"}],
            "variables": [{"name": "early", "expression": "variables.late"}, {"name": "late", "expression": "params.a == 1"}],
            "validations": [
                {"expression": "variables.late", "messageExpression": "authorizer.path('/').check('get').reason()"},
            ],
            "auditAnnotations": [{"key": "a", "valueExpression": "null"}, {"key": "b", "valueExpression": "object.a"}],
        }}),
        &[
            "Invalid spec.matchConditions[0].expression",
            "Invalid spec.variables[0].expression",
            "Invalid spec.validations[0].messageExpression",
            "Invalid spec.auditAnnotations[1].valueExpression",
        ],
    );
}

#[test]
fn a_type_warning_points_at_a_field() {
    let check = |path: &str, causes| {
        let status = json!({"typeChecking": {"expressionWarnings": [{"fieldRef": path, "warning": "a"}]}});
        policy().check_update("status", json!({}), json!({"status": status}), causes);
    };
    ["spec.validations[0].expression", "a['b']", "a[?(@.b==1)]", "é"].iter().for_each(|path| check(path, &[]));
    for path in ["a[", "a[x]", "a,b", "1.2.3", "a....b"] {
        check(path, &["Invalid status.typeChecking.expressionWarnings[0].fieldRef"]);
    }
}

#[test]
fn a_binding_picks_its_parameters_in_one_way() {
    let spec = json!({"policyName": "a", "validationActions": ["Deny"]});
    let binding = Kind::new(ADMISSION, "ValidatingAdmissionPolicyBinding", json!({"spec": spec}));
    binding.check_create(
        json!({"spec": {"paramRef": {"name": "a", "selector": {}}, "validationActions": ["Deny", "Warn"]}}),
        &[
            "Forbidden spec.paramRef.name",
            "Forbidden spec.paramRef.selector",
            "Required spec.paramRef.parameterNotFoundAction",
            "Invalid spec.validationActions",
        ],
    );
    assert_eq!(binding.cells(json!({"spec": {"paramRef": {"name": "b"}}})), json!(["a", "a", "*/b", "90s"]));
}

#[test]
fn a_mutation_has_the_field_and_the_result_of_its_type() {
    let spec = json!({"matchConstraints": {"resourceRules": [rule(&["pods"])]}, "reinvocationPolicy": "Never"});
    let policy = Kind::new(ADMISSION, "MutatingAdmissionPolicy", json!({"spec": spec}));
    let check =
        |mutation: Value, causes: &[&str]| policy.check_create(json!({"spec": {"mutations": [mutation]}}), causes);
    let patch = |expression: &str| json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}});
    check(patch("true ? [] : [JSONPatch{path: jsonpatch.escapeKey('/'), value: Object.spec{any: 1}}]"), &[]);
    for wrong in ["[]", "Object{}", "[JSONPatch{op: 1}]", "[JSONPatch{colour: 1}]"] {
        check(patch(wrong), &["Invalid spec.mutations[0].jsonPatch.expression"]);
    }
    check(
        json!({"patchType": "ApplyConfiguration", "jsonPatch": {}}),
        &["Required spec.mutations[0].applyConfiguration", "Invalid spec.mutations[0].jsonPatch"],
    );
    let mut deleting = rule(&["pods"]);
    deleting["operations"] = json!(["DELETE"]);
    policy.check_create(
        json!({"spec": {"matchConstraints": {"resourceRules": [deleting]}}}),
        &["Required spec.mutations", "NotSupported spec.matchConstraints.resourceRules.operations"],
    );
}

#[test]
fn the_names_of_manifests_are_refused_only_for_new_objects_under_their_gate() {
    let reserved = json!({"metadata": {"name": "a.static.k8s.io"}});
    policy().check_create(reserved.clone(), &["Invalid metadata.name"]);
    policy().check_update("", reserved.clone(), json!({"spec": {"failurePolicy": "Ignore"}}), &[]);
    assert!(policy().at("1.36").warnings(reserved)[0].contains("are reserved"));
}

#[test]
fn a_webhook_for_reviews_is_warned_of_while_it_cannot_see_them() {
    let mut rule = rule(&["tokenreviews", "pods"]);
    rule["apiGroups"] = json!(["authentication.k8s.io"]);
    let webhook = json!({
        "name": "a.example.com",
        "clientConfig": {"url": "https://hook.invalid"},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "rules": [rule],
    });
    let kind = Kind::new(ADMISSION, "ValidatingWebhookConfiguration", json!({"webhooks": [webhook]}));
    let why = "tokenreviews.authentication.k8s.io is excluded from admission webhooks; this rule will have no effect";
    assert_eq!(kind.warnings(json!({})), [format!("webhooks[0].rules[0]: {why}")]);
    assert_eq!(kind.at("1.36").warnings(json!({})), [""; 0]);
}

#[test]
fn mutating_policies_are_served_from_1_36_whatever_their_gate_says() {
    let policy = || Kind::new(ADMISSION, "MutatingAdmissionPolicy", json!({}));
    assert!(policy().with_gates("1.36", &[("MutatingAdmissionPolicy", false)]).resource.served);
    assert!(!policy().at("1.35").resource.served);
}
