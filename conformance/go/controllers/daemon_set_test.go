package controllers

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func daemon(node, image string) string {
	return fmt.Sprintf(`metadata: {deletionTimestamp: null}, spec: {nodeName: %s, containers: [{image: %s}]}, status: {phase: Running}`, node, image)
}

func onNodes(count int) string {
	return fmt.Sprintf(`status: {desiredNumberScheduled: %d, currentNumberScheduled: %[1]d, updatedNumberScheduled: %[1]d,
		numberReady: %[1]d, numberAvailable: %[1]d, numberUnavailable: 0, numberMisscheduled: 0}`, count)
}

const surging = `spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}`

func TestDaemonSetRollsOneNodeAtATime(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("DaemonSet/agent", workload("agent", "one"), podSpec(`hostNetwork: true`))
		s.await("DaemonSet/agent", onNodes(2))
		s.awaitAll("Pod", "pod-template-generation=1,controller-revision-hash", times(2, `spec: {tolerations: [
			{key: node.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: null}, {key: node.kubernetes.io/network-unavailable}, ...]}`)...)
		pods := s.record("Pod")
		for _, next := range []string{"two", "one"} {
			s.patch("DaemonSet/agent", image(next))
			s.awaitAll("Pod", "", daemon("node-a", next), daemon("node-b", next))
			s.await("DaemonSet/agent", onNodes(2))
		}
		pods.expectBounds(2, 1, 2)
		s.awaitAll("ControllerRevision", "", `revision: 2`, `revision: 3`)
	})
}

func TestDaemonSetSurges(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("DaemonSet/agent", workload("agent", "one"), surging)
		s.await("DaemonSet/agent", onNodes(2))
		pods := s.record("Pod")
		s.patch("DaemonSet/agent", image("unready"))
		stuck := []string{daemon("node-a", "one"), daemon("node-b", "one"), running("unready")}
		s.awaitAll("Pod", "", stuck...)
		s.allRemain("Pod", "", stuck...)
		s.patch(referenceTo(s.list("Pod", "pod-template-generation=2")[0]), inState("ready"))
		s.awaitAll("Pod", "", running("one"), daemon("node-a", "unready"), daemon("node-b", "unready"))
		for _, pod := range s.list("Pod", "pod-template-generation=2") {
			s.patch(referenceTo(pod), inState("ready"))
		}
		s.await("DaemonSet/agent", onNodes(2))
		s.awaitAll("Pod", "", daemon("node-a", "unready"), daemon("node-b", "unready"))
		pods.expectBounds(2, 2, 3)
	})
}

func TestDaemonSetReplacesAFailedPodAndUpdatesOnDelete(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("DaemonSet/agent", workload("agent", "one"), podSpec(`nodeSelector: {kubernetes.io/hostname: node-b}`), `spec: {updateStrategy: {type: OnDelete}}`)
		pod := s.awaitAll("Pod", "", daemon("node-b", "one"))[0]
		s.patch("DaemonSet/agent", image("two"))
		s.await("DaemonSet/agent", `status: {numberReady: 1, updatedNumberScheduled: 0}`)
		s.allRemain("Pod", "", sameAs(pod))
		s.patch(referenceTo(pod), inState("exit-1"))
		s.awaitAll("Pod", "", daemon("node-b", "two"))
		s.awaitEvent(`DaemonSet/agent Warning FailedDaemonPod: `)
	})
}

func TestDaemonSetAdoptsItsOrphans(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("DaemonSet/agent", workload("agent", "one"))
		pods := s.awaitAll("Pod", "", times(2, running("one"))...)
		s.deleteWith("DaemonSet/agent", metav1.DeletePropagationOrphan)
		s.awaitGone("DaemonSet/agent")
		s.create("DaemonSet/agent", workload("agent", "one"))
		s.await("DaemonSet/agent", onNodes(2))
		s.awaitAll("Pod", "", sameAs(pods[0]), sameAs(pods[1]))
		s.awaitAll("ControllerRevision", "", controlledBy("DaemonSet", "agent"))
	})
}

func TestDaemonSetFollowsNodesAndTheirTaints(t *testing.T) {
	isolatedScenario(t, setup{}, func(s *scene) {
		s.addNodes("a", "plain", "tainted", "cordoned")
		s.patch("Node/tainted", `spec: {taints: [{key: special, effect: NoSchedule}]}`)
		s.patch("Node/cordoned", `spec: {unschedulable: true}`)
		s.await("Node/cordoned", `spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}`)
		s.create("DaemonSet/agent", workload("agent", "one"), podSpec(`nodeSelector: {topology.kubernetes.io/zone: a}`))
		s.awaitAll("Pod", "", daemon("plain", "one"), daemon("cordoned", "one"))

		s.addNodes("a", "late")
		s.patch("Node/cordoned", `metadata: {labels: {topology.kubernetes.io/zone: b}}`)
		s.awaitAll("Pod", "", daemon("plain", "one"), daemon("late", "one"))

		// NoSchedule leaves a pod where it is.
		s.patch("Node/plain", `spec: {taints: [{key: special, effect: NoSchedule}]}`)
		eventually(s.t, func() error {
			s.nudge("DaemonSet/agent")
			_, err := s.expect("DaemonSet/agent", `status: {desiredNumberScheduled: 1, numberMisscheduled: 1}`)
			return err
		})
		s.allRemain("Pod", "", daemon("plain", "one"), daemon("late", "one"))
	})
}

func TestDaemonSetLeavesAStuckRolloutAndDuplicatesBehind(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("DaemonSet/agent", workload("agent", "one"))
		s.await("DaemonSet/agent", onNodes(2))
		s.patch("DaemonSet/agent", image("unready"))
		s.awaitAll("Pod", "", running("one"), running("unready"))
		s.allRemain("Pod", "", running("one"), running("unready"))
		s.patch("DaemonSet/agent", image("two"))
		s.awaitAll("Pod", "", daemon("node-a", "two"), daemon("node-b", "two"))
		s.create("Pod/duplicate", barePod("agent", "two"), on("node-a"))
		s.awaitGone("Pod/duplicate")
		s.awaitAll("Pod", "", daemon("node-a", "two"), daemon("node-b", "two"))
	})
}
