# shellcheck shell=bash disable=SC2154
# From kubectl through the server to the kubelet.

# over websocket|spdy KUBECTL-ARGUMENT...: as a user with just the rights that this protocol needs.
over() {
  local websockets=false
  [[ $1 == spdy ]] || websockets=true
  KUBECTL_REMOTE_COMMAND_WEBSOCKETS=$websockets KUBECTL_PORT_FORWARD_WEBSOCKETS=$websockets \
    timeout --foreground "$patience" kubectl --as "$@"
}

# It ends the stream's kubectl, which `over` runs as a child of the background job.
end_job() {
  local children
  children=$(<"/proc/$1/task/$1/children")
  # shellcheck disable=SC2086
  kill ${children:-$1}
  wait "$1" || true
}

check_logs() {
  mentions started kubectl logs client-0
  timeout "$patience" kubectl logs --follow client-0 >"$scratch/followed" &
  eventually grep -x started "$scratch/followed"
  in_client sh -c 'echo later >/proc/1/fd/1'
  eventually grep -x later "$scratch/followed"
  end_job $!
  prints later kubectl logs --tail 1 client-0
}

check_exec() {
  local protocol
  for protocol in websocket spdy; do
    prints HELLO over "$protocol" exec --stdin client-0 -- tr a-z A-Z <<<hello
    fails_with 7 complaint over "$protocol" exec client-0 -- sh -c 'echo complaint >&2; exit 7'
    fails_with 1 'executable file not found' over "$protocol" exec client-0 -- absent
    SHELL=$BASH mentions /dev/pts/ script --quiet --return --command \
      "$(declare -p patience; declare -f over); over $protocol exec --stdin --tty client-0 -- tty" /dev/null </dev/null
  done
  kubectl create role reader --verb get --resource pods,pods/exec >/dev/null
  kubectl create rolebinding reader --role reader --user reader >/dev/null
  fails_with 1 'cannot create resource' kubectl --as reader exec client-0 -- true
}

check_attach() {
  local protocol input
  for protocol in websocket spdy; do
    rm -f "$scratch/input"
    mkfifo "$scratch/input"
    over "$protocol" attach --quiet --stdin client-0 <"$scratch/input" >"$scratch/attached" &
    exec {input}>"$scratch/input"
    echo "$protocol" >&"$input"
    eventually grep -x "heard $protocol" "$scratch/attached"
    end_job $!
    exec {input}>&-
  done
}

check_cp() {
  local protocol
  for protocol in websocket spdy; do
    head --bytes 1M /dev/urandom >"$scratch/sent"
    over "$protocol" cp "$scratch/sent" client-0:tmp/copy
    over "$protocol" cp client-0:tmp/copy "$scratch/received"
    cmp "$scratch/sent" "$scratch/received"
  done
}

check_port_forward() {
  local protocol pod
  pod=$(web_pod)
  for protocol in websocket spdy; do
    over "$protocol" port-forward "$pod" 8080:80 >"$scratch/forwarding" &
    eventually grep 'Forwarding from 127.0.0.1' "$scratch/forwarding"
    prints "$pod"$'\n'first curl --silent --show-error --noproxy '*' --max-time 120 http://127.0.0.1:8080/{,edition}
    end_job $!
  done
}

check_proxies() {
  local pod
  pod=$(web_pod)
  prints "$pod" kubectl get --raw "/api/v1/namespaces/default/pods/$pod/proxy/"
  eventually prints "$pod" kubectl get --raw /api/v1/namespaces/default/services/web:8080/proxy/
  mentions "\"$pod\"" kubectl get --raw /api/v1/nodes/box/proxy/pods
}
