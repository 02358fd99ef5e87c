// Aggregated APIs: availability, the proxy, merged documents, and backends that fail.

package tests

import (
	"bufio"
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	openapimodels "k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/utils/ptr"
)

// sendRaw takes headers as pairs of a name and a value.
func sendRaw(t *testing.T, config *rest.Config, method, path string, body io.Reader, headers ...string) *http.Response {
	request := must(http.NewRequestWithContext(deadline(t), method, config.Host+path, body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	return must(must(rest.HTTPClientFor(config)).Do(request))
}

// answerTo gives the code and the body of a GET.
func answerTo(t *testing.T, config *rest.Config, path string, headers ...string) string {
	response := sendRaw(t, config, http.MethodGet, path, nil, headers...)
	defer response.Body.Close()
	return fmt.Sprintf("%d %s", response.StatusCode, must(io.ReadAll(response.Body)))
}

func expectText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(got, absent) == negated {
			t.Errorf("expected %q in %.3000q", part, got)
		}
	}
}

// discovered describes the mock groups that client-go finds, in order, and those that it says have failed.
func discovered(t *testing.T, client discovery.DiscoveryInterface) string {
	groups, lists, err := client.ServerGroupsAndResources()
	var found []string
	for _, group := range groups {
		listed := slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == group.Name+"/v1" })
		if name, mock := strings.CutSuffix(group.Name, ".example.com"); mock && listed {
			found = append(found, name)
		}
	}
	var partial *discovery.ErrGroupDiscoveryFailed
	var failed []schema.GroupVersion
	if errors.As(err, &partial) {
		for version := range partial.Groups {
			failed = append(failed, version)
		}
	} else {
		check(t, err)
	}
	return fmt.Sprint("found ", found, ", failed ", failed)
}

func ownedConfigMap(name, apiVersion, kind, owner string, uid types.UID) *corev1.ConfigMap {
	owners := []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner, UID: uid}}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners}}
}

func TestDiscoveryWithOneOfThreeBackendsDown(t *testing.T) {
	for _, fault := range []string{"dead", "hanging", "garbage"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			config := startServer(t)
			client := kubernetes.NewForConfigOrDie(config)
			first, third := startBackend(t, config, "a", 10), startBackend(t, config, "c", 30)
			startBackend(t, config, "b", 20)
			expectText(t, discovered(t, client.Discovery()), "found [c b a], failed []")

			third.fault.Store(fault)
			awaitState(t, "[-]aggregated/v1.c.example.com", func() string { return answerTo(t, config, "/readyz?verbose") })
			condition, answer, gauge := "False FailedDiscoveryCheck: failing or missing response from https://127.0.0.1:", "503 service unavailable", "1"
			if fault == "garbage" {
				condition, answer, gauge = "True Passed", "200 <html>", "0"
			}
			awaitAvailability(t, config, third.group, condition)
			for _, form := range []discovery.DiscoveryInterface{client.Discovery(), client.Discovery().WithLegacy()} {
				expectText(t, discovered(t, form), "found [b a], failed [c.example.com/v1]")
			}
			aggregated := answerTo(t, config, "/apis", "Accept", discovery.AcceptV2)
			expectText(t, aggregated, `"verbs":["get","list","delete"]}],"freshness":"Stale"`)
			expectText(t, answerTo(t, config, third.widgetPath("default", "")), answer)
			expectText(t, answerTo(t, config, first.widgetPath("default", "")), `200 {"items":[]}`)
			expectText(t, answerTo(t, config, "/readyz?verbose"), "200 ", "[-]aggregated/v1.c.example.com", "[+]aggregated/v1.a.example.com")
			expectText(t, answerTo(t, config, "/metrics"), `aggregator_unavailable_apiservice{name="v1.c.example.com"} `+gauge)
			if gauge == "1" {
				expectText(t, answerTo(t, config, "/metrics"), `aggregator_unavailable_apiservice_total{name="v1.c.example.com",reason="FailedDiscoveryCheck"} `)
			}

			// Garbage collection goes on, and spares only what the failing group may own.
			maps := client.CoreV1().ConfigMaps("default")
			first.widgets.Store(first.widgetPath("default", "w"), "uid")
			for _, dependent := range []*corev1.ConfigMap{
				ownedConfigMap("unknown", third.group+"/v1", "Widget", "gone", "uid"),
				ownedConfigMap("owned", first.group+"/v1", "Widget", "w", "uid"),
				ownedConfigMap("remote", first.group+"/v1", "Widget", "gone", "other"),
				ownedConfigMap("local", "v1", "Secret", "gone", "another"),
			} {
				must(maps.Create(deadline(t), dependent, metav1.CreateOptions{}))
			}
			awaitMap := func(name, want string) {
				t.Helper()
				awaitState(t, want, func() string { return answerTo(t, config, "/api/v1/namespaces/default/configmaps/"+name)[:3] })
			}
			awaitMap("local", "404")
			awaitMap("remote", "404")
			awaitMap("owned", "200")
			first.widgets.Clear()
			awaitMap("owned", "404")
			awaitMap("unknown", "200")

			third.fault.Store("")
			awaitAvailability(t, config, third.group, "True Passed")
			awaitState(t, "found [c b a], failed []", func() string { return discovered(t, client.Discovery()) })
			awaitMap("unknown", "404")

			check(t, apiServices(config).Delete(deadline(t), "v1."+third.group, metav1.DeleteOptions{}))
			expectText(t, discovered(t, client.Discovery()), "found [b a], failed []")
			expectText(t, answerTo(t, config, "/metrics")+answerTo(t, config, "/readyz?verbose"), "!v1.c.example.com")
		})
	}
}

