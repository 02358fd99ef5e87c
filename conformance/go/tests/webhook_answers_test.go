// What becomes of webhooks' answers, and of their failures.

package tests

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/kubernetes"
)

const dryConfigMap = "POST CORE/configmaps?dryRun=All"

func TestAWebhookDeniesInItsOwnWords(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Validating", "a", `{name: v, failurePolicy: Ignore}`)
	const denied = `admission webhook "v.example.com" denied the request`
	for _, row := range []struct {
		status string
		code   int
		want   string
	}{
		{`null`, 400, `{status: Failure, code: 400, reason: null, message: '` + denied + ` without explanation'}`},
		{`{code: 200, status: Success, reason: Odd}`, 400, `{status: Failure, reason: Odd, message: '` + denied + `: Odd'}`},
		{`{code: 418, message: tea, details: {name: pot, causes: [{field: spout}]}}`, 418,
			`{code: 418, message: '` + denied + `: tea', details: {name: pot, causes: [{field: spout}]}}`},
		{`{code: 409, reason: AlreadyExists}`, 409, `{reason: AlreadyExists}`},
	} {
		verdict := r.parse(`{allowed: false, warnings: [careful], status: ` + row.status + `}`).(document)
		r.handle("v", func(c *hookCall) { maps.Copy(c.verdict, verdict) })
		answer := r.expect("PATCH CORE/configmaps/a?fieldManager=me apply-patch+yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`, row.code, row.want)
		if answer.warnings != `299 - "careful"` {
			t.Errorf("the warnings are %q", answer.warnings)
		}
		r.expectCalls("v")
	}
}

func TestLeavingOutATokensAudiencesEvadesNoWebhook(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Validating", "a", `{name: v, rules: [{operations: [CREATE, DELETE], apiGroups: [""], apiVersions: [v1], resources: [serviceaccounts, serviceaccounts/token]}]}`)
	r.handle("v", func(c *hookCall) {
		c.verdict["allowed"] = !strings.Contains(fmt.Sprint(dig(c.request, "object", "spec", "audiences")), "kubernetes.default.svc")
	})
	r.expect("POST CORE/serviceaccounts/default/token", `{spec: {audiences: [vault]}}`, 201, `{}`)
	r.expect("POST CORE/serviceaccounts/default/token", `{spec: {}}`, 400, `{}`)
	r.expect("DELETE CORE/serviceaccounts/default?dryRun=All", "", 200, `{}`)
}

func TestTheFailurePolicyJudgesBadAnswers(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Mutating", "a",
		`{name: closed, timeoutSeconds: 1, objectSelector: {matchLabels: {to: closed}}}`,
		`{name: open, timeoutSeconds: 1, objectSelector: {matchLabels: {to: open}}, failurePolicy: Ignore}`)
	r.install("Validating", "a", `{name: v, objectSelector: {matchLabels: {to: v}}}`)
	const invalid = "received invalid webhook response: "
	failed := func(name, why string) string {
		return fmt.Sprintf(`{reason: InternalError, message: 'Internal error occurred: failed calling webhook "%s.example.com": %s'}`, name, why)
	}
	faults := []struct {
		why   string
		fault func(*hookCall)
	}{
		{invalid + "expected response.uid=...", func(c *hookCall) { c.verdict["uid"] = "other" }},
		{invalid + "webhook response was absent", func(c *hookCall) { delete(c.reply, "response") }},
		{invalid + "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got /, Kind=",
			func(c *hookCall) { c.reply = document{"response": c.verdict} }},
		{invalid + "webhook returned response.patch but not response.patchType", func(c *hookCall) { c.verdict["patch"] = []byte("[]") }},
		{invalid + "webhook returned response.patchType but not response.patch", func(c *hookCall) { c.verdict["patchType"] = "JSONPatch" }},
		{`unsupported patch type "Other"`, func(c *hookCall) { c.patch(`[{op: remove, path: /data}]`); c.verdict["patchType"] = "Other" }},
		{"received undecodable patch in webhook response: ...", func(c *hookCall) { c.patch(`{}`) }},
		{"...", func(c *hookCall) { c.verdict["allowed"] = "yes" }},
		{`failed to call webhook: Post "` + r.server.URL + `/closed?timeout=1s": ...`, func(*hookCall) { panic(http.ErrAbortHandler) }},
		{`failed to call webhook: Post "` + r.server.URL + `/closed?timeout=1s": ...`, func(c *hookCall) { <-c.http.Context().Done() }},
	}
	for _, row := range faults {
		r.handle("closed", row.fault)
		r.handle("open", row.fault)
		r.expect(dryConfigMap, `{metadata: {name: a, labels: {to: closed}}}`, 500, failed("closed", row.why))
		r.expect(dryConfigMap, `{metadata: {name: a, labels: {to: open}}}`, 201, `{}`)
	}
	r.handle("v", func(c *hookCall) { c.patch(`[]`) })
	r.expect(dryConfigMap, `{metadata: {name: a, labels: {to: v}}}`, 500, failed("v", invalid+"validating webhook may not return response.patch"))

	metrics := string(must(kubernetes.NewForConfigOrDie(r.config).RESTClient().Get().AbsPath("/metrics").DoRaw(deadline(t))))
	for _, line := range []string{
		`apiserver_admission_webhook_fail_open_count{name="open.example.com",type="admit"}`,
		`apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="closed.example.com",operation="CREATE",`,
	} {
		if !strings.Contains(metrics, line) {
			t.Errorf("/metrics lacks %s", line)
		}
	}
}

