# shellcheck shell=bash disable=SC2154
# "Install", "Offline" and "Removal" of docs/edge.md.

start_box() {
  new_machine
  install_package
  set_up
  eventually node_is True box
  deploy_workloads
}

# The machine comes back by itself, and without a default route.
check_offline_reboot() {
  guest 'touch /root/offline && coracle setup --advertise-address 10.0.2.15' >/dev/null
  restart_guest
  prints '' guest ip route show default
  eventually pods_restarted_once
  check_service
  eventually mentions '"ConfigMap"' call_api /api/v1/namespaces/default/configmaps/settings
  guest ip route add 10.96.0.0/16 dev eth0
  prints first guest "bash -c 'exec 3<>/dev/tcp/10.96.0.80/8080; printf \"GET /edition HTTP/1.0\r\n\r\n\" >&3; tail -n 1 <&3'"
}

pods_restarted_once() {
  prints '1 1 true true' kubectl get pods \
    --output 'jsonpath={.items[*].status.containerStatuses[0].restartCount} {.items[*].status.containerStatuses[0].ready}'
}

check_removal() {
  drain --timeout "${patience}s" >/dev/null
  guest cp /etc/cni/net.d/90-coracle.conflist /root/bridge.conflist
  apt_get purge coracle
  restart_guest
  prints '' containers
  prints '' guest "find /etc /usr/bin /usr/lib/systemd /usr/share -name '*coracle*'"
  prints '' guest 'ip -brief link show type bridge; iptables-save | grep KUBE || true'
  guest 'test -d /var/lib/coracle/store && id coracle' >/dev/null
  guest rm -rf /var/lib/coracle /var/lib/kubelet /var/lib/cni /var/log/pods
}
