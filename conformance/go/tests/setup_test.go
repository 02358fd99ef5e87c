package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSetupCanBeRunAgainAndKeepsItsChoices(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	setup := func(code int, flags ...string) string {
		return coracleSays(t, code, append([]string{"setup", "--root", root}, flags...)...)
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(root, "etc/coracle", name)))) }
	expectParts(t, setup(1), "give --node-name")
	setup(0, "--node-name=one", "--cluster-name=shop-7", "--service-cluster-ip-range=10.7.0.0/24", "--advertise-address=192.0.2.7")
	for flag, want := range map[string]string{
		`--node-name=a" $(b)`:                    "cannot name a node",
		"--cluster-name=a $(b)":                  "--cluster-name",
		"--cluster-cidr=10.0.0.0/8":              "overlap",
		"--cluster-cidr=10.1.0.0/25":             "between a /8 and a /24",
		"--cluster-cidr=fd00::/56":               "one IP family",
		"--service-cluster-ip-range=10.7.0.0/29": "too few",
		"--advertise-address=127.0.0.1":          "pods can reach",
	} {
		expectParts(t, setup(1, flag), want)
	}
	if output := setup(0); strings.Contains(output, "wrote") {
		t.Errorf("a second run changes something:\n%s", output)
	}
	setup(0, "--cni=none")
	expectParts(t, read("setup.env"), "kubelet:one", "--cluster-name=shop-7", "--node-ip=192.0.2.7", "--service-cluster-ip-range=10.7.0.0/24")
	expectParts(t, read("kubelet.yaml"), "- 10.7.0.10\n")
	if networks := must(os.ReadDir(filepath.Join(root, "etc/cni/net.d"))); len(networks) > 0 {
		t.Errorf("%v is left", networks)
	}
}

func TestSetupTakesBothFamiliesAndDropsNoFlagsOfTheStockComponents(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	setup := func(code int, flags ...string) string {
		return coracleSays(t, code, append([]string{"setup", "--root", root, "--node-name=one"}, flags...)...)
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(root, "etc", name)))) }
	pods, services := "--cluster-cidr=10.1.0.0/16,fd00:1::/56", "--service-cluster-ip-range=10.2.0.0/16,fd00:2::/112"
	expectParts(t, setup(1, pods), "one IP family")
	expectParts(t, setup(0, pods, services), "--now coracle coracle-kubelet coracle-proxy\n")
	expectParts(t, read("coracle/setup.env"), "--control-plane", "--bind-address=::", pods, services)
	expectParts(t, read("cni/net.d/90-coracle.conflist"), "10.1.0.0/24", "fd00:1::/64")

	check(t, os.MkdirAll(filepath.Join(root, "etc/default"), 0o755))
	check(t, os.WriteFile(filepath.Join(root, "etc/default/coracle"), []byte("SCHEDULER_FLAGS=--config=/etc/own.yaml\n"), 0o644))
	expectParts(t, setup(1), "SCHEDULER_FLAGS", "--stock-components")
	setup(0, "--stock-components")
	expectParts(t, setup(0), "--now coracle coracle-controller-manager coracle-scheduler coracle-kubelet coracle-proxy\n")
	if environment := read("coracle/setup.env"); strings.Contains(environment, "--control-plane") || !strings.Contains(environment, pods) {
		t.Errorf("the stock components get:\n%s", environment)
	}
}

func TestSetupJoinsWithTheOutputOfTokenCreate(t *testing.T) {
	t.Parallel()
	b, root := setUpBox(t), t.TempDir()
	text := coracleSays(t, 0, "token", "create", "--data-dir", b.directory)
	invitation := savedAs(t, "invitation", strings.ReplaceAll(text, "\n", "\r\n"))
	expectParts(t, coracleSays(t, 1, "setup", "--root", b.root, "--join", invitation), "a cluster of its own")
	for _, wrong := range []string{b.kubeconfig(), savedAs(t, "cut", text[:len(text)/2])} {
		expectParts(t, coracleSays(t, 1, "setup", "--root", root, "--join", wrong), "not the whole output")
	}
	coracleSays(t, 0, "setup", "--root", root, "--join", invitation, "--node-name=two")
	expectParts(t, coracleSays(t, 0, "setup", "--root", root), "--now coracle-kubelet coracle-proxy\n")

	bootstrap := filepath.Join(root, "etc/coracle/bootstrap.kubeconfig")
	expectParts(t, strings.Join((&box{root: root}).commandLine("coracle-kubelet"), " "), "--bootstrap-kubeconfig="+bootstrap)
	expectParts(t, userOn(t, loadConfig(t, bootstrap)), "system:bootstrappers:coracle")
	expectParts(t, must(os.Stat(bootstrap)).Mode().String(), "-rw-------")
	expectParts(t, string(must(os.ReadFile(filepath.Join(root, "etc/coracle/ca.crt")))), string(b.config().CAData))
}
