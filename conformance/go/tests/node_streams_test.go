// Logs, commands and port-forwards, with clients that speak one protocol each and cannot fall back.

package tests

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	exits "k8s.io/client-go/util/exec"
)

const largeCopy = 64 << 20

var transports = []string{"websocket", "spdy"}

func (n *mockNode) url(below string) *url.URL {
	return must(url.Parse(n.config.Host + n.path("pods/web/"+below)))
}

// stream runs an exec or attach such as "exec?command=cat", with the streams that the options have.
func (n *mockNode) stream(ctx context.Context, transport, request string, options remotecommand.StreamOptions) error {
	target := n.url(fmt.Sprintf("%s&stdin=%t&stdout=%t&stderr=%t&tty=%t", request, options.Stdin != nil, options.Stdout != nil, options.Stderr != nil, options.Tty))
	executor := must(remotecommand.NewSPDYExecutor(n.config, http.MethodPost, target))
	switch transport {
	case "websocket":
		executor = must(remotecommand.NewWebSocketExecutor(n.config, http.MethodGet, target.String()))
	case "old websocket":
		executor = must(remotecommand.NewWebSocketExecutorForProtocols(n.config, http.MethodGet, target.String(), "v4.channel.k8s.io"))
	}
	return executor.StreamWithContext(ctx, options)
}

// forward gives the local address that leads to port 80, and the forwarder's outcome. If that fails at once, there is no address.
func (n *mockNode) forward(ctx context.Context, transport string) (string, <-chan error) {
	var dialer httpstream.Dialer = must(portforward.NewSPDYOverWebsocketDialer(n.url("portforward"), n.config))
	if transport == "spdy" {
		roundTripper, upgrader, err := spdy.RoundTripperFor(n.config)
		check(n.t, err)
		dialer = spdy.NewDialer(upgrader, &http.Client{Transport: roundTripper}, http.MethodPost, n.url("portforward"))
	}
	ready, ended, outcome := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	forwarder := must(portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{":80"}, ctx.Done(), ready, nil, nil))
	go func() { outcome <- forwarder.ForwardPorts(); close(ended) }()
	select {
	case <-ready:
		return fmt.Sprint("127.0.0.1:", must(forwarder.GetPorts())[0].Local), outcome
	case <-ended:
		return "", outcome
	}
}

func dialWebSocket(t *testing.T, config *rest.Config, path string, protocols ...string) *websocket.Conn {
	t.Helper()
	dialer := websocket.Dialer{TLSClientConfig: must(rest.TLSConfigFor(config)), Subprotocols: protocols}
	socket, response, err := dialer.DialContext(deadline(t), "wss"+strings.TrimPrefix(config.Host, "https")+path, http.Header{"Origin": {config.Host}})
	if err != nil {
		t.Fatalf("%s: %v: %v", path, err, response)
	}
	t.Cleanup(func() { _ = socket.Close() })
	limit, _ := deadline(t).Deadline()
	check(t, socket.SetReadDeadline(limit))
	return socket
}

// transcript gives each message as its type and text, and then how the socket ended.
func transcript(socket *websocket.Conn) (text string) {
	for {
		kind, message, err := socket.ReadMessage()
		if err != nil {
			return text + err.Error()
		}
		text += fmt.Sprintf("%d %q, ", kind, message)
	}
}

func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func digest(content io.Reader) string {
	hash := sha256.New()
	size := must(io.Copy(hash, content))
	return fmt.Sprintf("%d bytes, %x", size, hash.Sum(nil))
}

type sizeQueue chan *remotecommand.TerminalSize

func (q sizeQueue) Next() *remotecommand.TerminalSize { return <-q }

