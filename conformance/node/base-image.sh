#!/usr/bin/env bash
# Makes the disk of a Debian machine that has everything in docs/edge.md's "Install" but coracle. It needs root.
#
#   base-image.sh IMAGE KERNEL-DIRECTORY PROGRAMS-DIRECTORY
#
# The programs, with a directory for each version, go to /opt/kubernetes.
# The release is this machine's, since a binary that was built here needs its glibc.
set -euo pipefail

image=$1 kernel=$2
root=$image.tree
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
PATH=$PATH:/usr/sbin
rm -rf --one-file-system "$root"
trap 'rm -rf --one-file-system "$root" "$image.draft"' EXIT

# containerd must never run on this machine.
install -D /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
packages=systemd,systemd-sysv,dbus,libssl3,libstdc++6,iproute2,dropbear-bin
packages+=,containerd,containernetworking-plugins,iptables,kmod,crun
unshare --mount --pid --fork debootstrap --variant=minbase --include="$packages" "$release" "$root" >"$image.log" ||
  { tail "$image.log" "$root/debootstrap/debootstrap.log" >&2; exit 1; }
rm -f "$root"/usr/sbin/policy-rc.d "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*_* "$image.log"

cp -a "$kernel/lib/modules" "$root/usr/lib/"
cp --recursive --dereference "$3" "$root/opt/kubernetes"
chmod -R a+rX "$root/opt/kubernetes"

# As Debian's installer leaves them.
echo box >"$root/etc/hostname"
printf '127.0.0.1 localhost\n127.0.1.1 box\n' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
: >"$root/etc/apt/sources.list"

cat >"$root/etc/systemd/system/ssh.service" <<'UNIT'
[Service]
ExecStartPre=mkdir -p /etc/dropbear
ExecStart=dropbear -F -R -s
[Install]
WantedBy=multi-user.target
UNIT
systemctl() { chroot "$root" systemctl --quiet "$@"; }
systemctl enable ssh.service
# A terminal would wait for udev, and the timers would take the one emulated core at random.
systemctl mask getty.target serial-getty@ttyS0.service {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim}.timer \
  e2scrub_reap.service

mkfs.ext4 -q -d "$root" "$image.draft" 6G >/dev/null
chmod 644 "$image.draft"
mv "$image.draft" "$image"
