//! Reads the table of default roles and bindings. `defaults.txt` describes its own form.

use std::collections::HashSet;

use coracle_kinds::{Feature, Minor, Release};
use coracle_registry::{Rule, split_key};

use super::GROUP;
use super::bindings::{RoleRef, Subject};

const TABLE: &str = include_str!("defaults.txt");

pub(super) struct DefaultObject {
    /// Empty for a ClusterRole or a ClusterRoleBinding.
    pub(super) namespace: &'static str,
    pub(super) name: &'static str,
    pub(super) content: Content,
}

pub(super) enum Content {
    Role {
        rules: Vec<Rule>,
        /// The label of the roles that this one aggregates.
        gathers: Option<String>,
        /// The label by which another role aggregates this one.
        joins: Option<String>,
    },
    Binding {
        role: RoleRef,
        subjects: Vec<Subject>,
    },
}

/// Each role's heading, and the lines below it.
fn sections() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    let mut lines = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    std::iter::from_fn(move || {
        let heading = lines.next()?;
        Some((heading, std::iter::from_fn(|| lines.next_if(|line| line.starts_with(' '))).map(str::trim).collect()))
    })
}

/// `None` for a condition that is neither a gate nor a minor.
fn holds(condition: &str, release: Release) -> Option<bool> {
    let by_gate = Feature::named(condition).map(|feature| release.has(feature));
    by_gate.or_else(|| condition.parse::<Minor>().ok().map(|first| release.minor() >= first))
}

/// A word without its condition, if that holds.
fn in_force(word: &str, release: Release) -> Option<&str> {
    match word.split_once('?') {
        Some((word, condition)) => holds(condition, release)?.then_some(word),
        None => Some(word),
    }
}

fn rule(line: &str, release: Release) -> Option<Rule> {
    let list = |text: &str| {
        let items: Vec<String> =
            text.split(',').filter_map(|item| in_force(item, release)).map(str::to_owned).collect();
        (!items.is_empty()).then_some(items)
    };
    let mut lists = line.split(' ').map(list).collect::<Option<Vec<_>>>()?.into_iter();
    let verbs = lists.next().filter(|verbs| verbs[0] != "for")?;
    let mut second = lists.next()?;
    let Some(resources) = lists.next() else { return Some(Rule { verbs, paths: second, ..Rule::default() }) };
    second.iter_mut().filter(|group| *group == "core").for_each(String::clear);
    let resource_names = lists.next().unwrap_or_default();
    Some(Rule { verbs, api_groups: second, resources, resource_names, paths: Vec::new() })
}

fn subject(text: &str) -> Option<Subject> {
    let (kind, name) = text.split_once(':')?;
    let (kind, namespace) = match kind {
        "user" => ("User", ""),
        "group" => ("Group", ""),
        "account" => ("ServiceAccount", "kube-system"),
        _ => return None,
    };
    Some(Subject { kind: kind.to_owned(), name: name.to_owned(), namespace: namespace.to_owned() })
}

fn option(line: &'static str, prefix: &str) -> Option<&'static str> {
    line.split(' ').find_map(|word| word.strip_prefix(prefix))
}

pub(super) fn all(release: Release) -> Vec<DefaultObject> {
    let mut objects = Vec::new();
    for (heading, lines) in sections() {
        let Some(key) = heading.split(' ').next().and_then(|key| in_force(key, release)) else { continue };
        let (namespace, name) = split_key(key);
        let label = |prefix| option(heading, prefix).map(|name| format!("{GROUP}/aggregate-to-{name}"));
        let rules = lines.iter().filter_map(|line| rule(line, release)).collect();
        let content = Content::Role { rules, gathers: label("gathers:"), joins: label("joins:") };
        objects.push(DefaultObject { namespace, name, content });

        for binding in lines.iter().copied().filter_map(|line| line.strip_prefix("for")) {
            let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
            let role = RoleRef { kind: kind.to_owned(), name: name.to_owned() };
            let content = Content::Binding { role, subjects: binding.split([' ', ',']).filter_map(subject).collect() };
            objects.push(DefaultObject { namespace, name: option(binding, "as:").unwrap_or(name), content });
        }
    }
    objects
}

/// The newest minor that has left its new ClusterRoles among these. Not every minor brings one.
pub(crate) fn minor_of_roles(names: &HashSet<String>) -> Option<Minor> {
    let roles = |minor| {
        let keys = sections().filter_map(move |(heading, _)| in_force(heading.split(' ').next()?, Release::of(minor)));
        keys.collect::<HashSet<_>>()
    };
    let has_left_its_roles = |(earlier, minor): &(Minor, Minor)| {
        let new = &roles(*minor) - &roles(*earlier);
        !new.is_empty() && new.iter().all(|name| names.contains(*name))
    };
    Minor::all().zip(Minor::all().skip(1)).filter(has_left_its_roles).map(|(_, minor)| minor).last()
}

/// What every kubelet may do, whatever has become of the stored role.
pub(crate) fn node_rules(release: Release) -> Vec<Rule> {
    let lines = sections().filter(|(heading, _)| *heading == "system:node").flat_map(|(_, lines)| lines);
    lines.filter_map(|line| rule(line, release)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_condition_is_a_gate_or_a_minor() {
        let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
        for (_, condition) in lines.flat_map(|line| line.split([' ', ','])).filter_map(|word| word.split_once('?')) {
            assert_eq!(holds(condition, Release::default()), Some(true), "{condition}");
        }
    }
}
