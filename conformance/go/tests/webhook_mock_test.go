// A mock admission webhook on loopback, whose configurations match only the test's namespace.

package tests

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

const admissionAPI = "/apis/admissionregistration.k8s.io/v1/"

var namespaceMark = regexp.MustCompile(`\bNS\b`)

type document = map[string]any

// hookCall is an AdmissionReview as it arrived, and the reply, which allows the request until a handler changes it.
type hookCall struct {
	http                            *http.Request
	review, request, reply, verdict document
}

func (c *hookCall) patch(operations string) {
	c.verdict["patchType"], c.verdict["patch"] = "JSONPatch", must(yaml.YAMLToJSON([]byte(operations)))
}

type hookRig struct {
	t         *testing.T
	config    *rest.Config
	client    *http.Client
	namespace string
	server    *httptest.Server
	mutex     sync.Mutex
	handlers  map[string]func(*hookCall)
	calls     []*hookCall
}

type hookAnswer struct {
	code     int
	body     document
	warnings string
}

func newHookRig(t *testing.T, config *rest.Config) *hookRig {
	r := &hookRig{t: t, config: config, client: must(rest.HTTPClientFor(config)), namespace: newNamespace(t, config)}
	r.handlers = map[string]func(*hookCall){}
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.server.StartTLS()
	t.Cleanup(r.server.Close)
	// The account may exist already.
	r.send("POST CORE/serviceaccounts", `{metadata: {name: default}}`)
	return r
}

func (r *hookRig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	call := &hookCall{http: request}
	if err := json.NewDecoder(request.Body).Decode(&call.review); err != nil {
		r.t.Errorf("the review is not JSON: %v", err)
		return
	}
	call.request = call.review["request"].(document)
	call.verdict = document{"uid": call.request["uid"], "allowed": request.URL.Path != "/probe"}
	call.reply = document{"apiVersion": call.review["apiVersion"], "kind": "AdmissionReview", "response": call.verdict}
	r.mutex.Lock()
	handler := r.handlers[request.URL.Path[1:]]
	if request.URL.Path != "/probe" && dig(call.request, "name") != "probe" && !byController(call.request) {
		r.calls = append(r.calls, call)
	} else {
		handler = nil
	}
	r.mutex.Unlock()
	if handler != nil {
		handler(call)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(call.reply)
}

func byController(request document) bool {
	return strings.HasPrefix(fmt.Sprint(dig(request, "userInfo", "username")), "system:serviceaccount:kube-system:")
}

func (r *hookRig) handle(name string, handler func(*hookCall)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.handlers[name] = handler
}

// drain gives the calls since the last drain, and the names of their webhooks.
func (r *hookRig) drain() (calls []*hookCall, names string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	calls, r.calls = r.calls, nil
	for _, call := range calls {
		names += " " + call.http.URL.Path[1:]
	}
	return calls, strings.TrimSpace(names)
}

// parse reads YAML in which NS is the test's namespace.
func (r *hookRig) parse(text string) (value any) {
	r.t.Helper()
	check(r.t, yaml.Unmarshal([]byte(namespaceMark.ReplaceAllString(strings.ReplaceAll(text, "\t", " "), r.namespace)), &value))
	return value
}

// install makes a Mutating or Validating configuration. A webhook is about ConfigMaps unless it has rules, and is
// served by the handler of its name.
func (r *hookRig) install(phase, name string, webhooks ...string) {
	r.t.Helper()
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})
	probe := `{name: probe, objectSelector: {matchLabels: {probe: ` + phase + name + `}}}`
	var list []any
	for _, text := range append(webhooks, probe) {
		webhook := r.parse(`{sideEffects: None, admissionReviewVersions: [v1],
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}},
			rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}`).(document)
		own := r.parse(text).(document)
		webhook["clientConfig"] = document{"url": fmt.Sprint(r.server.URL, "/", own["name"]), "caBundle": bundle}
		maps.Copy(webhook, own)
		webhook["name"] = fmt.Sprint(own["name"], ".example.com")
		list = append(list, webhook)
	}
	path := admissionAPI + strings.ToLower(phase) + "webhookconfigurations"
	body := document{"metadata": document{"name": "NS-" + name}, "webhooks": list}
	r.expect("POST "+path, string(must(json.Marshal(body))), 201, `{}`)
	r.t.Cleanup(func() { r.expect("DELETE "+path+"/NS-"+name, "", 200, `{}`) })

	state := func() string {
		return fmt.Sprint(r.send("POST CORE/configmaps?dryRun=All", `{metadata: {name: probe, labels: {probe: `+phase+name+`}}}`).body)
	}
	// The reference takes a moment to see a configuration. coracle must not.
	if os.Getenv("CORACLE_KUBECONFIG") != "" {
		awaitState(r.t, "probe.example.com", state)
	} else if got := state(); !strings.Contains(got, "probe.example.com") {
		r.t.Fatalf("the configuration does not apply to the next request: %s", got)
	}
}

// send takes "METHOD PATH [MEDIA TYPE]", where CORE is the namespace's path in the core group.
func (r *hookRig) send(line, body string) hookAnswer {
	r.t.Helper()
	words := append(strings.Fields(strings.NewReplacer("CORE", "/api/v1/namespaces/"+r.namespace, "NS", r.namespace).Replace(line)), "json")
	var content []byte
	if body != "" {
		content = must(json.Marshal(r.parse(body)))
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request := must(http.NewRequestWithContext(ctx, words[0], r.config.Host+words[1], bytes.NewReader(content)))
	request.Header.Set("Content-Type", "application/"+words[2])
	response := must(r.client.Do(request))
	defer response.Body.Close()
	answer := hookAnswer{code: response.StatusCode, warnings: strings.Join(response.Header.Values("Warning"), "\n")}
	check(r.t, json.NewDecoder(response.Body).Decode(&answer.body))
	return answer
}

func (r *hookRig) expect(line, body string, code int, pattern string) hookAnswer {
	r.t.Helper()
	answer := r.send(line, body)
	if answer.code != code || !resembles(answer.body, r.parse(pattern)) {
		r.t.Errorf("%s: got %d %s, want %d %s", line, answer.code, must(json.Marshal(answer.body)), code, pattern)
	}
	return answer
}

func (r *hookRig) expectCalls(want string) []*hookCall {
	r.t.Helper()
	calls, got := r.drain()
	if got != want {
		r.t.Errorf("the calls are %q, not %q", got, want)
	}
	return calls
}

// resembles matches the members that a pattern lists. A null is an absent member, and "TEXT..." a prefix.
func resembles(value, pattern any) bool {
	switch pattern := pattern.(type) {
	case document:
		members, ok := value.(document)
		for name, member := range pattern {
			ok = ok && resembles(members[name], member)
		}
		return ok
	case []any:
		items, ok := value.([]any)
		ok = ok && len(items) == len(pattern)
		for index, item := range pattern {
			ok = ok && resembles(items[index], item)
		}
		return ok
	case string:
		text, ok := value.(string)
		prefix, open := strings.CutSuffix(pattern, "...")
		return ok && (text == pattern || open && strings.HasPrefix(text, prefix))
	}
	return reflect.DeepEqual(value, pattern)
}

func dig(value any, path ...string) any {
	for _, name := range path {
		members, _ := value.(document)
		value = members[name]
	}
	return value
}
