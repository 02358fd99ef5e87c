# shellcheck shell=bash disable=SC2154
# The registry from which the machines pull. Layers are not compressed, which spares the emulated cores.

registry=$gateway:5000

# Sets $registry_process.
start_registry() {
  mkdir "$scratch/layers"
  cat >"$scratch/registry.yaml" <<CONFIG
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "$scratch/registry"}}
http: {addr: "$registry", secret: none}
CONFIG
  docker-registry serve "$scratch/registry.yaml" &>"$scratch/registry.log" &
  # shellcheck disable=SC2034
  registry_process=$!
  eventually call_registry /v2/
}

# call_registry PATH CURL-FLAG...
call_registry() { curl --silent --show-error --fail-with-body --noproxy '*' "http://$registry$1" "${@:2}"; }

# push_blob REPOSITORY MEDIA-TYPE FILE: prints its descriptor.
push_blob() {
  local digest place
  digest=sha256:$(sha256sum <"$3" | cut -d ' ' -f 1)
  place=$(call_registry "/v2/$1/blobs/uploads/" --request POST --write-out '%header{location}')
  call_registry "${place#*"$registry"}&digest=$digest" --upload-file "$3"
  jq --null-input --arg mediaType "application/vnd.oci.image.$2" --arg digest "$digest" --argjson size "$(stat -c %s "$3")" '$ARGS.named'
}

# push_image REPOSITORY:TAG CONFIG-AS-JSON LAYER...: each layer is made once, by the function `LAYER_layer DIRECTORY`.
push_image() {
  local name=${1%:*} layer tree layers='' config
  for layer in "${@:3}"; do
    tree=$scratch/layers/$layer
    if [[ ! -e $tree.tar ]]; then
      install -d -m 755 "$tree"
      (umask 022 && "${layer}_layer" "$tree")
      tar --create --owner=0 --group=0 --file "$tree.tar" --directory "$tree" .
    fi
    layers+=$(push_blob "$name" layer.v1.tar "$tree.tar")
  done
  jq --slurp --argjson config "$2" '{architecture: "amd64", os: "linux", config: ({Env: ["PATH=/bin"]} + $config),
    rootfs: {type: "layers", diff_ids: map(.digest)}}' <<<"$layers" >"$scratch/config.json"
  config=$(push_blob "$name" config.v1+json "$scratch/config.json")
  jq --slurp --argjson config "$config" '{schemaVersion: 2, config: $config, layers: .}' <<<"$layers" |
    call_registry "/v2/$name/manifests/${1##*:}" --request PUT --data-binary @- \
      --header 'Content-Type: application/vnd.oci.image.manifest.v1+json'
}
