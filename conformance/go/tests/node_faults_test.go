// Kubelets that fail, clients that leave, and the limits and certificates on the way to a node.

package tests

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
	authorization "k8s.io/api/authorization/v1"
	rbac "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// openEverything starts a stream of each kind. Each function waits for the end of its stream, and says what that was.
func (n *mockNode) openEverything(ctx context.Context) map[string]func() string {
	t, ends, follow := n.t, map[string]func() string{}, n.path("pods/web/log?follow=true")
	for _, protocol := range []string{"h2", "http/1.1"} {
		config := rest.CopyConfig(n.config)
		// HTTP/2 is the default, and shares the connection that the test has anyway.
		if protocol != "h2" {
			config.NextProtos = []string{protocol}
		}
		request := must(http.NewRequestWithContext(ctx, http.MethodGet, config.Host+follow, nil))
		lines := bufio.NewReader(must(must(rest.HTTPClientFor(config)).Do(request)).Body)
		must(lines.ReadString('\n'))
		ends["log over "+protocol] = func() string { _, err := io.ReadAll(lines); return fmt.Sprint(err) }
	}
	socket := dialWebSocket(t, n.config, follow)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	ends["log over websocket"] = func() string { return transcript(socket) }
	for _, transport := range append(transports, "old websocket") {
		output, writer := io.Pipe()
		go func() {
			writer.CloseWithError(n.stream(ctx, transport, "exec?command=tick", remotecommand.StreamOptions{Stdout: writer}))
		}()
		must(output.Read(make([]byte, 1)))
		outcome := make(chan error, 1)
		go func() { _, err := io.Copy(io.Discard, output); outcome <- err }()
		ends["exec over "+transport] = func() string { return fmt.Sprint(<-outcome) }
	}
	for _, transport := range transports {
		_, outcome := n.forward(ctx, transport)
		ends["port-forward over "+transport] = func() string { return fmt.Sprint(<-outcome) }
	}
	n.awaitOpen(len(ends))
	return ends
}

// awaitOpen waits until the server's metrics and the kubelet both count this many streams.
func (n *mockNode) awaitOpen(want int) {
	n.t.Helper()
	gauge := regexp.MustCompile(`(?m)^apiserver_longrunning_requests\{.*verb="CONNECT".* (\d+)$`)
	awaitState(n.t, fmt.Sprintf("<%d counted, %d at the kubelet>", want, want), func() string {
		counted, connected := 0, 0
		for _, match := range gauge.FindAllStringSubmatch(answerTo(n.t, n.config, "/metrics"), -1) {
			var value int
			must(fmt.Sscan(match[1], &value))
			counted += value
		}
		for range n.connections.Range {
			connected++
		}
		return fmt.Sprintf("<%d counted, %d at the kubelet>", counted, connected)
	})
}

