// The proxy subresources. They refuse loopback, so these tests run in a network namespace that leads nowhere.

package tests

import (
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const podAddress = "10.244.0.2"

// isolated is true inside the namespace. Outside, it runs the test again in one and is false.
func isolated(t *testing.T) bool {
	if os.Getenv("CORACLE_ISOLATED") == "" {
		t.Parallel()
		again := exec.CommandContext(t.Context(), must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), "CORACLE_ISOLATED=1", "CORACLE_KUBECONFIG=")
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
			t.Errorf("in a network namespace: %v\n%s", err, output)
		}
		return false
	}
	socket := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
	defer unix.Close(socket)
	up, address := must(unix.NewIfreq("lo")), must(unix.NewIfreq("lo:pod"))
	up.SetUint16(unix.IFF_UP)
	check(t, address.SetInet4Addr(net.ParseIP(podAddress).To4()))
	check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, up))
	check(t, unix.IoctlIfreq(socket, unix.SIOCSIFADDR, address))
	return true
}

func describeRequest(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	if websocket.IsWebSocketUpgrade(r) {
		socket := must((&websocket.Upgrader{Subprotocols: []string{"chat"}}).Upgrade(w, r, nil))
		defer socket.Close()
		_, message, _ := socket.ReadMessage()
		_ = socket.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, "%s %s", r.URL.RequestURI(), message))
		return
	}
	certified := r.TLS != nil && len(r.TLS.PeerCertificates) > 0
	fmt.Fprintf(w, "%s %s tls=%t body=%s certified=%t %v", r.Method, r.URL.RequestURI(), r.TLS != nil, must(io.ReadAll(r.Body)), certified, r.Header)
}

func servePod(t *testing.T, start func(*httptest.Server), handler http.Handler) int32 {
	server := &httptest.Server{Listener: must(net.Listen("tcp", podAddress+":0")), Config: &http.Server{Handler: handler}}
	start(server)
	t.Cleanup(server.Close)
	return int32(server.Listener.Addr().(*net.TCPAddr).Port)
}

func (n *mockNode) addService(name, pod string, port int32) {
	core, object := n.client.CoreV1(), metav1.ObjectMeta{Name: name}
	spec := corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "web", Port: 80}}}
	must(core.Services(n.namespace).Create(deadline(n.t), &corev1.Service{ObjectMeta: object, Spec: spec}, metav1.CreateOptions{}))
	object.Labels = map[string]string{discoveryv1.LabelServiceName: name}
	target := &corev1.ObjectReference{Kind: "Pod", Namespace: n.namespace, Name: pod}
	slice := &discoveryv1.EndpointSlice{ObjectMeta: object, AddressType: discoveryv1.AddressTypeIPv4}
	slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{podAddress}, TargetRef: target}}
	slice.Ports = []discoveryv1.EndpointPort{{Name: new("web"), Port: &port}}
	must(n.client.DiscoveryV1().EndpointSlices(n.namespace).Create(deadline(n.t), slice, metav1.CreateOptions{}))
}