func TestLogsComeFromTheKubelet(t *testing.T) {
	t.Parallel()
	n := startNode(t, startServer(t), "127.0.0.1")
	log := n.path("pods/web/log")
	expectText(t, answerTo(t, n.config, log+"?previous&timestamps=1&tailLines=0&limitBytes=9&sinceTime=2020-01-01T01:00:00%2B01:00&other=1"),
		"200 web/app limitBytes=9&previous=true&sinceTime=2020-01-01T00%3A00%3A00Z&tailLines=0&timestamps=true\n")
	for code, message := range map[int]string{
		400: `"no log\n"`,
		401: `"the server has asked for the client to provide credentials ( pods/log web)"`,
		403: `"no log\n ( pods/log web)"`,
		404: `"the server could not find the requested resource ( pods/log web)"`,
		500: `"Internal error occurred: no log\n"`,
	} {
		expectText(t, answerTo(t, n.config, fmt.Sprint(log, "?limitBytes=", code)), fmt.Sprint(code, " {"), `"message":`+message)
	}
	followed := sendRaw(t, n.config, http.MethodGet, log+"?follow=true&sinceSeconds=3", nil)
	expectText(t, followed.Header.Get("Content-Type")+" "+must(bufio.NewReader(followed.Body).ReadString('\n')), "text/plain web/app follow=true&sinceSeconds=3")
	check(t, followed.Body.Close())

	expectText(t, transcript(dialWebSocket(t, n.config, log)), `2 "", 2 "web/app \n", websocket: close 1000`)
	expectText(t, transcript(dialWebSocket(t, n.config, log, "other", "base64.binary.k8s.io")), `1 "", 1 "d2ViL2FwcCAK", websocket: close 1000`)
}

func TestCommandsRunOverEachProtocol(t *testing.T) {
	t.Parallel()
	n := startNode(t, startServer(t), "127.0.0.1")
	for _, transport := range append(transports, "old websocket") {
		var out, errOut bytes.Buffer
		run := func(request string, options remotecommand.StreamOptions) error {
			out.Reset()
			options.Stdout = &out
			return n.stream(deadline(t), transport, request, options)
		}
		check(t, run("exec?command=echo&command=a+b%26c&command=&command=%C3%A9", remotecommand.StreamOptions{Stderr: &errOut}))
		expectText(t, out.String()+errOut.String(), `["a b&c" "" "é"]to stderr`)
		var exit exits.CodeExitError
		if err := run("exec?command=exit&command=42", remotecommand.StreamOptions{}); !errors.As(err, &exit) || exit.Code != 42 {
			t.Errorf("%s: the exit code is lost: %v", transport, err)
		}
		expectText(t, fmt.Sprint(run("exec?command=missing", remotecommand.StreamOptions{})), "executable file not found")
		sizes := make(sizeQueue, 2)
		sizes <- &remotecommand.TerminalSize{Width: 80, Height: 24}
		sizes <- &remotecommand.TerminalSize{Width: 100, Height: 50}
		close(sizes)
		check(t, run("exec?command=sizes", remotecommand.StreamOptions{Tty: true, Stderr: io.Discard, TerminalSizeQueue: sizes}))
		expectText(t, out.String(), "{80 24} {100 50}")
		if transport == "old websocket" {
			// It cannot end a command's input.
			continue
		}
		check(t, run("attach?container=app", remotecommand.StreamOptions{Stdin: strings.NewReader("input")}))
		expectText(t, out.String(), "attached input")
		expectText(t, fmt.Sprint(n.stream(deadline(t), transport, "exec?command=cat", remotecommand.StreamOptions{})), "unable to upgrade connection: you must specify at least 1 of")

		echoed, writer := io.Pipe()
		go func() {
			writer.CloseWithError(n.stream(deadline(t), transport, "exec?command=cat", remotecommand.StreamOptions{Stdin: noise(largeCopy), Stdout: writer}))
		}()
		expectText(t, digest(echoed), digest(noise(largeCopy)))
	}
}

