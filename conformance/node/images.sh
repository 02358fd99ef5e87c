# shellcheck shell=bash disable=SC2154
# The images of the checks, made of this machine's programs.

busybox_layer() {
  local applet
  install -D -t "$1/bin" /bin/busybox
  install -d -m 1777 "$1/tmp"
  for applet in $(/bin/busybox --list); do
    [[ -e $1/bin/$applet ]] || ln -s busybox "$1/bin/$applet"
  done
}

# busybox's wget does not verify a server.
curl_layer() { copy_program /usr/bin/curl "$1"; }

coredns_layer() {
  copy_program "$(command -v coredns)" "$1"
  ln -s bin/coredns "$1/coredns"
}

push_images() {
  push_image pause:1 '{"User": "65535:65535", "Entrypoint": ["sh", "-c", "trap \"exit 0\" TERM; sleep 10000d & wait"]}' busybox
  push_image busybox:1 '{"Cmd": ["sh"]}' busybox
  push_image curl:1 '{"Cmd": ["sh"]}' busybox curl
  push_image coredns:1 '{"Entrypoint": ["coredns"]}' coredns
}
