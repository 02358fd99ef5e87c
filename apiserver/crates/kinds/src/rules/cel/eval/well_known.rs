//! Literals of protobuf's well-known types. `google.protobuf.Int64Value{value: 1}` is the number 1.

use cel::common::ast::operators;

use super::collections::{List, Map};
use super::node::{Access, Node};
use super::value::Value;

/// What a literal of the type `name` stands for, given the map of its fields in the local `slot`.
pub(super) fn value_of(name: &str, slot: usize) -> Option<Node> {
    let text = |text: &str| Node::Constant(Value::text(text));
    let field_or = |field: &str, otherwise: Node| {
        let given = Node::Member(Access::Optional, Box::new([Node::Local(slot), text(field)]));
        Node::Fallback(true, Box::new([given, otherwise]))
    };
    let field = |name: &str, zero: Value<'static>| field_or(name, Node::Constant(zero));
    let call = |function: &str, operands: Vec<Node>| Node::Call(function.to_owned(), operands, None);
    let span = |name: &str, unit: &str| {
        let count = call("string", vec![field(name, Value::Int(0))]);
        call("duration", vec![call(operators::ADD, vec![count, text(unit)])])
    };
    Some(match name.strip_prefix("google.protobuf.")? {
        "BoolValue" => field("value", Value::Bool(false)),
        "BytesValue" => field("value", Value::Bytes([].as_slice().into())),
        "DoubleValue" | "FloatValue" => field("value", Value::Double(0.0)),
        "Int32Value" | "Int64Value" => field("value", Value::Int(0)),
        "UInt32Value" | "UInt64Value" => field("value", Value::Uint(0)),
        "StringValue" => field("value", Value::text("")),
        "ListValue" => field("values", List::of(Vec::new())),
        "Struct" => field("fields", Map::of(Default::default())),
        "Value" => ["bool_value", "number_value", "string_value", "list_value", "struct_value"]
            .into_iter()
            .fold(Node::Constant(Value::Null), |otherwise, name| field_or(name, otherwise)),
        "Duration" => call(operators::ADD, vec![span("seconds", "s"), span("nanos", "ns")]),
        "Timestamp" => {
            call(operators::ADD, vec![call("timestamp", vec![field("seconds", Value::Int(0))]), span("nanos", "ns")])
        }
        _ => return None,
    })
}
