//! Requests for devices in `resource.k8s.io/v1beta1`.

use coracle_schema::Editor;

use super::rename;

const EXACT: [&str; 8] = [
    "deviceClassName",
    "selectors",
    "allocationMode",
    "count",
    "adminAccess",
    "tolerations",
    "capacity",
    "derivedAttributes",
];

/// What a request asks for exactly stands beside its name and its alternatives.
pub(super) fn convert_requests(devices: &mut Editor<'_>) {
    devices.each("requests", |request| {
        // It is written even if the request has only alternatives.
        if request.get("deviceClassName").is_empty() {
            request.remove("deviceClassName");
        }
        EXACT.iter().for_each(|field| rename(request, field, &format!("exactly.{field}")));
    });
}
