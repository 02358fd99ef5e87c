// Custom resources and webhooks for the tests' loads.

package faults

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	anything    = `{"type": "object", "x-kubernetes-preserve-unknown-fields": true}`
)

func widgets(version string) string {
	return "/apis/faults.example.com/" + version + "/namespaces/default/widgets"
}

func widget(name, metadata, spec string) json.RawMessage {
	return text(`{"apiVersion": "faults.example.com/v1", "kind": "Widget", "metadata": {"name": %q%s}, "spec": %s}`, name, metadata, spec)
}

// definition has the version v1, and with a conversion webhook also v2.
func definition(plural, kind, spec string, conversion *webhook) json.RawMessage {
	version := func(name string) string {
		return fmt.Sprintf(`{"name": %q, "served": true, "storage": %t,
			"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": %s}}}}`, name, name == "v1", spec)
	}
	rest := `"versions": [` + version("v1") + `]`
	if conversion != nil {
		rest = fmt.Sprintf(`"versions": [%s, %s], "conversion": {"strategy": "Webhook",
			"webhook": {"conversionReviewVersions": ["v1"], "clientConfig": %s}}`, version("v1"), version("v2"), conversion.config)
	}
	return text(`{"metadata": {"name": "%s.faults.example.com"}, "spec": {"group": "faults.example.com", "scope": "Namespaced",
		"names": {"plural": %[1]q, "kind": %q}, %s}}`, plural, kind, rest)
}

func (s *server) define(plural, kind, spec string, conversion *webhook) {
	s.create(definitions, definition(plural, kind, spec, conversion))
	await(s.t, plural, func() bool {
		return s.admin.do(s.t.Context(), http.MethodGet, "/apis/faults.example.com/v1/"+plural, nil, nil) == nil
	})
}

// defineLarge makes definitions of about 200 KB, which are mostly descriptions.
func (s *server) defineLarge(from, to int) {
	words := strings.Fields("the of a field value pod container volume name must when is set optional default selector node policy " +
		"specifies which used for to be and or if not this that resource namespace label key list port secret reference")
	for number := from; number < to; number++ {
		random, fields := newRandom(uint64(number)), make([]string, 650)
		for index := range fields {
			description := make([]string, 48)
			for place := range description {
				description[place] = pick(random, words)
			}
			fields[index] = fmt.Sprintf(`"field%d": {"type": "string", "description": %q}`, index, strings.Join(description, " "))
		}
		s.define(fmt.Sprint("larges", number), fmt.Sprint("Large", number), `{"type": "object", "properties": {`+strings.Join(fields, ",")+`}}`, nil)
	}
}

// webhook admits everything and converts by renaming the version.
type webhook struct {
	config []byte
	calls  atomic.Int64
	// It is silent while this is locked.
	silence sync.RWMutex
}

func (s *server) newWebhook() *webhook {
	hook := &webhook{}
	listener := httptest.NewTLSServer(hook)
	s.t.Cleanup(listener.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})
	hook.config = must(json.Marshal(map[string]any{"url": listener.URL, "caBundle": authority}))
	return hook
}

// fallSilent lasts until the function is called, or the test ends.
func (h *webhook) fallSilent(s *server) (speak func()) {
	h.silence.Lock()
	speak = sync.OnceFunc(h.silence.Unlock)
	s.t.Cleanup(speak)
	return speak
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review struct {
		APIVersion, Kind string
		Request          struct {
			UID, DesiredAPIVersion string
			Objects                []map[string]any
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	h.calls.Add(1)
	h.silence.RLock()
	defer h.silence.RUnlock()
	for _, object := range review.Request.Objects {
		object["apiVersion"] = review.Request.DesiredAPIVersion
	}
	w.Header().Set("Content-Type", "application/json")
	// The server may have given up by now.
	_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": review.APIVersion, "kind": review.Kind, "response": map[string]any{
		"uid": review.Request.UID, "allowed": true, "convertedObjects": review.Request.Objects, "result": map[string]string{"status": "Success"},
	}})
}
