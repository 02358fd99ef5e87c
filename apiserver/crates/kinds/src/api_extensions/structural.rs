//! What makes a schema structural: one tree says what fields exist and their types, and alternatives only restrict values.

use coracle_schema::Cursor;

use super::keywords::{
    EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE, alternatives, children, demand,
};
use crate::FieldErrors;
use crate::custom::pattern::Pattern;
use crate::rules::given_fields;

/// The keywords that an alternative may not have, by what they must be instead.
const SHAPING: [(&str, &[&str]); 3] = [
    ("empty", &["type", "title", "description", LIST_KEYS, "x-kubernetes-validations"]),
    ("undefined", &["additionalProperties", "default", LIST_TYPE, MAP_TYPE]),
    ("false", &["nullable", PRESERVE, EMBEDDED, INT_OR_STRING]),
];

pub(super) fn validate(root: &Cursor<'_>, errors: &mut FieldErrors) {
    if !["", "object"].contains(&root.get("type").str()) {
        errors.invalid(&root.get("type"), "must be object at the root");
    }
    if root.get("additionalProperties").exists() {
        errors.forbidden(root.get("additionalProperties"), "must not be used at the root");
    }
    let metadata = root.get("properties").key("metadata");
    let only_names = metadata.get("properties").keys().all(|name| ["name", "generateName"].contains(&name));
    if !only_names || metadata.keys().any(|keyword| !["type", "properties", "default"].contains(&keyword)) {
        errors.forbidden(
            &metadata,
            "must not specify anything other than name and generateName, but metadata is implicitly specified",
        );
    }
    alternatives(root).for_each(|alternative| validate_declared(&alternative, root, errors));

    let mut pending = vec![(root.clone(), "at the root")];
    while let Some((node, place)) = pending.pop() {
        validate_node(&node, place, errors);
        let place = |child: &Cursor<'_>| match std::ptr::eq(child.value(), node.get("items").value()) {
            true => "for specified array items",
            false => "for specified object fields",
        };
        pending.extend(children(&node).map(|child| (child.clone(), place(&child))));
    }
}

fn validate_node(node: &Cursor<'_>, place: &str, errors: &mut FieldErrors) {
    let json_type = node.get("type");
    let [embedded, preserves, int_or_string] =
        [EMBEDDED, PRESERVE, INT_OR_STRING].map(|keyword| node.get(keyword).bool());
    if embedded {
        demand(&json_type, "object", &format!("if {EMBEDDED} is true"), errors);
        if node.get("additionalProperties").exists() {
            errors.forbidden(node.get("additionalProperties"), format_args!("must not be used if {EMBEDDED} is set"));
        }
        if !preserves && node.get("properties").is_empty() {
            errors.required(
                node.get("properties"),
                format_args!("must not be empty if {EMBEDDED} is true without {PRESERVE}"),
            );
        }
    } else if json_type.is_empty() && !int_or_string && !preserves {
        errors.required(&json_type, format_args!("must not be empty {place}"));
    }
    if json_type.str() == "array" && !node.get("items").exists() {
        errors.required(node.get("items"), "must be specified");
    }
    for field in
        [PRESERVE, EMBEDDED].map(|keyword| node.get(keyword)).iter().filter(|field| int_or_string && field.bool())
    {
        errors.invalid(field, format_args!("must be false if {INT_OR_STRING} is true"));
    }
    for (name, expected) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        let member = node.get("properties").key(name);
        if (embedded || place == "at the root") && member.exists() && member.get("type").str() != expected {
            errors.invalid(&member.get("type"), format_args!("must be {expected}"));
        }
    }
    validate_pattern(node, errors);

    // The usual spelling of "integer or string" is the one place where an alternative may give a type.
    let is_only = |schema: Cursor<'_>, ty: &str| {
        let counts = |keyword: &str| match keyword {
            "type" => false,
            LIST_KEYS | "required" | "properties" | "x-kubernetes-validations" => true,
            _ => schema.get(keyword).exists(),
        };
        schema.get("type").str() == ty && !given_fields(&schema).any(counts)
    };
    let exempt = [node.get("anyOf"), node.get("allOf").index(0).get("anyOf")].into_iter().filter(|list| {
        list.items().len() == 2 && is_only(list.index(0), "integer") && is_only(list.index(1), "string")
    });
    let exempt: Vec<Cursor<'_>> = exempt.flat_map(|list| list.items()).collect();
    let mut pending: Vec<Cursor<'_>> = alternatives(node).collect();
    while let Some(nested) = pending.pop() {
        if !exempt.iter().any(|other| std::ptr::eq(other.value(), nested.value())) {
            validate_alternative(&nested, errors);
            let members = nested.get("properties").entries().map(|(_, property)| property);
            pending.extend(alternatives(&nested).chain(members).chain(nested.get("items").present()));
        }
    }
}

fn validate_pattern(node: &Cursor<'_>, errors: &mut FieldErrors) {
    let field = node.get("pattern");
    let Some(text) = field.opt_str() else { return };
    let problem = crate::rules::cel::check_regex(text).err().map(str::to_owned);
    if let Some(why) = problem.or_else(|| Pattern::new(text).regex().err().map(str::to_owned)) {
        errors.invalid(
            &field,
            format_args!("must be a valid regular expression, but isn't: error parsing regexp: {why}: `{text}`"),
        );
    }
}

fn validate_alternative(nested: &Cursor<'_>, errors: &mut FieldErrors) {
    for (instead, keywords) in SHAPING {
        for field in keywords
            .iter()
            .map(|keyword| nested.get(keyword))
            .filter(|field| field.exists() && field.opt_bool() != Some(false))
        {
            errors.forbidden(&field, format_args!("must be {instead} to be structural"));
        }
    }
    if let Some(metadata) = nested.get("properties").key("metadata").present() {
        errors.forbidden(&metadata, "must not be specified in a nested context");
    }
    validate_pattern(nested, errors);
}

/// What an alternative of the root mentions must exist in the structure.
fn validate_declared(mention: &Cursor<'_>, declared: &Cursor<'_>, errors: &mut FieldErrors) {
    if !declared.exists() {
        return errors.required(declared, format_args!("because it is defined in {}", mention.path()));
    }
    alternatives(mention).for_each(|nested| validate_declared(&nested, declared, errors));
    if let Some(items) = mention.get("items").present() {
        validate_declared(&items, &declared.get("items"), errors);
    }
    for (name, property) in mention.get("properties").entries() {
        let additional = Some(declared.get("additionalProperties")).filter(|schema| schema.value().is_object());
        validate_declared(&property, &additional.unwrap_or_else(|| declared.get("properties").key(name)), errors);
    }
}
