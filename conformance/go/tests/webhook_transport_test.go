// What stands between the server and an admission webhook's answer: redirects, retries, compression and connections.

package tests

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// serveTLS offers HTTP/2. Without a configuration it has httptest's certificate, for loopback and example.com.
func serveTLS(t *testing.T, config *tls.Config, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	if config == nil {
		config = &tls.Config{}
	}
	config.NextProtos = []string{"h2", "http/1.1"}
	server.TLS, server.EnableHTTP2, server.Config.ErrorLog = config, true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func authorityOf(server *httptest.Server) string {
	return pemBlock("CERTIFICATE", server.Certificate().Raw)
}

// hookAt gives a webhook for hookRig.install, which callHook reaches by its number.
func hookAt(number int, url, bundle, more string) string {
	return fmt.Sprintf(`{name: h%d, objectSelector: {matchLabels: {to: h%[1]d}}, clientConfig: {url: %q, caBundle: %q}, %s}`,
		number, url, base64.StdEncoding.EncodeToString([]byte(bundle)), more)
}

// callHook gives "201", or the code and the message of the refusal.
func (r *hookRig) callHook(number int) string {
	answer := r.send(dryConfigMap, fmt.Sprintf(`{metadata: {name: a, labels: {to: h%d}}}`, number))
	if answer.code == http.StatusCreated {
		return "201"
	}
	return fmt.Sprint(answer.code, " ", answer.body["message"])
}

func TestAWebhookIsFollowedAndAskedAgain(t *testing.T) {
	t.Parallel()
	r, routes := newHookRig(t, startServer(t)), http.NewServeMux()
	r.handle("deny", func(c *hookCall) { c.verdict["allowed"] = false })
	server := serveTLS(t, nil, routes)
	var requests atomic.Int64
	refusing := func(times int64, code int, retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, request *http.Request) {
			if requests.Load() > times {
				request.URL.Path = "/deny"
				r.ServeHTTP(w, request)
				return
			}
			if retryAfter != "" {
				w.Header().Set("Retry-After", retryAfter)
			}
			w.WriteHeader(code)
		}
	}
	moved := func(code int, location string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", location)
			w.WriteHeader(code)
		}
	}
	routes.Handle("POST /deny", r)
	routes.HandleFunc("GET /deny", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no body came", http.StatusTeapot) })
	const denied, failed = "denied the request", "failed calling webhook"
	rows := []struct {
		what     string
		handler  http.HandlerFunc
		want     string
		requests int64
	}{
		{"307 to another server", moved(307, r.server.URL+"/deny"), denied, 1},
		{"308 to a relative path", moved(308, "../deny?a=b#c"), denied, 1},
		{"301", moved(301, "/deny"), "418", 1},
		{"303", moved(303, "/deny"), "418", 1},
		{"a circle", moved(307, "?again"), "stopped after 10 redirects", 10},
		{"a redirect to nowhere", moved(307, ""), failed, 1},
		{"another scheme", moved(307, "ftp://127.0.0.1/deny"), failed, 1},
		{"429 with a time", refusing(1, 429, "1"), denied, 2},
		{"503 with a time", refusing(3, 503, "0"), denied, 4},
		{"429 for good", refusing(99, 429, "0"), failed, 11},
		{"429 without a time", refusing(1, 429, ""), failed, 1},
		{"500 without a time", refusing(1, 500, ""), failed, 1},
		{"403 with a time", refusing(1, 403, "0"), failed, 1},
		{"a time past the deadline", refusing(1, 429, "60"), failed, 1},
		{"gzip", func(w http.ResponseWriter, request *http.Request) {
			expectText(t, request.Proto+" "+request.Header.Get("Accept-Encoding"), "HTTP/2.0 gzip")
			plain := httptest.NewRecorder()
			refusing(0, 0, "")(plain, request)
			w.Header().Set("Content-Encoding", "gzip")
			compressed := gzip.NewWriter(w)
			must(compressed.Write(plain.Body.Bytes()))
			check(t, compressed.Close())
		}, denied, 1},
	}
	var webhooks []string
	for at, row := range rows {
		routes.HandleFunc("/row/"+strconv.Itoa(at), func(w http.ResponseWriter, request *http.Request) {
			requests.Add(1)
			row.handler(w, request)
		})
		webhooks = append(webhooks, hookAt(at, fmt.Sprint(server.URL, "/row/", at), authorityOf(server), "timeoutSeconds: 8"))
	}
	r.install("Validating", "a", webhooks...)
	for at, row := range rows {
		requests.Store(0)
		started := time.Now()
		expectText(t, row.what+": "+r.callHook(at), row.want)
		if requests.Load() != row.requests {
			t.Errorf("%s: %d requests, not %d", row.what, requests.Load(), row.requests)
		}
		if row.what == "429 with a time" && time.Since(started) < time.Second {
			t.Errorf("the webhook is asked again after %v", time.Since(started))
		}
	}
}

