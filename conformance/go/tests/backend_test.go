// A mock aggregated API server on loopback.

package tests

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	registration "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregator "k8s.io/kube-aggregator/pkg/client/clientset_generated/clientset/typed/apiregistration/v1"
)

// mockBackend serves the namespaced resource `widgets` in GROUP/v1, to the front proxy that the ConfigMap names.
type mockBackend struct {
	group string
	// "", "dead", "hanging" or "garbage".
	fault atomic.Value
	// A handler that takes the next requests for the group version's own path, and how many.
	glitch   atomic.Value
	glitches atomic.Int64
	// The serial number of the last caller's certificate.
	proxy atomic.Value
	// Whether /apis gives aggregated discovery, in which widgets have a short name.
	aggregated atomic.Bool
	// Holds the uid of each widget under its path.
	widgets sync.Map
	routes  *http.ServeMux
}

func awaitState(t *testing.T, want string, state func() string) {
	t.Helper()
	got := ""
	matches := func(context.Context) (bool, error) { got = state(); return strings.Contains(got, want), nil }
	if wait.PollUntilContextCancel(deadline(t), 50*time.Millisecond, true, matches) != nil {
		t.Fatalf("waited for %q, and last saw %.2000q", want, got)
	}
}

func apiServices(config *rest.Config) aggregator.APIServiceInterface {
	return aggregator.NewForConfigOrDie(config).APIServices()
}

func awaitAvailability(t *testing.T, config *rest.Config, group, want string) {
	t.Helper()
	awaitState(t, want, func() string {
		service, err := apiServices(config).Get(t.Context(), "v1."+group, metav1.GetOptions{})
		if err != nil || len(service.Status.Conditions) == 0 {
			return fmt.Sprint(err)
		}
		condition := service.Status.Conditions[0]
		return fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message)
	})
}

func registerAPI(t *testing.T, config *rest.Config, group, service string, port, priority int32, bundle []byte) {
	spec := registration.APIServiceSpec{Group: group, Version: "v1", GroupPriorityMinimum: priority, VersionPriority: 1, CABundle: bundle}
	spec.Service = &registration.ServiceReference{Namespace: "default", Name: service, Port: &port}
	object := &registration.APIService{ObjectMeta: metav1.ObjectMeta{Name: "v1." + group}, Spec: spec}
	must(apiServices(config).Create(deadline(t), object, metav1.CreateOptions{}))
}

// startBackend returns once NAME.example.com/v1 is available.
func startBackend(t *testing.T, config *rest.Config, name string, priority int32) *mockBackend {
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	trust := must(core.ConfigMaps("kube-system").Get(deadline(t), "extension-apiserver-authentication", metav1.GetOptions{}))
	proxies := x509.NewCertPool()
	proxies.AppendCertsFromPEM([]byte(trust.Data["requestheader-client-ca-file"]))
	chain, key, err := cert.GenerateSelfSignedCertKey(name+".default.svc", nil, nil)
	check(t, err)

	b := &mockBackend{group: name + ".example.com", routes: http.NewServeMux()}
	b.fault.Store("")
	b.addRoutes()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if proxy := r.TLS.PeerCertificates[0].Subject.CommonName; !strings.Contains(trust.Data["requestheader-allowed-names"], `"`+proxy+`"`) {
			t.Errorf("the front proxy %q is not among the allowed names", proxy)
		}
		b.proxy.Store(r.TLS.PeerCertificates[0].SerialNumber.String())
		if r.URL.Path == b.root() && b.glitches.Add(-1) >= 0 {
			b.glitch.Load().(http.HandlerFunc)(w, r)
			return
		}
		switch b.fault.Load() {
		case "dead":
			panic(http.ErrAbortHandler)
		case "hanging":
			<-r.Context().Done()
		case "garbage":
			fmt.Fprint(w, "<html>\x1b[2J")
		default:
			b.routes.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: proxies}
	server.TLS.Certificates = []tls.Certificate{must(tls.X509KeyPair(chain, key))}
	// Only the backend "a" has HTTP/2, so that both protocols are in use.
	if server.EnableHTTP2 = name == "a"; server.EnableHTTP2 {
		server.TLS.NextProtos = []string{"h2", "http/1.1"}
	}
	server.StartTLS()
	t.Cleanup(func() { check(t, server.Config.Close()) })

	address := server.Listener.Addr().(*net.TCPAddr)
	spec := corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: address.IP.String()}
	must(core.Services("default").Create(deadline(t), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{}))
	registerAPI(t, config, b.group, name, int32(address.Port), priority, chain)
	awaitAvailability(t, config, b.group, "True Passed: all checks passed")
	return b
}

func (b *mockBackend) root() string {
	return "/apis/" + b.group + "/v1"
}

func (b *mockBackend) widgetPath(namespace, name string) string {
	return path.Join(b.root(), "namespaces", namespace, "widgets", name)
}

func (b *mockBackend) addRoutes() {
	fixed := func(route, body string) {
		b.routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if route == "/apis" && !b.aggregated.Load() {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(body, "GROUP", b.group))
		})
	}
	fixed(b.root(), `{"kind": "APIResourceList", "groupVersion": "GROUP/v1", "resources": [
		{"name": "widgets", "kind": "Widget", "namespaced": true, "verbs": ["get", "list", "delete"]}]}`)
	fixed("/apis", `{"kind": "APIGroupDiscoveryList", "items": [{"metadata": {"name": "GROUP"}, "versions": [{"version": "v1", "resources": [
		{"resource": "widgets", "responseKind": {"kind": "Widget"}, "scope": "Namespaced", "verbs": ["get"], "shortNames": ["wg"]}]}]}]}`)
	fixed("/openapi/v3", `{"paths": {"apis/GROUP/v1": {"serverRelativeURL": "/openapi/v3/apis/GROUP/v1?hash=AB"}}}`)
	fixed("/openapi/v3"+b.root(), `{"openapi": "3.0.0", "info": {"title": "GROUP"}}`)
	fixed("/openapi/v2", `{"swagger": "2.0", "paths": {"/apis/GROUP/v1/widgets": {}, "/foreign": {}}, "definitions": {"GROUP.Widget": {"type": "object"}}}`)

	b.routes.HandleFunc(b.root()+"/headers", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, r.URL.RawQuery, r.Header, r.Proto)
	})
	b.routes.HandleFunc(b.widgetPath("{namespace}", ""), func(w http.ResponseWriter, r *http.Request) {
		items := []any{}
		for widget := range b.widgets.Range {
			if directory, name := path.Split(widget.(string)); directory == r.URL.Path+"/" {
				items = append(items, map[string]any{"metadata": map[string]any{"name": name}})
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"items": items})
	})
	b.routes.HandleFunc(b.widgetPath("{namespace}", "{name}"), func(w http.ResponseWriter, r *http.Request) {
		uid, found := b.widgets.Load(r.URL.Path)
		if !found {
			http.NotFound(w, r)
			return
		}
		if r.Method == http.MethodDelete {
			b.widgets.Delete(r.URL.Path)
		}
		fmt.Fprintf(w, `{"metadata": {"name": %q, "uid": %q}}`, r.PathValue("name"), uid)
	})
}
