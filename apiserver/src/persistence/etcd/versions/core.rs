//! Fields that `v1` has gained, and that kube-apiserver works out for an object which was written before them.

use coracle_schema::{Editor, json};

/// `clusterIPs` and the IP families came with 1.20.
pub(super) fn complete_service(spec: &mut Editor<'_>) {
    if let Some(address) = spec.get("clusterIP").opt_str().map(str::to_owned) {
        spec.default("clusterIPs", json!([address]));
    }
    if spec.get("type").str() == "ExternalName" {
        spec.remove("internalTrafficPolicy");
        return;
    }
    if spec.get("ipFamilies").exists() {
        return;
    }
    // A headless Service has no address to go by. Its first family is taken to be IPv4.
    let families = match spec.get("clusterIP").str() {
        "None" if spec.get("selector").is_empty() => vec!["IPv4", "IPv6"],
        _ => spec.get("clusterIPs").strings().map(|ip| if ip.contains(':') { "IPv6" } else { "IPv4" }).collect(),
    };
    match families.len() {
        1 => spec.set("ipFamilyPolicy", "SingleStack"),
        2 => spec.set("ipFamilyPolicy", "RequireDualStack"),
        _ => {}
    }
    spec.set("ipFamilies", families);
}

/// `dataSourceRef` came with 1.22. Each of the two mirrors the other, but only the newer can name a namespace.
pub(super) fn complete_claim(object: &mut Editor<'_>) {
    let (old, new) = (object.get("spec.dataSource"), object.get("spec.dataSourceRef"));
    let (field, mut source) = match (old.exists(), new.exists()) {
        (true, false) => ("spec.dataSourceRef", old.value().clone()),
        (false, true) if new.get("namespace").is_empty() => ("spec.dataSource", new.value().clone()),
        _ => return,
    };
    source["namespace"].take();
    object.set(field, source);
}
