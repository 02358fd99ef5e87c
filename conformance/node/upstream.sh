# shellcheck shell=bash disable=SC2154
# Two real nodes for Kubernetes' conformance tests. The control plane is outside, which leaves the emulated cores to the pods.

# An emulated core spends much of a pod's start on runc, and on systemd, which follows every cgroup and mount.
lighten_runtime() {
  guest "sed -i 's/SystemdCgroup = true/BinaryName = \"crun\"/' /etc/containerd/config.toml && systemctl restart containerd &&
    systemctl mask --quiet --now systemd-logind dbus.socket dbus"
}

# coracle does this by itself.
approve_serving_certificate() {
  local request
  request=$(kubectl get certificatesigningrequests --field-selector spec.signerName=kubernetes.io/kubelet-serving --output json |
    jq --exit-status --raw-output --arg user "system:node:$1" 'first(.items[] | select(.spec.username == $user)).metadata.name') &&
    kubectl certificate approve "$request"
}

# start_real_node NAME
start_real_node() {
  new_machine
  install_package
  lighten_runtime
  # Several tests make as many pods as the nodes allow. Pulls in turn would hold up every test behind the first.
  guest 'mkdir -p /etc/coracle/kubelet.conf.d && cat >/etc/coracle/kubelet.conf.d/rig.conf' <<'CONFIG'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
maxPods: 24
serializeImagePulls: false
CONFIG
  join_as "$1" <"$scratch/join.kubeconfig"
  route_pods "$1"
  [[ $server != reference ]] || eventually approve_serving_certificate "$1"
  eventually kubectl get --raw "/api/v1/nodes/$1/proxy/healthz"
}

start_real_nodes() {
  local first
  start_registry
  push_test_images
  make_package
  "$coracle" token create --kubeconfig "$KUBECONFIG" --server "https://$gateway:6443" >"$scratch/join.kubeconfig"
  on "$first_machine" start_real_node node-1 &
  first=$!
  on "$second_machine" start_real_node node-2
  wait "$first"
  start_dns
}
