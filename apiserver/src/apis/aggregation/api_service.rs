//! What the server keeps of one APIService.

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_registry::{ApiError, Call, Endpoint, meta};
use coracle_schema::Value;

use super::ranking::{OWN_GROUP, Priority};
use crate::net::outbound::Address;

pub(super) struct ApiService {
    pub(super) name: String,
    pub(super) group: String,
    pub(super) version: String,
    pub(super) priority: Priority,
    pub(super) remote: Option<Remote>,
    pub(super) condition: Condition,
}

/// How a backend is reached.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Remote {
    pub(super) address: Address,
    pub(super) ca_bundle: Vec<u8>,
    pub(super) skip_verification: bool,
}

/// The `Available` condition. The default stands for one that is not there yet.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Condition {
    pub(super) available: bool,
    pub(super) reason: String,
    pub(super) message: String,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl ApiService {
    pub(super) fn read(object: &Value) -> Self {
        let spec = &object["spec"];
        let group = text(&spec["group"]);
        // Without these two groups, a mistaken APIService could be neither checked nor taken back.
        let may_be_remote = !["", OWN_GROUP].contains(&group.as_str());
        let remote = (spec["service"].is_object() && may_be_remote).then(|| Remote {
            address: Address::of_service(&spec["service"]),
            ca_bundle: BASE64_STANDARD.decode(text(&spec["caBundle"])).unwrap_or_default(),
            skip_verification: spec["insecureSkipTLSVerify"] == true,
        });
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let condition = conditions.find(|condition| condition["type"] == "Available").unwrap_or(&Value::Null);
        let number = |field: &str| spec[field].as_i64().unwrap_or_default();
        ApiService {
            name: meta(object, "name").to_owned(),
            version: text(&spec["version"]),
            priority: Priority { group: number("groupPriorityMinimum"), version: number("versionPriority") },
            condition: Condition {
                available: condition["status"] == "True",
                reason: text(&condition["reason"]),
                message: text(&condition["message"]),
            },
            group,
            remote,
        }
    }
}

impl Condition {
    pub(super) fn new(available: bool, reason: &str, message: impl Into<String>) -> Self {
        Condition { available, reason: reason.to_owned(), message: message.into() }
    }

    /// Stores the condition, unless it is there or the APIService no longer leads to `remote`.
    pub(super) async fn write(&self, endpoint: &Endpoint, name: &str, remote: Option<&Remote>) -> Result<(), ApiError> {
        let is_due = |object: &Value| {
            let stored = ApiService::read(object);
            stored.remote.as_ref() == remote && stored.condition != *self
        };
        // Looking first keeps admission from seeing a write at each check.
        if !endpoint.find("", name).await?.is_some_and(|object| is_due(&object)) {
            return Ok(());
        }
        let edit = |object: &mut Value| {
            if is_due(object) {
                coracle_runtime::conditions::set(object, "Available", self.available, &self.reason, &self.message);
            }
            Ok(())
        };
        let call = Call { subresource: "status".to_owned(), ..Call::system("", name) };
        coracle_registry::unless_gone(endpoint.edit(&call, edit).await)
    }
}
