// The heavy loads, one kind at a time.

package faults

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const admissionGroup = "/apis/admissionregistration.k8s.io/v1/"

var scenarios = []scenario{
	{"creates wait on a silent webhook", 32, createsBehindASilentWebhook},
	{"dependents wait on a silent conversion", 32, dependentsBehindASilentConversion},
	{"lists of large custom objects", 48, listsOfLargeObjects},
	{"OpenAPI of large definitions", 64, openAPIOfLargeDefinitions},
	{"slow readers of OpenAPI", 64, slowReadersOfOpenAPI},
	{"watchers of a converted kind", 16, watchersOfAConvertedKind},
	{"patterns of all letters", 16, patternsOfAllLetters},
	{"a quadratic policy", 32, aQuadraticPolicy},
	{"patches of a large pod", 64, patchesOfALargePod},
	{"deletecollection of large Secrets", 64, deletionOfLargeSecrets},
}

func createsBehindASilentWebhook(s *server) func() {
	const creates, hookPath = 100, admissionGroup + "validatingwebhookconfigurations"
	hook := s.newWebhook()
	s.define("widgets", "Widget", `{"type": "object", "properties": {"size": {"type": "integer"}},
		"x-kubernetes-validations": [{"rule": "self.size >= 0"}]}`, nil)
	s.create(hookPath, text(`{"metadata": {"name": "silent"}, "webhooks": [{"name": "silent.example.com", "clientConfig": %s,
		"timeoutSeconds": 30, "sideEffects": "None", "admissionReviewVersions": ["v1"], "rules": [{"apiGroups": ["faults.example.com"],
		"apiVersions": ["*"], "operations": ["CREATE"], "resources": ["widgets"]}]}]}`, hook.config))
	return func() {
		speak, waiting := hook.fallSilent(s), newCrew(s.t)
		waiting.run(func(context.Context) {
			s.together(creates, func(ctx context.Context, index int) error {
				return s.admin.do(ctx, http.MethodPost, widgets("v1"), widget(strconv.Itoa(index), "", `{"size": 1}`), nil)
			})
		})
		s.promptly("reaching the webhook and deleting it", func() {
			await(s.t, "all calls", func() bool { return hook.calls.Load() == creates })
			check(s.t, s.admin.do(s.t.Context(), http.MethodDelete, hookPath+"/silent", nil, nil))
		})
		speak()
		waiting.stop()
	}
}

func dependentsBehindASilentConversion(s *server) func() {
	hook := s.newWebhook()
	s.define("widgets", "Widget", anything, hook)
	ownedBy := func(name string) string {
		body, err := s.admin.read(s.t.Context(), http.MethodPost, configMaps, nil, newObject(name, nil))
		var owner struct{ Metadata struct{ UID string } }
		check(s.t, errors.Join(err, json.Unmarshal(body, &owner)))
		return fmt.Sprintf(`, "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": %q, "uid": %q}]`, name, owner.Metadata.UID)
	}
	owner := ownedBy("of-widgets")
	for index := range 100 {
		s.create(widgets("v1"), widget(strconv.Itoa(index), owner, "{}"))
	}
	s.create(configMaps, text(`{"metadata": {"name": "dependent"%s}}`, ownedBy("of-another")))
	// The collector works in the storage version, so it now has to convert each widget.
	moved := strings.NewReplacer(`"storage": true`, `"storage": false`, `"storage": false`, `"storage": true`)
	check(s.t, s.admin.patch(s.t.Context(), definitions+"/widgets.faults.example.com",
		json.RawMessage(moved.Replace(string(definition("widgets", "Widget", anything, hook))))))
	check(s.t, s.admin.do(s.t.Context(), http.MethodGet, widgets("v1")+"/0", nil, nil))
	return func() {
		defer hook.fallSilent(s)()
		before := hook.calls.Load()
		check(s.t, s.admin.do(s.t.Context(), http.MethodDelete, configMaps+"/of-widgets", nil, nil))
		await(s.t, "the collector to be stuck", func() bool { return hook.calls.Load() >= before+64 })
		s.promptly("collecting another object", func() {
			check(s.t, s.admin.do(s.t.Context(), http.MethodDelete, configMaps+"/of-another", nil, nil))
			await(s.t, "its end", func() bool {
				return codeOf(s.admin.do(s.t.Context(), http.MethodGet, configMaps+"/dependent", nil, nil)) == http.StatusNotFound
			})
		})
	}
}

