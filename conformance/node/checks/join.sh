# shellcheck shell=bash disable=SC2154,SC2034
# "Joining a node" of docs/edge.md. It follows the removal.

join_outside() {
  start_outside
  "$coracle" token create --kubeconfig "$KUBECONFIG" | guest 'umask 077; cat >join.kubeconfig'
  apt_get install './coracle_*.deb'
  # With one node, a bridge does for the plugin that routes between nodes.
  guest 'mkdir -p /etc/cni/net.d && cp bridge.conflist /etc/cni/net.d/'
  mentions 'The node joined is joining' guest coracle setup --join join.kubeconfig --node-name joined --advertise-address 10.0.2.15
  eventually node_is_ready joined
}

check_join() {
  join_outside
  mentions Approved,Issued kubectl get certificatesigningrequests
  deploy_workloads
  check_service
  check_api_token
  mentions started kubectl logs client-0
}

# After the pause that the unit has.
restart_outside() {
  wait "$outside_server" || true
  sleep 1
  serve_outside
}

# It follows the join. The leaders have the stock lease times.
check_crash_joined() {
  local beside_server=here audit_log=$scratch/outside/audit.log
  survives_crash "$outside_server" restart_outside
}
