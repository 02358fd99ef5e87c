# shellcheck shell=bash disable=SC2154,SC2016
# "Upgrade" and "Rollback" of docs/edge.md, from release 0.1.0 with the stock components of its minor.

start_released() {
  new_machine
  install_programs old
  guest 'cat >released.deb' <"$RELEASED_PACKAGE"
  apt_get install ./released.deb
  # dpkg would stop and ask about this file if a later package had another.
  guest 'echo CORACLE_FLAGS=--tls-san=box.example >>/etc/default/coracle'
  set_up
  deploy_workloads
  kubectl apply --filename "$repository/conformance/node/stored.yaml" >/dev/null
  eventually kubectl apply --filename - <<<'{apiVersion: example.com/v1, kind: Note, metadata: {name: kept}, spec: {text: "é\n"}}'
  kubectl wait --for condition=Complete job/once --timeout "${patience}s" >/dev/null
  change_volumes released
  released_containers=$(containers)
  stored_values | tee "$scratch/released" >"$scratch/before"
}

# Prints a line for each value in each object. It leaves out what changes by itself, and what each minor defines anew.
# A kubelet that restarts writes its pods' status again, and one of 1.34 calls a pod unready until the next probe.
stored_values() {
  local resources
  resources=$(kubectl api-resources --verbs list --output name | grep -Ev '^(events|leases|componentstatuses)(\.|$)' | paste -sd ,)
  kubectl get "$resources" --all-namespaces --output json 2>/dev/null | jq --raw-output '
    .items[] | select(.metadata.labels["kubernetes.io/bootstrapping"] == null) |
    del(.metadata.resourceVersion, (select(.kind == "Node" or .kind == "FlowSchema") | .status),
      .metadata.annotations["endpoints.kubernetes.io/last-change-trigger-time"], (select(.kind == "EndpointSlice") | .metadata.generation)) |
    if .kind == "Pod" then .status |= {phase, startTime, containers: [.containerStatuses[] | {containerID, restartCount, ready}]}
    elif .kind == "Deployment" then .status.conditions |= (map({(.type): {status, reason}}) | add) else . end |
    "\(.kind) \(.metadata.namespace // "")/\(.metadata.name)" as $object |
    paths(type != "object" and type != "array") as $path | "\($object) \($path | join(".")) = \(getpath($path) | tojson)"' | sort
}

# keeps_everything COMMAND...: no stored value goes or changes, no container restarts, and the cluster goes on working.
keeps_everything() {
  mentions 'Note default/kept spec.text' cat "$scratch/before"
  "$@"
  eventually renews_lease box
  runs_a_job
  stored_values >"$scratch/after"
  prints '' comm -23 "$scratch/before" "$scratch/after"
  say "$(wc -l <"$scratch/before") values stayed. New in the objects that were there:" \
    "$(comm -13 "$scratch/before" "$scratch/after" | awk 'NR == FNR { old[$1 $2]; next } $1 $2 in old { print $1 ":" $3 }' "$scratch/before" - | sort -u | xargs)"
  mv "$scratch/after" "$scratch/before"
  eventually prints "$released_containers" containers
  check_service
}

# serves RELEASE MINOR
serves() {
  mentions "$1" guest coracle --version
  prints "$2" jq --raw-output '.emulationMinor // .minor' < <(kubectl get --raw /version)
}

upgrade_package() {
  local server
  server=$(unit_property MainPID coracle)
  guest coracle snapshot save /root/before.tar.gz --data-dir /var/lib/coracle >/dev/null
  apt_get install './coracle_*.deb'
  [[ $(unit_property MainPID coracle) != "$server" ]] || fail "the package did not restart the server"
  guest coracle setup --stock-components >/dev/null
}

check_upgrade() {
  keeps_everything upgrade_package
  serves "$("$coracle" --version)" 34
}

replace_programs() {
  install_programs new
  guest coracle setup >/dev/null
  eventually mentions v1.37 kubectl get node box
}

check_raise_version() {
  keeps_everything replace_programs
  serves "$("$coracle" --version)" 37
}

check_control_plane() {
  keeps_everything mentions KUBECONFIG guest coracle setup --stock-components=false
  prints 'inactive inactive' unit_property ActiveState coracle-controller-manager coracle-scheduler
}

downgrade_package() {
  install_programs old
  guest 'coracle setup --stock-components && systemctl stop coracle coracle-controller-manager coracle-scheduler' >/dev/null
  apt_get install --allow-downgrades ./released.deb
  guest "$(grep '^sed .*/setup.json$' "$repository/docs/edge.md") && coracle setup" >/dev/null
  eventually mentions v1.34 kubectl get node box
}

# What only the later minor serves is hidden again.
check_rollback() {
  cp "$scratch/released" "$scratch/before"
  keeps_everything downgrade_package
  serves 0.1.0 34
}

check_restore() {
  change_volumes later
  guest 'systemctl stop coracle coracle-controller-manager coracle-scheduler &&
    mv /var/lib/coracle /var/lib/coracle.after &&
    coracle snapshot restore /root/before.tar.gz --data-dir /var/lib/coracle && coracle setup' >/dev/null
  prints released kubectl get configmap settings --output 'jsonpath={.data.value}'
  eventually volumes_hold releasedreleased
  prints "$released_containers" containers
}
