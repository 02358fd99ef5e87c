# shellcheck shell=bash disable=SC2154
# The images of Kubernetes' conformance tests: the programs in $tools, which are built from its Go modules, files of its
# source in $kubernetes_source, and this machine's programs in place of Alpine's and Debian's.

pause_layer() { cc -Os -static -s -o "$1/pause" "$kubernetes_source/build/pause/linux/pause.c"; }

# The shell of Debian's busybox drops variables with names such as data-1, which some tests list with a plain `sh`.
# Others expect busybox's own messages from /bin/sh.
bash_layer() {
  copy_program /bin/bash "$1"
  mkdir "$1/opt"
  ln -s /bin/bash "$1/opt/sh"
}

# What the tests of the network run in a pod.
network_layer() {
  local program
  for program in bash curl dig getent nc.openbsd nslookup; do
    copy_program "$(command -v "$program")" "$1"
  done
  ln -s bash "$1/bin/sh"
  ln -s nc.openbsd "$1/bin/nc"
  echo 'hosts: files dns' | install -D -m 644 /dev/stdin "$1/etc/nsswitch.conf"
}

agnhost_layer() {
  install -t "$1" "$tools/agnhost"
  ln -s agnhost "$1/agnhost-2"
  install -m 644 -t "$1" "$kubernetes_source"/test/images/agnhost/porter/localhost.{crt,key}
  mkdir "$1/uploads"
}

kitten_layer() { install -m 644 -t "$1" "$kubernetes_source"/test/images/kitten/html/*; }

nautilus_layer() { install -m 644 -t "$1" "$kubernetes_source"/test/images/nautilus/html/*; }

nonewprivs_layer() { install -D -m 6755 "$tools/nonewprivs" "$1/bin/nnp"; }

sample_apiserver_layer() { install -t "$1" "$tools/sample-apiserver"; }

etcd_layer() { install -D -t "$1/usr/local/bin" "$(command -v etcd)"; }

# No test asks more of nginx than a page.
page_layer() { echo ready | install -D -m 644 /dev/stdin "$1/usr/share/nginx/html/index.html"; }

# push_test_image IMAGE CONFIG-AS-JSON LAYER...: under every tag by which the tests know it.
push_test_image() {
  local name names
  names=$(grep -E "^$registry/$1:" "$scratch/test-images") || fail "the tests know no image $1"
  for name in $names; do
    push_image "${name#*/}" "${@:2}"
  done
}

# It also points the tests at the registry.
push_test_images() {
  local agnhost=(busybox network coredns agnhost) source
  export KUBE_TEST_REPO_LIST=$scratch/registries.yaml
  for source in promoterE2e gc gcEtcd; do echo "${source}Registry: $registry"; done >"$KUBE_TEST_REPO_LIST"
  "$tools/e2e.test" --list-images >"$scratch/test-images"
  push_image pause:1 '{"User": "65535:65535", "Entrypoint": ["/pause"]}' pause
  push_image coredns:1 '{"Entrypoint": ["coredns"]}' coredns
  push_test_image pause '{"User": "65535:65535", "Entrypoint": ["/pause"]}' pause
  push_test_image busybox '{"Env": ["PATH=/opt:/bin"], "Cmd": ["sh"]}' busybox bash
  push_test_image nonewprivs '{"Cmd": ["nnp"]}' busybox nonewprivs
  push_test_image nginx '{"Cmd": ["sh", "-c", "trap \"exit 0\" TERM; httpd -f -h /usr/share/nginx/html & wait"]}' busybox page
  push_test_image glibc-dns-testing '{"Cmd": ["sh"]}' busybox network coredns
  push_test_image agnhost '{"Entrypoint": ["/agnhost"], "Cmd": ["pause"]}' "${agnhost[@]}"
  push_test_image kitten '{"Entrypoint": ["/agnhost"], "Cmd": ["test-webserver"]}' "${agnhost[@]}" kitten
  push_test_image nautilus '{"Entrypoint": ["/agnhost"], "Cmd": ["test-webserver"]}' "${agnhost[@]}" nautilus
  push_test_image sample-apiserver '{"Entrypoint": ["/sample-apiserver"]}' busybox sample_apiserver
  push_test_image etcd '{"Cmd": ["/usr/local/bin/etcd"]}' busybox etcd
}
