//! Patches and what kube-apiserver makes of them.

use super::PatchError;
use crate::{Type, Value, json};

type Patcher = fn(&mut Value, &Value) -> Result<(), PatchError>;

/// `expected` is the patched object, or the HTTP code of the refusal.
#[track_caller]
fn check(patcher: Patcher, object: &Value, patch: Value, expected: Value) {
    let mut object = object.clone();
    let found = match patcher(&mut object, &patch) {
        Ok(()) => object,
        Err(PatchError::Malformed(_)) => json!(400),
        Err(PatchError::TooLarge(_)) => json!(413),
        Err(PatchError::Rejected(_) | PatchError::TestFailed(_)) => json!(422),
    };
    assert_eq!(found, expected);
}

fn pod_spec(object: &mut Value, patch: &Value) -> Result<(), PatchError> {
    super::strategic(object, patch, Type::named("api.core.v1.PodSpec").unwrap())
}

fn metadata(object: &mut Value, patch: &Value) -> Result<(), PatchError> {
    super::strategic(object, patch, Type::named("apimachinery.pkg.apis.meta.v1.ObjectMeta").unwrap())
}

/// One item for each letter. A capital is a deletion.
fn volumes(names: &str) -> Value {
    let item = |name: char| match name.is_uppercase() {
        true => json!({"name": name.to_ascii_lowercase(), "$patch": "delete"}),
        false => json!({"name": name}),
    };
    names.chars().map(item).collect()
}

#[test]
fn json_patch_operations() {
    let object = json!({"a/~": 1, "l": [1, 2]});
    let case = |operation: Value, expected| check(super::json, &object, json!([operation]), expected);
    case(json!({"op": "remove", "path": "/a~1~0"}), json!({"l": [1, 2]}));
    case(json!({"op": "add", "path": "/l/-", "value": 3}), json!({"a/~": 1, "l": [1, 2, 3]}));
    case(json!({"op": "move", "from": "/a~1~0", "path": "/l/1"}), json!({"l": [1, 1, 2]}));
    case(json!({"op": "copy", "from": "/l/1", "path": "/a~1~0"}), json!({"a/~": 2, "l": [1, 2]}));
    case(json!({"op": "replace", "path": "", "value": {}}), json!({}));
    case(json!({"op": "test", "path": "/l", "value": [2, 1]}), json!(422));
    case(json!({"op": "remove", "path": "/b"}), json!(422));
    case(json!({"op": "replace", "path": "/l/2", "value": 1}), json!(422));
    case(json!({"op": "add", "path": "/b/c", "value": 1}), json!(422));
    case(json!({"op": "move", "from": "/l", "path": "/l/0"}), json!(422));
    case(json!({"op": "shuffle", "path": "/l"}), json!(422));
    case(json!({"op": "add", "path": 1}), json!(400));
    check(super::json, &object, json!({}), json!(400));
}

#[test]
fn json_patch_leniencies() {
    let object = json!({"l": [1, 2]});
    let case = |operation: Value, expected| check(super::json, &object, json!([operation]), expected);
    case(json!({"op": "replace", "path": "/b", "value": 1}), json!({"b": 1, "l": [1, 2]}));
    case(json!({"op": "add", "path": "/b"}), json!({"b": null, "l": [1, 2]}));
    case(json!({"op": "test", "path": "/b", "value": null}), object.clone());
    case(json!({"op": "remove", "path": "/l/-1"}), json!({"l": [1]}));
    case(json!({"op": "add", "path": "/l/-3", "value": 0}), json!({"l": [0, 1, 2]}));
    case(json!({"op": "remove", "path": "/l/-3"}), json!(422));
}

#[test]
fn json_patch_is_bounded() {
    let object = json!({"l": [1], "m": {}});
    let repeat = |operations: &[Value], times| operations.iter().cycle().take(times).cloned().collect::<Value>();
    let test = [json!({"op": "test", "path": "/l/0", "value": 1})];
    check(super::json, &object, repeat(&test, 10_000), object.clone());
    check(super::json, &object, repeat(&test, 10_001), json!(413));
    check(super::json, &object, repeat(&[json!({"op": "copy", "from": "/l", "path": "/l/-"})], 60), json!(422));
    let wrap = [
        json!({"op": "add", "path": "/n", "value": {}}),
        json!({"op": "move", "from": "/m", "path": "/n/m"}),
        json!({"op": "move", "from": "/n", "path": "/m"}),
    ];
    check(super::json, &object, repeat(&wrap, 3), json!({"l": [1], "m": {"m": {}}}));
    check(super::json, &object, repeat(&wrap, 9_000), json!(422));
}

