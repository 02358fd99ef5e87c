//! What is special about a request, in the words by which the list of known differences names it.

use serde_json::Value;

use crate::definition::Definition;
use crate::parts::items;

/// `objects` are what was sent, what was there and what came back, in the version that has `schema`.
pub fn of(definition: &Definition, schema: &Value, objects @ [_, live, _]: [&Value; 3]) -> Vec<String> {
    let any = |test: fn(&Value, &Value) -> bool| objects.iter().any(|object| anywhere(schema, object, test));
    let is_whole_float = |_: &Value, value: &Value| {
        value.is_f64() && value.as_f64().is_some_and(|float| float.fract() == 0.0 && float < i64::MAX as f64)
    };
    // Looked for in the schema, since a default may put one into a part that the write then discards.
    let is_set_of_objects =
        |_: &Value, part: &Value| part["x-kubernetes-list-type"] == "set" && part["items"]["type"] == "object";
    let is_misplaced_object = |schema: &Value, value: &Value| {
        value.is_object() && schema["type"].as_str().is_some_and(|name| name != "object")
    };
    let all = [
        ("schemas with different fields", definition.fields_vary),
        ("a whole number with a fraction or an exponent", any(is_whole_float)),
        ("a test of a text that Go escapes", any(|_, value| value["op"] == "test" && value.to_string().contains('<'))),
        ("a test with a null", any(|_, value| value["op"] == "test" && value.to_string().contains("null"))),
        ("a fraction where integers are listed", any(|schema, value| schema["enum"][0].is_i64() && value.is_f64())),
        ("a set of objects", anywhere(&Value::Null, schema, is_set_of_objects)),
        ("a stored object where the schema has another type", anywhere(schema, live, is_misplaced_object)),
        ("a list in a string with a format", any(|schema, value| schema["format"].is_string() && value.is_array())),
    ];
    all.into_iter().filter(|(_, holds)| *holds).map(|(words, _)| words.to_owned()).collect()
}

/// An object that the reference may be unable to divide among managers, and whose owners it has left as they were.
pub fn unrecorded(others: &[String], before: &Value, after: &Value) -> Option<String> {
    let causes =
        ["schemas with different fields", "an odd value", "a set of objects", "a list in a string with a format"];
    let [before, after] = [before, after].map(|object| &object["metadata"]["managedFields"]);
    (before == after && others.iter().any(|words| causes.contains(&words.as_str())))
        .then(|| "a write that the reference cannot record".to_owned())
}

fn anywhere(schema: &Value, value: &Value, test: fn(&Value, &Value) -> bool) -> bool {
    let member_schema = |name| schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
    test(schema, value)
        || items(value).iter().any(|item| anywhere(&schema["items"], item, test))
        || value.as_object().into_iter().flatten().any(|(name, member)| anywhere(member_schema(name), member, test))
}
