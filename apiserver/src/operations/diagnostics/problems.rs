//! Gives each problem a name, by which an operator can accept it.

use serde::Serialize;

use super::ServerStatus;
use super::certificates::Expiry;
use super::groups::FailingGroup;

#[derive(Debug, Serialize)]
pub(super) struct Problems {
    #[serde(rename = "problems")]
    pub(super) counted: Vec<String>,
    pub(super) ignored: Vec<String>,
    /// What was to be ignored and names no problem. It may be misspelt, or the problem may have passed.
    #[serde(rename = "notFound")]
    pub(super) unmatched: Vec<String>,
}

/// A family, or none, and the name that the screen shows.
type Name<'a> = (&'static str, &'a str);

/// The family may be left out, so that a name can be copied from any line of the screen.
fn matches(pattern: &str, (family, name): Name<'_>) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => format!("{family}{name}").starts_with(start),
        None => pattern == name || pattern.strip_prefix(family) == Some(name),
    }
}

impl Problems {
    pub(super) fn of(
        status: &ServerStatus,
        groups: &[FailingGroup],
        certificates: &[Expiry],
        accepted: &[String],
    ) -> Self {
        let lists = [
            ("", &status.failing_checks),
            ("informer/", &status.failing_informers),
            ("controller/", &status.failing_controllers),
            ("manifest/", &status.failing_manifests),
            ("namespace/", &status.stuck_namespaces),
            ("node/", &status.unready_nodes),
        ];
        let mut names: Vec<Name> = Vec::from_iter(status.store.write_error.as_ref().map(|_| ("", "store-writes")));
        names.extend(groups.iter().map(|group| ("group/", group.group_version.as_str())));
        for (family, failures) in lists {
            names.extend(failures.iter().map(|failure| (family, failure.name.as_str())));
        }
        for client in &status.stuck_clients {
            names.push(("client/", if client.user.is_empty() { &client.address } else { &client.user }));
        }
        names.extend(certificates.iter().filter(|it| it.problem.is_some()).map(|it| ("certificate/", it.name)));

        let is_accepted = |name: &Name| accepted.iter().any(|pattern| matches(pattern, *name));
        let spelt = |wanted: bool| {
            names.iter().filter(move |name| is_accepted(name) == wanted).map(|(family, name)| format!("{family}{name}"))
        };
        let unmatched = accepted.iter().filter(|pattern| !names.iter().any(|name| matches(pattern, *name)));
        Problems {
            counted: spelt(false).collect(),
            ignored: spelt(true).collect(),
            unmatched: unmatched.cloned().collect(),
        }
    }
}
