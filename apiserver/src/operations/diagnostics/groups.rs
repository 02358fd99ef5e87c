//! Finds the API groups that are failing, and why.

use coracle_schema::Value;
use serde::Serialize;

use crate::base::values::{items, text};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FailingGroup {
    pub(super) group_version: String,
    /// The name of the APIService that serves it.
    pub(super) api_service: String,
    pub(super) reason: String,
    pub(super) message: String,
}

/// An APIService's condition has the reason. Discovery also knows of failures that no condition shows yet.
pub(super) fn failing(api_services: &Value, discovery: &Value) -> Vec<FailingGroup> {
    let mut found = Vec::<FailingGroup>::new();
    let mut note = |group: &Value, version: &Value, reason: &str, message: &str| {
        let (group, version) = (text(group), text(version));
        let group_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        if found.iter().all(|other| other.group_version != group_version) {
            let (api_service, reason, message) = (format!("{version}.{group}"), reason.to_owned(), message.to_owned());
            found.push(FailingGroup { group_version, api_service, reason, message });
        }
    };
    for service in items(&api_services["items"]) {
        let available = items(&service["status"]["conditions"]).find(|condition| condition["type"] == "Available");
        if let Some(condition) = available.filter(|condition| condition["status"] != "True") {
            let spec = &service["spec"];
            note(&spec["group"], &spec["version"], text(&condition["reason"]), text(&condition["message"]));
        }
    }
    for group in items(&discovery["items"]) {
        for version in items(&group["versions"]).filter(|version| version["freshness"] == "Stale") {
            note(&group["metadata"]["name"], &version["version"], "Stale", "its resources cannot be discovered");
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use coracle_schema::json;

    #[test]
    fn a_group_is_named_once_with_the_best_reason() {
        let service = |group: &str, status: &str, reason: &str| {
            let conditions = json!([{"type": "Available", "status": status, "reason": reason}]);
            json!({"spec": {"group": group, "version": "v1"}, "status": {"conditions": conditions}})
        };
        let group = |name: &str, freshness: &str| json!({"metadata": {"name": name}, "versions": [{"version": "v1", "freshness": freshness}]});
        let services = json!({"items": [service("a", "False", "ServiceNotFound"), service("b", "True", "Passed")]});
        let discovery = json!({"items": [group("a", "Stale"), group("b", "Stale"), group("c", "Current")]});
        let found = super::failing(&services, &discovery);
        let found: Vec<_> = found.iter().map(|group| format!("{} {}", group.group_version, group.reason)).collect();
        assert_eq!(found, ["a/v1 ServiceNotFound", "b/v1 Stale"]);
    }
}
