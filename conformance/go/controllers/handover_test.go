package controllers

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
)

// populate makes workloads that have a history, and gives what each shows when it is at rest.
func (s *scene) populate(prefix string) map[string]string {
	s.t.Helper()
	web, db, agent, work := prefix+"-web", prefix+"-db", prefix+"-agent", prefix+"-work"
	s.create("Deployment/"+web, workload(web, "one"), replicas(2))
	s.create("StatefulSet/"+db, workload(db, "one"), replicas(2), claimTemplate)
	s.create("DaemonSet/"+agent, workload(agent, "one"))
	s.create("Job/"+work, job(work, "one"), indexed, `spec: {completions: 2, parallelism: 2}`)
	s.create("Service/"+web, service(web))
	atRest := map[string]string{"Deployment/" + web: rolledOut(2), "StatefulSet/" + db: rolledOut(2), "DaemonSet/" + agent: onNodes(1)}
	for _, next := range []string{"one", "two"} {
		for reference, status := range atRest {
			s.patch(reference, image(next))
			s.await(reference, status)
		}
	}
	s.awaitAll("Pod", fmt.Sprintf("app in (%s, %s, %s)", web, db, agent), times(5, running("two"))...)
	s.await("Job/"+work, `status: {ready: 2}`)
	s.awaitAll("EndpointSlice", slicesOf(web), `endpoints: [{conditions: {ready: true}}, {conditions: {ready: true}}]`)
	return atRest
}

// handOver shows that the next controllers take the workloads as they are.
func (s *scene) handOver(next side, workloads ...map[string]string) {
	s.t.Helper()
	changes := s.record("Pod", "ReplicaSet", "ControllerRevision", "EndpointSlice", "PersistentVolumeClaim")
	before := len(changes.read())
	check(s.t, s.restart(next))
	for _, atRest := range workloads {
		for reference, status := range atRest {
			// The new generation in the status shows that the controller has looked.
			s.patch(reference, fmt.Sprintf(`spec: {revisionHistoryLimit: %d}`, 20+s.await(reference).GetGeneration()))
			s.await(reference, status)
		}
	}
	changes.awaitSilence()
	for _, c := range changes.read()[before:] {
		if c.kind != watch.Modified || c.object.GetKind() == "Pod" {
			s.t.Errorf("under the %s controllers, %s is %s", next, referenceTo(c.object), c.kind)
		}
	}
}

func TestControllersTakeOverAndHandBack(t *testing.T) {
	builtInOnly(t)
	s := soleScene(t, stock, setup{})
	theirs := s.populate("stock")
	s.handOver(builtIn, theirs)
	ours := s.populate("own")
	// Each side goes back to a revision that the other has made.
	rollBack := func(prefix string, atRest map[string]string) {
		for reference, status := range atRest {
			s.patch(reference, image("one"))
			s.await(reference, status)
		}
		s.awaitAll("Pod", fmt.Sprintf("app in (%s-web, %[1]s-db, %[1]s-agent)", prefix), times(5, running("one"))...)
		s.awaitAll("ReplicaSet", "app="+prefix+"-web", revision(2, "two", 0), revision(3, "one", 2))
		for _, app := range []string{"-db", "-agent"} {
			s.awaitAll("ControllerRevision", "app="+prefix+app, `revision: 2`, `revision: 3`)
		}
		for _, pod := range s.list("Pod", "app="+prefix+"-work") {
			s.patch(referenceTo(pod), inState("exit-0"))
		}
		s.await("Job/"+prefix+"-work", complete, `status: {succeeded: 2, failed: 0}`)
		s.awaitAll("Pod", "app="+prefix+"-work", counted, counted)
	}
	rollBack("stock", theirs)
	s.handOver(stock, theirs, ours)
	rollBack("own", ours)
}
