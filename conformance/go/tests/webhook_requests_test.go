// What webhooks are shown, and when.

package tests

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"testing"
)

const hookPod = `{containers: [{name: c, image: "example.com/app:1"}], schedulerName: none}`

func ruleFor(group, version, resources string) string {
	return fmt.Sprintf(`rules: [{operations: ["*"], apiGroups: [%q], apiVersions: [%q], resources: %s}]`, group, version, resources)
}

func (r *hookRig) expectRequest(call *hookCall, pattern string) {
	r.t.Helper()
	if !resembles(call.request, r.parse(pattern)) {
		r.t.Errorf("%s is sent %s, want %s", call.http.URL.Path, must(json.Marshal(call.request)), pattern)
	}
}

func TestEveryWriteReachesWebhooks(t *testing.T) {
	r := newHookRig(t, startServer(t))
	everything := `rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], scope: Namespaced}]`
	r.install("Mutating", "a", `{name: m, `+everything+`}`)
	r.install("Validating", "a", `{name: v, `+everything+`}`)
	const deployments = "/apis/apps/v1/namespaces/NS/deployments"
	const applied = `{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {k: %s}}`

	for _, row := range []struct{ line, body, both, mutating, validating string }{
		{"POST CORE/configmaps", `{metadata: {name: a, uid: mine}}`,
			`{operation: CREATE, name: a, namespace: NS, dryRun: false, subResource: null, oldObject: null, userInfo: {username: ...},
			kind: {group: "", version: v1, kind: ConfigMap}, requestResource: {group: "", version: v1, resource: configmaps},
			options: {kind: CreateOptions, apiVersion: meta.k8s.io/v1, fieldManager: null, fieldValidation: null, dryRun: null},
			object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}}`,
			`{object: {metadata: {uid: null}}}`, `{object: {metadata: {uid: ..., creationTimestamp: ..., resourceVersion: null}}}`},
		{"POST CORE/configmaps?dryRun=All&fieldManager=me&fieldValidation=Strict", `{metadata: {generateName: g-}}`,
			`{dryRun: true, options: {dryRun: [All], fieldManager: me, fieldValidation: Strict}}`,
			`{name: null, object: {metadata: {name: null}}}`, `{name: g-..., object: {metadata: {name: g-...}}}`},
		{"PUT CORE/configmaps/a", `{metadata: {name: a}, data: {k: put}}`,
			`{operation: UPDATE, name: a, options: {kind: UpdateOptions}, object: {data: {k: put}}, oldObject: {kind: ConfigMap, data: null}}`, "", ""},
		{"PATCH CORE/configmaps/a merge-patch+json", `{data: {k: merge}}`,
			`{operation: UPDATE, options: {kind: UpdateOptions}, object: {data: {k: merge}}, oldObject: {data: {k: put}}}`, "", ""},
		{"PATCH CORE/configmaps/a json-patch+json", `[]`, `{operation: UPDATE, object: {data: {k: merge}}}`, "", ""},
		{"PATCH CORE/configmaps/a strategic-merge-patch+json", `{data: {k: s}}`, `{operation: UPDATE, object: {data: {k: s}}}`, "", ""},
		{"PATCH CORE/configmaps/b?fieldManager=me apply-patch+yaml", fmt.Sprintf(applied, "one"),
			`{operation: CREATE, name: b, options: {kind: CreateOptions, fieldManager: me}, oldObject: null}`, "", ""},
		{"PATCH CORE/configmaps/b?fieldManager=me&force=true apply-patch+yaml", fmt.Sprintf(applied, "two"),
			`{operation: UPDATE, options: {kind: UpdateOptions, force: null}, oldObject: {data: {k: one}}}`, "", ""},
		{"DELETE CORE/configmaps/a?propagationPolicy=Background", "",
			`{operation: DELETE, name: a, object: null, oldObject: {data: {k: s}}, kind: {kind: ConfigMap},
			options: {kind: DeleteOptions, propagationPolicy: Background, preconditions: null, gracePeriodSeconds: null}}`, "", ""},
		{"DELETE CORE/configmaps?fieldSelector=metadata.name=b", "",
			`{operation: DELETE, name: null, namespace: NS, oldObject: {metadata: {name: b}}}`, "", ""},
		{"POST " + deployments, `{metadata: {name: d}, spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: ` + hookPod + `}}}`,
			`{kind: {group: apps, kind: Deployment}, object: {spec: {strategy: {type: RollingUpdate}}}}`, "", ""},
		{"PATCH " + deployments + "/d/status merge-patch+json", `{spec: {paused: true}, status: {replicas: 1}}`,
			`{subResource: status, requestSubResource: status, kind: {kind: Deployment}, object: {status: {replicas: 1}}}`,
			`{object: {spec: {paused: true}}}`, `{object: {spec: {paused: null}}}`},
		{"PATCH " + deployments + "/d/scale merge-patch+json", `{spec: {replicas: 2}}`,
			`{operation: UPDATE, subResource: scale, kind: {group: autoscaling, version: v1, kind: Scale}, resource: {resource: deployments},
			object: {kind: Scale, spec: {replicas: 2}}, oldObject: {kind: Scale, spec: {replicas: null}}}`, "", `{object: {metadata: {managedFields: null}}}`},
		{"POST CORE/pods", `{metadata: {name: p}, spec: ` + hookPod + `}`, `{name: p}`, `{object: {status: {phase: null}}}`, `{object: {status: {phase: Pending}}}`},
		{"POST CORE/pods/p/binding", `{metadata: {name: p}, target: {name: node}}`,
			`{operation: CREATE, name: p, subResource: binding, kind: {kind: Binding}, object: {target: {name: node}}}`, "", ""},
		{"POST CORE/serviceaccounts/default/token", `{spec: {}}`,
			`{operation: CREATE, name: default, subResource: token, kind: {group: authentication.k8s.io, kind: TokenRequest},
			object: {spec: {expirationSeconds: 3600}}}`, "", ""},
		{"DELETE CORE/pods/p?dryRun=All", "", `{dryRun: true, options: {gracePeriodSeconds: 30, dryRun: [All]}}`, "", ""},
		{"POST CORE/pods/p/eviction", `{apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}`,
			`{operation: CREATE, name: p, subResource: eviction, kind: {group: policy, version: v1, kind: Eviction}, options: {kind: CreateOptions}}`, "", ""},
	} {
		if answer := r.send(row.line, row.body); answer.code > 299 {
			t.Fatalf("%s: %v", row.line, answer)
		}
		calls, names := r.drain()
		if names != "m v" {
			t.Errorf("%s calls %q", row.line, names)
			continue
		}
		for index, own := range []string{row.mutating, row.validating} {
			r.expectRequest(calls[index], row.both)
			if own != "" {
				r.expectRequest(calls[index], own)
			}
		}
	}
}

