package tests

import (
	"crypto/tls"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func TestTheAdvertisedAddressFollowsTheNetwork(t *testing.T) {
	t.Parallel()
	if !inOwnNetwork(t) {
		return
	}
	ip := func(lines ...string) {
		command := exec.Command("ip", "-batch", "-")
		command.Stdin = strings.NewReader(strings.Join(lines, "\n"))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v: %s", lines, err, output)
		}
	}
	ip("address delete 192.0.2.1/24 dev lo", "link add cni0 type veth peer lan", "link set cni0 up", "link set lan up", "address add 10.244.0.1/24 dev cni0")
	server := launch(t, "--bind-address=0.0.0.0")
	client := kubernetes.NewForConfigOrDie(server.config())
	endpoints := func() string {
		slice, err := client.DiscoveryV1().EndpointSlices("default").Get(deadline(t), "kubernetes", metav1.GetOptions{})
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(slice.Endpoints[0].Addresses)
	}
	expect := func(address string) {
		t.Helper()
		awaitState(t, "["+address+"]", endpoints)
		waitUntil(t, "the certificate names "+address, func() bool {
			return must(server.presented(&tls.Config{}))[0].VerifyHostname(address) == nil
		})
		config := server.config()
		config.Host = strings.Replace(config.Host, "127.0.0.1", address, 1)
		expectParts(t, userOn(t, config), "coracle-admin in")
		expectParts(t, coracleSays(t, 0, "token", "create", "--data-dir", server.directory), "server: "+config.Host)
	}
	expectParts(t, endpoints(), "not found")
	ip("address add 198.51.100.7/24 dev lan")
	expect("198.51.100.7")
	ip("address add 203.0.113.7/24 dev lan", "route add default via 203.0.113.1")
	expect("203.0.113.7")
	expectParts(t, string(server.get("/api/v1/namespaces/default/endpoints/kubernetes")), `"203.0.113.7"`)
}
