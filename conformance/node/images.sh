# shellcheck shell=bash disable=SC2154
# Container images, made of this machine's programs.

# pack_image TREE COMMAND-AS-JSON NAME...: prints an archive for `ctr images import`.
pack_image() {
  local parts
  parts=$(mktemp -d -p "$scratch")
  tar --create --owner=0 --group=0 --file "$parts/layer.tar" --directory "$1" .
  jq --null-input --argjson command "$2" --arg layer "sha256:$(sha256sum <"$parts/layer.tar" | cut -d ' ' -f 1)" \
    '{architecture: "amd64", os: "linux", config: ({Env: ["PATH=/bin"]} + $command), rootfs: {type: "layers", diff_ids: [$layer]}}' \
    >"$parts/config.json"
  jq --null-input '[{Config: "config.json", Layers: ["layer.tar"], RepoTags: $ARGS.positional}]' --args "${@:3}" >"$parts/manifest.json"
  tar --create --directory "$parts" config.json layer.tar manifest.json
  rm -r "$parts"
}

# busybox_tree DIRECTORY
busybox_tree() {
  local applet
  install -D -t "$1/bin" /bin/busybox
  install -d -m 1777 "$1/tmp"
  for applet in $(/bin/busybox --list); do
    [[ -e $1/bin/$applet ]] || ln -s busybox "$1/bin/$applet"
  done
}

busybox_image() {
  busybox_tree "$scratch/busybox"
  pack_image "$scratch/busybox" '{"Cmd": ["sh"]}' "$@"
}

pause_image() {
  busybox_tree "$scratch/busybox"
  pack_image "$scratch/busybox" '{"User": "65535:65535", "Entrypoint": ["sh", "-c", "trap \"exit 0\" TERM; sleep 10000d & wait"]}' "$@"
}

# make_images DIRECTORY
make_images() {
  pause_image localhost/pause:1 >"$1/pause.tar"
  busybox_image localhost/busybox:1 >"$1/busybox.tar"
  # busybox's wget does not verify a server.
  busybox_tree "$scratch/curl"
  copy_program /usr/bin/curl "$scratch/curl"
  pack_image "$scratch/curl" '{"Cmd": ["sh"]}' localhost/curl:1 >"$1/curl.tar"
  copy_program "$(command -v coredns)" "$scratch/coredns"
  pack_image "$scratch/coredns" '{"Entrypoint": ["coredns"]}' localhost/coredns:1 >"$1/coredns.tar"
}
