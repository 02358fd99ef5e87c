# shellcheck shell=bash disable=SC2154
# A control plane at 10.0.2.2, outside the guest and so at full speed, for the guest to join.

outside_processes=()

here() { bash -c "$*"; }

# launch COMMAND...
launch() {
  "$@" &>>"$scratch/outside/${1##*/}.log" &
  outside_processes+=($!)
}

stop_outside() {
  ((${#outside_processes[@]})) || return 0
  kill "${outside_processes[@]}" 2>/dev/null || true
  wait "${outside_processes[@]}" || true
  outside_processes=()
}

# Sets $outside_server to its process.
serve_outside() {
  launch "$coracle" serve --data-dir "$scratch/outside/data" --bind-address 0.0.0.0 --advertise-address 10.0.2.2 \
    --service-cluster-ip-range 10.96.0.0/16 --kubelet-preferred-address-types InternalIP \
    --kubelet-certificate-authority "$scratch/outside/data/pki/ca.crt" --kubelet-approve-serving-certificates \
    --audit-policy-file "$scratch/outside/audit.yaml" --audit-log-path "$scratch/outside/audit.log" \
    --component-credentials kube-controller-manager,kube-scheduler
  # shellcheck disable=SC2034
  outside_server=$!
  eventually kubectl get --raw /readyz
}

# It also points $KUBECONFIG at the cluster.
start_outside() {
  local data=$scratch/outside/data
  mkdir "$scratch/outside"
  audit_policy >"$scratch/outside/audit.yaml"
  export KUBECONFIG=$data/admin.kubeconfig
  serve_outside
  launch kube-scheduler --kubeconfig "$data/components/kube-scheduler/kubeconfig" --secure-port 0
  launch kube-controller-manager --kubeconfig "$data/components/kube-controller-manager/kubeconfig" --secure-port 0 \
    --use-service-account-credentials --flex-volume-plugin-dir "$scratch/outside/flex" --root-ca-file "$data/pki/ca.crt" \
    --cluster-signing-cert-file "$data/pki/ca.crt" --cluster-signing-key-file "$data/pki/ca.key"
}