// members gives a list of about that many bytes.
func members(size int, format string) string {
	var items []string
	for length := 0; length < size; length += len(items[len(items)-1]) + 1 {
		items = append(items, fmt.Sprintf(format, len(items)))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (s *server) expectAtLeast(ctx context.Context, method, path string, least int) error {
	size, err := s.admin.fetch(ctx, method, path, nil, nil, io.Discard)
	if err == nil && size < int64(least) {
		err = fmt.Errorf("%s has only %d bytes", path, size)
	}
	return err
}

func listsOfLargeObjects(s *server) func() {
	objects, size := scaled(100, 8), 420_000
	s.define("widgets", "Widget", anything, nil)
	for index := range objects {
		s.create(widgets("v1"), widget(strconv.Itoa(index), "", `{"parts": `+members(size, `{"name":"part-%d","size":1}`)+`}`))
	}
	// Under a new schema nothing is known about any of them.
	check(s.t, s.admin.patch(s.t.Context(), definitions+"/widgets.faults.example.com", definition("widgets", "Widget",
		`{"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"colour": {"type": "string"}}}`, nil)))
	return func() {
		s.together(8, func(ctx context.Context, _ int) error {
			return s.expectAtLeast(ctx, http.MethodGet, widgets("v1"), objects*size)
		})
	}
}

func openAPIOfLargeDefinitions(s *server) func() {
	count := scaled(200, 3)
	s.defineLarge(0, count)
	if *long {
		await(s.t, "the definitions to take under 80 MiB", func() bool { return s.memory("VmRSS") < 80*mib })
		s.t.Logf("%d large definitions take %d MiB", count, s.memory("VmRSS")/mib)
	}
	return func() {
		for range 2 {
			s.together(5, func(ctx context.Context, _ int) error {
				impatient, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
				defer cancel()
				if err := s.expectAtLeast(impatient, http.MethodGet, "/openapi/v2", 0); impatient.Err() == nil && err != nil {
					return err
				}
				return s.expectAtLeast(ctx, http.MethodGet, "/openapi/v2", count*180_000)
			})
			s.defineLarge(count, count+1)
			count++
		}
	}
}

func slowReadersOfOpenAPI(s *server) func() {
	check(s.t, s.expectAtLeast(s.t.Context(), http.MethodGet, "/openapi/v2", mib))
	return func() {
		readers := newCrew(s.t)
		defer readers.stop()
		for _, how := range stalls {
			how.ask(readers.ctx, s, scaled(200, 20)/len(stalls), func(int) string { return "/openapi/v2" })
		}
		check(s.t, s.expectAtLeast(s.t.Context(), http.MethodGet, "/openapi/v2", mib))
	}
}

func watchersOfAConvertedKind(s *server) func() {
	const watchers, changes = 100, 10
	hook := s.newWebhook()
	s.define("widgets", "Widget", anything, hook)
	var created object
	check(s.t, s.admin.do(s.t.Context(), http.MethodPost, widgets("v1"), widget("a", "", "{}"), &created))
	return func() {
		ctx, cancel := context.WithTimeout(s.t.Context(), patience)
		defer cancel()
		streams := make([]*bufio.Reader, watchers)
		for index := range streams {
			response, err := s.admin.send(ctx, http.MethodGet, fmt.Sprint(widgets("v2"), "?watch=1&resourceVersion=", created.Metadata.Revision), nil, nil)
			check(s.t, err)
			streams[index] = bufio.NewReader(response.Body)
		}
		for change := range changes {
			check(s.t, s.admin.patch(ctx, widgets("v1")+"/a", text(`{"spec": {"step": %d}}`, change)))
			for _, stream := range streams {
				event, err := stream.ReadString('\n')
				if !strings.Contains(event, fmt.Sprintf(`"step":%d`, change)) || !strings.Contains(event, "faults.example.com/v2") {
					s.t.Fatalf("change %d came as %q: %v", change, event, err)
				}
			}
		}
		if calls := hook.calls.Load(); calls != changes {
			s.t.Errorf("%d changes took %d conversions", changes, calls)
		}
	}
}

func patternsOfAllLetters(s *server) func() {
	var schemas, values []string
	for field := range 20 {
		schemas = append(schemas, fmt.Sprintf(`"f%d": {"type": "string", "pattern": "^[\\p{L}\\p{N}_.-]{0,%d}$"}`, field, 256-field))
		values = append(values, fmt.Sprintf(`"f%d": "Größe-世界"`, field))
	}
	return func() {
		s.define("widgets", "Widget", `{"type": "object", "properties": {`+strings.Join(schemas, ",")+`}}`, nil)
		s.create(widgets("v1"), widget("a", "", "{"+strings.Join(values, ",")+"}"))
		if err := s.admin.do(s.t.Context(), http.MethodPost, widgets("v1"), widget("b", "", `{"f0": "a→b"}`), nil); codeOf(err) != http.StatusUnprocessableEntity {
			s.t.Errorf("an arrow is no letter, but: %v", err)
		}
	}
}

func aQuadraticPolicy(s *server) func() {
	s.define("widgets", "Widget", anything, nil)
	const quadratic = `{"expression": "object.spec.parts.all(a, object.spec.parts.all(b, a + b >= 0))"},`
	s.create(admissionGroup+"validatingadmissionpolicies", text(`{"metadata": {"name": "slow"}, "spec": {"matchConstraints":
		{"resourceRules": [{"apiGroups": ["faults.example.com"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["widgets"]}]},
		"validations": [%s {"expression": "false", "message": "reached the end"}]}}`, strings.Repeat(quadratic, scaled(9, 1))))
	s.create(admissionGroup+"validatingadmissionpolicybindings",
		text(`{"metadata": {"name": "slow"}, "spec": {"policyName": "slow", "validationActions": ["Deny"]}}`))
	return func() {
		s.together(4, func(ctx context.Context, _ int) error {
			err := s.connect("admin", http2).do(ctx, http.MethodPost, widgets("v1"), widget("a", "", `{"parts": `+members(scaled(1200, 300), "%d")+`}`), nil)
			if err == nil || !strings.Contains(err.Error(), "reached the end") {
				return fmt.Errorf("the policy did not run to its end: %v", err)
			}
			return nil
		})
	}
}

func patchesOfALargePod(s *server) func() {
	const pods = "/api/v1/namespaces/default/pods"
	pod := text(`{"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a", "env": %s}]}}`,
		members(scaled(180_000, 40_000), `{"name":"V%d","value":"1"}`))
	await(s.t, "the pod", func() bool { return s.admin.do(s.t.Context(), http.MethodPost, pods, pod, nil) == nil })
	return func() {
		s.together(8, func(ctx context.Context, index int) error {
			return s.connect("admin", http2).patch(ctx, pods+"/a", text(`{"metadata": {"labels": {"l%d": "a"}}}`, index))
		})
	}
}

func deletionOfLargeSecrets(s *server) func() {
	objects, size := scaled(200, 12), 750_000
	fill(s, secrets("default"), objects, size)
	return func() {
		check(s.t, s.expectAtLeast(s.t.Context(), http.MethodDelete, secrets("default"), objects*size))
		var left object
		if check(s.t, s.admin.do(s.t.Context(), http.MethodGet, secrets("default"), nil, &left)); len(left.Items) > 0 {
			s.t.Errorf("%d Secrets are left", len(left.Items))
		}
	}
}
