//! `device`, as the selectors of classes and claims see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_schema::Value as Json;

use super::collections::{Entries, Key, Map};
use super::value::{Outcome, Text, Value};
use super::{Error, Inputs, failed};

impl<'a> Inputs<'a> {
    /// Adds `device`, from an entry of a ResourceSlice of this driver.
    #[must_use]
    pub fn with_device(mut self, driver: &'a str, device: &'a Json) -> Self {
        self.values.push(("device", read(driver, device)));
        self
    }
}

fn read<'a>(driver: &'a str, device: &'a Json) -> Outcome<'a> {
    Ok(Map::of(Entries::from([
        entry("driver", Value::Str(Text::Borrowed(driver))),
        entry("allowMultipleAllocations", Value::Bool(device["allowMultipleAllocations"] == true)),
        entry("attributes", by_domain(driver, &device["attributes"], attribute)?),
        entry("capacity", by_domain(driver, &device["capacity"], capacity)?),
    ])))
}

fn entry<'a>(name: &'a str, value: Value<'a>) -> (Key, (Value<'a>, Value<'a>)) {
    (Key::Str(name.into()), (Value::Str(Text::Borrowed(name)), value))
}

/// A name without a domain is in that of the driver.
fn by_domain<'a>(driver: &'a str, properties: &'a Json, read: fn(&'a Json) -> Outcome<'a>) -> Outcome<'a> {
    let mut domains = BTreeMap::<&str, Entries<'a>>::new();
    for (name, property) in properties.as_object().into_iter().flatten() {
        let (domain, name) = name.split_once('/').unwrap_or((driver, name));
        domains.entry(domain).or_default().extend([entry(name, read(property)?)]);
    }
    Ok(Map::of_domains(domains.into_iter().map(|(domain, entries)| entry(domain, Map::of(entries))).collect()))
}

fn attribute(attribute: &Json) -> Outcome<'_> {
    match attribute["version"].as_str() {
        Some(version) => Ok(Value::Semver(Arc::new(version.parse().map_err(failed)?))),
        None => {
            let mut values = ["int", "bool", "string"].into_iter().map(|field| &attribute[field]);
            Value::read(values.find(|value| !value.is_null()).ok_or(Error::NoOverload)?, None)
        }
    }
}

fn capacity(capacity: &Json) -> Outcome<'_> {
    let text = capacity["value"].as_str().unwrap_or("0");
    Ok(Value::Quantity(Arc::new(text.parse().map_err(failed)?), !text.ends_with(['m', 'u', 'n'])))
}
