// The built-in scheduler under crashes, refusals and idleness.

package scheduling

import (
	"fmt"
	"testing"
)

func TestNoNodeIsOvercommittedAcrossKills(t *testing.T) {
	c := newCluster(t, untainted)
	for i := range 5 {
		c.node(fmt.Sprint("a", i))
	}
	c.create("ReplicaSet", "many", `spec: {replicas: 260, selector: {matchLabels: {app: many}}, template: {metadata: {labels: {app: many}},
		spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 100m}}}]}}}`)
	count := func() (bound, refused int) {
		perNode := map[string]int{}
		for _, pod := range c.pods("") {
			if node := pod.Spec.NodeName; node != "" {
				if bound, perNode[node] = bound+1, perNode[node]+1; perNode[node] > 40 {
					c.Fatalf("%s has more pods than fit", node)
				}
			} else if len(pod.Status.Conditions) > 0 {
				refused++
			}
		}
		return bound, refused
	}
	for _, enough := range []int{10, 60, 150} {
		c.eventually("true", func() string { bound, _ := count(); return fmt.Sprint(bound >= enough) })
		c.check(c.server.Command.Process.Kill())
		c.server.Stop()
		c.start(untainted)
	}
	c.eventually("200 60", func() string { return fmt.Sprint(count()) })
	c.expectQuiet()
}

func TestARefusedBindingIsReportedAndTriedAgain(t *testing.T) {
	c := newCluster(t, untainted)
	c.create("ValidatingAdmissionPolicy", "closed", `spec: {validations: [{expression: "false", messageExpression: request.userInfo.username}],
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]}}`)
	c.create("ValidatingAdmissionPolicyBinding", "closed", "spec: {policyName: closed, validationActions: [Deny]}")
	c.pod("pod", "4", "")
	c.expect("pod", "Unschedulable: no nodes available to schedule pods")
	c.node("a1")
	c.expect("pod", `SchedulerError: running Bind plugin "DefaultBinder": `)
	c.expect("pod", "denied request: system:kube-scheduler")
	c.remove("ValidatingAdmissionPolicyBinding", "closed")
	c.expect("pod", "on a1")
}