func TestMutationsAreCompletedAndContained(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Mutating", "a", `{name: m, failurePolicy: Ignore, `+ruleFor("", "v1", "[configmaps, pods]")+`}`)
	patching := func(operations string) { r.handle("m", func(c *hookCall) { c.patch(operations) }) }

	patching(`[{op: add, path: /spec/containers/-, value: {name: side, image: "example.com/side:1", unknown: 1}}]`)
	r.expect("POST CORE/pods", `{metadata: {name: p}, spec: `+hookPod+`}`, 201,
		`{spec: {containers: [{name: c}, {name: side, imagePullPolicy: IfNotPresent, unknown: null}]}}`)
	r.expect("DELETE CORE/pods/p", "", 500,
		`{message: 'Internal error occurred: admission webhook "m.example.com" attempted to modify the object, which is not supported for this operation'}`)

	patching(`[{op: replace, path: /metadata/managedFields/0/operation, value: Odd}]`)
	answer := r.expect("POST CORE/configmaps", `{metadata: {name: a}, data: {k: v}}`, 201, `{metadata: {managedFields: [{operation: Update}]}}`)
	if !strings.Contains(answer.warnings, ".metadata.managedFields was in an invalid state after admission") {
		t.Errorf("the warnings are %q", answer.warnings)
	}
	for operations, code := range map[string]int{
		`[{op: remove, path: /absent/key}]`:                      500,
		`[{op: add, path: /kind, value: Secret}]`:                500,
		`[{op: add, path: /data, value: 1}]`:                     500,
		`[{op: add, path: /data, value: {"bad key": v}}]`:        422,
		`[{op: add, path: /metadata/namespace, value: default}]`: 400,
	} {
		patching(operations)
		r.expect(dryConfigMap, `{metadata: {name: b}}`, code, `{}`)
	}
	patching(`[{op: add, path: /metadata/name, value: other}]`)
	r.expect("PUT CORE/configmaps/a", `{metadata: {name: a}}`, 422, `{message: 'ConfigMap "other" is invalid: metadata.name: Invalid value: "other": field is immutable'}`)
}

func TestWebhooksAreReinvokedOnceAfterAChange(t *testing.T) {
	r := newHookRig(t, startServer(t))
	again := `, reinvocationPolicy: IfNeeded}`
	r.install("Mutating", "a", `{name: first`+again, `{name: never}`, `{name: last`+again)
	stamp := func(c *hookCall) {
		c.patch(fmt.Sprintf(`[{op: add, path: /data, value: {k: %q}}]`, c.request["uid"]))
	}
	for _, row := range [][2]string{
		{"nobody", "first never last"},
		{"never", "first never last first"},
		{"last", "first never last first"},
		{"first", "first never last first last"},
	} {
		r.handle(row[0], stamp)
		r.expect(dryConfigMap, `{metadata: {name: a}}`, 201, `{}`)
		r.expectCalls(row[1])
	}
}

