# shellcheck shell=bash disable=SC2154,SC2016
# "What runs" of docs/edge.md.

# The units beside the server.
components=(coracle-kubelet coracle-proxy)

unit_property() { guest systemctl show --value --property "$@" | xargs; }

check_units() {
  local unit pid
  for unit in coracle "${components[@]}"; do
    prints 'active 0' echo "$(unit_property ActiveState "$unit")" "$(unit_property NRestarts "$unit")"
    [[ $unit != coracle-kubelet && $unit != coracle-proxy ]] || continue
    # The kernel's word that the sandboxes are on.
    pid=$(unit_property MainPID "$unit")
    prints 'coracle CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2' \
      guest "echo \$(stat -c %U /proc/$pid; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/$pid/status)"
    fails_with 1 'Read-only file system' guest touch "/proc/$pid/root/etc/written"
    [[ $unit != coracle-scheduler ]] || prints components guest "ls /proc/$pid/root/var/lib/coracle"
  done
  guest KUBECONFIG=/var/lib/coracle/admin.kubeconfig coracle status >/dev/null
}

# The proportional set size of each program, with all its processes.
check_memory() {
  local report
  report=$(guest 'for process in /proc/[0-9]*; do echo $(cat $process/comm) $(grep -s ^Pss: $process/smaps_rollup); done 2>/dev/null' |
    awk '$2 == "Pss:" { used[$1] += $3; used["all"] += $3 } END { for (name in used) printf "%7.1f MiB %s\n", used[name] / 1024, name }' | sort -rn)
  mentions ' coracle' echo "$report"
  echo "$report"
}

# move SETUP-FLAG STATE-OF-THE-STOCK-UNITS: no container may notice, and the controllers that take over have to work.
move() {
  local before
  before=$(containers)
  guest coracle setup "$1" >/dev/null
  prints "$2 $2" unit_property ActiveState coracle-controller-manager coracle-scheduler
  runs_a_job
  eventually prints "$before" containers
}

check_stock_components() {
  components=(coracle-controller-manager coracle-scheduler coracle-kubelet coracle-proxy)
  move --stock-components active
  check_units
}

check_built_in() {
  components=(coracle-kubelet coracle-proxy)
  move --stock-components=false inactive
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
