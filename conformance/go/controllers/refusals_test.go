package controllers

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestQuotaRefusalShowsOnTheDeployment(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("ResourceQuota/pods", `spec: {hard: {pods: "2"}}`)
		s.await("ResourceQuota/pods", `status: {used: {pods: "0"}}`)
		s.create("Deployment/web", workload("web", "one"), replicas(3))
		refused := `status: {replicas: 2, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: "~exceeded quota: pods"}, ...]}`
		s.awaitAll("ReplicaSet", "", refused)
		s.await("Deployment/web", refused)
		s.awaitEvent(`ReplicaSet/web-\w+ Warning FailedCreate: Error creating: .*exceeded quota`)

		// Only a retry can notice this.
		s.patch("ResourceQuota/pods", `spec: {hard: {pods: "3"}}`)
		s.await("Deployment/web", rolledOut(3), `status: {conditions: [{type: Available}, {type: Progressing}]}`)
		s.awaitAll("ReplicaSet", "", `status: {conditions: []}`)
	})
}

// refusedWorkloads makes one of each kind whose pods are refused, and waits until each says so.
func (s *scene) refusedWorkloads(app, spec, cause string) {
	s.t.Helper()
	for kind, body := range map[string]string{"ReplicaSet": workload(app+"-set", "one"), "StatefulSet": workload(app+"-stateful", "one"),
		"DaemonSet": workload(app+"-daemon", "one"), "Job": job(app+"-job", "one"), "ReplicationController": replicationController(app+"-old", "one")} {
		s.create(kind+"/"+app, body, spec)
	}
	for _, kind := range []string{"ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"} {
		s.awaitEvent(kind + "/" + app + " Warning FailedCreate: .*" + cause)
	}
	s.await("ReplicationController/"+app, condition("ReplicaFailure", "True", "FailedCreate"))
}

func TestBadTemplateStopsOnlyItsOwnWorkload(t *testing.T) {
	scenario(t, func(s *scene) {
		s.refusedWorkloads("bad", podSpec(`serviceAccountName: missing`), `serviceaccount "missing" not found`)
		s.create("ReplicaSet/good", workload("good", "one"))
		s.awaitAll("Pod", "", controlledBy("ReplicaSet", "good")+", "+running("one"))
	})
}

func TestWorkloadsRecoverFromADeadWebhook(t *testing.T) {
	scenario(t, func(s *scene) {
		// Its Service does not exist.
		s.create("ValidatingWebhookConfiguration/$NS", `webhooks: [{name: dead.example.com, sideEffects: None, admissionReviewVersions: [v1],
			clientConfig: {service: {namespace: $NS, name: missing}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
			rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}]`)
		s.refusedWorkloads("web", "", `failed calling webhook "dead.example.com"`)
		s.delete("ValidatingWebhookConfiguration/$NS")
		s.awaitAll("Pod", "", times(6, running("one"))...)
		s.await("ReplicaSet/web", `status: {conditions: []}`)
		s.await("Job/web", `status: {ready: 1, failed: 0}`)
	})
}

func TestPolicySeesTheControllersAccounts(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("ValidatingAdmissionPolicy/$NS", policyOn("", "pods", `request.userInfo.username != 'system:serviceaccount:kube-system:job-controller'`))
		s.create("ValidatingAdmissionPolicyBinding/$NS", `spec: {policyName: $NS, validationActions: [Deny],
			matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}`)
		s.await("ValidatingAdmissionPolicy/$NS", `status: {observedGeneration: 1}`)
		s.create("Job/work", job("work", "one"))
		s.create("ReplicaSet/web", workload("web", "one"))
		s.awaitEvent(`Job/work Warning FailedCreate: .*not this one`)
		s.awaitAll("Pod", "", controlledBy("ReplicaSet", "web"))
	})
}

func TestWorkloadThatIsBeingDeletedMakesNoPods(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Deployment/web", workload("web", "one"), held)
		s.create("StatefulSet/db", workload("db", "one"), held)
		s.create("DaemonSet/agent", workload("agent", "one"), held)
		s.awaitAll("Pod", "", times(4, running("one"))...)
		s.await("Deployment/web", rolledOut(1), progressed)
		for _, reference := range []string{"Deployment/web", "StatefulSet/db", "DaemonSet/agent"} {
			s.deleteWith(reference, metav1.DeletePropagationForeground)
		}
		s.awaitAll("Pod", "")
		s.allRemain("Pod", "")
		for _, reference := range []string{"Deployment/web", "StatefulSet/db", "DaemonSet/agent"} {
			s.await(reference, held)
			s.patch(reference, `metadata: {finalizers: []}`)
		}
		s.awaitAll("ControllerRevision", "")
	})
}
