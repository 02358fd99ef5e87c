package controllers

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
)

func TestQuotaCountsWhatIsThereAndWhatGoes(t *testing.T) {
	scenario(t, func(s *scene) {
		const sized = `spec: {containers: [{name: main, image: one, resources: {requests: {cpu: 250m}, limits: {memory: 64Mi}}}]}`
		for _, name := range []string{"done", "removed", "kept"} {
			s.create("Pod/"+name, barePod("web", "one"), sized)
		}
		s.create("Pod/modest", barePod("web", "one"), `spec: {activeDeadlineSeconds: 600}`)
		s.create("PersistentVolumeClaim/data", claim("3Gi"))
		s.create("Service/web", `spec: {type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81}]}`)
		s.create("Deployment/web", workload("other", "one"), replicas(0))
		s.create("ResourceQuota/all", `spec: {hard: {pods: "9", count/pods: "9", requests.cpu: "9", limits.memory: 9Gi, requests.storage: 9Gi,
			$NS.storageclass.storage.k8s.io/persistentvolumeclaims: "9", services.nodeports: "9", count/deployments.apps: "9"}}`)
		s.create("ResourceQuota/modest", `spec: {hard: {pods: "9"}, scopes: [BestEffort, Terminating]}`)
		s.await("ResourceQuota/all", `status: {hard: {pods: "9"}, used: {pods: "4", count/pods: "4", requests.cpu: 750m, limits.memory: 192Mi, requests.storage: 3Gi,
			$NS.storageclass.storage.k8s.io/persistentvolumeclaims: "1", services.nodeports: "2", count/deployments.apps: "1"}}`)
		s.await("ResourceQuota/modest", `status: {used: {pods: "1"}}`)
		s.awaitEvent(`PersistentVolumeClaim/data Warning ProvisioningFailed: `)
		s.await("Deployment/web", progressed)

		s.patch("Pod/done", inState("exit-0"))
		s.patch("Service/web", `spec: {type: ClusterIP, ports: [{port: 80}]}`)
		for _, reference := range []string{"Pod/removed", "PersistentVolumeClaim/data", "Deployment/web"} {
			s.delete(reference)
		}
		s.await("ResourceQuota/all", `status: {used: {pods: "2", count/pods: "3", requests.cpu: 250m, limits.memory: 64Mi, requests.storage: "0",
			services.nodeports: "0", count/deployments.apps: "0"}}`)
		s.patch("ResourceQuota/modest", `spec: {hard: {pods: null, count/pods: "2"}}`)
		s.await("ResourceQuota/modest", `status: {hard: {pods: null, count/pods: "2"}, used: {pods: null, count/pods: "1"}}`)
	})
}

func TestCustomKindsAreCountedAndMigrated(t *testing.T) {
	isolatedScenario(t, setup{}, func(s *scene) {
		s.define("counted.example.com", "Gadget", "")
		s.create("Gadget/first")
		s.create("Gadget/second")
		const records = "CustomResourceDefinition/records.migrated.example.com"
		s.define("migrated.example.com", "Record", "")
		s.create("Record/first")
		s.create("Record/second")
		s.patch(records, fmt.Sprintf(`spec: {versions: [{name: v1, served: true, storage: false, %s}, {name: v2, served: true, storage: true, %[1]s}]}`, anySchema))
		s.await(records, `status: {storedVersions: [v1, v2]}`)
		s.hurry()

		s.create("ResourceQuota/gadgets", `spec: {hard: {count/gadgets.counted.example.com: "2"}}`)
		s.await("ResourceQuota/gadgets", `status: {used: {count/gadgets.counted.example.com: "2"}}`)
		s.delete("Gadget/first")
		s.await("ResourceQuota/gadgets", `status: {used: {count/gadgets.counted.example.com: "1"}}`)

		written := s.record("Record")
		s.create("StorageVersionMigration/records", `spec: {resource: {group: migrated.example.com, resource: records}}`)
		s.await("StorageVersionMigration/records", `status: {resourceVersion: "~."}`)
		// The stock controller waits until its watch has passed that version, which takes a change or a bookmark.
		s.create("Record/third")
		s.await("StorageVersionMigration/records", condition("Succeeded", "True", "StorageVersionMigrationSucceeded"))
		s.await(records, `status: {storedVersions: [v2]}`)
		if names := written.namesOf(watch.Modified); len(names) < 2 {
			s.t.Errorf("of two records, %q are rewritten", names)
		}
	})
}

func TestMigrationOfAnUnknownResourceFails(t *testing.T) {
	needsLong(t, "the stock controller waits over a minute for the resource")
	scenario(t, func(s *scene) {
		s.create("StorageVersionMigration/unknown", `spec: {resource: {group: unknown.example.com, resource: things}}`)
		s.awaitSlow("StorageVersionMigration/unknown", condition("Failed", "True", "StorageVersionMigrationFailed"))
	})
}

func policyOn(group, resource, expression string) string {
	return fmt.Sprintf(`spec: {matchConstraints: {resourceRules: [{apiGroups: [%q], resources: [%s], apiVersions: [v1], operations: [CREATE]}]},
		validations: [{expression: %q, message: not this one}]}`, group, resource, expression)
}

func TestPolicyIsTypeChecked(t *testing.T) {
	scenario(t, func(s *scene) {
		const policy = "ValidatingAdmissionPolicy/$NS"
		s.create(policy, policyOn("apps", "deployments", "object.spec.replikas > 1"))
		s.await(policy, `status: {observedGeneration: 1, typeChecking: {expressionWarnings: [{fieldRef: "spec.validations[0].expression",
			warning: "~(?s)apps/v1, Kind=Deployment: .*undefined field 'replikas'"}]}}`)
		s.patch(policy, policyOn("apps", "deployments", "object.spec.replicas > 1"))
		s.await(policy, `status: {observedGeneration: 2, typeChecking: {expressionWarnings: []}}`)
	})
}
