//! Who the requests are sent as. The administrator impersonates all but the anonymous user, who also tries to
//! impersonate some.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use coracle_conformance::{Client, Protocol, Request};

use crate::defaults::Defaults;
use crate::probes::ABSENT;
use crate::routes::{items, text};

const ANONYMOUS: &str = "system:anonymous";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    name: String,
    group: Option<String>,
    is_sent_anonymously: bool,
}

/// A few of each sort, and unless `is_short` everyone whom a default binding names.
pub fn all(defaults: &Defaults, is_short: bool) -> BTreeSet<Identity> {
    let user = |name: &str| Identity { name: name.to_owned(), group: None, is_sent_anonymously: false };
    let anonymously = |name: &str| Identity { is_sent_anonymously: true, ..user(name) };
    let member = |name: &str, group: &str| Identity { group: Some(group.to_owned()), ..user(name) };
    let node = |name: &str| member(&format!("system:node:{name}"), "system:nodes");
    // The requests name the first node's own objects.
    let mut identities = BTreeSet::from([node(ABSENT), node("other"), user("someone")]);
    identities.insert(user("system:serviceaccount:default:default"));
    // The refusal of each sort of impersonation names the request in its own way.
    identities
        .extend([ANONYMOUS, "someone", "system:node:other", "system:serviceaccount:default:default"].map(anonymously));
    if is_short {
        identities.extend(["system:kube-controller-manager", "system:kube-scheduler"].map(user));
        identities.insert(member("member-of-system:monitoring", "system:monitoring"));
        return identities;
    }
    for subject in defaults.values().flat_map(|binding| items(&binding["subjects"])) {
        let name = text(&subject["name"]);
        identities.insert(match text(&subject["kind"]) {
            "ServiceAccount" => user(&format!("system:serviceaccount:{}:{name}", text(&subject["namespace"]))),
            // Nothing is refused them, and a DELETE of `/metrics` would reset the reference's.
            "Group" if name == "system:masters" => continue,
            "Group" => member(&format!("member-of-{name}"), name),
            _ => user(name),
        });
    }
    identities
}

impl Identity {
    pub fn client(&self, administrator: &Client) -> Result<Client> {
        if !self.is_sent_anonymously {
            return Ok(administrator.clone());
        }
        // The reference closes an HTTP/2 connection after each anonymous request.
        Ok(administrator.anonymous()?.with_protocol(Protocol::Http1))
    }

    pub fn assume(&self, request: Request) -> Request {
        match &self.group {
            _ if self.name == ANONYMOUS => request,
            Some(group) => request.header("impersonate-user", &self.name).header("impersonate-group", group),
            None => request.header("impersonate-user", &self.name),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let actor = if self.is_sent_anonymously && self.name != ANONYMOUS { "anonymous as " } else { "" };
        write!(out, "{actor}{}", self.name)
    }
}
