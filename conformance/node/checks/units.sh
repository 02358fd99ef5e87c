# shellcheck shell=bash disable=SC2154
# "What runs" of docs/edge.md.

components=(coracle-controller-manager coracle-scheduler coracle-kubelet coracle-proxy)

unit_property() { guest systemctl show --value --property "$@" | xargs; }

check_units() {
  prints 'active active active active active' unit_property ActiveState coracle "${components[@]}"
  prints '0 0 0 0 0' unit_property NRestarts coracle "${components[@]}"
  # The kernel's word that the sandboxes are on.
  local unit pid
  for unit in coracle coracle-controller-manager coracle-scheduler; do
    pid=$(unit_property MainPID "$unit")
    prints 'coracle CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2' \
      guest "echo \$(stat -c %U /proc/$pid; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/$pid/status)"
    fails_with 1 'Read-only file system' guest touch "/proc/$pid/root/etc/written"
  done
  prints components guest "ls /proc/$pid/root/var/lib/coracle"
  guest KUBECONFIG=/var/lib/coracle/admin.kubeconfig coracle status >/dev/null
}

check_watchdog() {
  local server before
  server=$(unit_property MainPID coracle)
  before=$(containers)
  fails_with 1 '' guest "journalctl --unit coracle --grep 'Watchdog timeout'"
  guest kill -STOP "$server"
  sleep 90
  eventually guest "journalctl --unit coracle --grep 'Watchdog timeout'"
  eventually kubectl --request-timeout 20s get --raw /readyz
  [[ $(unit_property MainPID coracle) != "$server" ]] || fail "the server was not replaced"
  prints "$before" containers
}