func TestOneFailedProbeChangesNothing(t *testing.T) {
	for fault, glitch := range map[string]http.HandlerFunc{
		"an error": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"a reset":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"silence":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"garbage":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			config := startServer(t)
			backend, events := startBackend(t, config, "a", 10), make(chan string, 1)
			backend.routes.HandleFunc(backend.root()+"/widgets", func(w http.ResponseWriter, r *http.Request) {
				_ = http.NewResponseController(w).Flush()
				select {
				case event := <-events:
					fmt.Fprint(w, event)
				case <-r.Context().Done():
				}
			})
			watch := sendRaw(t, config, http.MethodGet, backend.root()+"/widgets?watch=1", nil).Body
			revision := func() string {
				return must(apiServices(config).Get(deadline(t), "v1."+backend.group, metav1.GetOptions{})).ResourceVersion
			}
			before, client := revision(), discovery.NewDiscoveryClientForConfigOrDie(config)

			// A probe asks twice, and once more if a kept connection breaks. A change to the Service calls for one at once.
			backend.glitch.Store(glitch)
			backend.glitches.Store(2 + map[string]int64{"a reset": 2}[fault])
			touch := strings.NewReader(`{"metadata": {"labels": {"a": "b"}}}`)
			expectText(t, sendRaw(t, config, http.MethodPatch, "/api/v1/namespaces/default/services/a", touch, "Content-Type", string(types.MergePatchType)).Status, "200")
			waitUntil(t, "a probe to pass again", func() bool {
				expectText(t, answerTo(t, config, backend.widgetPath("default", "")), "200 ")
				expectText(t, discovered(t, client), "found [a], failed []")
				return backend.glitches.Load() < -1
			})
			events <- "still open"
			expectText(t, string(must(io.ReadAll(watch))), "still open")
			if revision() != before {
				t.Error("the APIService was written")
			}
		})
	}
}

func TestNamespaceDeletionNamesAFailingGroupAndFinishesLater(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	healthy, failing := startBackend(t, config, "a", 10), startBackend(t, config, "b", 10)
	must(core.Namespaces().Create(deadline(t), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "doomed"}}, metav1.CreateOptions{}))
	must(core.ConfigMaps("doomed").Create(deadline(t), configMap("local", "", ""), metav1.CreateOptions{}))
	left := func() (paths []string) {
		for _, backend := range []*mockBackend{healthy, failing} {
			for path := range backend.widgets.Range {
				paths = append(paths, path.(string))
			}
		}
		slices.Sort(paths)
		return paths
	}
	kept, held := healthy.widgetPath("default", "w"), failing.widgetPath("doomed", "w")
	healthy.widgets.Store(kept, "1")
	healthy.widgets.Store(healthy.widgetPath("doomed", "w"), "2")
	failing.widgets.Store(held, "3")
	failing.fault.Store("dead")
	awaitAvailability(t, config, failing.group, "False")

	check(t, core.Namespaces().Delete(deadline(t), "doomed", metav1.DeleteOptions{}))
	namespace := func() string { return answerTo(t, config, "/api/v1/namespaces/doomed") }
	awaitState(t, `"reason":"DiscoveryFailed"`, namespace)
	expectText(t, namespace(), "1 failing", "b.example.com/v1", "!a.example.com")
	expectText(t, answerTo(t, config, "/api/v1/namespaces/doomed/configmaps/local"), "404 ")
	expectText(t, fmt.Sprint(left()), fmt.Sprint([]string{kept, held}))

	failing.fault.Store("")
	awaitState(t, `"code":404`, namespace)
	expectText(t, fmt.Sprint(left()), fmt.Sprint([]string{kept}))
}

