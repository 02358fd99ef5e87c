# shellcheck shell=bash disable=SC2034
# What the checks share that use coracle as a user does, outside the checkout. They work in $scratch.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
server=
trap 'kill "$server" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

# Sets $git_url and $commit to a copy of the commit that is checked out, without uncommitted changes.
publish_commit() {
  git clone --quiet --bare "$root" "$scratch/coracle.git"
  git_url=file://$scratch/coracle.git
  commit=$(git -C "$root" rev-parse HEAD)
}

# run_deployment DATA_DIR COMMAND...: the command is `coracle serve` on that directory, and gains flags.
run_deployment() {
  local kubectl=(kubectl --kubeconfig "$1/admin.kubeconfig" --cache-dir "$scratch/kubectl") deadline=$((SECONDS + 120))
  rm -f "$scratch/ready"
  env --ignore-environment --chdir="$scratch" PATH="$PATH" "${@:2}" \
    --bind-address=127.0.0.1 --secure-port=0 --control-plane --simulated-nodes=1 >"$scratch/ready" 2>"$scratch/server.log" &
  server=$!
  until [[ -s $scratch/ready ]]; do
    if ((SECONDS > deadline)) || ! kill -0 "$server" 2>/dev/null; then fail "the server did not start: $(<"$scratch/server.log")"; fi
    sleep 0.2
  done
  "${kubectl[@]}" create deployment web --image=nginx --replicas=3
  "${kubectl[@]}" rollout status deployment web --timeout=120s
  kill "$server"
  wait "$server" || fail "the server did not stop cleanly: $(<"$scratch/server.log")"
}
