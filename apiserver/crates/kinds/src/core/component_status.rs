//! ComponentStatus: the health of the control plane's parts. It is computed for each request and never stored.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::{Resource, Strategy, Verb};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Status", "Healthy, Unhealthy or Unknown."),
    Column::string("Message", "What the health check answered."),
    Column::string("Error", "Why the health check failed."),
];

pub(super) fn resource() -> Resource {
    Resource {
        verbs: vec![Verb::Get, Verb::List],
        deprecation: Some("v1 ComponentStatus is deprecated in v1.19+".to_owned()),
        ..Resource::cluster("v1", "ComponentStatus", "componentstatuses", ComponentStatus).short_names(&["cs"])
    }
}

struct ComponentStatus;

impl Strategy for ComponentStatus {
    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, _: Timestamp) -> Vec<Value> {
        let health = object.get("conditions").items().find(|condition| condition.get("type").str() == "Healthy");
        let text = |field: &str| health.as_ref().map(|health| health.get(field).str());
        let status = text("status").map_or("Unknown", |status| if status == "True" { "Healthy" } else { "Unhealthy" });
        let detail = |field: &str| text(field).unwrap_or_default().into();
        vec![columns::name(object), status.into(), detail("message"), detail("error")]
    }
}
