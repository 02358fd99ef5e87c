package controllers

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// grace is long enough for the test's kubelets, which renew each second, to be late on a busy machine.
const grace = 8 * time.Second

func watchfulSetup(flags ...string) setup {
	return setup{controllerFlags: append([]string{"--node-monitor-grace-period=" + grace.String(), "--node-startup-grace-period=" + grace.String()}, flags...)}
}

func on(node string) string { return `spec: {nodeName: ` + node + `}` }

// impatient replaces the 300 s for which a pod tolerates a lost node.
const impatient = `tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 0},
	{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 0}]`

func tainted(key string, effects ...string) string {
	list := ""
	for _, effect := range effects {
		list += fmt.Sprintf(`{key: node.kubernetes.io/%s, effect: %s},`, key, effect)
	}
	return `spec: {taints: [` + list + `]}`
}

const untainted = `spec: {taints: []}`

func TestLostNodeIsTaintedAndItsPodsEvicted(t *testing.T) {
	isolatedScenario(t, watchfulSetup("--node-eviction-rate=10"), func(s *scene) {
		s.addNodes("a", "healthy", "lost", "sick")
		// With the spare nodes, half of the zone stays healthy.
		s.addNodes("a", "spare-1", "spare-2")
		s.create("Node/silent", `metadata: {labels: {topology.kubernetes.io/zone: a, kubernetes.io/os: linux}}`)
		s.create("Pod/patient", barePod("web", "one"), on("lost"))
		for _, node := range []string{"healthy", "lost", "sick"} {
			s.create("Pod/"+node, barePod("web", "one"), on(node), `spec: {`+impatient+`}`, lingers)
		}
		s.awaitAll("Pod", "", times(4, running("one"))...)
		s.await("Node/healthy", `metadata: {annotations: {node.alpha.kubernetes.io/ttl: "0"}}`)

		s.kubelet.setUp("lost", false)
		check(s.t, s.kubelet.report("sick", corev1.NodeReady, corev1.ConditionFalse))
		s.await("Node/sick", tainted("not-ready", "NoSchedule", "NoExecute"))
		s.await("Node/lost", condition("Ready", "Unknown", "NodeStatusUnknown"), condition("MemoryPressure", "Unknown", "NodeStatusNeverUpdated"),
			tainted("unreachable", "NoSchedule", "NoExecute"))
		s.await("Node/silent", condition("Ready", "Unknown", "NodeStatusNeverUpdated"), tainted("unreachable", "NoSchedule", "NoExecute"))
		for _, pod := range []string{"Pod/lost", "Pod/sick"} {
			s.await(pod, terminating, condition("DisruptionTarget", "True", "DeletionByTaintManager"))
		}
		s.await("Pod/patient", alive, condition("Ready", "False", ""))
		s.await("Pod/healthy", alive, condition("Ready", "True", ""))
		s.awaitEvent(`Node/lost Normal NodeNotReady: `)

		s.release("Pod/lost")
		s.release("Pod/sick")
		for _, node := range []string{"lost", "sick"} {
			check(s.t, s.kubelet.revive(node))
			s.await("Node/"+node, untainted)
		}
		s.awaitAll("Pod", "", times(2, condition("Ready", "True", "")+", "+alive)...)
	})
}

// evicting counts the nodes that have a NoExecute taint.
func (s *scene) evicting() (count int) {
	s.t.Helper()
	for _, node := range s.list("Node", "") {
		if slices.ContainsFunc(typed[corev1.Node](node).Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }) {
			count++
		}
	}
	return count
}

func (s *scene) settlesAtEvicting(want int) {
	s.t.Helper()
	expect := func() error {
		if got := s.evicting(); got != want {
			return fmt.Errorf("%d nodes evict their pods, not %d", got, want)
		}
		return nil
	}
	eventually(s.t, expect)
	throughout(s.t, moment, expect)
}

func (s *scene) reportReady(status corev1.ConditionStatus, nodes ...string) {
	s.t.Helper()
	for _, node := range nodes {
		check(s.t, s.kubelet.report(node, corev1.NodeReady, status))
	}
}

func TestEvictionIsSlowAndStopsWhenEveryNodeIsDown(t *testing.T) {
	isolatedScenario(t, setup{controllerFlags: []string{"--node-eviction-rate=0.001"}}, func(s *scene) {
		s.addNodes("a", "a-1", "a-2", "a-3")
		s.reportReady(corev1.ConditionFalse, "a-1")
		s.await("Node/a-1", tainted("not-ready", "NoSchedule", "NoExecute"))
		s.reportReady(corev1.ConditionFalse, "a-2")
		s.await("Node/a-2", tainted("not-ready", "NoSchedule"))
		s.settlesAtEvicting(1)

		// The fault is then more likely the control plane's own.
		s.reportReady(corev1.ConditionFalse, "a-3")
		s.settlesAtEvicting(0)
	})
}

