package controllers

import (
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (s *scene) evict(pod string) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: pod}}
	// The client would otherwise sit out each Retry-After.
	return s.client.CoreV1().RESTClient().Post().Namespace(s.namespace).Resource("pods").Name(pod).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(s.ctx).Error()
}

func budget(app, limit string) string {
	return `spec: {selector: {matchLabels: {app: ` + app + `}}, ` + limit + `}`
}

func TestBudgetAllowsEvictionsDownToItsMinimum(t *testing.T) {
	scenario(t, func(s *scene) {
		for _, name := range []string{"a", "b", "c"} {
			s.create("Pod/"+name, barePod("web", "one"))
		}
		s.create("PodDisruptionBudget/web", budget("web", "minAvailable: 2"))
		s.await("PodDisruptionBudget/web", condition("DisruptionAllowed", "True", "SufficientPods"),
			`status: {expectedPods: 3, currentHealthy: 3, desiredHealthy: 2, disruptionsAllowed: 1}`)
		check(s.t, s.evict("a"))
		s.await("PodDisruptionBudget/web", condition("DisruptionAllowed", "False", "InsufficientPods"),
			`status: {expectedPods: 2, currentHealthy: 2, disruptionsAllowed: 0, disruptedPods: null}`)
		if err := s.evict("b"); !apierrors.IsTooManyRequests(err) {
			s.t.Errorf("an eviction beyond the budget gives %v", err)
		}
	})
}

func TestBudgetTakesItsTotalFromThePodsControllers(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/a", workload("a", "one"), replicas(3))
		s.create("StatefulSet/b", workload("b", "unready"), replicas(3))
		s.create("ReplicationController/c", replicationController("c", "one"), replicas(2))
		s.create("PodDisruptionBudget/a", budget("a", `maxUnavailable: "50%"`))
		s.create("PodDisruptionBudget/b", budget("b", `maxUnavailable: 1`))
		s.create("PodDisruptionBudget/c", budget("c", `minAvailable: "30%"`))
		s.await("PodDisruptionBudget/a", `status: {expectedPods: 3, currentHealthy: 3, desiredHealthy: 1, disruptionsAllowed: 2}`)
		s.await("PodDisruptionBudget/b", `status: {expectedPods: 3, currentHealthy: 0, desiredHealthy: 2, disruptionsAllowed: 0}`)
		s.await("PodDisruptionBudget/c", `status: {expectedPods: 2, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1}`)
		// A budget may be looked at before its first pod is there.
		s.ignore(`NoPods`)
	})
}

func TestBudgetReadsACustomControllersScale(t *testing.T) {
	isolatedScenario(t, setup{}, func(s *scene) {
		s.addNodes("a", "node-a")
		s.define("scaled.example.com", "Herd", `subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}`)
		s.hurry()
		herd := s.create("Herd/herd", replicas(4))
		s.create("Pod/a", barePod("herd", "one"), `metadata: {ownerReferences: [
			{apiVersion: scaled.example.com/v1, kind: Herd, name: herd, controller: true, uid: "`+string(herd.GetUID())+`"}]}`)
		s.create("PodDisruptionBudget/herd", budget("herd", `maxUnavailable: 1`))
		s.await("PodDisruptionBudget/herd", `status: {expectedPods: 4, currentHealthy: 1, desiredHealthy: 3}`)
		// The budget may be looked at before its pod is known, and the restart may lose the node's Event.
		s.ignore(`NoPods|RegisteredNode`)
	})
}

func TestBudgetWarnsOfPodsThatItCannotCount(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Pod/bare", barePod("bare", "one"))
		s.create("Job/work", job("work", "one"))
		s.awaitAll("Pod", "", running("one"), running("one"))
		for _, app := range []string{"bare", "work", "none"} {
			s.create("PodDisruptionBudget/"+app, budget(app, `maxUnavailable: 1`))
		}
		s.awaitEvent(`PodDisruptionBudget/none Normal NoPods: `)
		s.awaitEvent(`PodDisruptionBudget/bare Warning UnmanagedPods: `)
		s.await("PodDisruptionBudget/work", condition("DisruptionAllowed", "False", "SyncFailed"))
	})
}
