package controllers

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/watch"

	"coracle.dev/conformance/launch"
)

const (
	lease   = "Lease/kube-system/kube-controller-manager"
	leading = `leader_election_master_status{name="kube-controller-manager"}`
)

func TestBuiltInAndStockControllersWaitForEachOther(t *testing.T) {
	builtInOnly(t)
	s := soleScene(t, builtIn, setup{})
	s.await(lease, `spec: {holderIdentity: coracle}`)
	// The stock manager's hold outlasts the restarts of the server.
	check(t, s.startManager("--controllers=replicaset", "--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=5m", "--leader-elect-retry-period=300ms"))
	eventually(t, func() error {
		return expectParts(strings.ToLower(s.logged("kube-system/kube-controller-manager")), "attempting to acquire")
	})
	s.remains(lease, `spec: {holderIdentity: coracle}`)
	check(t, s.expectStatus(0, healthy))

	// A server without --control-plane gives up the Lease, even after a crash.
	manager := s.manager
	s.manager = nil
	check(t, s.kill())
	s.manager = manager
	check(t, s.startServer(nobody))
	s.create("ReplicaSet/web", workload("web", "one"))
	s.awaitAll("Pod", "", running("one"))
	holder := fmt.Sprintf(`spec: {holderIdentity: %q}`, field(s.await(lease, `spec: {leaseDurationSeconds: 600}`), "spec.holderIdentity"))

	check(t, s.restart(builtIn))
	s.patch("ReplicaSet/web", replicas(2))
	s.allRemain("Pod", "", running("one"))
	s.await(lease, holder)
	s.patch(lease, `spec: {leaseDurationSeconds: 1}`)
	s.await(lease, `spec: {holderIdentity: coracle}`)
	s.awaitAll("Pod", "", running("one"), running("one"))
}

func startEtcd(t *testing.T) (url string) {
	address := func() string {
		port, release := reservePort()
		t.Cleanup(release)
		return "http://127.0.0.1:" + port
	}
	directory, url, peer := t.TempDir(), address(), address()
	etcd, err := launch.StartTied(exec.Command("etcd", "--data-dir", directory+"/data", "--unsafe-no-fsync", "--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer), syscall.SIGKILL, directory+"/log")
	check(t, err)
	t.Cleanup(func() { etcd.Stop() })
	return url
}

func TestOneOfTwoReplicasActs(t *testing.T) {
	builtInOnly(t)
	how := setup{serverFlags: []string{"--etcd-servers=" + startEtcd(t)}}
	first, second := clusterOf(t, how), clusterOf(t, how)
	check(t, first.startServer(builtIn))
	eventually(t, func() error { return first.expectMetric(leading, 1, 1) })
	check(t, os.Mkdir(second.path("data"), 0o700))
	check(t, exec.Command("cp", "-a", first.path("data", "pki"), second.path("data")).Run())
	check(t, second.start(builtIn))

	s := newScene(t, t, second)
	s.addNodes("a", "node-a")
	pods := s.record("Pod")
	s.create("Deployment/web", workload("web", "one"), replicas(3))
	s.await("Deployment/web", rolledOut(3))
	const added = `workqueue_adds_total{name="replicaset"}`
	check(t, first.expectMetric(added, 1, many))
	check(t, second.expectMetric(added, 0, 0))
	check(t, second.expectMetric(leading, 0, 0))

	// The wait after a crash is 15 s.
	if *long {
		check(t, first.kill())
	} else {
		check(t, first.stopServer())
	}
	s.patch("Deployment/web", replicas(5))
	s.await("Deployment/web", rolledOut(5))
	check(t, second.expectMetric(leading, 1, 1))
	if names := pods.namesOf(watch.Added); len(names) != 5 {
		t.Errorf("5 replicas have taken the pods %q", names)
	}
}
