use coracle_schema::json;

use crate::harness::Kind;

#[test]
fn only_the_names_of_secrets_are_kept() {
    let kind = Kind::new("v1", "ServiceAccount", json!({}));
    let secrets = || json!({"secrets": [{"name": "a", "namespace": "b"}]});
    assert_eq!(kind.created(secrets())["secrets"], json!([{"name": "a"}]));
    assert_eq!(kind.updated("", json!({}), secrets())["secrets"], json!([{"name": "a"}]));
    assert_eq!(kind.cells(secrets()), json!(["a", "90s"]));
}
