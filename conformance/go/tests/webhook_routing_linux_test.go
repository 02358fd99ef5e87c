// Reaching a webhook through its Service. Endpoints cannot be on loopback, so this runs in a network namespace.

package tests

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"k8s.io/client-go/util/cert"
)

// inOwnNetwork is true in a copy of the test that has a network to itself, in which all of 192.0.2.0/24 is local.
// Elsewhere it runs that copy.
func inOwnNetwork(t *testing.T) bool {
	const marker = "CORACLE_TEST_OWN_NETWORK"
	if os.Getenv(marker) != "" {
		if interfaces := must(net.InterfaceAddrs()); len(interfaces) > 0 {
			t.Fatalf("this is not a new network: it has %v", interfaces)
		}
		check(t, exec.Command("ip", "link", "set", "lo", "up").Run())
		check(t, exec.Command("ip", "address", "add", "192.0.2.1/24", "dev", "lo").Run())
		return true
	}
	command := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	command.Env = append(os.Environ(), marker+"=1", "CORACLE_KUBECONFIG=", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if output, err := command.CombinedOutput(); command.Process == nil {
		t.Skipf("this machine does not let users make network namespaces: %v", err)
	} else if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func TestAWebhookIsReachedThroughItsService(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	const serviceRange = "--service-cluster-ip-range=192.0.2.0/25"
	server := launch(t, serviceRange)
	r := newHookRig(t, server.config())
	chain, key, err := cert.GenerateSelfSignedCertKey("hook."+r.namespace+".svc", nil, nil)
	check(t, err)
	for _, address := range []string{"192.0.2.10:443", "192.0.2.200:8443", "192.0.2.201:8443"} {
		listener := must(tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(chain, key))}}))
		t.Cleanup(func() { check(t, listener.Close()) })
		go func() { _ = http.Serve(listener, r) }()
	}
	r.handle("routed", func(c *hookCall) {
		c.patch(fmt.Sprintf(`[{op: add, path: /data, value: {at: "%v"}}]`, c.http.Context().Value(http.LocalAddrContextKey)))
	})
	r.expect("POST CORE/services", `{metadata: {name: hook}, spec: {clusterIP: 192.0.2.10, ports: [{name: other, port: 80}, {name: tls, port: 443}]}}`, 201, `{}`)
	r.install("Mutating", "a", `{name: routed, clientConfig: {service: {namespace: NS, name: hook, path: /routed}, caBundle: "`+
		base64.StdEncoding.EncodeToString(chain)+`"}}`)
	r.expect(dryConfigMap, `{metadata: {name: a}}`, 201, `{data: {at: "192.0.2.10:443"}}`)

	server.restart(serviceRange, "--enable-aggregator-routing")
	r.client.CloseIdleConnections()
	r.expect(dryConfigMap, `{metadata: {name: a}}`, 500, `{message: 'Internal error occurred: failed calling webhook "routed.example.com":
		failed to call webhook: Post "https://hook.NS.svc:443/routed?timeout=10s": no endpoints available for service "hook"'}`)
	for _, order := range [][2]string{{"192.0.2.200", "192.0.2.201"}, {"192.0.2.201", "192.0.2.200"}} {
		r.send("PATCH /apis/discovery.k8s.io/v1/namespaces/NS/endpointslices/hook?fieldManager=test apply-patch+yaml", fmt.Sprintf(
			`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: hook, labels: {kubernetes.io/service-name: hook}},
			addressType: IPv4, ports: [{name: other, port: 8080}, {name: tls, port: 8443}],
			endpoints: [{addresses: [%s]}, {addresses: [%s], conditions: {ready: false}}]}`, order[0], order[1]))
		for range 5 {
			r.expect(dryConfigMap, `{metadata: {name: a}}`, 201, `{data: {at: "`+order[0]+`:8443"}}`)
		}
	}
}
