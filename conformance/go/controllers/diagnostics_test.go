package controllers

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

const healthy = "Nothing is wrong"

func TestStatusSaysWhenNobodyOrTwoRunTheControllers(t *testing.T) {
	builtInOnly(t)
	s := soleScene(t, nobody, setup{})
	check(t, s.expectStatus(0, healthy))
	s.create("Deployment/web", workload("web", "one"))
	eventually(t, func() error { return s.expectStatus(1, "--control-plane") })

	check(t, s.restart(builtIn))
	s.await("Deployment/web", rolledOut(1))
	eventually(t, func() error { return s.expectStatus(0, healthy) })

	check(t, s.startManager("--leader-elect=false"))
	eventually(t, func() error { return s.expectStatus(1, "kube-controller-manager") })
}

func TestFailingControllerShowsInStatusAndMetrics(t *testing.T) {
	builtInOnly(t)
	s := soleScene(t, builtIn, setup{})
	s.create("ReplicaSet/web", workload("web", "one"), podSpec(`serviceAccountName: late`))
	eventually(t, func() error { return s.expectStatus(1, "replicaset", `serviceaccount "late" not found`) })
	for _, metric := range []string{"adds_total", "retries_total", "queue_duration_seconds_count", "work_duration_seconds_count"} {
		check(t, s.expectMetric(`workqueue_`+metric+`{name="replicaset"}`, 1, many))
	}
	// Retries without a backoff would be thousands.
	check(t, s.expectMetric(`workqueue_retries_total{name="replicaset"}`, 4, 50))

	s.create("ServiceAccount/late")
	s.await("ReplicaSet/web", `status: {readyReplicas: 1, conditions: []}`)
	eventually(t, func() error { return s.expectStatus(0, healthy) })
	for _, gauge := range []string{"depth", "unfinished_work_seconds", "longest_running_processor_seconds"} {
		series := `workqueue_` + gauge + `{name="replicaset"}`
		check(t, expectParts(must(s.metrics()), series))
		eventually(t, func() error { return s.expectMetric(series, 0, 0) })
	}
}

const auditPolicy = `{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
  rules: [{level: Metadata, namespaces: [auditlognamesthecontrollersaccounts], verbs: [create, update, patch, delete]}]}`

func TestAuditLogNamesTheControllersAccounts(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		s.create("Deployment/web", workload("web", "one"), replicas(2))
		s.create("StatefulSet/db", workload("db", "one"))
		s.create("Job/work", job("work", "exit-0"))
		s.await("Deployment/web", rolledOut(2))
		s.patch("Deployment/web", replicas(1))
		s.create("Service/web", service("web"))
		eventually(s.t, func() error {
			var writes strings.Builder
			for line := range strings.Lines(string(must(os.ReadFile(s.path("audit.log"))))) {
				var event struct {
					Verb      string
					User      struct{ Username string }
					ObjectRef struct{ Resource, Subresource string }
				}
				// The last line may be half written.
				if json.Unmarshal([]byte(line), &event) == nil {
					verb := strings.Replace(event.Verb, "patch", "update", 1)
					fmt.Fprintf(&writes, "%s %s %s/%s\n", event.User.Username, verb, event.ObjectRef.Resource, event.ObjectRef.Subresource)
				}
			}
			var want []string
			for _, write := range []string{"deployment-controller create replicasets/", "deployment-controller update deployments/status",
				"replicaset-controller create pods/", "replicaset-controller delete pods/", "statefulset-controller create controllerrevisions/",
				"job-controller update pods/", "endpointslice-controller create endpointslices/", "endpoint-controller create endpoints/"} {
				want = append(want, "system:serviceaccount:kube-system:"+write+"\n")
			}
			return expectParts(writes.String(), want...)
		})
	})
}
