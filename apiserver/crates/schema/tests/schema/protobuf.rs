//! Protobuf messages, their envelope, lists and watch frames.

use coracle_schema::{json, protobuf};

use crate::{core, shown};

#[track_caller]
fn check(type_name: &str, body: &[u8], expected: &str) {
    let ty = core(type_name);
    assert_eq!(shown(protobuf::decode(body, ty).map(|value| json::encode(&value, ty))), expected);
}

#[test]
fn inlined_structs_are_messages_of_their_own() {
    let body = b"\x0a\x03\x0a\x01a\x12\x01b\x18\x00";
    check("SecretKeySelector", body, r#"{"name":"a","key":"b","optional":false}"#);
    let value = json!({"name": "a", "key": "b", "optional": false});
    assert_eq!(protobuf::encode(&value, core("SecretKeySelector")), body);
}

#[test]
fn other_writers_choices_are_accepted() {
    check("PodSecurityContext", b"\x22\x03\x01\xac\x02\x20\x05", r#"{"supplementalGroups":[1,300,5]}"#);
    check("EnvVar", b"\x78\x01\x7b\x08\x01\x7c\x0a\x01a\x0a\x01\xff", "{\"name\":\"\u{fffd}\"}");
}

#[test]
fn damage_is_an_error() {
    check("EnvVar", b"\x0a\x05a", "error: unexpected EOF");
    check("EnvVar", b"\x08\x01", "error: proto: wrong wireType = 0 for field name");
    check("EnvVar", &[0xff; 11], "error: proto: integer overflow");
    check(
        "ContainerStateRunning",
        b"\x0a\x08\x08\xff\xff\xff\xff\xff\xff\x01",
        "error: the time 8796093022207 is outside of the years 0 to 9999",
    );
    assert_eq!(shown(protobuf::open(b"k8s\0").map(|envelope| envelope.body)), "error: empty body");
}

#[test]
fn a_list_is_made_of_encoded_items() {
    let item = json!({"metadata": {"name": "a"}, "data": {"b": "c".repeat(200)}});
    let body = protobuf::encode(&item, core("ConfigMap"));
    let metadata = json!({"resourceVersion": "7"});
    let (order, mut items) = (protobuf::ListOrder::MetadataFirst, Vec::new());
    (0..2).for_each(|_| order.push_item(&mut items, &body));
    let [head, tail] = order.around_items("v1", "ConfigMapList", &metadata, items.len());
    let wrapped = [head, items, tail].concat();
    let envelope = protobuf::open(&wrapped).unwrap();
    assert_eq!((envelope.api_version.as_str(), envelope.kind.as_str()), ("v1", "ConfigMapList"));
    let list = protobuf::decode(envelope.body, core("ConfigMapList")).unwrap();
    assert_eq!(list, json!({"metadata": metadata, "items": [item, item]}));
}

#[test]
fn a_watch_frame_starts_with_its_length() {
    assert_eq!(protobuf::watch_frame("ADDED", b"xy"), b"\0\0\0\x0d\x0a\x05ADDED\x12\x04\x0a\x02xy");
}

#[test]
fn what_decoding_would_lose_is_found() {
    let unread = |type_name: &str, body: &[u8]| {
        let mut found = Vec::new();
        protobuf::find_unread(body, core(type_name), &mut |path, is_empty| found.push(format!("{path} {is_empty}")));
        found.join(", ")
    };
    assert_eq!(unread("SecretKeySelector", b"\x0a\x03\x0a\x01a\x12\x01b\x18\x00"), "");
    assert_eq!(unread("SecretKeySelector", b"\x0a\x02\x48\x01\x78\x00"), "#9 false, #15 true");
    assert_eq!(unread("Container", b"\x3a\x00\x3a\x03\x4a\x01x"), "env[1].#9 false");
    assert_eq!(unread("ConfigMap", b"\x12\x06\x0a\x01k\x12\x01\xff"), "data.k false");
}
