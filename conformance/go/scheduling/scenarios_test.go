// Scenarios that both schedulers must pass.

package scheduling

import (
	"fmt"
	"testing"
)

const unhelpful = "preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling."

// onBothSides gives the scenario the nodes a1 and b1.
func onBothSides(t *testing.T, scenario func(*cluster)) {
	t.Parallel()
	run := func(c *cluster) {
		c.node("a1")
		c.node("b1")
		c.pod("probe", "1", "nodeSelector: {no: node}")
		c.expect("probe", "0/2 nodes")
		c.remove("Pod", "probe")
		scenario(c)
	}
	t.Run("built-in", func(t *testing.T) { run(newCluster(t, untainted)) })
	t.Run("stock", func(t *testing.T) {
		c := newCluster(t, untainted, "--controllers=*,-scheduler")
		c.startStock("default-scheduler")
		run(c)
	})
}

func TestAPodSaysWhyItWaitsAndIsPlacedOnceItCanBe(t *testing.T) {
	onBothSides(t, func(c *cluster) {
		c.pod("foreign", "1", "schedulerName: other")
		c.pod("gated", "0", "schedulingGates: [{name: wait}]")
		c.patch("Node", "a1", "spec: {taints: [{key: k, effect: NoSchedule}]}")
		c.pod("first", "3", "nodeSelector: {topology.kubernetes.io/zone: b}")
		c.expectEvent("first", "default-scheduler Normal Binding Scheduled Successfully assigned default/first to b1")
		c.pod("second", "3", "")
		message := "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s). preemption: 0/2 nodes " +
			"are available: 1 No preemption victims found for incoming pod, 1 Preemption is not helpful for scheduling."
		c.expect("second", "Unschedulable: "+message)
		c.expectEvent("second", "default-scheduler Warning Scheduling FailedScheduling "+message)
		c.patch("Pod", "first", "status: {phase: Succeeded}", "status")
		c.expect("second", "on b1")

		c.pod("third", "3", "")
		c.expect("third", "1 Insufficient cpu")
		c.patch("Node", "a1", "spec: {taints: null}")
		c.expect("third", "on a1")

		c.pod("follower", "0", `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
			{labelSelector: {matchLabels: {name: gated}}, topologyKey: kubernetes.io/hostname}]}}`)
		c.expect("follower", "2 node(s) didn't match pod affinity rules. "+unhelpful)
		c.expect("gated", "SchedulingGated")
		c.patch("Pod", "gated", "spec: {schedulingGates: null, nodeSelector: {kubernetes.io/hostname: a1}}")
		c.expect("follower", "on a1")
		if outcome := c.outcome("default/foreign"); outcome != "" {
			c.Errorf("the pod of another scheduler is %s", outcome)
		}
	})
}

func TestPreemptionSparesWhatABudgetProtects(t *testing.T) {
	onBothSides(t, func(c *cluster) {
		for name, value := range map[string]int{"low": 1, "middle": 5, "high": 9} {
			c.create("PriorityClass", name, fmt.Sprint("value: ", value))
		}
		c.create("PodDisruptionBudget", "guard", "spec: {minAvailable: 1, selector: {matchLabels: {name: guarded}}}")
		c.pod("guarded", "4", "nodeName: a1, priorityClassName: low")
		c.pod("victim", "3", "nodeName: b1, priorityClassName: middle")
		c.pod("spared", "1", "nodeName: b1, priorityClassName: low")
		c.pod("urgent", "3", "priorityClassName: high")
		c.expectField("Pod", "urgent", "status.nominatedNodeName", "b1")
		c.expectEvent("urgent", "2 Insufficient cpu. preemption: found a potential placement for pod on node b1, preempting 1 victims")
		c.expectEvent("victim", "Normal Preempting Preempted Preempted by pod "+c.field("Pod", "urgent", "metadata.uid")+" on node b1")
		c.expectField("Pod", "victim", "status.conditions", "message:default-scheduler: preempting to accommodate a higher priority pod")
		c.expectField("Pod", "victim", "metadata.deletionGracePeriodSeconds", "30")
		c.pod("latecomer", "3", "")
		c.expect("latecomer", "2 Insufficient cpu")
		c.remove("Pod", "victim")
		c.expect("urgent", "on b1")
		c.expectField("Pod", "spared", "metadata.deletionTimestamp", "<nil>")
		c.expectField("Pod", "guarded", "metadata.deletionTimestamp", "<nil>")
	})
}

