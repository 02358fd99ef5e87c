# shellcheck shell=bash disable=SC2154
# The emulated box at 10.0.2.15. Its one cable leads to 10.0.2.2 in this network namespace, and no further.

# guest COMMAND...: runs it there as root, through a shell.
guest() {
  timeout "$patience" ssh -F "$scratch/ssh_config" 10.0.2.15 "$@"
}

boot() {
  ip link set lo up
  ip tuntap add cable mode tap
  ip address add 10.0.2.2/24 dev cable
  ip link set cable up

  ssh-keygen -q -t ed25519 -N '' -f "$scratch/key"
  cat >"$scratch/ssh_config" <<CONFIG
User root
IdentityFile $scratch/key
IdentityAgent none
BatchMode yes
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
ConnectTimeout 30
ControlMaster auto
ControlPath $scratch/ssh
ControlPersist yes
CONFIG
  install -D -m 600 "$scratch/key.pub" "$scratch/root/authorized_keys"
  make_initrd 'mkdir -p /mnt/root/.ssh
cp /authorized_keys /mnt/root/.ssh/
[ -e /mnt/root/offline ] || ip route add default via 10.0.2.2
exec switch_root /mnt /sbin/init'
  # With fixed addresses, a program that runs again finds its code translated already.
  emulate "norandmaps init_on_alloc=0 audit=0 tsc=reliable no_timer_check" -m 3072 \
    -drive "file=$GUEST_DISK,format=raw,if=virtio,snapshot=on" -monitor "unix:$scratch/monitor,server,nowait" \
    -nic tap,ifname=cable,script=no,downscript=no,model=virtio-net-pci
  eventually guest true
}

hang_up() {
  ssh -F "$scratch/ssh_config" -O exit 10.0.2.15 2>/dev/null || true
}

has_booted_since() {
  local now
  now=$(guest cat /proc/sys/kernel/random/boot_id) && [[ $now != "$1" ]]
}

restart_guest() {
  local before
  before=$(guest cat /proc/sys/kernel/random/boot_id)
  guest reboot || true
  hang_up
  eventually has_booted_since "$before"
}
