# shellcheck shell=bash disable=SC2034
# What the scripts that pack a binary share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# readelf's words, and the order of files, must not depend on the builder's language.
export LC_ALL=C
umask 022

fail() {
  echo "coracle: $*" >&2
  exit 1
}

# begin_packing BINARY DIRECTORY: sets $binary, $architecture, $processor, $version and $output, and makes an empty $tree.
begin_packing() {
  (($# == 2)) || { echo "usage: $0 BINARY DIRECTORY" >&2 && exit 2; }
  binary=$(realpath -e "$1") output=$2
  case $(readelf --file-header "$binary") in
  *Machine:*X86-64*) architecture=amd64 processor=x86_64 ;;
  *Machine:*AArch64*) architecture=arm64 processor=aarch64 ;;
  *) fail "$binary is not a program for x86-64 or arm64" ;;
  esac
  version=$(run_binary --version)
  version=${version##* }
  # One binary and one commit always give the same bytes.
  : "${SOURCE_DATE_EPOCH:=$(git -C "$root" log -1 --format=%ct 2>/dev/null || stat --format=%Y "$binary")}"
  export SOURCE_DATE_EPOCH
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  tree=$scratch/tree
  mkdir -p "$tree" "$output"
}

run_binary() {
  if [[ $processor == "$(uname -m)" ]]; then "$binary" "$@"; else "qemu-$processor" "$binary" "$@"; fi
}

# The shared libraries that the binary names.
needed_libraries() { readelf --dynamic "$binary" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'; }

# put DIRECTORY FILE...
put() { install -D -m 644 -t "$@"; }

# install_program PREFIX: the binary and the licences.
install_program() {
  install -D -m 755 "$binary" "$1/bin/coracle"
  install -D -m 644 "$root/LICENSE" "$1/share/doc/coracle/copyright"
  "$root/scripts/with" rust -- "$root/deploy/release/licences" "$processor" "$1/share/doc/coracle"
}

# install_all PREFIX: those, with the manual, completions and systemd's files.
install_all() {
  local shell file
  install_program "$1"
  install -D -m 644 "$root/deploy/systemd/coracle.sysusers" "$1/lib/sysusers.d/coracle.conf"
  put "$1/lib/systemd/system" "$root"/deploy/systemd/*.service
  put "$1/share/coracle" "$root"/deploy/{cluster-dns,prometheus/alerts}.yaml
  put "$1/share/doc/coracle" "$root"/docs/*.md "$root/CHANGELOG.md"
  run_binary man --dir "$1/share/man/man1"
  gzip -9n "$1"/share/man/man1/*
  for file in bash-completion/completions/coracle zsh/vendor-completions/_coracle fish/vendor_completions.d/coracle.fish; do
    shell=${file%%[-/]*}
    run_binary completions "$shell" | install -D -m 644 /dev/stdin "$1/share/$file"
  done
}

# tar, with nothing of this machine or this moment in what it writes.
plain_tar() { tar --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" --numeric-owner --owner=0 --group=0 "$@"; }
