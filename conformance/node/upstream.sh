# shellcheck shell=bash disable=SC2154
# Kubernetes' own conformance tests on the guest. The control plane is outside, which leaves the emulated core to the pods.

# tag_image PROGRAM IMAGE: imports what PROGRAM prints under every name by which the tests know IMAGE.
tag_image() {
  local names
  mapfile -t names < <("$UPSTREAM_TOOLS/e2e.test" --list-images | grep "/$2:")
  "$1" "${names[@]}" | guest ctr --namespace k8s.io images import - >/dev/null
}

# The shell of Debian's busybox drops variables with names such as data-1, which some tests list with a plain `sh`.
# Others expect busybox's own messages from /bin/sh.
shell_image() {
  busybox_tree "$scratch/shell"
  copy_program /bin/bash "$scratch/shell"
  mkdir -p "$scratch/shell/opt"
  ln -s /bin/bash "$scratch/shell/opt/sh"
  pack_image "$scratch/shell" '{"Env": ["PATH=/opt:/bin"], "Cmd": ["sh"]}' "$@"
}

# tools_tree DIRECTORY: what the tests of the network run in a pod.
tools_tree() {
  local program
  busybox_tree "$1"
  for program in bash curl dig getent nc.openbsd nslookup; do
    copy_program "$(command -v "$program")" "$1"
  done
  ln -sf bash "$1/bin/sh"
  ln -sf nc.openbsd "$1/bin/nc"
}

tools_image() {
  tools_tree "$scratch/tools"
  pack_image "$scratch/tools" '{"Cmd": ["sh"]}' "$@"
}

agnhost_image() {
  tools_tree "$scratch/agnhost"
  copy_program "$UPSTREAM_TOOLS/agnhost" "$scratch/agnhost"
  ln -s bin/agnhost "$scratch/agnhost/agnhost"
  ln -s bin/agnhost "$scratch/agnhost/agnhost-2"
  pack_image "$scratch/agnhost" '{"Entrypoint": ["/agnhost"], "Cmd": ["pause"]}' "$@"
}

# The tests make a pod unready by moving this page away.
web_image() {
  local pages=/usr/local/apache2/htdocs
  busybox_tree "$scratch/web"
  echo ready | install -D -m 644 /dev/stdin "$scratch/web$pages/index.html"
  pack_image "$scratch/web" "{\"Cmd\": [\"sh\", \"-c\", \"trap 'exit 0' TERM; httpd -f -h $pages & wait\"]}" "$@"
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
  tag_image tools_image jessie-dnsutils
  tag_image web_image httpd
  tag_image web_image nginx
  # The server proxies to pods.
  ip route add 10.244.0.0/24 via 10.0.2.15
  join_outside
  start_dns
  say "joined"
  "$repository/scripts/upstream-conformance" --kubeconfig "$KUBECONFIG" --rig real-node --jobs 5 --focus "$1"
}