func mounting(claim string) string {
	return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]"
}

func (c *cluster) claim(name, class, mode string) {
	c.create("PersistentVolumeClaim", name,
		fmt.Sprintf("spec: {storageClassName: %s, accessModes: [%s], resources: {requests: {storage: 2Gi}}}", class, mode))
}

func (c *cluster) volume(name, class, zone, more string) {
	c.create("PersistentVolume", name, fmt.Sprintf(`spec: {storageClassName: %s, csi: {driver: disks.test, volumeHandle: %s},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [%s]}]}]}},
		%s}`, class, name, zone, more))
}

func TestClaimsWaitForTheirFirstConsumer(t *testing.T) {
	onBothSides(t, func(c *cluster) {
		c.create("StorageClass", "local", "provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer")
		c.pod("first", "0", mounting("local"))
		c.expect("first", `0/2 nodes are available: persistentvolumeclaim "local" not found.`)
		c.volume("small", "local", "a", "capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod]")
		c.claim("local", "local", "ReadWriteOncePod")
		c.expect("first", "2 node(s) didn't find available persistent volumes to bind. "+unhelpful)
		c.volume("large", "local", "b", "capacity: {storage: 3Gi}, accessModes: [ReadWriteOncePod]")
		c.expect("first", "on b1")
		c.expectField("PersistentVolumeClaim", "local", "spec.volumeName", "large")
		c.pod("rival", "0", mounting("local"))
		c.expect("rival", "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use")

		c.create("StorageClass", "made", `provisioner: disks.test, volumeBindingMode: WaitForFirstConsumer,
			allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]}]`)
		c.create("CSINode", "b1", "spec: {drivers: [{name: disks.test, nodeID: b1, allocatable: {count: 1}}]}")
		c.claim("made", "made", "ReadWriteOnce")
		c.expectEvent("made", "WaitForFirstConsumer")
		c.pod("second", "0", mounting("made"))
		c.expect("second", "1 node(s) didn't find available persistent volumes to bind, 1 node(s) exceed max volume count")
		c.remove("Pod", "rival")
		c.remove("Pod", "first")
		c.expectField("PersistentVolumeClaim", "made", "metadata.annotations", "volume.kubernetes.io/selected-node:b1")
		c.expectField("Pod", "second", "status.nominatedNodeName", "b1")
		c.patch("PersistentVolumeClaim", "made", "metadata: {annotations: {volume.kubernetes.io/selected-node: null}}")
		c.expectEvent("second", `running PreBind plugin "VolumeBinding": binding volumes: provisioning failed for PVC "made"`)
		c.expectField("PersistentVolumeClaim", "made", "metadata.annotations", "volume.kubernetes.io/selected-node:b1")
		c.volume("made", "made", "b", "capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce], claimRef: {namespace: default, name: made}")
		c.expect("second", "on b1")
	})
}

func (c *cluster) devices(node, devices string) {
	c.create("ResourceSlice", node, fmt.Sprintf(`spec: {driver: gpu.test, nodeName: %s,
		pool: {name: %[1]s, generation: 1, resourceSliceCount: 1}, devices: [%s]}`, node, devices))
}

func (c *cluster) deviceClaim(name, request string) (podSpec string) {
	c.create("ResourceClaim", name, "spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, "+request+"}}]}}")
	return "resourceClaims: [{name: gpu, resourceClaimName: " + name + "}]"
}