func TestProxiesReachPodsServicesAndNodes(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := startNode(t, startServer(t), podAddress)
	n.routes.HandleFunc("/", describeRequest)
	routes := http.NewServeMux()
	routes.HandleFunc("/", describeRequest)
	plain, secure := servePod(t, (*httptest.Server).Start, routes), servePod(t, (*httptest.Server).StartTLS, routes)
	n.addPod("site", podAddress, corev1.ContainerPort{ContainerPort: plain})
	n.addService("site", "site", plain)
	// It follows no redirect.
	send := func(method, path, body string, headers ...string) string {
		request := must(http.NewRequestWithContext(deadline(t), method, n.config.Host+path, strings.NewReader(body)))
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		response := must(must(rest.TransportFor(n.config)).RoundTrip(request))
		defer response.Body.Close()
		return fmt.Sprintf("%d %s %v", response.StatusCode, must(io.ReadAll(response.Body)), response.Header)
	}

	node := "/api/v1/nodes/" + n.namespace
	for target, tls := range map[string]bool{
		n.path("pods/site"): false, n.path(fmt.Sprint("pods/https:site:", secure)): true,
		n.path("services/site:80"): false, n.path("services/http:site:web"): false,
		node: true, fmt.Sprint(node, ":", plain): false,
	} {
		for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
			expectText(t, send(method, target+"/proxy", "text"), fmt.Sprintf("200 %s / tls=%t body=text", method, tls))
		}
		expectText(t, send("GET", target+"/proxy/a//b%20c%FF/../d%3F/?x=%2F&timeout=soon", "", "Authorization", "Bearer secret", "X-Other", "kept",
			"Impersonate-User", "someone", "Impersonate-Group", "system:masters"),
			"200 GET /a/d%3F/?x=%2F&timeout=soon ", "X-Other:[kept]", "!secret", "!Impersonate", "!Access-Control")
		expectText(t, send("GET", target+"/proxy/a%20b/", ""), "X-Forwarded-Uri:["+target+"/proxy/a%20b/]")
		expectText(t, send("HEAD", target+"/proxy/", ""), "200  map[", "Content-Length:[", "!Content-Length:[0]")
		expectText(t, send("GET", target+"/proxy?a=b", ""), "301 ", "Location:["+target+"/proxy/?a=b]")
		socket := dialWebSocket(t, n.config, target+"/proxy/talk", "chat")
		check(t, socket.WriteMessage(websocket.TextMessage, []byte("hello")))
		expectText(t, socket.Subprotocol()+transcript(socket), `chat1 "/talk hello"`)
	}
	expectText(t, send("GET", n.path("pods/site:1/proxy/"), ""), "503 ", "error trying to reach service: dial tcp "+podAddress+":1")

	root := n.path("pods/site/proxy")
	routes.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.FormValue("to"))
		w.WriteHeader(http.StatusFound)
	})
	routes.HandleFunc("/page", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		out := io.Writer(w)
		if r.FormValue("gzip") == "true" {
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			out = packer
		}
		fmt.Fprintf(out, `<a title="/t" href="%[1]s">/x</a><!-- <a href="/c"> --><script src="%[1]s">'<a href="/s">'</script><img src="%[1]s"/>`, r.FormValue("to"))
	})
	for link, want := range map[string]string{
		"/": root + "/", "/a/../b/?q=/": root + "/b/?q=/", "relative": "relative", root + "/a": root + "/a",
		"http://elsewhere.example/a":                     "http://elsewhere.example/a",
		fmt.Sprintf("http://%s:%d/a", podAddress, plain): root + "/a",
		n.config.Host + "/a":                             n.config.Host + root + "/a",
	} {
		expectText(t, send("GET", root+"/redirect?to="+link, ""), "302 ", "Location:["+want+"]")
		page := fmt.Sprintf(`<a title="/t" href="%[1]s">/x</a><!-- <a href="/c"> --><script src="%[1]s">'<a href="/s">'</script><img src="%[1]s"/>`, want)
		expectText(t, send("GET", root+"/page?to="+link, ""), page)
		expectText(t, send("GET", root+"/page?gzip=true&to="+link, ""), page)
	}
}

func TestProxiesRefuseLocalAddressesAndKeepTheCertificateForKubelets(t *testing.T) {
	if !isolated(t) {
		return
	}
	// Only then can a pod have an IPv4-mapped address.
	config := launch(t, "--feature-gates=StrictIPCIDRValidation=false").config()
	local := startNode(t, config, "127.0.0.1")
	port := int32(local.server.Listener.Addr().(*net.TCPAddr).Port)
	local.routes.HandleFunc("/", func(http.ResponseWriter, *http.Request) { t.Error("a refused target is dialled") })
	nodes := local.client.CoreV1().Nodes()
	for i, ip := range []string{"", "127.0.0.1", "127.8.8.8", "0.0.0.0", "169.254.7.7", "224.0.0.1", "255.255.255.255", "::1", "::", "::ffff:127.0.0.1", "fe80::1", "ff02::1", "localhost"} {
		if ip != "localhost" {
			local.addPod(fmt.Sprint("p", i), ip)
			expectText(t, ip+" "+answerTo(t, config, local.path(fmt.Sprintf("pods/https:p%d:%d/proxy/", i, port))), " 400 ", "address not allowed")
		}
		if ip != "" {
			node := must(nodes.Get(deadline(t), local.namespace, metav1.GetOptions{}))
			node.Status.Addresses[0].Address = ip
			must(nodes.UpdateStatus(deadline(t), node, metav1.UpdateOptions{}))
			expectText(t, ip+" "+answerTo(t, config, "/api/v1/nodes/"+local.namespace+"/proxy/"), " 400 ", "address not allowed")
		}
	}
	// An endpoint counts only if the pod that it names has its address.
	local.addService("borrowed", "web", port)
	expectText(t, answerTo(t, config, local.path("services/borrowed:web/proxy/")), "503 ", `no endpoints available for service \"borrowed\"`)

	n := startNode(t, config, podAddress)
	n.routes.HandleFunc("/", describeRequest)
	n.addPod("site", podAddress)
	node := "/api/v1/nodes/" + n.namespace + "/proxy/"
	expectText(t, answerTo(t, config, node), "certified=true")
	expectText(t, answerTo(t, config, n.path(fmt.Sprintf("pods/https:site:%d/proxy/", n.server.Listener.Addr().(*net.TCPAddr).Port))), "certified=false")
	// `get` on nodes/proxy must not be enough to run a command.
	socket := dialWebSocket(t, config, node+"run?command=echo", "chat")
	check(t, socket.WriteMessage(websocket.TextMessage, []byte("hello")))
	expectText(t, transcript(socket), `"/run hello"`)
}