// The reference sends no POST a second time, and so fails open.
func TestAConnectionThatDiesAsItIsUsedSkipsNoWebhook(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, launch(t).config())
	r.install("Validating", "a", `{name: v, failurePolicy: Ignore}`)
	var first atomic.Value
	var onFirst atomic.Int64
	r.handle("v", func(c *hookCall) {
		if first.CompareAndSwap(nil, c.http.RemoteAddr); first.Load() == c.http.RemoteAddr && onFirst.Add(1) == 3 {
			panic(http.ErrAbortHandler)
		}
		c.verdict["allowed"] = false
	})
	for range 4 {
		r.expect(dryConfigMap, `{metadata: {name: a}}`, 400, `{}`)
	}
	r.expectCalls("v v v v v")
}

func TestTheAdmissionConfigurationGivesWebhooksTheirCredentials(t *testing.T) {
	t.Parallel()
	var r *hookRig
	var seen atomic.Value
	root := certify(nil, "root", asAuthority)
	note := func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/away" {
			http.Redirect(w, request, "https://localhost"+request.Host[len("127.0.0.1"):]+"/hook", http.StatusTemporaryRedirect)
			return
		}
		seen.Store(describeCaller(request))
		r.ServeHTTP(w, request)
	}
	serving := certify(root, "hook", forLoopback, func(c *x509.Certificate) { c.DNSNames = []string{"localhost"} }).serving()
	serving.ClientAuth = tls.RequestClientCert
	named, other := serveTLS(t, serving.Clone(), http.HandlerFunc(note)), serveTLS(t, serving.Clone(), http.HandlerFunc(note))
	ann := certify(certify(root, "intermediate", asAuthority), "ann")
	certificate, key, token := savedFile(t, ann.chain), savedFile(t, privatePEM(ann.key)), savedFile(t, "first\n")
	users := savedFile(t, fmt.Sprintf(`users: [{name: %q, user: {tokenFile: %q}}, {name: "*", user: {client-certificate: %q, client-key: %q}}]`,
		named.Listener.Addr(), token, certificate, key))
	r = newHookRig(t, launch(t, "--admission-control-config-file", savedFile(t, fmt.Sprintf(`apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins: [{name: ValidatingAdmissionWebhook, configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %q}}]`, users))).config())
	r.install("Validating", "a", hookAt(0, named.URL+"/hook", root.pem(), ""), hookAt(1, other.URL+"/hook", root.pem(), ""), hookAt(2, named.URL+"/away", root.pem(), ""))
	r.install("Mutating", "a", hookAt(3, named.URL+"/hook", root.pem(), ""))
	caller := func(number int) func() string {
		return func() string { return fmt.Sprint(r.callHook(number), " ", seen.Load()) }
	}
	expectText(t, caller(0)(), "201 authorization=[Bearer first] chain=[]")
	expectText(t, caller(1)(), "201 authorization=[] chain=[ann intermediate]")
	expectText(t, caller(3)(), "201 authorization=[] chain=[]")
	// The reference sends the token on to the other host.
	expectText(t, caller(2)(), "201 authorization=[] chain=[]")

	bo := certify(root, "bo")
	for path, content := range map[string]string{token: "second", certificate: bo.chain, key: privatePEM(bo.key)} {
		check(t, os.WriteFile(path, []byte(content), 0o600))
	}
	awaitState(t, "201 authorization=[Bearer second]", caller(0))
	awaitState(t, "chain=[bo]", caller(1))
}

func TestAWebhookMayBeServedAsAnAggregatedAPI(t *testing.T) {
	t.Parallel()
	config := launch(t).config()
	r, backend := newHookRig(t, config), startBackend(t, config, "a", 10)
	path := backend.root() + "/reviews"
	backend.routes.Handle(path, r)
	r.handle(path[1:], func(c *hookCall) {
		c.verdict["allowed"], c.verdict["status"] = false, document{"message": c.http.Header.Get("X-Remote-User")}
	})
	r.install("Validating", "a", `{name: v, failurePolicy: Ignore, clientConfig: {service: {namespace: default, name: kubernetes, path: `+path+`}}}`)
	r.expect(dryConfigMap, `{metadata: {name: a}}`, 400, `{message: 'admission webhook "v.example.com" denied the request: system:apiserver'}`)
}

func describeCaller(request *http.Request) string {
	var chain []string
	if request.TLS != nil {
		for _, link := range request.TLS.PeerCertificates {
			chain = append(chain, link.Subject.CommonName)
		}
	}
	header := request.Header
	return fmt.Sprintf("authorization=%v chain=%v as=%v%v%v at=%s%s", header["Authorization"], chain,
		header["Impersonate-User"], header["Impersonate-Group"], header["Impersonate-Extra-A%2fb"], request.Host, request.URL.Path)
}