func TestDevicesAreAllocatedAndReserved(t *testing.T) {
	onBothSides(t, func(c *cluster) {
		c.create("ResourceClaimTemplate", "large", `spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu,
			selectors: [{cel: {expression: "device.attributes['gpu.test'].size > 1"}}]}}]}}}`)
		templated := "resourceClaims: [{name: gpu, resourceClaimTemplateName: large}]"
		c.pod("first", "0", templated)
		c.expect("first", "0/2 nodes are available: request gpu: device class gpu does not exist. "+unhelpful)
		c.create("DeviceClass", "gpu", "spec: {extendedResourceName: test.io/gpu, config: [{opaque: {driver: gpu.test, parameters: {a: 1}}}]}")
		c.devices("a1", "{name: small, attributes: {size: {int: 1}}}")
		c.devices("b1", "{name: large, attributes: {size: {int: 2}}}")
		c.expect("first", "on b1")
		c.pod("second", "0", templated)
		c.expect("second", "0/2 nodes are available: 2 cannot allocate all claims. "+unhelpful)
		c.remove("Pod", "first")
		c.expect("second", "on b1")

		shared := c.deviceClaim("shared", "")
		for _, name := range []string{"one", "two"} {
			c.pod(name, "0", shared)
		}
		for _, name := range []string{"one", "two"} {
			c.expect(name, "on a1")
			c.expectField("ResourceClaim", "shared", "status.reservedFor", "name:"+name)
		}
		c.expectField("ResourceClaim", "shared", "status.allocation.devices", "map[config:[map[opaque:map[driver:gpu.test "+
			"parameters:map[a:1]] source:FromClass]] results:[map[device:small driver:gpu.test pool:a1 request:gpu]]]")
		c.expectField("ResourceClaim", "shared", "status.allocation.nodeSelector", "key:metadata.name operator:In values:[a1]")
		c.expectField("ResourceClaim", "shared", "metadata.finalizers", "resource.kubernetes.io/delete-protection")

		c.create("Pod", "extended", "spec: {containers: [{name: main, image: none, resources: {limits: {test.io/gpu: 1}}}]}")
		c.expect("extended", "2 cannot allocate all claims")
		c.remove("Pod", "second")
		c.expect("extended", "on b1")
		c.expectField("Pod", "extended", "status.extendedResourceClaimStatus",
			"requestMappings:[map[containerName:main requestName:container-0-request-0 resourceName:test.io/gpu]] resourceClaimName:extended-extended-resources-")
	})
}

func TestDevicesAreSharedOrPreparedFirst(t *testing.T) {
	onBothSides(t, func(c *cluster) {
		c.create("DeviceClass", "gpu", "")
		c.devices("a1", `{name: nic, allowMultipleAllocations: true,
			capacity: {rate: {value: 4Gi, requestPolicy: {default: 1Gi, validRange: {min: 1Gi, step: 2Gi}}}}}`)
		c.pod("first", "0", c.deviceClaim("first", "capacity: {requests: {rate: 2Gi}}"))
		c.expectField("ResourceClaim", "first", "status.allocation.devices.results", "consumedCapacity:map[rate:3Gi]")
		c.pod("second", "0", c.deviceClaim("second", ""))
		c.expect("second", "on a1")

		c.devices("b1", "{name: remote, bindingConditions: [Attached], bindingFailureConditions: [Broken]}")
		c.pod("third", "0", c.deviceClaim("third", ""))
		report := func(condition string) {
			c.expectField("ResourceClaim", "third", "status.allocation.devices.results", "device:remote")
			c.patch("ResourceClaim", "third", `status: {devices: [{driver: gpu.test, pool: b1, device: remote, conditions: [
				{type: `+condition+`, status: "True", reason: Test, message: test, lastTransitionTime: "2020-01-01T00:00:00Z"}]}]}`, "status")
		}
		report("Broken")
		c.expectEvent("third", `device binding failed: claim=third, reason=Test, message="test"`)
		c.expectEvent("third", "2 resourceclaim not available on the node. deallocation of ResourceClaim completed")
		report("Attached")
		c.expect("third", "on b1")

		c.pod("broken", "0", c.deviceClaim("broken", `selectors: [{cel: {expression: "device.attributes['a'].b"}}]`))
		c.expect("broken", `SchedulerError: running "DynamicResources" filter plugin: claim default/broken: selector #0 on device gpu.test/a1/nic: CEL runtime error`)
	})
}
