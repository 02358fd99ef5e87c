# shellcheck shell=bash disable=SC2154
# The emulated machines. Their cables lead to a bridge at 10.0.2.2 in this network namespace, and no further.

gateway=10.0.2.2
# shellcheck disable=SC2034
first_machine=10.0.2.15 second_machine=10.0.2.16

# on ADDRESS COMMAND...: runs a function of these files for another machine than the first.
on() {
  local machine=$1
  "${@:2}"
}

# guest COMMAND...: runs it there as root, through a shell.
guest() {
  timeout "$patience" ssh -F "$scratch/ssh_config" "$machine" "$@"
}

# Makes the network, and what every machine boots from.
prepare_machines() {
  ip link set lo up
  ip link add switch type bridge
  ip address add "$gateway/24" dev switch
  ip link set switch up
  echo 1 >/proc/sys/net/ipv4/ip_forward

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
ControlPath $scratch/ssh-%h
ControlPersist yes
CONFIG
  install -D -m 600 "$scratch/key.pub" "$scratch/root/authorized_keys"
  make_initrd "mkdir -p /mnt/root/.ssh
cp /authorized_keys /mnt/root/.ssh/
[ -e /mnt/root/offline ] || ip route add default via $gateway
exec switch_root /mnt /sbin/init"
}

power_on() {
  local number=${machine##*.}
  if [[ ! -e $scratch/$machine.disk ]]; then
    qemu-img create -q -f qcow2 -F raw -b "$GUEST_DISK" "$scratch/$machine.disk"
    ip tuntap add "cable$number" mode tap
    ip link set "cable$number" master switch up
  fi
  # With fixed addresses, a program that runs again finds its code translated already.
  emulate "norandmaps init_on_alloc=0 audit=0 tsc=reliable no_timer_check" -m 3072 \
    -drive "file=$scratch/$machine.disk,if=virtio,cache=unsafe" \
    -nic "tap,ifname=cable$number,script=no,downscript=no,model=virtio-net-pci,mac=52:54:00:00:00:$number"
  eventually guest true
}

cut_power() {
  hang_up
  power_off
}

# The next `power_on` finds a new disk.
discard_machine() {
  cut_power
  [[ -e $scratch/$machine.disk ]] || return 0
  rm "$scratch/$machine.disk"
  ip link delete "cable${machine##*.}"
}

hang_up() {
  ssh -F "$scratch/ssh_config" -O exit "$machine" 2>/dev/null || true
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
