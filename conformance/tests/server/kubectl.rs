//! Stock kubectl gets through a first hour's commands, with no validation switched off.

use anyhow::Result;

use crate::shell::Shell;

const SETTINGS: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app: web}}
data: {colour: red, size: large}
";

#[tokio::test]
async fn looks_around() -> Result<()> {
    let script = [
        ("kubectl version", "Server Version: v1.37"),
        ("kubectl cluster-info", "is running at"),
        ("kubectl get namespaces", "NAME STATUS AGE default Active"),
        ("kubectl api-resources", "configmaps cm v1 true ConfigMap"),
        ("kubectl api-versions", "coordination.k8s.io/v1"),
        ("kubectl explain configmap.data", "Data contains the configuration data"),
        ("kubectl explain deployment.spec --recursive", "imagePullPolicy <string>"),
        ("kubectl explain lease.spec --output=plaintext-openapiv2", "holderIdentity <string>"),
        ("kubectl get all --all-namespaces", "service/kubernetes ClusterIP 10.96.0.1"),
        ("kubectl get --raw /readyz", "ok"),
        ("! kubectl get unheard 2>&1", "doesn't have a resource type \"unheard\""),
    ];
    Shell::with("kubectl").await?.check(&script).await
}

#[tokio::test]
async fn creates_reads_and_deletes() -> Result<()> {
    let script = [
        ("kubectl create namespace shop", "namespace/shop created"),
        ("kubectl config set-context --current --namespace shop", "modified"),
        ("kubectl create secret generic a --from-literal=k=v", "secret/a created"),
        ("kubectl create secret generic b && kubectl create secret generic c", "secret/c created"),
        ("! kubectl create secret generic a 2>&1", "secrets \"a\" already exists"),
        ("! kubectl create configmap Upper 2>&1", "metadata.name: Invalid value: \"Upper\""),
        ("kubectl create serviceaccount robot --dry-run=server", "created (server dry run)"),
        ("! kubectl get serviceaccount robot 2>&1", "(NotFound): serviceaccounts \"robot\" not found"),
        ("kubectl get secrets --chunk-size=1 -o name", "secret/a secret/b secret/c"),
        ("kubectl get secret a -o yaml", "data: k: dg== kind: Secret"),
        ("kubectl label secret b tier=db && kubectl annotate secret b note=hello", "secret/b annotated"),
        ("kubectl get secrets -l tier=db --show-labels", "AGE LABELS b Opaque 0"),
        ("kubectl get secrets --sort-by=.metadata.name", "AGE a Opaque 1"),
        ("kubectl describe secret b", "Annotations: note: hello"),
        (r#"kubectl patch secret c -p '{"stringData":{"k":"v"}}'"#, "secret/c patched"),
        ("KUBE_EDITOR='sed -i s/hello/bye/' kubectl edit secret b", "secret/b edited"),
        ("kubectl get secret b -o json | kubectl replace -f -", "secret/b replaced"),
        ("kubectl wait secret/b --for=jsonpath={.metadata.annotations.note}=bye", "condition met"),
        // The deletion waits for the watch's first line, and the watch for the deletion.
        (
            "mkfifo out; kubectl get secret a --watch --output-watch-events --no-headers >out & \
             { read added; kubectl delete secret a; read deleted; kill $!; } <out; echo $added, $deleted",
            "DELETED a Opaque",
        ),
        ("kubectl delete secrets --all", "secret \"c\" deleted"),
        ("kubectl delete namespace shop", "namespace \"shop\" deleted"),
        ("! kubectl get namespace shop 2>&1", "not found"),
    ];
    Shell::with("kubectl").await?.check(&script).await
}

#[tokio::test]
async fn applies_and_diffs() -> Result<()> {
    let shell = Shell::with("kubectl").await?;
    shell.write("first.yaml", SETTINGS)?;
    shell.write("second.yaml", &SETTINGS.replace("red, size: large", "blue"))?;
    shell.write("misspelt.yaml", &SETTINGS.replace("\ndata:", "\ndate:"))?;
    let script = [
        ("kubectl apply -f first.yaml", "configmap/settings created"),
        ("kubectl apply -f first.yaml && kubectl diff -f first.yaml", "configmap/settings unchanged"),
        ("kubectl diff -f second.yaml; test $? = 1", "- colour: red - size: large + colour: blue"),
        ("kubectl apply -f second.yaml", "configmap/settings configured"),
        ("kubectl get cm settings -o jsonpath={.data}", r#"{"colour":"blue"}"#),
        ("! kubectl apply -f misspelt.yaml 2>&1", "unknown field \"date\""),
        ("kubectl apply --server-side -f first.yaml", "configmap/settings serverside-applied"),
        ("! kubectl apply --server-side --field-manager=other -f second.yaml 2>&1", "conflict with \"kubectl\""),
        ("kubectl apply --server-side --field-manager=other --force-conflicts -f second.yaml", "applied"),
        ("kubectl delete -f first.yaml", "configmap \"settings\" deleted"),
    ];
    shell.check(&script).await
}

#[tokio::test]
async fn manages_workloads() -> Result<()> {
    let script = [
        ("kubectl create deployment web --image=example.com/app:1 --port=80", "deployment.apps/web created"),
        ("kubectl scale deployment web --replicas=3", "scaled"),
        ("kubectl set image deployment/web app=example.com/app:2", "image updated"),
        ("kubectl rollout restart deployment/web", "restarted"),
        ("kubectl get deployments -o wide", "app example.com/app:2 app=web"),
        ("kubectl describe deployment web", "Replicas: 3 desired"),
        ("kubectl expose deployment web && kubectl get service web", "web ClusterIP 10.96."),
        ("kubectl autoscale deployment web --max=5", "autoscaled"),
        ("kubectl create cronjob nightly --image=example.com/app:1 --schedule=@daily", "created"),
        ("kubectl create job now --from=cronjob/nightly", "job.batch/now created"),
        ("kubectl run one --image=example.com/app:1 && kubectl get pods", "one 0/1 Pending"),
        ("kubectl delete pod/one deployment/web cronjob/nightly --cascade=foreground", "\"nightly\" deleted"),
        ("kubectl wait --for=delete job/now", ""),
    ];
    Shell::with("kubectl").await?.check(&script).await
}
