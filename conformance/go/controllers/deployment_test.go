package controllers

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// revision matches a Deployment's ReplicaSet.
func revision(number int, image string, size int) string {
	return fmt.Sprintf(`metadata: {annotations: {deployment.kubernetes.io/revision: "%d"}}, status: {replicas: %d},
		spec: {replicas: %[2]d, template: {spec: {containers: [{image: %s}]}}}`, number, size, image)
}

func rolling(surge, unavailable string) string {
	return fmt.Sprintf(`spec: {strategy: {rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}}`, surge, unavailable)
}

var progressed = condition("Progressing", "True", "NewReplicaSetAvailable")

func TestDeploymentRollsWithinItsBounds(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"), replicas(5), rolling(`"30%"`, `"30%"`), `metadata: {annotations: {note: kept}}`)
		s.await("Deployment/web", rolledOut(5), progressed, condition("Available", "True", "MinimumReplicasAvailable"))
		set := s.awaitAll("ReplicaSet", "", `metadata: {annotations: {note: kept, deployment.kubernetes.io/desired-replicas: "5", deployment.kubernetes.io/max-replicas: "7"}}`)[0]
		hash := set.GetLabels()["pod-template-hash"]
		s.await("ReplicaSet/web-"+hash, controlledBy("Deployment", "web"))
		s.awaitAll("Pod", "pod-template-hash="+hash, times(5, controlledBy("ReplicaSet", set.GetName()))...)

		changes := s.record("Pod", "ReplicaSet")
		s.patch("Deployment/web", image("two"))
		s.await("Deployment/web", rolledOut(5), progressed, `metadata: {annotations: {deployment.kubernetes.io/revision: "2"}}`)
		s.awaitAll("ReplicaSet", "", revision(1, "one", 0), revision(2, "two", 5))
		s.awaitAll("Pod", "", times(5, running("two"))...)
		// A surge is rounded up, and unavailability down.
		changes.expectRollout(5, 4, 7)
		s.awaitEvent(`Deployment/web Normal ScalingReplicaSet: Scaled up replica set web-\w+ from 0 to 5`)
	})
}

func TestDeploymentRecreatesOnceTheOldPodsAreGone(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"), replicas(2), `spec: {strategy: {type: Recreate}}`)
		s.await("Deployment/web", rolledOut(2))
		last := referenceTo(s.list("Pod", "")[0])
		s.patch(last, lingers)
		s.patch("Deployment/web", image("two"))
		s.awaitAll("Pod", "", terminating)
		s.await("Deployment/web", `status: {replicas: 0, terminatingReplicas: 1}`, condition("Available", "False", "MinimumReplicasUnavailable"))
		s.allRemain("Pod", "", terminating)
		s.release(last)
		s.awaitAll("Pod", "", times(2, running("two"))...)
		s.await("Deployment/web", rolledOut(2), progressed)
	})
}

func TestDeploymentScalesAStuckRolloutInProportion(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"), replicas(6), rolling("2", "1"))
		s.await("Deployment/web", rolledOut(6), progressed)
		s.patch("Deployment/web", image("pending"))
		s.awaitAll("ReplicaSet", "", revision(1, "one", 5), revision(2, "pending", 3))
		s.patch("Deployment/web", replicas(11))
		s.awaitAll("ReplicaSet", "", revision(1, "one", 8), revision(2, "pending", 5))
		s.await("Deployment/web", `status: {replicas: 13, updatedReplicas: 5, availableReplicas: 8, unavailableReplicas: 5}`,
			condition("Available", "False", "MinimumReplicasUnavailable"), condition("Progressing", "True", "ReplicaSetUpdated"))
	})
}

func TestPausedDeploymentScalesButDoesNotRoll(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"))
		s.await("Deployment/web", rolledOut(1), progressed)
		s.patch("Deployment/web", `spec: {paused: true}`)
		s.patch("Deployment/web", image("two"))
		s.patch("Deployment/web", replicas(2))
		s.await("Deployment/web", `status: {availableReplicas: 2, updatedReplicas: 0}`, condition("Progressing", "Unknown", "DeploymentPaused"))
		s.allRemain("ReplicaSet", "", revision(1, "one", 2))
		s.patch("Deployment/web", `spec: {paused: false}`)
		s.await("Deployment/web", rolledOut(2), progressed)
		s.awaitAll("ReplicaSet", "", revision(1, "one", 0), revision(2, "two", 2))
	})
}