func (p *process) sockets() (count int) {
	for _, descriptor := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.pid))) {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

func expectFailures(t *testing.T, ends map[string]func() string, cause string) {
	t.Helper()
	for name, end := range ends {
		got := name + ": " + end()
		expectText(t, got, "!<nil>", "!close 1000", "!deadline")
		if name == "exec over websocket" || name == "exec over spdy" {
			expectText(t, got, cause)
		}
	}
}

func TestABrokenStreamIsAnErrorAndLeavesNothingOpen(t *testing.T) {
	t.Parallel()
	server := launch(t)
	n := startNode(t, server.config(), "127.0.0.1")
	before := server.sockets()
	expectNothingOpen := func() {
		t.Helper()
		n.awaitOpen(0)
		awaitState(t, "<0 more>", func() string { return fmt.Sprintf("<%d more>", max(0, server.sockets()-before)) })
	}

	ctx, leave := context.WithCancel(deadline(t))
	n.openEverything(ctx)
	leave()
	expectNothingOpen()

	ctx, leave = context.WithCancel(deadline(t))
	ends := n.openEverything(ctx)
	n.cut()
	expectFailures(t, ends, "the connection to the kubelet ended before the command did")
	leave()
	expectNothingOpen()

	n.stop()
	expectText(t, answerTo(t, n.config, n.path("pods/web/log")), "500 ", "dial tcp 127.0.0.1:", "refused")
	for _, transport := range transports {
		err := n.stream(deadline(t), transport, "exec?command=echo", remotecommand.StreamOptions{Stdout: io.Discard})
		_, outcome := n.forward(deadline(t), transport)
		expectText(t, fmt.Sprint(err), "error dialing backend", "refused")
		expectText(t, fmt.Sprint(<-outcome), "error dialing backend", "refused")
	}
	expectNothingOpen()
}

// unread counts what is taken of an endless input.
type unread struct{ taken atomic.Int64 }

func (u *unread) Read(buffer []byte) (int, error) {
	u.taken.Add(int64(len(buffer)))
	return len(buffer), nil
}

func TestInputThatNobodyReadsHoldsItsSenderBack(t *testing.T) {
	t.Parallel()
	server := launch(t)
	n := startNode(t, server.config(), "127.0.0.1")
	before := server.sockets()
	for _, transport := range transports {
		// The client reaches the server through a relay, so that it can be made to vanish.
		relay, vanish := must(net.Listen("tcp", "127.0.0.1:0")), make(chan func(), 1)
		go func() {
			client, upstream := must(relay.Accept()), must(net.Dial("tcp", strings.TrimPrefix(n.config.Host, "https://")))
			vanish <- func() { _, _, _ = upstream.Close(), client.Close(), relay.Close() }
			go func() { _, _ = io.Copy(client, upstream) }()
			_, _ = io.Copy(upstream, client)
		}()
		remote, input := &mockNode{config: rest.CopyConfig(n.config), namespace: n.namespace}, &unread{}
		remote.config.Host = "https://" + relay.Addr().String()
		go func() {
			_ = remote.stream(t.Context(), transport, "exec?command=sleep", remotecommand.StreamOptions{Stdin: input})
		}()
		var last, unchanged int64
		awaitState(t, "stalled=true", func() string {
			if taken := input.taken.Load(); taken != last || taken == 0 {
				last, unchanged = taken, 0
			}
			unchanged++
			return fmt.Sprintf("stalled=%t after %d bytes", unchanged > 10, last)
		})
		if last > 2*largeCopy {
			t.Errorf("%s: %d bytes are taken, and nobody reads them", transport, last)
		}
		(<-vanish)()
	}
	awaitState(t, "<0 more>", func() string { return fmt.Sprintf("<%d more>", max(0, server.sockets()-before)) })
}

func TestNonsenseOnAStreamGetsAnAnswer(t *testing.T) {
	t.Parallel()
	n := startNode(t, launch(t).config(), "127.0.0.1")
	socket := dialWebSocket(t, n.config, n.path("pods/web/exec?command=cat&stdin=1&stdout=1"), "v5.channel.k8s.io")
	for _, message := range []string{"", "\x09ignored", "\x04no terminal", "\xff\x09", "\xff"} {
		check(t, socket.WriteMessage(websocket.BinaryMessage, []byte(message)))
	}
	expectText(t, transcript(socket), "a close signal must name one channel")

	n.routes.HandleFunc("/exec/{namespace}/web/app", func(w http.ResponseWriter, _ *http.Request) {
		connection, _, err := http.NewResponseController(w).Hijack()
		check(t, err)
		defer connection.Close()
		fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n",
			"X-Stream-Protocol-Version: v4.channel.k8s.io\r\n\r\n", strings.Repeat("\xff", 100))
		_, _ = io.Copy(io.Discard, connection)
	})
	err := n.stream(deadline(t), "websocket", "exec?command=echo", remotecommand.StreamOptions{Stdout: io.Discard})
	expectText(t, fmt.Sprint(err), "a SPDY control frame is too large, or of another version")

	plain := rest.CopyConfig(n.config)
	plain.NextProtos = []string{"http/1.1"}
	expectText(t, answerTo(t, plain, n.path("pods/web/exec")), "400 ", "Upgrade request required")
	for path, want := range map[string]string{"pods?watch=1": "400 ", "pods/web/log": "400 ", "pods": `200 {"`} {
		expectText(t, answerTo(t, plain, n.path(path), "Connection", "Upgrade", "Upgrade", "websocket"), want)
	}
}

func TestStreamsOutlastTheRequestTimeoutAndEndAtShutdown(t *testing.T) {
	t.Parallel()
	server := launch(t, "--max-requests-inflight=1", "--max-mutating-requests-inflight=1")
	n := startNode(t, server.config(), "127.0.0.1")
	brief := sendRaw(t, n.config, http.MethodGet, n.path("pods/web/log?follow=true&timeout=1ns"), nil)
	expectText(t, must(bufio.NewReader(brief.Body).ReadString('\n')), "web/app")
	check(t, brief.Body.Close())
	ends := n.openEverything(deadline(t))
	expectText(t, answerTo(t, n.config, n.path("pods/web")), "200 ")
	server.restart()
	expectFailures(t, ends, "the API server is shutting down")
}

