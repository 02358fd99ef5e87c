# shellcheck shell=bash disable=SC2154
# Kubernetes' own conformance tests on the guest. The control plane is outside, which leaves the emulated core to the pods.

# tag_image PROGRAM IMAGE: imports what PROGRAM prints under every name by which the tests know IMAGE.
tag_image() {
  local names
  mapfile -t names < <("$UPSTREAM_TOOLS/e2e.test" --list-images | grep "/$2:")
  "$1" "${names[@]}" | guest ctr --namespace k8s.io images import - >/dev/null
}

# The shell of Debian's busybox drops variables with names such as data-1, which the tests look for.
shell_image() {
  busybox_tree "$scratch/shell"
  copy_program /bin/bash "$scratch/shell"
  ln -sf bash "$scratch/shell/bin/sh"
  pack_image "$scratch/shell" '{"Cmd": ["sh"]}' "$@"
}

agnhost_image() {
  busybox_tree "$scratch/agnhost"
  copy_program "$UPSTREAM_TOOLS/agnhost" "$scratch/agnhost"
  ln -s bin/agnhost "$scratch/agnhost/agnhost"
  pack_image "$scratch/agnhost" '{"Entrypoint": ["/agnhost"], "Cmd": ["pause"]}' "$@"
}

# run_upstream REGEXP
run_upstream() {
  jq --null-input '{cniVersion: "1.0.0", name: "pods", plugins: [
    {type: "bridge", bridge: "cni0", isDefaultGateway: true, ipMasq: true, hairpinMode: true,
     ipam: {type: "host-local", ranges: [[{subnet: "10.244.0.0/24"}]]}},
    {type: "portmap", capabilities: {portMappings: true}}]}' | guest 'cat >bridge.conflist'
  tag_image pause_image pause
  tag_image shell_image busybox
  tag_image agnhost_image agnhost
  join_outside
  say "joined"
  "$repository/scripts/upstream-conformance" --kubeconfig "$KUBECONFIG" --rig real-node --jobs 5 --focus "$1"
}
