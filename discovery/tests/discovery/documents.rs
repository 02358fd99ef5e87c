use coracle_discovery::{ApiResource, ApiSubresource, Catalog};
use serde_json::json;

fn resource(plural: &str, subresources: &[&str]) -> ApiResource {
    let mut resource = ApiResource::default();
    resource.plural = plural.into();
    for name in subresources {
        let mut subresource = ApiSubresource::default();
        subresource.name = name.to_string();
        resource.subresources.push(subresource);
    }
    resource
}

fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    catalog.add("", "v1", resource("pods", &["status", "binding"]));
    catalog.add("", "v1", resource("nodes", &[]));
    catalog.add("autoscaling", "v2", resource("horizontalpodautoscalers", &[]));
    catalog.add("autoscaling", "v1", resource("horizontalpodautoscalers", &[]));
    catalog
}

#[test]
fn the_first_version_added_is_preferred() {
    let groups = catalog().group_list();
    assert_eq!(groups["groups"].as_array().unwrap().len(), 1);
    assert_eq!(groups["groups"][0]["preferredVersion"], json!({"groupVersion": "autoscaling/v2", "version": "v2"}));
    assert_eq!(catalog().aggregated(false)["items"][0]["versions"][0]["version"], "v2");
}

#[test]
fn subresources_follow_their_resource() {
    let list = catalog().resource_list("", "v1").unwrap();
    let names: Vec<_> = list["resources"].as_array().unwrap().iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["nodes", "pods", "pods/binding", "pods/status"]);
    let pods = &catalog().aggregated(true)["items"][0]["versions"][0]["resources"][1];
    assert_eq!(pods["subresources"][1]["subresource"], "status");
    assert_eq!(catalog().resource_list("autoscaling", "v3"), None);
}
