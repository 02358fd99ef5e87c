// Proxies between the server and those that it calls.

package tests

import (
	"crypto/elliptic"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// mockProxy wants a password. Whatever it is asked for, it leads to the test's own servers.
type mockProxy struct {
	url string
	// Holds each host that it was asked for.
	asked sync.Map
}

func splice(client net.Conn, target *httptest.Server) {
	defer client.Close()
	server, err := net.Dial("tcp", target.Listener.Addr().String())
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(server, client); server.Close() }()
	_, _ = io.Copy(client, server)
}

func startProxy(t *testing.T, tunnelled, forwarded *httptest.Server) *mockProxy {
	p := &mockProxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("door:k@y")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		p.asked.Store(r.URL.Host, true)
		if r.Method != http.MethodConnect {
			httputil.NewSingleHostReverseProxy(must(url.Parse(forwarded.URL))).ServeHTTP(w, r)
		} else if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			splice(client, tunnelled)
		}
	}))
	t.Cleanup(server.Close)
	p.url = strings.Replace(server.URL, "//", "//door:k%40y@", 1)
	return p
}

// startSocksProxy takes requests for an IPv4 address, and leads them all to one server.
func startSocksProxy(t *testing.T, target *httptest.Server) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { check(t, listener.Close()) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			_, _ = io.CopyN(io.Discard, client, 3)
			fmt.Fprint(client, "\x05\x00")
			_, _ = io.CopyN(io.Discard, client, 10)
			fmt.Fprint(client, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
			go splice(client, target)
		}
	}()
	return "socks5://" + listener.Addr().String()
}

func launchWith(t *testing.T, environment []string, flags ...string) *process {
	server := &process{t: t, directory: filepath.Join(t.TempDir(), "data"), environment: environment}
	server.start("0", flags)
	return server
}

// What is not proxied is looked up and dialled, so this has a network of its own.
func TestTheEnvironmentChoosesTheProxy(t *testing.T) {
	if !isolated(t) {
		return
	}
	var r *hookRig
	var host atomic.Value
	hook := serveTLS(t, nil, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		host.Store(request.Host + " " + request.Proto)
		r.ServeHTTP(w, request)
	}))
	proxy := startProxy(t, hook, nil)
	r = newHookRig(t, launchWith(t, []string{"HTTPS_PROXY=", "https_proxy=" + strings.TrimPrefix(proxy.url, "http://"), "HTTP_PROXY=127.0.0.1:1",
		"NO_PROXY= Whole.example.com,.below.example.com, *.star.example.com,port.example.com:8443,192.0.2.0/25,192.0.2.200,[2001:db8::1]:443"}).config())
	rows := []struct {
		host    string
		proxied bool
	}{
		{"a.example.com", true}, {"b.example.com:443", true}, {"127.0.0.2:1", false}, {"localhost:1", false},
		{"whole.example.com", false}, {"a.whole.example.com", false}, {"notwhole.example.com", true},
		{"below.example.com", true}, {"a.below.example.com", false}, {"star.example.com", true}, {"a.star.example.com", false},
		{"port.example.com:8443", false}, {"port.example.com:8444", true},
		{"192.0.2.1", false}, {"192.0.2.200", false}, {"192.0.2.201", true}, {"[2001:db8::1]", false}, {"[2001:db8::2]", true},
	}
	var webhooks []string
	for at, row := range rows {
		webhooks = append(webhooks, hookAt(at, "https://"+row.host+"/hook", authorityOf(hook), ""))
	}
	r.install("Validating", "a", webhooks...)
	for at, row := range rows {
		proxy.asked.Clear()
		answer, target := r.callHook(at), row.host
		if _, _, err := net.SplitHostPort(target); err != nil {
			target += ":443"
		}
		if _, asked := proxy.asked.Load(target); asked != row.proxied {
			t.Errorf("%s: whether the proxy is asked is %t: %s", row.host, asked, answer)
		}
		if row.proxied && strings.Contains(row.host, "example.com") {
			expectText(t, fmt.Sprint(answer, " ", host.Load()), "201 "+row.host+" HTTP/1.1")
		}
	}
}

// The mock issuer takes its name from the Host header, and only a proxy gets it a default port.
func TestAnIssuerIsCalledByItsNameAsWritten(t *testing.T) {
	if !isolated(t) {
		return
	}
	for _, name := range []string{"https://id.example.com", "https://id.example.com:443"} {
		key := curveKey(elliptic.P256())
		issuer := startIssuer(t, publicJWK(key, "a"))
		environment := []string{"HTTPS_PROXY=" + startProxy(t, issuer.Server, nil).url, "NO_PROXY=", "no_proxy="}
		issuer.URL = name
		config := launchWith(t, environment, issuer.flags(t, "--oidc-signing-algs=ES256")...).config()
		awaitState(t, name+"#ann ", func() string {
			return identityOf(t, bearing(config, signedToken(key, "ES256", "a", issuer.claims(nil))))
		})
	}
}
