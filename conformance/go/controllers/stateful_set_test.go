package controllers

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	parallel      = `spec: {podManagementPolicy: Parallel}`
	claimTemplate = `spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}}]}`
)

func member(name, image string) string {
	return fmt.Sprintf(`metadata: {name: %s, deletionTimestamp: null}, spec: {containers: [{image: %s}]}, status: {phase: Running}`, name, image)
}

func TestStatefulSetKeepsItsOrder(t *testing.T) {
	scenario(t, func(s *scene) {
		pods := s.record("Pod")
		s.create("StatefulSet/db", workload("db", "unready"), replicas(3), `spec: {serviceName: peers}`)
		s.await("Pod/db-0", controlledBy("StatefulSet", "db"), `spec: {hostname: db-0, subdomain: peers}`,
			`metadata: {labels: {statefulset.kubernetes.io/pod-name: db-0, apps.kubernetes.io/pod-index: "0", controller-revision-hash: "~^db-"}}`)
		s.allRemain("Pod", "", named("db-0"))
		for _, name := range []string{"db-0", "db-1", "db-2"} {
			s.await("Pod/" + name)
			s.patch("Pod/"+name, inState("ready"))
		}
		s.await("StatefulSet/db", rolledOut(3), `status: {currentReplicas: 3}`)

		s.patch("Pod/db-2", lingers)
		s.patch("StatefulSet/db", replicas(1))
		s.await("Pod/db-2", terminating)
		s.remains("Pod/db-1", alive)
		s.release("Pod/db-2")
		s.awaitAll("Pod", "", named("db-0"))
		pods.expectOrder(watch.Added, "db-0", "db-1", "db-2")
		pods.expectOrder(watch.Deleted, "db-2", "db-1")
	})
}

func TestStatefulSetRollsDownToItsPartition(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StatefulSet/db", workload("db", "one"), replicas(3), `spec: {updateStrategy: {rollingUpdate: {partition: 2}}}`)
		s.await("StatefulSet/db", rolledOut(3))
		pods := s.record("Pod")
		s.patch("StatefulSet/db", image("two"))
		s.await("StatefulSet/db", `status: {readyReplicas: 3, currentReplicas: 2, updatedReplicas: 1}`)

		// Below the partition, a pod comes back as it was.
		s.delete("Pod/db-0")
		eventually(s.t, func() error { return expectParts(fmt.Sprint(pods.namesOf(watch.Deleted)), "db-0") })
		s.awaitAll("Pod", "", member("db-0", "one"), member("db-1", "one"), member("db-2", "two"))

		s.patch("StatefulSet/db", `spec: {updateStrategy: {rollingUpdate: {partition: 0}}}`)
		set := s.await("StatefulSet/db", rolledOut(3), `status: {currentReplicas: 3}`)
		s.await(fmt.Sprint("ControllerRevision/", field(set, "status.currentRevision")), `revision: 2`, controlledBy("StatefulSet", "db"))
		pods.expectOrder(watch.Deleted, "db-2", "db-0", "db-1", "db-0")
		pods.expectBounds(3, 2, 3)
		// The stock controller may see a deleted pod's last phase before it is gone.
		s.ignore(`RecreatingFailedPod`)
	})
}

func TestStatefulSetRollsSeveralPodsAtOnce(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StatefulSet/db", workload("db", "one"), replicas(4), parallel, `spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}`)
		s.await("StatefulSet/db", rolledOut(4))
		s.patch("StatefulSet/db", image("unready"))
		stuck := []string{member("db-0", "one"), member("db-1", "one"), member("db-2", "unready"), member("db-3", "unready")}
		s.awaitAll("Pod", "", stuck...)
		s.allRemain("Pod", "", stuck...)
	})
}

func TestStatefulSetUpdatesOnDeleteAndReusesRevisions(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StatefulSet/db", workload("db", "one"), replicas(2), parallel, `spec: {ordinals: {start: 5}, updateStrategy: {type: OnDelete}, revisionHistoryLimit: 0}`)
		s.await("StatefulSet/db", rolledOut(2))
		s.patch("StatefulSet/db", image("unused"))
		s.await("StatefulSet/db", `status: {updatedReplicas: 0}`)
		s.patch("StatefulSet/db", image("two"))
		s.awaitAll("ControllerRevision", "", `revision: 1`, `revision: 3`)
		s.allRemain("Pod", "", member("db-5", "one"), member("db-6", "one"))
		s.delete("Pod/db-5")
		s.awaitAll("Pod", "", member("db-5", "two"), member("db-6", "one"))
		s.patch("StatefulSet/db", image("one"))
		s.awaitAll("ControllerRevision", "", `revision: 3`, `revision: 4`)
	})
}