func TestAWebhookCanRefuseAConnection(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.expect("POST CORE/pods", `{metadata: {name: p}, spec: `+hookPod+`}`, 201, `{}`)
	r.install("Validating", "a", `{name: v, `+ruleFor("", "v1", "[pods/exec]")+`}`)
	r.handle("v", func(c *hookCall) { c.verdict["allowed"], c.verdict["status"] = false, document{"code": 403} })
	r.expect("POST CORE/pods/p/exec?command=ls&command=-l&stdout=true", "", 403, `{message: admission webhook...}`)
	for _, call := range r.expectCalls("v") {
		r.expectRequest(call, `{operation: CONNECT, name: p, subResource: exec, kind: {version: v1, kind: PodExecOptions},
			object: {kind: PodExecOptions, command: [ls, -l], stdout: true}, oldObject: null, options: null}`)
	}
}

func TestWebhooksAreSelected(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Mutating", "b",
		`{name: labelled, objectSelector: {matchLabels: {k: v}}}`,
		`{name: elsewhere, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS, absent: x}}}`,
		`{name: cluster, rules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps, namespaces], scope: Cluster}]}`,
		`{name: status, `+ruleFor("", "v1", `["*/status"]`)+`}`,
		`{name: unreadable, failurePolicy: Ignore, matchConditions: [{name: a, expression: "object.absent == 1"}]}`,
		`{name: outweighed, matchConditions: [{name: a, expression: "object.absent == 1"}, {name: b, expression: "request.name == 'bad'"}]}`)
	r.install("Mutating", "a", `{name: allowed, timeoutSeconds: 7, admissionReviewVersions: [v9, v1beta1, v1], matchConditions: [{name: a, expression:
		"request.operation == 'CREATE' && authorizer.requestResource.check('delete').allowed() &&
		!authorizer.serviceAccount('NS', 'default').group('').resource('secrets').check('get').allowed()"}]}`)

	r.expect("POST CORE/configmaps", `{metadata: {name: a, labels: {k: v}}}`, 201, `{}`)
	if calls := r.expectCalls("allowed labelled"); len(calls) > 0 {
		if query, version := calls[0].http.URL.RawQuery, calls[0].review["apiVersion"]; query != "timeout=7s" || version != "admission.k8s.io/v1beta1" {
			t.Errorf("the review has the query %q and the version %q", query, version)
		}
	}
	r.expect("PUT CORE/configmaps/a", `{metadata: {name: a}}`, 200, `{}`)
	r.expectCalls("labelled")
	r.expect("DELETE CORE/configmaps/a", "", 200, `{}`)
	r.expectCalls("")
	r.expect("POST CORE/configmaps", `{metadata: {name: bad}}`, 403,
		`{reason: Forbidden, message: "configmaps \"bad\" is forbidden: expression 'object.absent == 1' resulted in error: no such key: absent"}`)
	r.expectCalls("allowed")
	r.expect("PATCH CORE merge-patch+json", `{metadata: {labels: {k: v}}}`, 200, `{}`)
	for _, call := range r.expectCalls("cluster") {
		r.expectRequest(call, `{name: NS, namespace: NS}`)
	}
}

