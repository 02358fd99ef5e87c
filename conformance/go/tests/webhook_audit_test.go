// What webhooks and policies leave in the audit log.

package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWebhooksAndPoliciesAnnotateAuditEvents(t *testing.T) {
	policy, log := filepath.Join(t.TempDir(), "policy.yaml"), filepath.Join(t.TempDir(), "audit.log")
	check(t, os.WriteFile(policy, []byte(`{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, verbs: [update]}]}`), 0o600))
	r := newHookRig(t, launch(t, "--audit-policy-file", policy, "--audit-log-path", log).config())
	r.expect("POST CORE/configmaps", `{metadata: {name: audited}}`, 201, `{}`)
	r.install("Mutating", "a", `{name: m}`)
	r.install("Validating", "a", `{name: v, failurePolicy: Ignore}`)
	r.handle("m", func(c *hookCall) {
		c.patch(`[{op: add, path: /data, value: {k: v}}]`)
		c.verdict["auditAnnotations"] = document{"note": "seen", "bad key": "dropped"}
	})
	r.handle("v", func(c *hookCall) { c.verdict["uid"] = "other" })
	r.expect("POST "+admissionAPI+"validatingadmissionpolicies", `{metadata: {name: p}, spec: {
		matchConstraints: {resourceRules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
		validations: [{expression: "true"}, {expression: "false", message: wrong}],
		auditAnnotations: [{key: k, valueExpression: string(object.data.k)}, {key: none, valueExpression: "null"}]}}`, 201, `{}`)
	r.expect("POST "+admissionAPI+"validatingadmissionpolicybindings", `{metadata: {name: b}, spec: {policyName: p, validationActions: [Audit]}}`, 201, `{}`)
	r.expect("PUT CORE/configmaps/audited", `{metadata: {name: audited}}`, 200, `{}`)

	awaitState(t, "ResponseComplete", func() string { return string(must(os.ReadFile(log))) })
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(log)))), "\n")
	var event document
	check(t, json.Unmarshal([]byte(lines[len(lines)-1]), &event))
	want := r.parse(`{m.example.com/note: seen, m.example.com/bad key: null, p/k: v, p/none: null,
		mutation.webhook.admission.k8s.io/round_0_index_0: '{"configuration":"NS-a","webhook":"m.example.com","mutated":true}',
		failed-open.validating.webhook.admission.k8s.io/round_0_index_0: v.example.com}`)
	var failures any
	text, _ := dig(event, "annotations", "validation.policy.admission.k8s.io/validation_failure").(string)
	if json.Unmarshal([]byte(text), &failures) != nil || !resembles(event["annotations"], want) ||
		!resembles(failures, r.parse(`[{message: wrong, policy: p, binding: b, expressionIndex: 1, validationActions: [Audit]}]`)) {
		t.Errorf("the annotations are %v", event["annotations"])
	}
}
