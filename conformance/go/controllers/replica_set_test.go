package controllers

import "testing"

func replicationController(app, image string) string {
	return `spec: {selector: {app: ` + app + `}, template: {` + barePod(app, image) + `}}`
}

func adoptsAndReleases(kind, body string) func(*scene) {
	return func(s *scene) {
		s.create("Pod/stray", barePod("web", "stray"))
		s.create("Pod/done", barePod("web", "exit-0"))
		s.await("Pod/done", `status: {phase: Succeeded}`)
		s.create(kind+"/web", body, replicas(2))
		s.await("Pod/stray", controlledBy(kind, "web"))
		s.await(kind+"/web", `status: {replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 2}`)
		s.awaitAll("Pod", "", named("done"), running("stray"), running("one"))

		s.patch("Pod/stray", `metadata: {labels: {app: other}}`)
		s.await("Pod/stray", unowned)
		s.awaitAll("Pod", "app=web", named("done"), running("one"), running("one"))
		s.awaitEvent(kind + `/web Normal SuccessfulCreate: Created pod: web-\w{5}$`)

		s.patch(kind+"/web", replicas(1), "scale")
		s.awaitAll("Pod", "app=web", named("done"), running("one"))
		s.awaitEvent(kind + `/web Normal SuccessfulDelete: Deleted pod: web-\w{5}$`)
	}
}

func TestReplicaSetAdoptsAndReleases(t *testing.T) {
	scenario(t, adoptsAndReleases("ReplicaSet", workload("web", "one")))
}

func TestReplicationControllerAdoptsAndReleases(t *testing.T) {
	scenario(t, adoptsAndReleases("ReplicationController", replicationController("web", "one")))
}

func TestReplicaSetDeletesTheLeastValuablePodsFirst(t *testing.T) {
	scenario(t, func(s *scene) {
		order := []string{"unbound", "pending", "unready", "cheap", "plain", "dear"}
		for _, name := range order {
			s.create("Pod/"+name, barePod("web", name))
		}
		s.patch("Pod/cheap", `metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}`)
		s.patch("Pod/dear", `metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "5"}}`)
		s.await("Pod/pending", `spec: {nodeName: node-a}`)
		s.await("Pod/unready", running("unready"))
		s.create("ReplicaSet/web", workload("web", "one"), replicas(len(order)))
		s.await("ReplicaSet/web", `status: {replicas: 6, readyReplicas: 3}`)
		for gone, name := range order[:len(order)-1] {
			s.patch("ReplicaSet/web", replicas(len(order)-gone-1))
			s.awaitGone("Pod/" + name)
		}
		s.awaitAll("Pod", "", named("dear"))
	})
}

func TestReplicaSetReplacesFailedAndTerminatingPods(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("ReplicaSet/web", workload("web", "one"), replicas(2))
		pods := s.awaitAll("Pod", "", times(2, running("one"))...)
		s.patch(referenceTo(pods[0]), inState("exit-1"))
		s.patch(referenceTo(pods[1]), lingers)
		s.delete(referenceTo(pods[1]))
		s.awaitAll("Pod", "", running("one"), running("one"), terminating, `status: {phase: Failed}`)
		s.await("ReplicaSet/web", `status: {replicas: 2, readyReplicas: 2, terminatingReplicas: 1}`)
	})
}