func TestEvictionDependsOnTheHealthAndSizeOfAZone(t *testing.T) {
	flags := []string{"--node-eviction-rate=10", "--secondary-node-eviction-rate=10", "--large-cluster-size-threshold=5", "--unhealthy-zone-threshold=0.5"}
	isolatedScenario(t, setup{controllerFlags: flags}, func(s *scene) {
		s.addNodes("small", "small-1", "small-2", "small-3", "small-4", "small-5")
		s.addNodes("large", "large-1", "large-2", "large-3", "large-4", "large-5", "large-6")
		s.addNodes("dark", "dark-1")
		evicts := tainted("not-ready", "NoSchedule", "NoExecute")
		s.reportReady(corev1.ConditionFalse, "small-1", "small-2", "small-3", "large-1", "large-2", "large-3")
		s.await("Node/large-3", evicts)
		// A zone that is all down is emptied at the usual rate.
		s.reportReady(corev1.ConditionFalse, "dark-1")
		s.await("Node/dark-1", evicts)
		s.reportReady(corev1.ConditionFalse, "small-4", "large-4")
		s.await("Node/large-4", evicts)
		s.await("Node/small-4", tainted("not-ready", "NoSchedule"))
		s.remains("Node/small-4", tainted("not-ready", "NoSchedule"))
		// These may be tainted before the controller has seen their zone tip.
		s.ignore(`Node/small-[123] .*NoExecute`)
	})
}

func TestRestartAfterALongPauseEvictsNothing(t *testing.T) {
	isolatedScenario(t, watchfulSetup("--node-eviction-rate=10"), func(s *scene) {
		s.addNodes("a", "prompt", "slow")
		pod := s.create("Pod/web", barePod("web", "one"), on("slow"), `spec: {`+impatient+`}`)
		s.await("Pod/web", running("one"))
		check(s.t, s.restart(nobody))
		s.kubelet.setUp("slow", false)
		weekAgo := time.Now().Add(-7 * 24 * time.Hour).UTC()
		s.patch("Lease/kube-node-lease/slow", fmt.Sprintf(`spec: {renewTime: %q}`, weekAgo.Format("2006-01-02T15:04:05.000000Z")))
		s.patch("Node/slow", fmt.Sprintf(`status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: %q, lastTransitionTime: %[1]q}]}`, weekAgo.Format(time.RFC3339)), "status")

		began := time.Now()
		check(s.t, s.restart(s.home))
		s.await("Pod/web", sameAs(pod))
		s.await("Node/slow", condition("Ready", "Unknown", "NodeStatusUnknown"))
		if waited := time.Since(began); waited < grace {
			s.t.Errorf("the node is given up %s after the start, before its grace period of %s", waited, grace)
		}
		s.await("Pod/web", terminating)
		s.ignore(`RegisteredNode`)
	})
}

func TestNodeConditionsAndTaintsAreActedOn(t *testing.T) {
	isolatedScenario(t, setup{}, func(s *scene) {
		s.addNodes("a", "pressed", "special")
		for kind, key := range map[corev1.NodeConditionType]string{corev1.NodeMemoryPressure: "memory-pressure", corev1.NodeDiskPressure: "disk-pressure",
			corev1.NodePIDPressure: "pid-pressure", corev1.NodeNetworkUnavailable: "network-unavailable"} {
			check(s.t, s.kubelet.report("pressed", kind, corev1.ConditionTrue))
			s.await("Node/pressed", tainted(key, "NoSchedule"))
			check(s.t, s.kubelet.report("pressed", kind, corev1.ConditionFalse))
			s.await("Node/pressed", untainted)
		}

		for name, toleration := range map[string]string{"intolerant": `key: other`, "brief": `key: special, tolerationSeconds: 2`,
			"lasting": `key: special, tolerationSeconds: 600`, "tolerant": `key: special`} {
			s.create("Pod/"+name, barePod("web", "one"), on("special"), `spec: {tolerations: [{operator: Exists, effect: NoExecute, `+toleration+`}]}`)
		}
		s.awaitAll("Pod", "", times(4, running("one"))...)
		began := time.Now()
		s.patch("Node/special", `spec: {taints: [{key: special, effect: NoExecute}]}`)
		s.awaitGone("Pod/brief")
		if waited := time.Since(began); waited < time.Second {
			s.t.Errorf("a toleration of 2 s has lasted %s", waited)
		}
		s.awaitAll("Pod", "", named("lasting"), named("tolerant"))
		s.awaitEvent(`Pod/intolerant Normal TaintManagerEviction: Marking for deletion Pod $NS/intolerant`)
		s.patch("Node/special", untainted)
		s.awaitEvent(`Pod/lasting Normal TaintManagerEviction: Cancelling deletion of Pod $NS/lasting`)
	})
}