#[test]
fn merge_patch() {
    let object = json!({"a": {"b": 1, "c": 2}, "l": [1]});
    let case = |patch, expected| check(super::merge, &object, patch, expected);
    case(json!({"a": {"b": null, "d": {"e": null}}}), json!({"a": {"c": 2, "d": {}}, "l": [1]}));
    case(json!({"a": null, "l": [{"b": null}, null]}), json!({"l": [{}, null]}));
    case(json!([]), json!(400));
    case(Value::Null, json!(400));
}

#[test]
fn strategic_list_order() {
    for (list, changes, order, expected) in [
        ("abc", "x", None, "xabc"),
        ("abc", "bx", None, "abxc"),
        ("abc", "ca", None, "bca"),
        ("abc", "Bx", None, "xac"),
        ("abc", "x", Some("abcx"), "abcx"),
        ("abc", "", Some("ca"), "bca"),
        ("abc", "x", Some("ax"), "axbc"),
        ("abc", "xC", Some("ax"), "abx"),
    ] {
        let mut patch = json!({"volumes": volumes(changes)});
        if let Some(order) = order {
            patch["$setElementOrder/volumes"] = volumes(order);
        }
        check(pod_spec, &json!({"volumes": volumes(list)}), patch, json!({"volumes": volumes(expected)}));
    }
}

#[test]
fn strategic_objects_in_lists() {
    let object = json!({"volumes": [{"name": "a", "emptyDir": {}}]});
    let case = |patch, expected| check(pod_spec, &object, json!({"volumes": patch}), expected);
    case(json!([{"name": "a", "nfs": {}}]), json!({"volumes": [{"name": "a", "emptyDir": {}, "nfs": {}}]}));
    case(
        json!([{"name": "a", "nfs": {}, "$retainKeys": ["name", "nfs"]}]),
        json!({"volumes": [{"name": "a", "nfs": {}}]}),
    );
    case(json!([{"name": "b"}, {"$patch": "replace"}]), json!({"volumes": [{"name": "b"}]}));
    case(json!([{"name": "a", "nfs": {}, "$retainKeys": ["name"]}]), json!(400));
    case(json!([{"nfs": {}}]), json!(400));
    case(json!([{"$patch": "merge"}]), json!(400));
    check(pod_spec, &json!({}), json!({"volumes": volumes("aB")}), json!({"volumes": volumes("a")}));
    check(pod_spec, &json!({"tolerations": [{"key": "a"}]}), json!({"tolerations": []}), json!({"tolerations": []}));
}

#[test]
fn strategic_maps_and_primitive_lists() {
    let labelled = json!({"labels": {"a": "1"}});
    check(metadata, &labelled, json!({"labels": {"$patch": "replace", "b": "2"}}), json!({"labels": {"b": "2"}}));
    check(metadata, &labelled, json!({"labels": {"$patch": "delete"}}), json!({"labels": {}}));
    check(metadata, &labelled, json!({"labels": {"a": null, "b": "2"}}), json!({"labels": {"b": "2"}}));

    let object = json!({"finalizers": ["a", "b"]});
    let case = |patch, expected| check(metadata, &object, patch, expected);
    case(json!({"finalizers": ["c", "b"]}), json!({"finalizers": ["c", "a", "b"]}));
    case(json!({"$deleteFromPrimitiveList/finalizers": ["a"]}), json!({"finalizers": ["b"]}));
    case(json!({"$setElementOrder/finalizers": ["b", "a"]}), json!({"finalizers": ["b", "a"]}));
    case(json!({"$setElementOrder/finalizers": ["a"], "finalizers": ["c"]}), json!(400));
    case(json!({"$deleteFromPrimitiveList": []}), json!(400));
    case(json!({"finalizers": [1]}), json!(400));
}
