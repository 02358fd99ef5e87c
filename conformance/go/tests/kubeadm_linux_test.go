package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// The directories are the test's own, and the address is that of its network.
const kubeadmConfiguration = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: box, criSocket: "unix://%[1]s/absent.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
encryptionAlgorithm: ECDSA-P256
certificatesDir: %[1]s/pki
etcd: {local: {dataDir: %[1]s/etcd, extraArgs: [{name: unsafe-no-fsync, value: "true"}]}}
`

func TestTheManifestOfKubeadmStartsCoracleUnchanged(t *testing.T) {
	t.Parallel()
	if !inOwnNetwork(t) {
		return
	}
	root, scratch := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(root, "kubeadm.yaml"), fmt.Appendf(nil, kubeadmConfiguration, root), 0o600))
	for _, phase := range [][2]string{{"certs", "all"}, {"kubeconfig", "super-admin"}, {"etcd", "local"}, {"control-plane", "apiserver"}} {
		kubeadm := filepath.Join(requiredVariable(t, "OLD_KUBERNETES"), "kubeadm")
		output, err := exec.Command(kubeadm, "init", "phase", phase[0], phase[1], "--rootfs", root, "--config=/kubeadm.yaml").CombinedOutput()
		if err != nil {
			t.Fatalf("kubeadm %s: %v: %s", phase, err, output)
		}
	}
	check(t, os.Rename(filepath.Join(root, root, "pki"), filepath.Join(root, "pki")))
	container := func(name string) corev1.Container {
		var pod corev1.Pod
		check(t, yaml.Unmarshal(must(os.ReadFile(filepath.Join(root, "etc/kubernetes/manifests", name+".yaml"))), &pod))
		return pod.Spec.Containers[0]
	}
	etcd, server := container("etcd"), container("kube-apiserver")
	started(t, exec.Command(etcd.Command[0], etcd.Command[1:]...), syscall.SIGKILL)
	config := loadConfig(t, filepath.Join(root, "etc/kubernetes/super-admin.conf"))
	client := kubernetes.NewForConfigOrDie(config)

	// A container that is started again has none of the earlier one's files.
	for range 2 {
		command := exec.Command(linkedAs(t, server.Command[0]), server.Command[1:]...)
		command.Env = append(os.Environ(), "TMPDIR="+scratch)
		running := started(t, command, syscall.SIGTERM)
		if log := awaitLog(t, running, "export KUBECONFIG="); strings.Contains(log, " is ignored") {
			t.Errorf("one of kubeadm's flags has no effect:\n%s", log)
		}
		for _, probe := range []*corev1.Probe{server.StartupProbe, server.LivenessProbe, server.ReadinessProbe} {
			kubelet := rest.AnonymousClientConfig(config)
			kubelet.Host = fmt.Sprintf("https://%s:%d", probe.HTTPGet.Host, server.Ports[0].ContainerPort)
			expectParts(t, exchangeWith(t, kubelet, "GET", probe.HTTPGet.Path), " 200 ")
		}
		if checks := exchangeWith(t, config, "GET", "/readyz?verbose"); strings.Contains(checks, "[-]") {
			t.Errorf("a check fails: %s", checks)
		}
		expectParts(t, userOn(t, config), "kubernetes-super-admin")
		slice := must(client.DiscoveryV1().EndpointSlices("default").Get(deadline(t), "kubernetes", metav1.GetOptions{}))
		expectParts(t, fmt.Sprint(slice.Endpoints[0].Addresses, *slice.Ports[0].Port), "[192.0.2.1] 6443")
		trust := must(client.CoreV1().ConfigMaps("kube-system").Get(deadline(t), "extension-apiserver-authentication", metav1.GetOptions{}))
		for key, file := range map[string]string{"client-ca-file": "ca.crt", "requestheader-client-ca-file": "front-proxy-ca.crt"} {
			if trust.Data[key] != string(must(os.ReadFile(filepath.Join(root, "pki", file)))) {
				t.Errorf("backends are told to trust more than %s: %s", file, trust.Data[key])
			}
		}
		if state, left := running.Stop(), must(os.ReadDir(scratch)); !state.Success() || len(left) > 0 {
			t.Errorf("the server ends with %v, and leaves %v", state, left)
		}
	}
}