func TestStreamsAreBoundedAndAuthorized(t *testing.T) {
	t.Parallel()
	admin := launch(t, "--max-streams=1").config()
	n := startNode(t, admin, "127.0.0.1")
	rules := []rbac.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods/log"}, Verbs: []string{"get"}}}
	name := metav1.ObjectMeta{Name: "reader"}
	must(n.client.RbacV1().Roles(n.namespace).Create(deadline(t), &rbac.Role{ObjectMeta: name, Rules: rules}, metav1.CreateOptions{}))
	binding := &rbac.RoleBinding{ObjectMeta: name, RoleRef: rbac.RoleRef{Kind: "Role", Name: "reader"}, Subjects: []rbac.Subject{{Kind: "User", Name: "reader"}}}
	must(n.client.RbacV1().RoleBindings(n.namespace).Create(deadline(t), binding, metav1.CreateOptions{}))
	reader := rest.CopyConfig(admin)
	reader.Impersonate.UserName = "reader"

	log := n.path("pods/web/log")
	expectText(t, answerTo(t, reader, n.path("pods/web/exec")), "403 ", `cannot get resource \"pods/exec\"`)
	expectText(t, answerTo(t, reader, log+"/more"), "404 ")
	followed := sendRaw(t, reader, http.MethodGet, log+"?follow=true", nil)
	expectText(t, followed.Status+answerTo(t, reader, log), "200 OK429 ")
	expectText(t, answerTo(t, admin, log), "200 ")
	check(t, followed.Body.Close())
	awaitState(t, "200 web/app", func() string { return answerTo(t, reader, log) })

	// A kubelet asks this about whoever calls it.
	caller := n.caller.Load().Subject
	may := func(resource, subresource string) bool {
		attributes := &authorization.ResourceAttributes{Verb: "create", Version: "v1", Resource: resource, Subresource: subresource, Name: n.namespace}
		review := &authorization.SubjectAccessReview{Spec: authorization.SubjectAccessReviewSpec{User: caller.CommonName, Groups: caller.Organization, ResourceAttributes: attributes}}
		return must(n.client.AuthorizationV1().SubjectAccessReviews().Create(deadline(t), review, metav1.CreateOptions{})).Status.Allowed
	}
	expectText(t, fmt.Sprint(may("nodes", "proxy"), may("nodes", "stats"), may("nodes", "status"), may("nodes", ""), may("secrets", "")), "true true false false false")
	check(t, n.caller.Load().CheckSignatureFrom(must(cert.ParseCertsPEM(admin.CAData))[0]))
}

func TestFlagsChooseTheWayToTheKubelet(t *testing.T) {
	t.Parallel()
	server := launch(t)
	n := startNode(t, server.config(), "127.0.0.1")
	log, directory := n.path("pods/web/log"), t.TempDir()
	file := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(directory, name), content, 0o600))
		return filepath.Join(directory, name)
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("own-client", nil, nil)
	check(t, err)
	own := file("own.crt", must(cert.EncodeCertificates(must(cert.ParseCertsPEM(chain))[0])))
	ownKey := file("own.key", must(keyutil.MarshalPrivateKeyToPEM(must(keyutil.ParsePrivateKeyPEM(key)))))

	server.restart("--kubelet-certificate-authority", file("kubelet.crt", must(cert.EncodeCertificates(n.server.Certificate()))),
		"--kubelet-client-certificate", own, "--kubelet-client-key", ownKey)
	expectText(t, answerTo(t, n.config, log)+n.caller.Load().Subject.CommonName, "200 web/app \nown-client")
	server.restart("--kubelet-certificate-authority", own)
	expectText(t, answerTo(t, n.config, log), "500 ", "failed to verify certificate")
	expectText(t, answerTo(t, n.config, log+"?insecureSkipTLSVerifyBackend=true"), "200 ")
	server.restart("--kubelet-preferred-address-types=ExternalIP,Hostname")
	expectText(t, answerTo(t, n.config, log), "no preferred addresses found; known addresses: [{InternalIP 127.0.0.1}]")

	// It accepts connections, and never speaks.
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	server.restart("--kubelet-timeout=100ms", fmt.Sprint("--kubelet-port=", silent.Addr().(*net.TCPAddr).Port))
	node := must(n.client.CoreV1().Nodes().Get(deadline(t), n.namespace, metav1.GetOptions{}))
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = 0
	must(n.client.CoreV1().Nodes().UpdateStatus(deadline(t), node, metav1.UpdateOptions{}))
	expectText(t, answerTo(t, n.config, log), "500 ", fmt.Sprintf("dial tcp %s: timed out", silent.Addr()))
}
