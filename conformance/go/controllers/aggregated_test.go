package controllers

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// serveAPIs registers a handler on loopback as the backend of APIServices, until the comparison is over.
func (s *scene) serveAPIs(handler http.Handler, names ...string) (stop func()) {
	s.t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(s.expand("backend.$NS.svc"), nil, nil)
	check(s.t, err)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(chain, key))}}
	server.StartTLS()
	// Unlike the test server's own Close, this does not wait for watches.
	stop = func() { _ = server.Config.Close() }
	s.owner.Cleanup(stop)

	s.create("Service/backend", `spec: {type: ExternalName, externalName: 127.0.0.1}`)
	for _, name := range names {
		version, group, _ := strings.Cut(name, ".")
		s.create("APIService/"+name, fmt.Sprintf(`spec: {group: %s, version: %s, groupPriorityMinimum: 100, versionPriority: 1, caBundle: %s,
			service: {namespace: $NS, name: backend, port: %d}}`, group, version, encoded(string(chain)), server.Listener.Addr().(*net.TCPAddr).Port))
		s.owner.Cleanup(func() { check(s.owner, s.resource("APIService", "").Delete(s.ctx, name, metav1.DeleteOptions{})) })
	}
	for _, name := range names {
		s.await("APIService/"+name, condition("Available", "True", ""))
	}
	return stop
}

func (s *scene) define(group, kind, versionFields string) {
	s.t.Helper()
	plural := strings.ToLower(kind) + "s"
	s.create("CustomResourceDefinition/"+plural+"."+group, definition(group, kind, plural, versionFields))
	s.await("CustomResourceDefinition/"+plural+"."+group, condition("Established", "True", ""))
}

func TestGarbageIsCollectedInAnAggregatedAPIAndWithoutIt(t *testing.T) {
	isolatedScenario(t, setup{}, func(s *scene) {
		// The backend is a second server, which collects nothing itself.
		behind := clusterOf(s.owner, setup{serverFlags: []string{"--controllers=serviceaccount"}})
		check(s.t, behind.startServer(nobody))
		newScene(s.owner, s.t, behind).define("aggregated.example.com", "Widget", "")
		stop := s.serveAPIs(&httputil.ReverseProxy{
			Transport: must(rest.TransportFor(behind.config)), ErrorLog: log.New(io.Discard, "", 0), FlushInterval: -1,
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(must(url.Parse(behind.config.Host)))
				if !strings.HasPrefix(r.In.URL.Path, "/apis/aggregated.example.com/") {
					r.Out.URL.Path = "/not-served"
				}
			},
		}, "v1.aggregated.example.com")
		s.hurry()

		s.create("Widget/dependent", ownedBy(s.create("ConfigMap/owner")))
		widget := s.create("Widget/owner")
		s.create("ConfigMap/dependent", ownedBy(widget))
		s.create("Widget/sibling", ownedBy(widget))
		s.create("ConfigMap/stranded", ownedBy(s.create("Widget/kept")))
		s.delete("ConfigMap/owner")
		s.awaitGone("Widget/dependent")
		s.deleteWith("Widget/owner", metav1.DeletePropagationForeground)
		s.awaitAll("Widget", "", named("kept"))
		s.awaitGone("ConfigMap/dependent")

		stop()
		eventually(s.t, func() error {
			// A failed request has the backend checked.
			_, _ = s.tryGet("Widget/kept")
			_, err := s.expect("APIService/v1.aggregated.example.com", condition("Available", "False", ""))
			return err
		})
		s.create("ResourceQuota/all", `spec: {hard: {pods: "5"}}`)
		s.await("ResourceQuota/all", `status: {used: {pods: "0"}}`)
		s.create("ReplicaSet/web", workload("web", "unbound"))
		s.awaitAll("Pod", "", controlledBy("ReplicaSet", "web"))
		s.delete("ReplicaSet/web")
		s.awaitAll("Pod", "")
		s.await("ConfigMap/stranded", alive)
	})
}
