# shellcheck shell=bash disable=SC2154,SC2034
# The machine joins a control plane on the host, with the stock components. It follows the removal.

check_join() {
  start_outside
  install_package
  # With one node, a bridge does for the plugin that routes between nodes.
  guest 'mkdir -p /etc/cni/net.d && cp bridge.conflist /etc/cni/net.d/'
  "$coracle" token create --kubeconfig "$KUBECONFIG" | join_as joined
  eventually node_is True joined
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
