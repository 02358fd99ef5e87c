# shellcheck shell=bash disable=SC2154,SC2016
# "Joining a node" of docs/edge.md: the control plane and a node on the first machine, and a second that joins.

# Certificates are dated five minutes back, and a kubelet renews its own after 70 to 90% of the whole span.
certificate_lifetime=240

start_fleet() {
  local second
  (on "$second_machine" new_machine && on "$second_machine" install_package) &
  second=$!
  new_machine
  install_package
  echo "CORACLE_FLAGS=--cluster-signing-duration=${certificate_lifetime}s" | guest 'cat >>/etc/default/coracle'
  set_up --cni=none
  route_pods box
  wait "$second"
  guest coracle token create --ttl 0 | on "$second_machine" join_as second
  on "$second_machine" route_pods second
  deploy_workloads
  kubectl patch deployment web --patch '{"spec": {"template": {"spec": {
    "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100,
      "podAffinityTerm": {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "client"}}}}]}},
    "tolerations": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "tolerationSeconds": 10}]}}}}' >/dev/null
  move_web_to_second
}

node_of() { kubectl get pod "$1" --output 'jsonpath={.spec.nodeName}'; }

web_runs_on() { rolled_out deployment/web && prints "$1" node_of "$(web_pod)"; }

# The client goes to the box, and the scheduler then keeps the web server away from it.
move_web_to_second() {
  if [[ $(node_of client-0) != box ]]; then
    kubectl cordon second >/dev/null
    kubectl delete pod client-0 >/dev/null
    eventually prints box node_of client-0
    kubectl uncordon second >/dev/null
  fi
  rolled_out statefulset/client
  kubectl rollout restart deployment/web >/dev/null
  eventually web_runs_on second
}

# From a pod and from the first machine's node port, to a pod on the second.
check_two_nodes() {
  local pod
  pod=$(web_pod)
  web_runs_on second
  prints "$pod" in_client wget -qO- "http://$(kubectl get pod "$pod" --output 'jsonpath={.status.podIP}')"
  check_service
  eventually prints "$pod" kubectl exec "$pod" -- hostname
}

# certificate client|server: the file that the second machine's kubelet uses.
certificate() { on "$second_machine" guest cat "/var/lib/kubelet/pki/kubelet-$1-current.pem"; }

has_expired() { ! openssl x509 -noout -checkend 0 <<<"$1"; }

# renews_lease NAME
renews_lease() {
  local before lease=(kubectl get lease --namespace kube-node-lease "$1" --output 'jsonpath={.spec.renewTime}')
  before=$("${lease[@]}")
  sleep 15
  [[ $("${lease[@]}") != "$before" ]] || fail "$1 has not renewed its lease since $before"
}

# Once both of its certificates have expired, the same kubelet still calls the server, and the server still calls it.
check_renewal() {
  local kubelet client server
  kubelet=$(on "$second_machine" unit_property MainPID coracle-kubelet)
  client=$(certificate client)
  server=$(certificate server)
  eventually has_expired "$client"
  eventually has_expired "$server"
  eventually renews_lease second
  # The renewal was asked for with the certificate, and not with the token.
  mentions 'kubernetes.io/kube-apiserver-client-kubelet system:node:second Approved' kubectl get certificatesigningrequests \
    --output 'jsonpath={range .items[*]}{.spec.signerName} {.spec.username} {.status.conditions[0].type}{"\n"}{end}'
  prints "$kubelet" on "$second_machine" unit_property MainPID coracle-kubelet
  # kube-proxy, which shares the certificate, still follows the Service.
  kubectl rollout restart deployment/web >/dev/null
  eventually web_runs_on second
  check_two_nodes
  eventually prints "$(web_pod)" curl --silent --show-error --noproxy '*' --max-time 20 "http://$second_machine:30080"
}

# The machine stays off until its certificate has expired, so it comes back with its token.
check_lost_node() {
  local lost client node
  lost=$(web_pod)
  node=$(kubectl get node second --output 'jsonpath={.metadata.uid}')
  on "$second_machine" guest 'systemctl kill --signal STOP coracle-kubelet && sync'
  client=$(certificate client)
  on "$second_machine" cut_power
  eventually node_is Unknown second
  eventually web_runs_on box
  check_service
  # Only its kubelet can say that the old pod has ended.
  mentions Terminating kubectl get pod "$lost"
  eventually has_expired "$client"

  on "$second_machine" power_on
  eventually node_is True second
  eventually fails_with 1 NotFound kubectl get pod "$lost"
  eventually prints "$node" kubectl get node second --output 'jsonpath={.metadata.uid}{.spec.taints}'
  move_web_to_second
  check_two_nodes
}
