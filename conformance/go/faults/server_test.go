// A coracle of the test's own.

package faults

import (
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	launcher "coracle.dev/conformance/launch"
)

// All are exempt from priority and fairness. Room in memory is shared out by user, so each kind of load has its own.
var users = []string{"admin", "watcher", "lister-0", "lister-1", "node"}

type server struct {
	*process
	directory string
	url       string
	// A user's token is this and its name.
	password  string
	authority *x509.CertPool
	admin     *client
}

func newServer(t *testing.T, flags ...string) *server {
	binary, port, tokens := os.Getenv("CORACLE_BIN"), reservePort(t), filepath.Join(t.TempDir(), "tokens")
	if binary == "" {
		t.Fatal("CORACLE_BIN is not set")
	}
	s := &server{directory: filepath.Join(t.TempDir(), "data"), url: "https://127.0.0.1:" + port, password: rand.Text()}
	var lines []byte
	for _, user := range users {
		lines = fmt.Appendf(lines, "%s%s,%[2]s,%[2]s,system:masters\n", s.password, user)
	}
	check(t, os.WriteFile(tokens, lines, 0o600))
	command := launcher.Serve(binary, s.directory, port, append([]string{"--token-auth-file", tokens}, flags...)...)
	s.process = newProcess(t, command.Args...)
	return s
}

func launch(t *testing.T, flags ...string) *server {
	s := newServer(t, flags...)
	s.serve()
	return s
}

// serve starts the process and waits until it is ready.
func (s *server) serve() {
	s.start()
	if s.admin == nil {
		s.authority = x509.NewCertPool()
		await(s.t, "the authority", func() bool {
			pem, _ := os.ReadFile(filepath.Join(s.directory, "pki/ca.crt"))
			return s.authority.AppendCertsFromPEM(pem)
		})
		s.admin = s.connect("admin", http2)
	}
	await(s.t, "/readyz", func() bool { return s.admin.do(s.t.Context(), http.MethodGet, "/readyz", nil, nil) == nil })
}

// metric adds up the series of that name whose labels contain the text.
func (s *server) metric(name, labels string) (sum int) {
	response, err := s.admin.send(s.t.Context(), http.MethodGet, "/metrics", nil, nil)
	check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	for line := range strings.SplitSeq(string(text), "\n") {
		if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, "{ ") == 0 && strings.Contains(rest, labels) {
			sum += int(must(strconv.ParseFloat(rest[strings.LastIndex(rest, " ")+1:], 64)))
		}
	}
	return sum
}

func (s *server) openWatches() int { return s.metric("apiserver_longrunning_requests", `verb="WATCH"`) }