func TestWebhooksSeeTheVersionThatTheyName(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Mutating", "a",
		`{name: scaler, `+ruleFor("autoscaling", "v1", "[horizontalpodautoscalers]")+`}`,
		`{name: exact, matchPolicy: Exact, `+ruleFor("autoscaling", "v1", "[horizontalpodautoscalers]")+`}`,
		`{name: events, `+ruleFor("", "v1", "[events]")+`}`)
	r.handle("scaler", func(c *hookCall) { c.patch(`[{op: add, path: /spec/targetCPUUtilizationPercentage, value: 33}]`) })
	r.handle("events", func(c *hookCall) { c.patch(`[{op: add, path: /message, value: patched}]`) })

	r.expect("POST /apis/autoscaling/v2/namespaces/NS/horizontalpodautoscalers",
		`{metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}`,
		201, `{apiVersion: autoscaling/v2, spec: {metrics: [{resource: {target: {averageUtilization: 33}}}]}}`)
	for _, call := range r.expectCalls("scaler") {
		r.expectRequest(call, `{kind: {version: v1}, resource: {version: v1}, requestKind: {version: v2}, requestResource: {version: v2},
			object: {apiVersion: autoscaling/v1, spec: {targetCPUUtilizationPercentage: 80}}}`)
	}
	r.expect("POST /apis/events.k8s.io/v1/namespaces/NS/events", `{metadata: {name: a}, eventTime: "2020-01-01T00:00:00.000000Z", note: sent,
		type: Normal, action: a, reason: r, reportingController: example.com/c, reportingInstance: i, regarding: {namespace: NS}}`, 201, `{note: patched}`)
	for _, call := range r.expectCalls("events") {
		r.expectRequest(call, `{kind: {group: ""}, requestKind: {group: events.k8s.io}, object: {apiVersion: v1, message: sent}}`)
	}
}

func TestWebhooksSeeConvertedCustomObjects(t *testing.T) {
	conversion := httptest.NewTLSServer(&converter{})
	t.Cleanup(conversion.Close)
	r := newHookRig(t, startServer(t))
	defineConvertedIn(t, r.config, r.namespace, conversion)
	r.install("Mutating", "a", `{name: m, `+ruleFor("NS.example.com", "v1", "[things]")+`}`)
	r.install("Validating", "a", `{name: v, `+ruleFor("NS.example.com", "v1", "[things]")+`}`)
	r.handle("m", func(c *hookCall) {
		c.patch(`[{op: add, path: /old, value: patched}, {op: add, path: /unknown, value: 1}]`)
	})

	r.expect("PATCH /apis/NS.example.com/v2/namespaces/NS/things/a merge-patch+json", `{new: sent}`, 200, `{new: patched, old: null, unknown: null}`)
	for index, call := range r.expectCalls("m v") {
		r.expectRequest(call, `{kind: {version: v1}, requestKind: {version: v2}, oldObject: {old: a}, object: {old: `+[]string{"sent", "patched"}[index%2]+`}}`)
	}
}
