// A mock kubelet, built on the streaming libraries of the real one. Its commands are functions.

package tests

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	forwarding "k8s.io/cri-streaming/pkg/streaming/portforward"
	commands "k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/utils/exec"
)

// mockNode is a Node with a mock kubelet, and a pod "web" on it with the one container "app".
type mockNode struct {
	t         *testing.T
	config    *rest.Config
	client    kubernetes.Interface
	namespace string
	server    *httptest.Server
	routes    *http.ServeMux
	// The open connections, upgraded ones included.
	connections sync.Map
	// The client certificate of the last request.
	caller  atomic.Pointer[x509.Certificate]
	archive atomic.Pointer[[]byte]
}

type trackingListener struct {
	net.Listener
	open *sync.Map
}

type trackedConnection struct {
	net.Conn
	open *sync.Map
}

func (l trackingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Store(connection, true)
	return trackedConnection{connection, l.open}, nil
}

func (c trackedConnection) Close() error {
	c.open.Delete(c.Conn)
	return c.Conn.Close()
}

func startNode(t *testing.T, config *rest.Config, address string) *mockNode {
	n := &mockNode{t: t, config: config, client: kubernetes.NewForConfigOrDie(config), namespace: newNamespace(t, config), routes: http.NewServeMux()}
	n.addRoutes()
	n.server = &httptest.Server{Listener: trackingListener{must(net.Listen("tcp", address+":0")), &n.connections}}
	n.server.Config = &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		expectText(t, fmt.Sprint(r.Header), "!Authorization", "!Impersonate", "!bearer")
		for _, certificate := range r.TLS.PeerCertificates {
			n.caller.Store(certificate)
		}
		n.routes.ServeHTTP(w, r)
	})}
	n.server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	n.server.StartTLS()
	t.Cleanup(n.stop)

	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.namespace}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(n.server.Listener.Addr().(*net.TCPAddr).Port)
	nodes := n.client.CoreV1().Nodes()
	must(nodes.Create(deadline(t), node, metav1.CreateOptions{}))
	t.Cleanup(func() { check(t, nodes.Delete(context.Background(), node.Name, metav1.DeleteOptions{})) })
	must(n.client.CoreV1().ServiceAccounts(n.namespace).Create(deadline(t), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, metav1.CreateOptions{}))
	n.addPod("web", "")
	return n
}

func (n *mockNode) addPod(name, ip string, ports ...corev1.ContainerPort) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pod.Spec = corev1.PodSpec{NodeName: n.namespace, ServiceAccountName: "web", Containers: []corev1.Container{{Name: "app", Image: "app", Ports: ports}}}
	pods := n.client.CoreV1().Pods(n.namespace)
	pod = must(pods.Create(deadline(n.t), pod, metav1.CreateOptions{}))
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, ip
	must(pods.UpdateStatus(deadline(n.t), pod, metav1.UpdateOptions{}))
}

func (n *mockNode) path(below string) string {
	return "/api/v1/namespaces/" + n.namespace + "/" + below
}

// cut drops every connection without a word, as a crash would.
func (n *mockNode) cut() {
	for connection := range n.connections.Range {
		_ = connection.(net.Conn).Close()
		n.connections.Delete(connection)
	}
}

func (n *mockNode) stop() {
	_ = n.server.Listener.Close()
	n.cut()
}

func (n *mockNode) addRoutes() {
	n.routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		if code, _ := strconv.Atoi(r.FormValue("limitBytes")); code >= 400 {
			http.Error(w, "no log", code)
			return
		}
		fmt.Fprintf(w, "%s/%s %s\n", r.PathValue("pod"), r.PathValue("container"), r.URL.Query().Encode())
		_ = http.NewResponseController(w).Flush()
		if r.FormValue("follow") == "true" {
			<-r.Context().Done()
		}
	})
	n.routes.HandleFunc("/{verb}/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		options, err := commands.NewOptions(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if r.PathValue("verb") == "attach" {
			commands.ServeAttach(w, r, n, "", "", "", options, time.Hour, patience, protocols.SupportedStreamingProtocols)
		} else {
			commands.ServeExec(w, r, n, "", "", "", r.URL.Query()["command"], options, time.Hour, patience, protocols.SupportedStreamingProtocols)
		}
	})
	n.routes.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		forwarding.ServePortForward(w, r, n, "", "", must(forwarding.NewV4Options(r)), time.Hour, patience, forwarding.SupportedProtocols)
	})
}

func (n *mockNode) ExecInContainer(_ context.Context, _, _, _ string, command []string, in io.Reader, out, errOut io.WriteCloser, _ bool, sizes <-chan commands.TerminalSize, _ time.Duration) (err error) {
	switch command[0] {
	case "cat":
		_, err = io.Copy(out, in)
	case "echo":
		fmt.Fprintf(out, "%q", command[1:])
		fmt.Fprint(errOut, "to stderr")
	case "exit", "test":
		code, _ := strconv.Atoi(command[1])
		return exec.CodeExitError{Err: errors.New("exited"), Code: max(code, 1)}
	case "sizes":
		fmt.Fprint(out, <-sizes, <-sizes)
	case "tick":
		for ; err == nil; time.Sleep(20 * time.Millisecond) {
			_, err = fmt.Fprintln(out, "tick")
		}
	case "sleep":
		// It neither reads nor writes.
		<-n.t.Context().Done()
	case "tar":
		if strings.Contains(command[1], "x") {
			archive := must(io.ReadAll(in))
			n.archive.Store(&archive)
		} else {
			_, err = io.Copy(out, struct{ io.Reader }{bytes.NewReader(*n.archive.Load())})
		}
	default:
		return errors.New("executable file not found")
	}
	return err
}

func (n *mockNode) AttachContainer(_ context.Context, _, _, _ string, in io.Reader, out, _ io.WriteCloser, _ bool, _ <-chan commands.TerminalSize) error {
	_, err := io.Copy(out, io.MultiReader(strings.NewReader("attached "), in))
	return err
}

// PortForward names the port in a line, and then echoes.
func (n *mockNode) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	_, err := io.Copy(stream, io.MultiReader(strings.NewReader(fmt.Sprintln(port)), stream))
	return err
}
