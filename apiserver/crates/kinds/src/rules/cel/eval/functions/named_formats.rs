//! `format.dns1123Label().validate(text)` and its kin.

use super::super::Error;
use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::strings::list_of;
use super::url;
use crate::custom::formats;
use crate::rules::names;

type Rule = fn(&str) -> Vec<String>;

const FORMATS: [(&str, Rule); 13] = [
    ("dns1123Label", names::dns_label),
    ("dns1123Subdomain", names::dns_subdomain),
    ("dns1035Label", names::dns_1035_label),
    ("qualifiedName", names::qualified_name),
    ("dns1123LabelPrefix", |text| names::label_name(text, true)),
    ("dns1123SubdomainPrefix", |text| names::subdomain_name(text, true)),
    ("dns1035LabelPrefix", |text| names::as_name(text, true, names::dns_1035_label)),
    ("labelValue", names::label_value),
    ("uri", |text| url::parse(text).err().into_iter().collect()),
    ("uuid", |text| of_schema("uuid", text, "does not match the UUID format")),
    ("byte", |text| of_schema("byte", text, "invalid base64")),
    ("date", |text| of_schema("date", text, "invalid date")),
    ("datetime", |text| of_schema("datetime", text, "invalid datetime")),
];

fn of_schema(format: &str, text: &str, problem: &str) -> Vec<String> {
    if formats::matches(format, text) { Vec::new() } else { vec![problem.to_owned()] }
}

fn find(name: &str) -> Option<(&'static str, Rule)> {
    FORMATS.into_iter().find(|(known, _)| *known == name)
}

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    match (name, operands) {
        ("format.named", [Value::Str(name)]) => Ok(Value::optional(find(name).map(|(name, _)| Value::Format(name)))),
        ("validate", [Value::Format(name), Value::Str(text)]) => {
            let (_, rule) = find(name).ok_or(Error::NoOverload)?;
            let problems = rule(text);
            Ok(Value::optional((!problems.is_empty()).then(|| list_of(problems.iter(), meter)).transpose()?))
        }
        (_, []) => {
            name.strip_prefix("format.").and_then(find).map(|(name, _)| Value::Format(name)).ok_or(Error::NoOverload)
        }
        _ => Err(Error::NoOverload),
    }
}
