//! Semantic equality.

use coracle_schema::{Cursor, Value, json};

use crate::core;

#[track_caller]
fn check(field: &str, left: &Value, right: &Value, expected: bool) {
    let [left, right] = [left, right].map(|spec| Cursor::new(spec, core("PodSpec")));
    assert_eq!(left.same(&right), expected);
    assert_eq!(right.get(field).same(&left.get(field)), expected);
}

#[test]
fn spelling_does_not_count() {
    check("overhead", &json!({"overhead": {"memory": "1Ki"}}), &json!({"overhead": {"memory": "1024"}}), true);
    check("volumes", &json!({"volumes": []}), &json!({}), true);
    check("hostPID", &json!({"hostPID": false}), &json!({}), true);
}

#[test]
fn meaning_does() {
    check("overhead", &json!({"overhead": {"memory": "1Ki"}}), &json!({"overhead": {"memory": "1k"}}), false);
    check("nodeSelector", &json!({"nodeSelector": {"a": ""}}), &json!({"nodeSelector": {"b": ""}}), false);
    check("hostUsers", &json!({"hostUsers": false}), &json!({}), false);
    check("affinity", &json!({"affinity": {}}), &json!({}), false);
}
