# shellcheck shell=bash disable=SC2154,SC2016
# The server gets SIGKILL under the running components. Its audit log shows how their informers come back.
#
# The caller of `survives_crash` sets $audit_log, and $beside_server to what runs a shell command on that machine.

audit_policy() {
  cat <<'POLICY'
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
- {level: Metadata, verbs: [list, watch]}
- {level: Metadata, verbs: [update], namespaces: [kube-system], resources: [{group: coordination.k8s.io}]}
POLICY
}

# leases JSONPATH
leases() {
  kubectl get leases --namespace kube-system kube-controller-manager kube-scheduler --output "jsonpath={range .items[*]}$1{'\n'}{end}"
}

# renewed_since RENEWAL-TIMES
renewed_since() {
  local now
  now=$(leases '{.spec.renewTime}') && prints '' comm -12 <(sort <<<"$1") <(sort <<<"$now")
}

# A component that loses its lease exits, and so gets another process.
what_must_stay() {
  containers && unit_property MainPID "${components[@]}" && leases '{.spec.holderIdentity} {.spec.acquireTime}' &&
    kubectl get pods --output 'jsonpath={range .items[*]}{.metadata.uid} {.status.containerStatuses[*].restartCount}{"\n"}{end}'
}

# reads FIRST-LINE JQ-CONDITION: the lists and watches of the four components, from that line of the audit log on.
reads() {
  "$beside_server" tail --lines "+$1" "$audit_log" | jq --raw-output '
    select(.verb != "update" and (.userAgent | test("^kube(let|-)")) and ('"$2"')) |
    [(.userAgent | split("/")[0]), (.requestURI | scan("^[^?]*|\\w+Selector=[^&]*"))] | join(" ")' | sort -u
}

watches() { reads "$1" '.verb == "watch"'; }

# A watch without a version, or from 0, begins with every object as well.
relists() { reads "$1" '.verb == "list" or (.requestURI | test("sendInitialEvents=true") or (test("resourceVersion=[1-9]") | not))'; }

# all_resumed FIRST-LINE
all_resumed() {
  local now
  now=$(watches "$1") && prints '' comm -23 "$scratch/watches" <(echo "$now")
}

# client-go lists again, on any server, after a watch that lasted under a second.
informers_have_settled() {
  mentions 'kube-controller-manager /apis/apiextensions' watches 1 &&
    prints "$("$beside_server" grep -vc update "$audit_log")" "$beside_server" "sleep 10; grep -vc update $audit_log"
}

# kill_between_renewals PID AUDIT-LOG
# client-go also lists again if it writes to the dead connection before it has read its end, and emulation stretches that
# instant. Each leader renews every two seconds, so after two renewals in close succession comes the longest pause.
kill_between_renewals() {
  local event now last=0
  while read -r event; do
    [[ $event == *'"update"'* ]] || continue
    now=${EPOCHREALTIME/./}
    ((now - last > 1100000)) || break
    last=$now
  done < <(exec tail --pid "$1" --lines 0 --follow "$2" 2>&1)
  kill -9 "$1"
}

# survives_crash PID COMMAND...: the command sees to it that another server runs. Sets $crash_line, a line of the log.
survives_crash() {
  local before renewals
  eventually informers_have_settled
  before=$(what_must_stay)
  # A kubelet watches its request only until it has the certificate.
  watches 1 | grep -v '^kubelet /apis/certificates' >"$scratch/watches"
  prints 4 awk '!seen[$1]++ { programs++ } END { print programs }' "$scratch/watches"

  crash_line=$(($("$beside_server" wc -l "<$audit_log") + 1))
  "$beside_server" "$(declare -f kill_between_renewals); kill_between_renewals $1 $audit_log"
  "${@:2}"
  eventually all_resumed "$crash_line"
  renewals=$(leases '{.spec.renewTime}')
  eventually renewed_since "$renewals"
  prints "$before" what_must_stay

  # The resumed watches deliver, to each of the four.
  change_volumes crashed
  kubectl delete pods --selector app=web --timeout "${patience}s" >/dev/null
  eventually web_pod
  check_service
  prints '' relists "$crash_line"
  say "$(wc -l <"$scratch/watches") watches resumed, and none listed again"
}

# restarted_by_systemd OLD-PID
restarted_by_systemd() {
  eventually kubectl --request-timeout 20s get --raw /readyz
  [[ $(unit_property MainPID coracle) != "$1" ]] || fail "the server was not killed"
}

check_crash() {
  local beside_server=guest audit_log=/var/log/coracle/audit.log server
  # The emulated core takes longer over the restart and a hundred TLS handshakes than the default deadline of 10 s allows.
  # `crash_joined` has the defaults.
  local election='--leader-elect --leader-elect-lease-duration=60s --leader-elect-renew-deadline=40s'
  audit_policy | guest 'cat >/etc/audit.yaml'
  guest 'cp /etc/default/coracle /root/default && cat >>/etc/default/coracle' <<FLAGS
CORACLE_FLAGS="--audit-policy-file=/etc/audit.yaml --audit-log-path=$audit_log"
CONTROLLER_MANAGER_FLAGS="$election"
SCHEDULER_FLAGS="$election"
FLAGS
  # Stopped first, so that the log has only the watches of the processes that are to resume them.
  guest "systemctl stop ${components[*]} && coracle setup" >/dev/null
  change_volumes audited
  server=$(unit_property MainPID coracle)
  survives_crash "$server" restarted_by_systemd "$server"

  # The same observations have to notice a component that does start afresh.
  guest 'mv /root/default /etc/default/coracle && systemctl restart coracle-proxy'
  eventually mentions 'kube-proxy /api/v1/services' relists "$crash_line"
}