func TestDeploymentReusesAndTrimsItsHistory(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"), `spec: {revisionHistoryLimit: 1}`)
		for _, next := range []string{"one", "two", "three", "two"} {
			s.patch("Deployment/web", image(next))
			s.patch("Deployment/web", `metadata: {annotations: {kubernetes.io/change-cause: to-`+next+`}}`)
			s.awaitAll("Pod", "", running(next))
			s.await("Deployment/web", rolledOut(1), progressed)
			// The stock controller may copy the cause to the ReplicaSet that is on its way out.
			s.ignore(`\(three\) .*change-cause`)
		}
		s.awaitAll("ReplicaSet", "", revision(3, "three", 0), revision(4, "two", 1))
		s.awaitAll("ReplicaSet", "", ``, `metadata: {annotations: {deployment.kubernetes.io/revision-history: "2", kubernetes.io/change-cause: to-two}}`)
	})
}

func TestDeploymentMissesItsProgressDeadline(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/late", workload("late", "unready"), `spec: {progressDeadlineSeconds: 2}`)
		s.create("Deployment/recovers", workload("recovers", "unready"), `spec: {progressDeadlineSeconds: 2}`)
		for _, name := range []string{"late", "recovers"} {
			s.await("Deployment/"+name, condition("Progressing", "False", "ProgressDeadlineExceeded"))
		}
		s.patch(referenceTo(s.list("Pod", "app=recovers")[0]), inState("ready"))
		s.await("Deployment/recovers", rolledOut(1), progressed)
	})
}

func TestDeploymentWaitsForMinReadySeconds(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"), `spec: {minReadySeconds: 300}`)
		s.await("Deployment/web", `status: {readyReplicas: 1}`)
		s.remains("Deployment/web", `status: {availableReplicas: 0, unavailableReplicas: 1}`)
		s.create("Deployment/soon", workload("soon", "one"), `spec: {minReadySeconds: 3}`)
		s.await("Deployment/soon", rolledOut(1), progressed)
	})
}

func TestDeploymentAdoptsAnOrphanedReplicaSet(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/first", workload("web", "one"))
		s.await("Deployment/first", rolledOut(1))
		pod := s.list("Pod", "")[0]
		s.deleteWith("Deployment/first", metav1.DeletePropagationOrphan)
		s.awaitGone("Deployment/first")
		s.awaitAll("ReplicaSet", "", unowned)
		s.create("Deployment/second", workload("web", "one"))
		s.await("Deployment/second", rolledOut(1), progressed)
		s.awaitAll("ReplicaSet", "", controlledBy("Deployment", "second"))
		s.awaitAll("Pod", "", sameAs(pod))
	})
}

func TestDeploymentCountsACollisionOfNames(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"))
		s.await("Deployment/web", rolledOut(1))
		taken := referenceTo(s.list("ReplicaSet", "")[0])
		s.delete("Deployment/web")
		s.awaitAll("Pod", "")
		s.awaitGone(taken)
		s.create(taken, workload("other", "other"), replicas(0))
		s.create("Deployment/web", workload("web", "one"))
		s.await("Deployment/web", rolledOut(1), `status: {collisionCount: 1}`)
		s.await(taken, unowned, replicas(0))
	})
}

func TestDeploymentLeavesAStuckRolloutBehind(t *testing.T) {
	scenario(t, func(s *scene) {
		for _, name := range []string{"fixed", "emptied", "recreated"} {
			s.create("Deployment/"+name, workload(name, "one"), replicas(2), rolling("1", "0"))
			s.await("Deployment/"+name, rolledOut(2), progressed)
			s.patch("Deployment/"+name, image("pending"))
			s.awaitAll("ReplicaSet", "app="+name, revision(1, "one", 2), revision(2, "pending", 1))
		}
		s.patch("Deployment/fixed", image("two"))
		s.awaitAll("ReplicaSet", "app=fixed", revision(1, "one", 0), revision(2, "pending", 0), revision(3, "two", 2))
		s.patch("Deployment/emptied", replicas(0))
		s.awaitAll("ReplicaSet", "app=emptied", revision(1, "one", 0), revision(2, "pending", 0))
		s.patch("Deployment/recreated", `spec: {strategy: {type: Recreate, rollingUpdate: null}}`)
		s.awaitAll("ReplicaSet", "app=recreated", revision(1, "one", 0), revision(2, "pending", 2))
	})
}

func TestDeploymentThatBeginsPausedOrEmpty(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/paused", workload("paused", "one"), `spec: {paused: true}`)
		s.create("Deployment/empty", workload("empty", "one"), replicas(0))
		s.await("Deployment/paused", condition("Progressing", "Unknown", "DeploymentPaused"))
		s.await("Deployment/empty", progressed)
		s.patch("Deployment/empty", image("two"))
		s.awaitAll("ReplicaSet", "", revision(1, "one", 0), revision(2, "two", 0))
		s.patch("Deployment/empty", `spec: {minReadySeconds: 7}`)
		s.awaitAll("ReplicaSet", "", `spec: {minReadySeconds: 0}`, `spec: {minReadySeconds: 7}`)
	})
}
