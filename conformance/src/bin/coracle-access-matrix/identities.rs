//! Who the requests are sent as. All but the anonymous user are impersonated.

use std::collections::BTreeSet;

use anyhow::Result;
use coracle_conformance::{Client, Protocol, Request};

use crate::defaults::Defaults;
use crate::probes::ABSENT;
use crate::routes::{items, text};

const ANONYMOUS: &str = "system:anonymous";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub name: String,
    group: Option<String>,
}

/// A few of each sort, and everyone whom a default binding names.
pub fn all(defaults: &Defaults) -> BTreeSet<Identity> {
    let user = |name: &str| Identity { name: name.to_owned(), group: None };
    let node = |name: &str| Identity { name: format!("system:node:{name}"), group: Some("system:nodes".to_owned()) };
    // The requests name the first node's own objects.
    let mut identities = BTreeSet::from([node(ABSENT), node("other"), user(ANONYMOUS), user("someone")]);
    identities.insert(user("system:serviceaccount:default:default"));
    for subject in defaults.values().flat_map(|binding| items(&binding["subjects"])) {
        let name = text(&subject["name"]);
        identities.insert(match text(&subject["kind"]) {
            "ServiceAccount" => user(&format!("system:serviceaccount:{}:{name}", text(&subject["namespace"]))),
            // Nothing is refused them, and a DELETE of `/metrics` would reset the reference's.
            "Group" if name == "system:masters" => continue,
            "Group" => Identity { name: format!("member-of-{name}"), group: Some(name.to_owned()) },
            _ => user(name),
        });
    }
    identities
}

impl Identity {
    pub fn client(&self, administrator: &Client) -> Result<Client> {
        if self.name != ANONYMOUS {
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
