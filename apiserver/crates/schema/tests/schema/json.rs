//! JSON decoding, normalization and encoding.

use coracle_schema::{Type, json, normalize, unknown_fields};

use crate::{core, shown};

#[track_caller]
fn check(type_name: &str, text: &str, expected: &str) {
    let ty = core(type_name);
    let decoded = json::decode(text.as_bytes(), ty).map(|decoded| decoded.value);
    assert_eq!(shown(decoded.clone().map(|value| json::encode(&value, ty))), expected);
    if let Ok(value) = decoded {
        let mut again = json::read(expected.as_bytes()).unwrap();
        normalize(&mut again, ty).unwrap();
        assert_eq!(again, value, "the stored text does not read back as the same value");
    }
}

#[test]
fn zero_values_appear_and_vanish_as_in_go() {
    check("Pod", "{}", r#"{"metadata":{},"spec":{"containers":null},"status":{}}"#);
    check("Container", r#"{"args":[],"image":"","tty":false,"colour":1}"#, r#"{"name":"","resources":{}}"#);
    check("SecurityContext", r#"{"runAsUser":0,"privileged":null}"#, r#"{"runAsUser":0}"#);
    check("ServicePort", "null", r#"{"port":0,"targetPort":0}"#);
    check("ConfigMap", r#"{"data":{"a":null}}"#, r#"{"metadata":{},"data":{"a":""}}"#);
}

#[test]
fn scalars_take_their_canonical_text() {
    check("ResourceRequirements", r#"{"limits":{"b":0.5,"a":1e3}}"#, r#"{"limits":{"a":"1e3","b":"500m"}}"#);
    check("Secret", r#"{"data":{"a":"YW\nJ=","b":[104,105]}}"#, r#"{"metadata":{},"data":{"a":"YWI=","b":"aGk="}}"#);
    check(
        "ContainerStateRunning",
        r#"{"startedAt":"9999-12-31T23:59:59.9Z"}"#,
        r#"{"startedAt":"9999-12-31T23:59:59Z"}"#,
    );
    check("EnvVar", r#"{"name":"<\u2028\ud800\ud83d\ude00"}"#, "{\"name\":\"\\u003c\\u2028\u{fffd}\u{1f600}\"}");
}

#[test]
fn errors_name_the_field_and_its_go_type() {
    let refused = |found, place| format!("error: json: cannot unmarshal {found} into Go {place}");
    check("Pod", "[]", &refused("array", "value of type v1.Pod"));
    check(
        "Pod",
        r#"{"metadata":{"labels":{"a":1}}}"#,
        &refused("number", "struct field ObjectMeta.metadata.labels of type string"),
    );
    check("ServicePort", r#"{"port":1.0}"#, &refused("number 1.0", "struct field ServicePort.port of type int32"));
    check(
        "ServicePort",
        r#"{"protocol":6}"#,
        &refused("number", "struct field ServicePort.protocol of type v1.Protocol"),
    );
    check("ServicePort", r#"{"port":"x",}"#, "error: invalid character '}' looking for beginning of object key string");
    check("Secret", r#"{"data":{"a":"ab!d"}}"#, "error: illegal base64 data at input byte 2");
}

#[test]
fn strict_errors_come_in_the_order_of_the_text() {
    let text = br#"{"z":1,"metadata":{"name":"a"},"spec":{"containers":[{"Name":"b"}]},"metadata":{"uid":"c"},"z":2}"#;
    let decoded = json::decode(text, core("Pod")).unwrap();
    let expected =
        [r#"unknown field "z""#, r#"unknown field "spec.containers[0].Name""#, r#"duplicate field "metadata""#];
    assert_eq!(decoded.strict_errors, expected);
    assert_eq!(decoded.value["metadata"], coracle_schema::json!({"name": "a", "uid": "c"}));

    let untyped = json::parse(text).unwrap();
    assert_eq!(untyped.strict_errors, [r#"duplicate field "metadata""#, r#"duplicate field "z""#]);
    assert_eq!(unknown_fields(&untyped.value, core("Pod")), ["spec.containers[0].Name", "z"]);
}

#[test]
fn the_kind_is_found_without_a_type() {
    let check = |text: &str, expected: &str| {
        assert_eq!(
            shown(json::type_meta(text.as_bytes()).map(|(version, kind)| format!("{version} {kind}"))),
            expected
        );
    };
    check(r#"{"spec":{"kind":"x"},"KIND":"Pod","apiVersion":"v1"}"#, "v1 Pod");
    check("null", " ");
    check(r#"{"apiVersion":"a/b/c"}"#, "error: unexpected GroupVersion string: a/b/c");
    check(r#"{"kind":"Pod""#, "error: couldn't get version/kind; json parse error: unexpected end of JSON input");
}

#[test]
fn floats_and_indentation_are_gos() {
    let value = json::read(br#"{"a":[1.0,1e21,1e-7,{},[]],"b":"{\",:"}"#).unwrap();
    let expected = "{\n  \"a\": [\n    1,\n    1e+21,\n    1e-7,\n    {},\n    []\n  ],\n  \"b\": \"{\\\",:\"\n}";
    assert_eq!(shown(Ok(json::indent(&json::encode(&value, &Type::Any)))), expected);
}
