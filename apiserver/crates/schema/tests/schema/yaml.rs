//! YAML 1.1 in and out.

use coracle_schema::{json, yaml};

use crate::shown;

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(shown(yaml::to_json(text.as_bytes()).map(|converted| converted.json)), expected);
}

#[test]
fn scalars_follow_yaml_1_1() {
    check("[yes, yEs, 'yes', 0644, 0x1f, 1_000, 1.0, ~, 1:30]", r#"[true,"yEs","yes",420,31,1000,1,null,"1:30"]"#);
    check("1: a\non: b", r#"{"1":"a","true":"b"}"#);
    check("a: [cat, -]#c", r#"{"a":["cat","-"]}"#);
    check("a: .inf", "error: json: unsupported value: +Inf");
}

#[test]
fn the_syntax_is_that_of_go() {
    check(r#"k: "it\'s""#, r#"{"k":"it's"}"#);
    check("{a:\t1,\n\tb: [\t2\t]}", r#"{"a":1,"b":[2]}"#);
    check("a: &k b\n*k: [?c, d:]", r#"{"a":"b","b":[{"c":null},"d:"]}"#);
    check("a:\n\t- 1", "error: yaml: line 2: found character that cannot start any token");
    // There is no limit on how often a text may use these.
    let many = format!("[{}]", r#""it\'s", -,"#.repeat(20_000));
    assert_eq!(json::read(&yaml::to_json(many.as_bytes()).unwrap().json).unwrap()[39_998], "it's");
}

#[test]
fn only_the_first_document_counts() {
    check("\u{feff}a: &x {b: 1}\r\nc: {<<: *x, d: 2}\r\n---\r\n[", r#"{"a":{"b":1},"c":{"b":1,"d":2}}"#);
    check("# nothing", "null");
}

#[test]
fn a_repeated_key_is_reported_and_the_last_wins() {
    let converted = yaml::to_json(b"a: 1\n1: 2\n'1': 3\na: 4").unwrap();
    assert_eq!(converted.json, br#"{"1":3,"a":4}"#);
    assert_eq!(converted.strict_errors, [r#"line 4: key "a" already set in map"#]);
    assert_eq!(converted.strict_message().unwrap(), "yaml: unmarshal errors:\n  line 4: key \"a\" already set in map");
}

#[test]
fn output_quotes_what_could_be_misread() {
    let value = json!({"a": [{"b": "x\ny\n", "c": {}}, ["no", "1:30", "a: b", "10.0.0.1", "100m"]], "y": null});
    let expected = "a:\n- b: |\n    x\n    y\n  c: {}\n- - \"no\"\n  - \"1:30\"\n  - 'a: b'\n  - 10.0.0.1\n  - 100m\n\"y\": null\n";
    assert_eq!(shown(Ok(yaml::encode(&value))), expected);
    assert_eq!(json::read(&yaml::to_json(expected.as_bytes()).unwrap().json), Ok(value));
}
