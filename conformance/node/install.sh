# shellcheck shell=bash disable=SC2154,SC2016
# "Install" of docs/edge.md.

# Makes the package, a later version of it and the images, and puts them in the guest's /root.
carry_over() {
  local files=$scratch/files package library
  mkdir -p "$files"/root/{images,next} "$files/usr/local/lib"
  package=$(COMPRESSION=none "$repository/deploy/debian/build" "$coracle" "$files/root")
  dpkg-deb --raw-extract "$package" "$scratch/next"
  sed -i 's/^Version: .*/&+next/' "$scratch/next/DEBIAN/control"
  dpkg-deb --root-owner-group -Znone --build "$scratch/next" "$files/root/next" >/dev/null
  make_images "$files/root/images"
  # The binary of `make build` has libraries from outside the system.
  ldd "$coracle" | awk '$2 == "=>" && $3 !~ "^(/usr)?/lib" { print $3 }' |
    while read -r library; do cp "$library" "$files/usr/local/lib/"; done
  tar --create --owner=0 --group=0 --directory "$files" root usr | guest 'tar --extract --no-overwrite-dir --directory / && ldconfig'
}

# apt_get ARGUMENT...
apt_get() {
  guest "DEBIAN_FRONTEND=noninteractive apt-get --yes $*" >"$scratch/apt.log" 2>&1 || fail "apt-get $*: $(<"$scratch/apt.log")"
}

# The file is the page's own.
configure_containerd() {
  sed -n '/^```toml/,/^```$/ { /^```/d; s|# sandbox_image = "NAME"|sandbox_image = "localhost/pause:1"|; p }' "$repository/docs/edge.md" |
    guest 'cat >/etc/containerd/config.toml && systemctl restart containerd'
  guest 'for image in images/*; do ctr --namespace k8s.io images import $image || exit; done' >/dev/null
}

node_is_ready() {
  prints True kubectl get node "$1" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}'
}

# fetch_kubeconfig PATH: prints one of the guest's, for use from here.
fetch_kubeconfig() {
  guest cat "$1" | sed 's|https://127.0.0.1:|https://10.0.2.15:|'
}

install_cluster() {
  apt_get install './coracle_*.deb' containerd containernetworking-plugins iptables kmod
  prints inactive guest systemctl show --value --property ActiveState coracle
  mentions 'export KUBECONFIG=/var/lib/coracle/admin.kubeconfig' guest coracle setup
  fetch_kubeconfig /var/lib/coracle/admin.kubeconfig >"$KUBECONFIG"
  eventually node_is_ready box
}
