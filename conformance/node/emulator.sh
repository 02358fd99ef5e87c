# shellcheck shell=bash disable=SC2154
# Debian's kernel in QEMU, under software emulation. The caller sets $scratch, and `scripts/with guest` $GUEST_KERNEL.

# The address of the machine that these functions are about.
machine=10.0.2.15

# copy_program PROGRAM ROOT: puts it in ROOT/bin, and its libraries under the paths that they have here.
copy_program() {
  local file
  install -D -t "$2/bin" "$1"
  { ldd "$1" 2>/dev/null || true; } | { grep -o '/[^ ]*' || true; } | while read -r file; do install -D "$file" "$2$file"; done
}

# make_initrd COMMANDS: packs $scratch/root. COMMANDS run as process 1, with the network up and the disk on /mnt.
make_initrd() {
  local root=$scratch/root release number file
  release=$(ls "$GUEST_KERNEL/lib/modules")
  mkdir -p "$root"/{bin,dev,proc,mnt,modules}
  cp /bin/busybox "$root/bin/"
  modprobe --dirname "$GUEST_KERNEL" --set-version "$release" --show-depends --all virtio_pci virtio_blk virtio_net virtio_rng ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print ++count + 10, $2 }' |
    while read -r number file; do cp "$file" "$root/modules/$number.ko"; done
  cat - <(echo "$1") >"$root/init" <<'INIT'
#!/bin/busybox sh
set -e
/bin/busybox --install /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
for module in /modules/*; do insmod "$module"; done
ip link set lo up
ip link set eth0 up
ip address add "$ADDRESS/24" dev eth0
mount -t ext4 /dev/vda /mnt
INIT
  chmod +x "$root/init"
  (cd "$root" && find . | cpio --quiet --create --owner 0:0 --format newc) >"$scratch/initrd"
}

# emulate KERNEL-PARAMETERS QEMU-FLAG...: returns at once. The console goes to $scratch/$machine.console.
emulate() {
  rm -f "$scratch/$machine.console"
  qemu-system-x86_64 -accel tcg -cpu qemu64 -nodefaults -display none -daemonize -pidfile "$scratch/$machine.pid" \
    -kernel "$GUEST_KERNEL"/boot/vmlinuz-* -initrd "$scratch/initrd" -serial "file:$scratch/$machine.console" \
    -append "console=ttyS0 quiet mitigations=off cryptomgr.notests ADDRESS=$machine $1" -device virtio-rng-pci "${@:2}"
}

power_off() {
  [[ -f $scratch/$machine.pid ]] || return 0
  local pid
  pid=$(<"$scratch/$machine.pid")
  kill -KILL "$pid"
  rm "$scratch/$machine.pid"
  # The port is free once the process has closed its files.
  while [[ -n $(ls "/proc/$pid/fd" 2>/dev/null) ]]; do sleep 0.02; done
}