func TestAvailabilityFollowsTheServiceAndItsEndpoints(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	client := kubernetes.NewForConfigOrDie(config)
	awaitAvailability(t, config, "apps", "True Local: Local APIServices are always available")
	registerAPI(t, config, "example.com", "api", 443, 10, nil)
	awaitAvailability(t, config, "example.com", `False ServiceNotFound: service/api in "default" is not present`)

	services := client.CoreV1().Services("default")
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "api"}}
	service.Spec.Ports = []corev1.ServicePort{{Name: "https", Port: 1}}
	service = must(services.Create(deadline(t), service, metav1.CreateOptions{}))
	awaitAvailability(t, config, "example.com", `False ServicePortError: service/api in "default" is not listening on port 443`)

	service.Spec.Ports[0].Port = 443
	must(services.Update(deadline(t), service, metav1.UpdateOptions{}))
	awaitAvailability(t, config, "example.com", `False EndpointsNotFound: cannot find endpointslices for service/api in "default"`)

	slice := &discoveryv1.EndpointSlice{AddressType: "IPv4", Ports: []discoveryv1.EndpointPort{{Name: ptr.To("https"), Port: ptr.To[int32](1)}}}
	slice.Name, slice.Labels = "api", map[string]string{discoveryv1.LabelServiceName: "api"}
	must(client.DiscoveryV1().EndpointSlices("default").Create(deadline(t), slice, metav1.CreateOptions{}))
	awaitAvailability(t, config, "example.com", `False MissingEndpoints: endpointslices for service/api in "default" have no addresses with port name "https"`)

	must(apiServices(config).Patch(deadline(t), "v1.example.com", types.MergePatchType, []byte(`{"spec": {"service": null}}`), metav1.PatchOptions{}))
	awaitAvailability(t, config, "example.com", "True Local")

	backend := startBackend(t, config, "a", 10)
	otherAuthority := must(client.CoreV1().ConfigMaps("default").Get(deadline(t), "kube-root-ca.crt", metav1.GetOptions{})).Data["ca.crt"]
	registered := must(apiServices(config).Get(deadline(t), "v1."+backend.group, metav1.GetOptions{}))
	registered.Spec.CABundle = []byte(otherAuthority)
	must(apiServices(config).Update(deadline(t), registered, metav1.UpdateOptions{}))
	awaitAvailability(t, config, backend.group, "failed to verify certificate")
}

func TestACustomResourceHasAnAPIServiceWhileItIsServed(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	definition := `{"metadata": {"name": "gadgets.example.com"}, "spec": {"group": "example.com", "scope": "Cluster",
		"names": {"plural": "gadgets", "kind": "Gadget"},
		"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`
	expectText(t, sendRaw(t, config, http.MethodPost, definitions, strings.NewReader(definition), "Content-Type", "application/json").Status, "201")
	awaitAvailability(t, config, "example.com", "True Local")
	registered := answerTo(t, config, "/apis/apiregistration.k8s.io/v1/apiservices/v1.example.com")
	expectText(t, registered, `automanaged":"true"`, `"groupPriorityMinimum":1000`, `"versionPriority":100`)
	expectText(t, sendRaw(t, config, http.MethodDelete, definitions+"/gadgets.example.com", nil).Status, "200")
	awaitAvailability(t, config, "example.com", "not found")
}

