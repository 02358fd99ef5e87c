# shellcheck shell=bash disable=SC2154,SC2016
# "Install" and "Joining a node" of docs/edge.md.

# Makes the package of $coracle, as a tree for the guests' root directory.
make_package() {
  local library
  mkdir -p "$scratch"/files/{root,usr/local/lib}
  COMPRESSION=none "$repository/deploy/debian/build" "$coracle" "$scratch/files/root" >/dev/null
  # The binary of `make build` has libraries from outside the system.
  ldd "$coracle" | awk '$2 == "=>" && $3 !~ "^(/usr)?/lib" { print $3 }' |
    while read -r library; do cp "$library" "$scratch/files/usr/local/lib/"; done
}

# apt_get ARGUMENT...
apt_get() {
  local log=$scratch/$machine.apt
  guest "DEBIAN_FRONTEND=noninteractive apt-get --yes $*" >"$log" 2>&1 || fail "apt-get $*: $(<"$log")"
}

# install_programs old|new
install_programs() { guest "ln -sf /opt/kubernetes/$1/* /usr/local/bin/"; }

# The file is the page's own, with this rig's registry.
configure_containerd() {
  {
    sed -n '/^```toml/,/^```$/ { /^```/d; s|# sandbox_image = "NAME"|sandbox_image = "'"$registry"'/pause:1"|; p }' "$repository/docs/edge.md"
    echo "[plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors.\"$registry\"]"
    echo "  endpoint = [\"http://$registry\"]"
  } | guest 'cat >/etc/containerd/config.toml && systemctl restart containerd'
}

# Boots a machine that has the package's file and the new programs, and on which containerd is ready.
new_machine() {
  power_on
  tar --create --owner=0 --group=0 --directory "$scratch/files" root usr |
    guest 'tar --extract --no-overwrite-dir --directory / && ldconfig'
  install_programs new
  configure_containerd
}

# node_is True|Unknown NAME
node_is() { prints "$1" kubectl get node "$2" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}'; }

# set_up SETUP-FLAG...: makes the first machine a cluster, and points $KUBECONFIG at it.
set_up() {
  prints inactive guest systemctl show --value --property ActiveState coracle
  mentions 'export KUBECONFIG=/var/lib/coracle/admin.kubeconfig' guest coracle setup "$@"
  export KUBECONFIG=$scratch/admin.kubeconfig
  guest cat /var/lib/coracle/admin.kubeconfig | sed "s|https://127.0.0.1:|https://$machine:|" >"$KUBECONFIG"
}

install_package() { apt_get install './coracle_*.deb' containerd containernetworking-plugins iptables kmod; }

# join_as NAME: with the file of `coracle token create` as input.
join_as() {
  mentions "The node $1 is joining" guest coracle setup --join - --node-name "$1" --advertise-address "$machine"
}

pod_range() { kubectl get node "$1" --output json | jq --exit-status --raw-output .spec.podCIDR; }

# route_pods NAME: stands in for a network plugin. The node gets a bridge for its range, and the gateway a route to that.
route_pods() {
  local range
  eventually pod_range "$1"
  range=$(pod_range "$1")
  jq --null-input --arg range "$range" '{cniVersion: "1.0.0", name: "pods", plugins: [
    {type: "bridge", bridge: "cni0", isDefaultGateway: true, hairpinMode: true, ipam: {type: "host-local", ranges: [[{subnet: $range}]]}},
    {type: "portmap", capabilities: {portMappings: true}}]}' | guest 'mkdir -p /etc/cni/net.d && cat >/etc/cni/net.d/pods.conflist'
  ip route replace "$range" via "$machine"
  eventually node_is True "$1"
}
