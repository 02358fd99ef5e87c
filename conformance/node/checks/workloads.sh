# shellcheck shell=bash disable=SC2154,SC2016
# What pods get from the cluster, and what moves them.

in_client() { timeout "$patience" kubectl exec client-0 -- "$@"; }

# The name of the one pod of the Deployment.
web_pod() {
  kubectl get pods --selector app=web --output json |
    jq --exit-status --raw-output '[.items[] | select(.metadata.deletionTimestamp == null)] | select(length == 1)[0].metadata.name'
}

rolled_out() { kubectl rollout status --timeout "${patience}s" "$@" >/dev/null; }

deploy_workloads() {
  kubectl apply --filename "$repository/conformance/node/workloads.yaml" >/dev/null
  rolled_out deployment/web
  rolled_out statefulset/client
  prints 'Running Running' kubectl get pods --output 'jsonpath={.items[*].status.phase}'
}

# It takes the Job controller, the scheduler, the kubelet and the garbage collector.
runs_a_job() {
  kubectl create job probe --image "$registry/busybox:1" -- true >/dev/null
  eventually prints 1 kubectl get job probe --output 'jsonpath={.status.succeeded}'
  kubectl delete job probe --cascade=foreground >/dev/null
}

check_service() {
  local pod
  pod=$(web_pod)
  eventually prints "$pod" curl --silent --show-error --noproxy '*' --max-time 20 http://10.0.2.15:30080
  eventually prints "$pod" in_client wget -qO- http://10.96.0.80:8080
}

# call_api PATH CURL-FLAG...: as the pod, trusting only the authority that it was given.
call_api() {
  in_client sh -c 'cd /var/run/secrets/kubernetes.io/serviceaccount
    exec curl --silent --show-error --cacert ca.crt --header "Authorization: Bearer $(cat token)" "$@" \
      "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT$0"' "$@"
}

check_api_token() {
  local user
  user=$(call_api /apis/authentication.k8s.io/v1/selfsubjectreviews --json '{}')
  prints 'system:serviceaccount:default:client client-0' jq --raw-output \
    '.status.userInfo | .username + " " + .extra["authentication.kubernetes.io/pod-name"][0]' <<<"$user"
  mentions '"ConfigMap"' call_api /api/v1/namespaces/default/configmaps/settings
  mentions '"Forbidden"' call_api /api/v1/namespaces/default/secrets/password
}

# The kubelet writes volumes when it syncs a pod, which a change to the pod brings forward.
volumes_hold() {
  kubectl annotate --overwrite pod client-0 "poked=$SECONDS" >/dev/null && prints "$1" in_client cat /settings/value /password/value
}

# change_volumes VALUE
change_volumes() {
  kubectl patch configmap settings --patch "{\"data\": {\"value\": \"$1\"}}" >/dev/null
  kubectl patch secret password --patch "{\"stringData\": {\"value\": \"$1\"}}" >/dev/null
  eventually volumes_hold "$1$1"
}

check_volumes() {
  prints firstfirst in_client cat /settings/value /password/value
  change_volumes second
}

check_node_isolation() {
  local node=(kubectl --certificate-authority "$scratch/ca.crt" "--client-"{certificate,key}"=$scratch/node.pem"
    --kubeconfig /dev/null --server https://10.0.2.15:6443)
  guest cat /var/lib/coracle/pki/ca.crt >"$scratch/ca.crt"
  guest cat /var/lib/coracle/components/kubelet/client.pem >"$scratch/node.pem"
  kubectl create --filename - >/dev/null <<'OBJECTS'
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Node, metadata: {name: other}, spec: {unschedulable: true}},
  {apiVersion: v1, kind: Secret, metadata: {name: other}},
  {apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {nodeName: other,
    containers: [{name: a, image: a, envFrom: [{secretRef: {name: other}}]}]}}]}
OBJECTS
  prints secret/password "${node[@]}" get secret password --output name
  prints secret/other kubectl --as system:node:other --as-group system:nodes get secret other --output name
  fails_with 1 'User "system:node:box" cannot get' "${node[@]}" get secret other
  fails_with 1 'User "system:node:box" cannot list' "${node[@]}" get secrets
  kubectl delete --force pod/other secret/other node/other &>/dev/null
}

# With the two edits that the page asks for, and with probes that wait for an emulated core.
start_dns() {
  guest cat /usr/share/coracle/cluster-dns.yaml |
    sed "s|image: .*|image: $registry/coredns:1|; /^ *forward /d; s|^\( *\)httpGet: .*|&\n\1timeoutSeconds: 60|" >"$scratch/dns.yaml"
  kubectl apply --filename "$scratch/dns.yaml" >/dev/null
  rolled_out --namespace kube-system deployment/coredns
}

check_dns() {
  local pod
  pod=$(web_pod)
  start_dns
  eventually prints "$pod" in_client curl --silent --show-error --max-time 30 http://web:8080
  mentions '"ConfigMap"' call_api /api/v1/namespaces/default/configmaps/settings --connect-to ::kubernetes.default.svc:443
  kubectl delete --filename "$scratch/dns.yaml" >/dev/null
}

serves_edition() {
  rolled_out deployment/web
  eventually prints "$1" curl --silent --show-error --noproxy '*' --max-time 20 http://10.0.2.15:30080/edition
}

check_rollout() {
  local before
  kubectl set env deployment/web EDITION=second >/dev/null
  serves_edition second
  kubectl rollout undo deployment/web >/dev/null
  serves_edition first
  before=$(web_pod)
  kubectl rollout restart deployment/web >/dev/null
  serves_edition first
  [[ $(web_pod) == web-* && $(web_pod) != "$before" ]] || fail "the restart left the pod $before"
}

containers() { guest "ctr --namespace k8s.io tasks list | awk '\$3 == \"RUNNING\" { print \$1, \$2 }' | sort"; }

drain() { kubectl drain box --ignore-daemonsets --delete-emptydir-data --force "$@"; }

check_drain() {
  kubectl create poddisruptionbudget web --selector app=web --min-available 1 >/dev/null
  eventually prints 1 kubectl get poddisruptionbudget web --output 'jsonpath={.status.currentHealthy}'
  fails_with 1 'would violate the pod' drain --pod-selector app=web --timeout 15s
  kubectl delete poddisruptionbudget web >/dev/null
  drain --timeout "${patience}s" >/dev/null
  eventually prints 'Pending Pending' kubectl get pods --output 'jsonpath={.items[*].status.phase}'
  eventually prints '' containers
  kubectl uncordon box >/dev/null
  rolled_out statefulset/client
  serves_edition first
}
