package controllers

import (
	"fmt"
	"testing"
)

const (
	deviceRequest = `devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}`
	protected     = `metadata: {finalizers: [resource.kubernetes.io/delete-protection]}`
)

// allocate does to a claim what the scheduler would. The pool is named like the namespace.
func (s *scene) allocate(claim, device, pod, tolerations string) {
	s.t.Helper()
	s.patch(claim, protected)
	s.patch(claim, fmt.Sprintf(`status: {allocation: {devices: {results: [{request: gpu, driver: gpu.example.com, pool: $NS, device: %s, tolerations: [%s]}]}},
		reservedFor: [{resource: pods, name: %s, uid: %q}]}`, device, tolerations, pod, s.await("Pod/"+pod).GetUID()), "status")
}

func TestResourceClaimIsMadeFromATemplateAndEndsWithItsPod(t *testing.T) {
	scenario(t, func(s *scene) {
		const fromTemplate = `spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]}`
		s.create("Pod/done", barePod("web", "one"), on("node-a"), fromTemplate)
		s.awaitEvent(`Pod/done Warning FailedResourceClaimCreation: PodResourceClaim gpu: .*not found`)
		s.create("ResourceClaimTemplate/gpu", `spec: {metadata: {labels: {use: training}}, spec: {`+deviceRequest+`}}`)
		made := s.awaitAll("ResourceClaim", "use=training", `metadata: {name: "~^done-gpu-", annotations: {resource.kubernetes.io/pod-claim-name: gpu},
			ownerReferences: [{kind: Pod, name: done, controller: true}]}`)[0]
		s.await("Pod/done", `status: {resourceClaimStatuses: [{name: gpu, resourceClaimName: `+made.GetName()+`}]}`)
		s.allocate(referenceTo(made), "first", "done", "")
		s.patch("Pod/done", inState("exit-0"))
		s.awaitAll("ResourceClaim", "")

		s.create("Pod/waiting", barePod("web", "unbound"), fromTemplate)
		s.awaitAll("ResourceClaim", "", named("~^waiting-gpu-"))
	})
}

func TestSharedResourceClaimIsFreedAfterItsLastPod(t *testing.T) {
	scenario(t, func(s *scene) {
		const sharing = `spec: {resourceClaims: [{name: gpu, resourceClaimName: shared}]}`
		s.create("ResourceClaim/shared", `spec: {`+deviceRequest+`}`)
		s.create("Pod/first", barePod("web", "unbound"), sharing)
		s.allocate("ResourceClaim/shared", "first", "first", "")
		// A pod that has bypassed the scheduler is added by the controller.
		s.create("Pod/second", barePod("web", "one"), on("node-a"), sharing)
		s.await("ResourceClaim/shared", `status: {reservedFor: [{name: first}, {name: second}]}`)
		s.delete("Pod/first")
		s.await("ResourceClaim/shared", protected, `status: {reservedFor: [{name: second}], allocation: {devices: {results: [{}]}}}`)
		s.delete("Pod/second")
		s.await("ResourceClaim/shared", `metadata: {finalizers: []}, status: {reservedFor: [], allocation: null}`)
	})
}

func TestTaintedDeviceEvictsItsPods(t *testing.T) {
	scenario(t, func(s *scene) {
		devices := func(taints string) string {
			return `spec: {devices: [{name: sound}, {name: ruled}, {name: broken, taints: [` + taints + `]}, {name: tolerated, taints: [` + taints + `]}]}`
		}
		s.create("ResourceSlice/$NS", devices(""), `spec: {driver: gpu.example.com, nodeName: node-a, pool: {name: $NS, generation: 1, resourceSliceCount: 1}}`)
		for name, tolerations := range map[string]string{"sound": "", "ruled": "", "broken": "", "tolerated": "{key: example.com/broken, operator: Exists, effect: NoExecute}"} {
			s.create("ResourceClaim/"+name, `spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, tolerations: [`+tolerations+`]}}]}}`)
			s.create("Pod/"+name, barePod("web", "one"), on("node-a"), lingers, `spec: {resourceClaims: [{name: gpu, resourceClaimName: `+name+`}]}`)
			s.await("Pod/"+name, running("one"))
			s.allocate("ResourceClaim/"+name, name, name, tolerations)
		}
		evicted := condition("DisruptionTarget", "True", "DeletionByDeviceTaintManager")
		s.patch("ResourceSlice/$NS", devices(`{key: example.com/broken, effect: NoExecute}`))
		s.await("Pod/broken", terminating, evicted)
		s.create("DeviceTaintRule/$NS", `spec: {deviceSelector: {pool: $NS, device: ruled}, taint: {key: example.com/repair, effect: NoExecute}}`)
		s.await("Pod/ruled", terminating, evicted)
		s.await("DeviceTaintRule/$NS", condition("EvictionInProgress", "False", "Completed"))
		s.await("Pod/sound", alive)
		s.await("Pod/tolerated", alive)
	})
}
