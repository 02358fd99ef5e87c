use coracle_schema::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("node.k8s.io/v1", "RuntimeClass", json!({"handler": "runc"}))
}

#[test]
fn causes_have_the_paths_of_a_pod() {
    kind().check_create(json!({"overhead": {"podFixed": {"cpu": "-1"}}}), &["Invalid overhead.limits[cpu]"]);
    kind().check_create(
        json!({"scheduling": {"tolerations": [{}, {"key": "a"}, {"key": "a"}]}}),
        &["Invalid scheduling.tolerations[0].operator", "Duplicate scheduling.tolerations[2]"],
    );
    kind().check_update("", json!({}), json!({"handler": "other"}), &["Invalid handler"]);
}

#[test]
fn a_deprecated_node_label_draws_a_warning() {
    assert_eq!(
        kind().warnings(json!({"scheduling": {"nodeSelector": {"beta.kubernetes.io/os": "linux"}}})),
        [r#"scheduling.nodeSelector: deprecated since v1.14; use "kubernetes.io/os" instead"#]
    );
}
