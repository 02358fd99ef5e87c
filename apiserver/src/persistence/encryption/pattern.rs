//! How the configuration names resources: `secrets`, `deployments.apps`, `*.apps`, `*.` for the core group, `*.*`.

use std::fmt::{self, Display};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Pattern {
    resource: String,
    group: String,
}

fn split(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or((name, ""))
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let (resource, group) = split(text);
        let is_name = |part: &str| {
            part == "*" || part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
        };
        match (resource, group) {
            _ if text == "*" => Err("write *. for the core group, or *.* for every resource"),
            _ if resource.is_empty() || !is_name(resource) || !is_name(group) => {
                Err("write a plural in lower case, with its group after a dot")
            }
            (_, "events.k8s.io") => Err("Events of this group are stored as events; write that"),
            (_, "extensions") => Err("the group extensions is not served"),
            (_, "*") if resource != "*" => Err("one resource cannot be named across all groups"),
            _ => Ok(Pattern { resource: resource.to_owned(), group: group.to_owned() }),
        }
    }

    pub(super) fn matches(&self, collection: &str) -> bool {
        let (resource, group) = split(collection);
        ["*", resource].contains(&&*self.resource) && ["*", group].contains(&&*self.group)
    }

    /// Whether this is a wildcard that takes in all that `other` names.
    pub(super) fn hides(&self, other: &Pattern) -> bool {
        self.resource == "*" && self.matches(&other.to_string())
    }
}

impl Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.resource, self.group)
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn patterns_take_in_what_they_name() {
        let collections = ["secrets", "pods", "deployments.apps", "secrets.example.com"];
        for (text, expected) in [
            ("secrets", [true, false, false, false]),
            ("*.", [true, true, false, false]),
            ("*.apps", [false, false, true, false]),
            ("*.*", [true; 4]),
        ] {
            let pattern = Pattern::parse(text).unwrap();
            assert_eq!(collections.map(|name| pattern.matches(name)), expected, "{text}");
            assert_eq!(Pattern::parse(&pattern.to_string()), Ok(pattern));
        }
        for bad in ["", "*", "Secrets", "secrets.*", "secrets ", "events.events.k8s.io"] {
            assert!(Pattern::parse(bad).is_err(), "{bad}");
        }
    }
}