func TestPoliciesAndWebhooksAreReinvokedAfterEachOther(t *testing.T) {
	r := newHookRig(t, launch(t).config())
	r.install("Mutating", "a", `{name: m, reinvocationPolicy: IfNeeded}`)
	r.expect("POST "+admissionAPI+"mutatingadmissionpolicies", `{metadata: {name: copy}, spec: {reinvocationPolicy: IfNeeded,
		matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
		mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {?'copy': object.?data.k}}"}}]}}`, 201, `{}`)
	r.expect("POST "+admissionAPI+"mutatingadmissionpolicybindings", `{metadata: {name: copy}, spec: {policyName: copy}}`, 201, `{}`)
	r.expect(dryConfigMap, `{metadata: {name: a}, data: {k: own}}`, 201, `{data: {k: own, copy: own}}`)
	r.expectCalls("m")
	r.handle("m", func(c *hookCall) { c.patch(`[{op: add, path: /data/k, value: patched}]`) })
	r.expect(dryConfigMap, `{metadata: {name: a}, data: {k: own}}`, 201, `{data: {k: patched, copy: patched}}`)
	r.expectCalls("m m")
}

func TestWebhooksSeeReviewsOnlyWithoutTheirGate(t *testing.T) {
	for gate, calls := range map[string]string{"true": "", "false": "v"} {
		r := newHookRig(t, launch(t, "--feature-gates=ExcludeAdmissionWebhookVirtualResources="+gate).config())
		r.install("Validating", "a", `{name: v, `+ruleFor("authentication.k8s.io", "v1", "[selfsubjectreviews]")+`}`)
		r.expect("POST /apis/authentication.k8s.io/v1/selfsubjectreviews", `{}`, 201, `{}`)
		r.expectCalls(calls)
	}
}

func TestBuiltInPluginsSeeWhatAWebhookAdds(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Mutating", "a", `{name: m, reinvocationPolicy: IfNeeded, `+ruleFor("", "v1", "[pods]")+`}`)
	r.handle("m", func(c *hookCall) {
		if len(dig(c.request, "object", "spec", "containers").([]any)) == 1 {
			c.patch(`[{op: add, path: /spec/containers/-, value: {name: side, image: "example.com/side:1"}}]`)
		}
	})
	r.expect("POST CORE/pods?dryRun=All", `{metadata: {name: p}, spec: `+hookPod+`}`, 201,
		`{spec: {volumes: [{name: kube-api-access-...}], containers: [{name: c}, {volumeMounts: [{name: kube-api-access-...}]}]}}`)
	r.expectCalls("m m")
}

func TestValidatingWebhooksRunAtOnceOnKeptConnections(t *testing.T) {
	r := newHookRig(t, startServer(t))
	r.install("Validating", "a", `{name: a}`, `{name: b}`)
	const rounds = 10
	peers := map[string]bool{}
	for range rounds {
		var both sync.WaitGroup
		both.Add(2)
		meet := func(*hookCall) { both.Done(); both.Wait() }
		r.handle("a", meet)
		r.handle("b", meet)
		r.expect(dryConfigMap, `{metadata: {name: a}}`, 201, `{}`)
		calls, _ := r.drain()
		for _, call := range calls {
			peers[call.http.RemoteAddr] = true
		}
	}
	if len(peers) == 0 || len(peers) > rounds {
		t.Errorf("%d calls took %d connections", 2*rounds, len(peers))
	}
}

func TestADeadWebhookStopsNeitherTheStartNorItsRemoval(t *testing.T) {
	server := launch(t)
	r := newHookRig(t, server.config())
	const configurations = admissionAPI + "validatingwebhookconfigurations"
	r.expect("POST "+configurations, `{metadata: {name: dead}, webhooks: [{name: dead.example.com, sideEffects: None, admissionReviewVersions: [v1],
		clientConfig: {service: {namespace: NS, name: absent}}, `+ruleFor("*", "*", `["*/*"]`)+`}]}`, 201, `{}`)
	server.restart()
	r.client.CloseIdleConnections()
	r.expect(dryConfigMap, `{metadata: {name: a}}`, 500, `{message: 'Internal error occurred: failed calling webhook "dead.example.com":
		failed to call webhook: Post "https://absent.NS.svc:443/?timeout=10s": service "absent" not found'}`)
	r.expect("DELETE "+configurations+"/dead", "", 200, `{}`)
	r.expect(dryConfigMap, `{metadata: {name: a}}`, 201, `{}`)
}