func TestPortsAreForwardedOverEachProtocol(t *testing.T) {
	t.Parallel()
	n := startNode(t, startServer(t), "127.0.0.1")
	for _, transport := range transports {
		address, outcome := n.forward(deadline(t), transport)
		if address == "" {
			t.Fatal(transport, <-outcome)
		}
		for _, size := range []int64{1, 8 << 20} {
			connection := must(net.Dial("tcp", address)).(*net.TCPConn)
			go func() { _, _ = io.Copy(connection, noise(size)); _ = connection.CloseWrite() }()
			expectText(t, digest(connection), digest(io.MultiReader(strings.NewReader("80\n"), noise(size))))
			check(t, connection.Close())
		}
	}
	// In the oldest protocol the query names the ports, and each has two channels that begin with its number.
	old := dialWebSocket(t, n.config, n.path("pods/web/portforward?ports=81"), "v4.channel.k8s.io")
	for _, want := range []string{"\x00Q\x00", "\x01Q\x00", "\x0081\n"} {
		_, message, err := old.ReadMessage()
		check(t, err)
		expectText(t, string(message), want)
	}
}

func TestKubectlReachesAPod(t *testing.T) {
	t.Parallel()
	server := launch(t)
	n, directory := startNode(t, server.config(), "127.0.0.1"), t.TempDir()
	kubectl := func(arguments ...string) *exec.Cmd {
		// At this verbosity kubectl says so if it falls back to SPDY.
		common := []string{"--kubeconfig", server.kubeconfig(), "--cache-dir", directory, "-n", n.namespace, "-v=4"}
		return exec.CommandContext(deadline(t), "kubectl", append(common, arguments...)...)
	}
	outcome := func(arguments ...string) string {
		output, err := kubectl(arguments...).CombinedOutput()
		expectText(t, string(output), "!fallback")
		return fmt.Sprintf("%s%v", output, err)
	}
	expectText(t, outcome("logs", "web", "--tail=3"), "web/app tailLines=3\n<nil>")
	expectText(t, outcome("exec", "web", "--", "exit", "3"), "exit status 3")

	original, copied := filepath.Join(directory, "original"), filepath.Join(directory, "copied")
	check(t, os.WriteFile(original, must(io.ReadAll(noise(largeCopy))), 0o600))
	expectText(t, outcome("cp", original, "web:data")+outcome("cp", "web:data", copied), "!exit status")
	expectText(t, digest(bytes.NewReader(must(os.ReadFile(copied)))), digest(noise(largeCopy)))

	forwarder := kubectl("port-forward", "--address=127.0.0.1", "web", ":8080")
	announcement := bufio.NewReader(must(forwarder.StdoutPipe()))
	check(t, forwarder.Start())
	defer func() { _ = forwarder.Process.Kill(); _ = forwarder.Wait() }()
	connection := must(net.Dial("tcp", regexp.MustCompile(`127[\d.:]+`).FindString(must(announcement.ReadString('\n')))))
	defer connection.Close()
	expectText(t, must(bufio.NewReader(connection).ReadString('\n')), "8080")
}

// dawdler takes long enough over a download for the client to send several pings meanwhile.
type dawdler struct{ taken int }

func (d *dawdler) Write(piece []byte) (int, error) {
	time.Sleep(time.Duration(len(piece)) * time.Second / (1 << 20))
	d.taken += len(piece)
	return len(piece), nil
}

func TestASlowReaderGetsTheEndOfADownload(t *testing.T) {
	t.Parallel()
	n, archive := startNode(t, launch(t).config(), "127.0.0.1"), make([]byte, 14<<20)
	n.archive.Store(&archive)
	var downloads sync.WaitGroup
	for _, transport := range transports {
		downloads.Add(1)
		go func() {
			defer downloads.Done()
			var reader dawdler
			err := n.stream(deadline(t), transport, "exec?command=tar&command=c", remotecommand.StreamOptions{Stdout: &reader})
			expectText(t, fmt.Sprint(transport, " ", reader.taken, err), fmt.Sprint(len(archive), nil))
		}()
	}
	downloads.Wait()
}
