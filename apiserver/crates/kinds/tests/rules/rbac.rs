use coracle_schema::json;

use crate::harness::Kind;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn binding(kind: &str) -> Kind {
    Kind::new(RBAC, kind, json!({"metadata": {"name": "system:A"}, "roleRef": {"kind": "ClusterRole", "name": "view"}}))
}

#[test]
fn a_rule_is_about_resources_or_about_urls() {
    let [role, cluster_role] = ["Role", "ClusterRole"].map(|kind| Kind::new(RBAC, kind, json!({})));
    let urls = || json!({"rules": [{"verbs": ["get"], "nonResourceURLs": ["/a"]}]});
    cluster_role.check_create(urls(), &[]);
    role.check_create(urls(), &["Invalid rules[0].nonResourceURLs"]);
    cluster_role.check_create(
        json!({"rules": [{}, {"verbs": ["get"], "nonResourceURLs": ["/a"], "resourceNames": ["a"]}]}),
        &[
            "Required rules[0].verbs",
            "Required rules[0].apiGroups",
            "Required rules[0].resources",
            "Invalid rules[1].nonResourceURLs",
        ],
    );
    cluster_role.check_create(json!({"aggregationRule": {}}), &["Required aggregationRule.clusterRoleSelectors"]);
}

#[test]
fn subjects_get_their_group_and_need_a_namespace_only_across_the_cluster() {
    let subjects = || json!({"subjects": [{"kind": "User", "name": "a"}, {"kind": "ServiceAccount", "name": "b"}]});
    let created = binding("RoleBinding").created(subjects());
    assert_eq!(created["subjects"][0]["apiGroup"], "rbac.authorization.k8s.io");
    assert_eq!(created["subjects"][1]["apiGroup"], json!(null));
    binding("ClusterRoleBinding").check_create(subjects(), &["Required subjects[1].namespace"]);
    assert_eq!(binding("RoleBinding").cells(subjects()), json!(["system:A", "ClusterRole/view", "90s", "a", "", "/b"]));
}

#[test]
fn a_binding_keeps_its_role() {
    binding("RoleBinding").check_update("", json!({}), json!({"roleRef": {"name": "admin"}}), &["Invalid roleRef"]);
    binding("ClusterRoleBinding").check_create(json!({"roleRef": {"kind": "Role"}}), &["NotSupported roleRef.kind"]);
}
