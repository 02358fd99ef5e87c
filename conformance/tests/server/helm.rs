//! Helm 4 takes the chart that `helm create` makes through its whole life.

use anyhow::Result;

use crate::shell::Shell;

#[tokio::test]
async fn installs_upgrades_rolls_back_and_uninstalls() -> Result<()> {
    let replicas = "kubectl get deployment web -n shop -o jsonpath='replicas={.spec.replicas};'";
    let script = [
        ("helm version --short", "v4."),
        ("helm create web", "Creating web"),
        ("helm install web ./web -n shop --create-namespace", "STATUS: deployed REVISION: 1"),
        (
            "kubectl get deployment,service,serviceaccount web -n shop -o name",
            "apps/web service/web serviceaccount/web",
        ),
        ("helm upgrade web ./web -n shop --set replicaCount=3,ingress.enabled=true", "STATUS: deployed REVISION: 2"),
        (replicas, "replicas=3;"),
        ("kubectl get ingress -n shop -o name", "ingress.networking.k8s.io/web"),
        ("helm rollback web 1 -n shop", "Rollback was a success"),
        (replicas, "replicas=1;"),
        ("kubectl get ingress -n shop 2>&1", "No resources found"),
        ("helm history web -n shop", "Rollback to 1"),
        ("helm uninstall web -n shop --wait", "release \"web\" uninstalled"),
        ("kubectl get deployments,services,secrets -n shop 2>&1", "No resources found"),
    ];
    Shell::with("helm").await?.check(&script).await
}
