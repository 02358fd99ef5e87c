package controllers

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const held = `metadata: {finalizers: [example.com/held]}`

func TestPodsThatNobodyWillRemoveAreCollected(t *testing.T) {
	isolatedScenario(t, setup{controllerFlags: []string{"--terminated-pod-gc-threshold=2"}}, func(s *scene) {
		s.addNodes("a", "healthy", "retired")
		s.create("Pod/oldest", barePod("done", "exit-0"))
		s.create("Pod/stranded", barePod("web", "one"), on("retired"), `spec: {tolerations: [{operator: Exists}]}`)
		s.await("Pod/stranded", running("one"))
		// Creation times are in whole seconds.
		time.Sleep(time.Second)
		s.create("Pod/newer", barePod("done", "exit-1"))
		s.create("Pod/newest", barePod("done", "exit-0"))
		s.await("Pod/newest", `status: {phase: Succeeded}`)

		s.kubelet.setUp("retired", false)
		s.reportReady(corev1.ConditionFalse, "retired")
		s.await("Node/retired", tainted("not-ready", "NoSchedule", "NoExecute"))
		s.patch("Node/retired", `spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute},
			{key: node.kubernetes.io/not-ready, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, effect: NoExecute, timeAdded: "2020-01-01T00:00:00Z"}]}`)
		s.delete("Pod/stranded")
		s.hurry()
		s.awaitAll("Pod", "", named("newer"), named("newest"))
		// This is recorded if the pod is still ready when its node's failure is seen.
		s.ignore(`Event on a Pod: Warning NodeNotReady|RegisteredNode`)
	})
}

func TestUnboundPodThatIsDeletedFails(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Pod/unbound", barePod("web", "unbound"), held)
		s.delete("Pod/unbound")
		s.await("Pod/unbound", `status: {phase: Failed}`)
	})
}

func TestPodOfAMissingNodeIsCollected(t *testing.T) {
	needsLong(t, "the stock controller waits up to 80 s for the node")
	scenario(t, func(s *scene) {
		s.create("Pod/orphan", barePod("web", "one"), on("missing"), held)
		s.remains("Pod/orphan", alive)
		s.awaitSlow("Pod/orphan", terminating, `status: {phase: Failed}`, condition("DisruptionTarget", "True", "DeletionByPodGC"))
	})
}