func TestStatefulSetReplacesAFailedPod(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StatefulSet/db", workload("db", "one"))
		s.await("StatefulSet/db", rolledOut(1))
		s.patch("Pod/db-0", inState("exit-1"))
		s.await("Pod/db-0", running("one"), `metadata: {annotations: {test/state: null}}`)
		s.awaitEvent(`StatefulSet/db Normal SuccessfulDelete: `)
	})
}

func TestStatefulSetAdoptsItsOrphans(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StatefulSet/db", workload("db", "one"))
		pod := s.await("Pod/db-0", running("one"))
		s.deleteWith("StatefulSet/db", metav1.DeletePropagationOrphan)
		s.awaitGone("StatefulSet/db")
		s.create("Pod/db-stranger", barePod("db", "one"))
		s.create("StatefulSet/db", workload("db", "one"))
		s.await("StatefulSet/db", rolledOut(1))
		s.await("Pod/db-0", sameAs(pod), controlledBy("StatefulSet", "db"))
		s.awaitAll("ControllerRevision", "", controlledBy("StatefulSet", "db"))
		s.await("Pod/db-stranger", unowned)
	})
}

func TestStatefulSetRetainsOrDeletesClaims(t *testing.T) {
	scenario(t, func(s *scene) {
		for name, policy := range map[string]string{"kept": "", "scaled": "whenScaled: Delete", "deleted": "whenDeleted: Delete"} {
			s.create("StatefulSet/"+name, workload(name, "one"), replicas(2), claimTemplate, `spec: {persistentVolumeClaimRetentionPolicy: {`+policy+`}}`)
			s.await("StatefulSet/"+name, rolledOut(2))
			s.await("Pod/"+name+"-1", `spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-`+name+`-1}}, ...]}`)
			s.patch("StatefulSet/"+name, replicas(1))
			s.awaitGone("Pod/" + name + "-1")
		}
		s.awaitAll("PersistentVolumeClaim", "app=scaled", named("data-scaled-0"))
		s.awaitAll("PersistentVolumeClaim", "app=deleted", times(2, controlledBy("StatefulSet", "deleted"))...)
		for _, name := range []string{"kept", "scaled", "deleted"} {
			s.delete("StatefulSet/" + name)
		}
		s.awaitAll("Pod", "")
		s.awaitAll("PersistentVolumeClaim", "", named("data-kept-0"), named("data-kept-1"), named("data-scaled-0"))
	})
}

func TestStatefulSetWithABadTemplate(t *testing.T) {
	scenario(t, func(s *scene) {
		for name, policy := range map[string]string{"ordered": "", "parallel": parallel} {
			s.create("StatefulSet/"+name, workload(name, "one"), replicas(2), policy)
			s.await("StatefulSet/"+name, rolledOut(2))
			s.patch("StatefulSet/"+name, image("unready"))
			s.awaitAll("Pod", "app="+name, member(name+"-0", "one"), member(name+"-1", "unready"))
			s.patch("StatefulSet/"+name, image("two"))
		}
		s.awaitAll("Pod", "app=parallel", running("two"), running("two"))
		// An ordered set waits for its broken pod until somebody deletes it.
		s.remains("Pod/ordered-1", running("unready"))
		s.delete("Pod/ordered-1")
		s.awaitAll("Pod", "app=ordered", running("two"), running("two"))
	})
}

func TestStatefulSetMovesItsOrdinalsAndFinishesOnDelete(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StatefulSet/db", workload("db", "one"), replicas(2), `spec: {updateStrategy: {type: OnDelete}}`)
		s.await("StatefulSet/db", rolledOut(2))
		s.patch("StatefulSet/db", image("two"))
		s.await("StatefulSet/db", `status: {updatedReplicas: 0}`)
		s.patch("StatefulSet/db", `spec: {ordinals: {start: 1}}`)
		s.awaitAll("Pod", "", member("db-1", "one"), member("db-2", "two"))
		s.delete("Pod/db-1")
		s.await("StatefulSet/db", rolledOut(2))
	})
}
