use coracle_schema::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "ConfigMap", json!({"data": {"a": "1"}}))
}

#[test]
fn keys_are_distinct_file_names() {
    kind().check_create(json!({"data": {"a b": "", "..x": ""}}), &["Invalid data[a b]", "Invalid data[..x]"]);
    kind().check_create(json!({"binaryData": {"a": "AA=="}}), &["Invalid data[a]"]);
    kind().check_create(json!({"data": {"b": "x".repeat(1 << 20)}}), &["TooLong []"]);
    assert_eq!(kind().cells(json!({"binaryData": {"b": "AA=="}})), json!(["a", 2, "90s"]));
}

#[test]
fn a_frozen_map_takes_only_metadata_changes() {
    let frozen = || json!({"immutable": true});
    kind().check_update("", frozen(), json!({"metadata": {"labels": {"a": "b"}}}), &[]);
    kind().check_update(
        "",
        frozen(),
        json!({"immutable": null, "data": null}),
        &["Forbidden immutable", "Forbidden data"],
    );
}