func TestTheProxyNamesTheUserAndStreams(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	backend := startBackend(t, config, "a", 10)
	seen := answerTo(t, config, backend.root()+"/headers?a=%20b", "X-Other", "kept", "Authorization", "Basic forged",
		"X-Remote-User", "forged", "X-Remote-Group", "forged", "X-Remote-Uid", "forged", "X-Remote-Extra-Key", "forged")
	expectText(t, seen, "418 a=%20b", "HTTP/2.0", "X-Other:[kept]", "X-Remote-User:[coracle-admin]", "X-Remote-Group:[system:masters system:authenticated]", "!forged")
	expectText(t, answerTo(t, rest.AnonymousClientConfig(config), backend.root()+"/headers"), "403 ")
	expectText(t, answerTo(t, config, backend.root()+"/widgets/%2e%2e/headers"), "400 ")
	impersonated := answerTo(t, config, backend.root()+"/headers", "Impersonate-User", "bob", "Impersonate-Uid", "7",
		"Impersonate-Group", "system:masters", "Impersonate-Extra-A%2fb", "c")
	expectText(t, impersonated, "X-Remote-User:[bob]", "X-Remote-Uid:[7]", "X-Remote-Extra-A%2fb:[c]", "!Impersonate")
	backend.routes.Handle(backend.root()+"/moved", http.RedirectHandler("/api/v1/secrets", http.StatusFound))
	expectText(t, answerTo(t, config, backend.root()+"/moved"), "502 ")

	// Each line comes back before the next is sent, and the last is larger than the server's own limit on bodies.
	backend.routes.HandleFunc(backend.root()+"/echo", func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		for lines := bufio.NewReader(r.Body); ; _ = control.Flush() {
			line, err := lines.ReadBytes('\n')
			if _, _ = w.Write(line); err != nil {
				return
			}
		}
	})
	body, upload := io.Pipe()
	go func() { _, _ = upload.Write([]byte("first\n")) }()
	echo := bufio.NewReader(sendRaw(t, config, http.MethodPost, backend.root()+"/echo", body).Body)
	expectText(t, must(echo.ReadString('\n')), "first")
	large := bytes.Repeat([]byte("x"), 4<<20)
	must(upload.Write(large))
	check(t, upload.Close())
	if got := must(io.ReadAll(echo)); !bytes.Equal(got, large) {
		t.Errorf("%d bytes come back, of %d", len(got), len(large))
	}

	ended := make(chan struct{}, 2)
	backend.routes.HandleFunc(backend.root()+"/widgets", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "event")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		ended <- struct{}{}
	})
	watch := func() io.ReadCloser {
		events := sendRaw(t, config, http.MethodGet, backend.root()+"/widgets?watch=1", nil).Body
		expectText(t, must(bufio.NewReader(events).ReadString('\n')), "event")
		return events
	}
	check(t, watch().Close())
	awaitState(t, "1 ended", func() string { return fmt.Sprint(len(ended), " ended") })
	// A watch does not stay open, and silent, on a backend that has failed.
	open := watch()
	backend.fault.Store("dead")
	must(io.ReadAll(open))
}

func TestFlagsChooseTheProxysCertificateAndHeaders(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	file := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(directory, name), content, 0o600))
		return filepath.Join(directory, name)
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	own := must(cert.NewSelfSignedCACert(cert.Config{CommonName: "own-proxy"}, key))
	certificate := file("proxy.crt", must(cert.EncodeCertificates(own)))
	config := launch(t, "--proxy-client-cert-file", certificate, "--requestheader-client-ca-file", certificate,
		"--proxy-client-key-file", file("proxy.key", must(keyutil.MarshalPrivateKeyToPEM(key))),
		"--requestheader-allowed-names=own-proxy", "--requestheader-username-headers=X-Who,X-Whom",
		"--token-auth-file", file("tokens.csv", []byte("secret,ada,1,system:masters\n"))).config()
	trust := answerTo(t, config, "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication")
	expectText(t, trust, `"requestheader-username-headers":"[\"X-Who\",\"X-Whom\"]"`, "!front-proxy-client")

	backend := startBackend(t, config, "a", 10)
	seen := answerTo(t, rest.AnonymousClientConfig(config), backend.root()+"/headers", "Authorization", "Bearer secret", "X-Whom", "forged")
	expectText(t, seen, "X-Who:[ada]", "X-Remote-Uid:[1]", "!forged", "!secret")

	renewed := certify(&certified{certificate: own, key: key}, "own-proxy", func(c *x509.Certificate) { c.SerialNumber = big.NewInt(77) })
	file("proxy.crt", []byte(renewed.chain))
	file("proxy.key", []byte(privatePEM(renewed.key)))
	waitUntil(t, "the renewed certificate to be shown", func() bool {
		return strings.HasPrefix(answerTo(t, config, backend.root()+"/headers"), "418 ") && backend.proxy.Load() == "77"
	})
}

func TestRemoteDocumentsAreMergedIn(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	backend := startBackend(t, config, "a", 17900)
	client := discovery.NewDiscoveryClientForConfigOrDie(config)
	groups := must(client.ServerGroups()).Groups
	expectText(t, fmt.Sprintln(groups[1].Name, groups[2].Name, groups[3].Name), "apiregistration.k8s.io a.example.com apps")
	backend.aggregated.Store(true)
	awaitState(t, `"shortNames":["wg"]`, func() string { return answerTo(t, config, "/apis", "Accept", discovery.AcceptV2) })

	awaitState(t, "/openapi/v3/apis/a.example.com/v1?hash=AB", func() string { return answerTo(t, config, "/openapi/v3") })
	document := must(must(client.OpenAPIV3().Paths())["apis/a.example.com/v1"].Schema("application/json"))
	expectText(t, string(document), `"title": "a.example.com"`)
	awaitState(t, `"/apis/a.example.com/v1/widgets"`, func() string { return answerTo(t, config, "/openapi/v2") })
	expectText(t, answerTo(t, config, "/openapi/v2"), "!/foreign")
	models := must(openapimodels.NewOpenAPIData(must(client.OpenAPISchema())))
	expectText(t, fmt.Sprint(models.ListModels()), "a.example.com.Widget", "io.k8s.api.core.v1.Pod")
}
