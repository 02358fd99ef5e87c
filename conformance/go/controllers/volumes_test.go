package controllers

import (
	"fmt"
	"testing"
)

// Volumes and claims have the class named like the scene's namespace, which keeps them from those of other scenes.

func volume(size string) string {
	return fmt.Sprintf(`spec: {storageClassName: $NS, capacity: {storage: %s}, accessModes: [ReadWriteOnce], csi: {driver: $NS, volumeHandle: disk-%[1]s}}`, size)
}

func claim(size string) string {
	return `spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}`
}

func boundTo(volume string) string {
	return `spec: {volumeName: ` + volume + `}, status: {phase: Bound}`
}

func inPhase(phase string) string { return `status: {phase: ` + phase + `}` }

func mounting(claim string) string {
	return `spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: ` + claim + `}}]}`
}

func (s *scene) addVolume(name string, bodies ...string) {
	s.t.Helper()
	s.create("PersistentVolume/$NS-"+name, bodies...)
	s.await("PersistentVolume/$NS-"+name, inPhase("Available"))
}

func TestClaimIsBoundToTheSmallestVolumeThatFits(t *testing.T) {
	scenario(t, func(s *scene) {
		s.addVolume("small", volume("1Gi"))
		s.addVolume("block", volume("2Gi"), `spec: {volumeMode: Block}`)
		s.addVolume("shared", volume("3Gi"), `spec: {accessModes: [ReadOnlyMany]}`)
		s.addVolume("reserved", volume("4Gi"), `spec: {claimRef: {namespace: $NS, name: expected}}`)
		s.addVolume("fitting", volume("5Gi"))
		s.addVolume("large", volume("6Gi"))
		s.addVolume("labelled", volume("7Gi"), `metadata: {labels: {speed: high}}`)

		data := s.create("PersistentVolumeClaim/data", claim("2Gi"))
		s.await("PersistentVolumeClaim/data", boundTo("$NS-fitting"), `status: {capacity: {storage: 5Gi}, accessModes: [ReadWriteOnce]},
			metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes", pv.kubernetes.io/bound-by-controller: "yes"}}`)
		s.await("PersistentVolume/$NS-fitting", inPhase("Bound"), fmt.Sprintf(`spec: {claimRef: {name: data, uid: %q}}`, data.GetUID()))
		for name, c := range map[string]struct{ asks, gets string }{
			"expected": {``, "reserved"},
			"choosy":   {`spec: {selector: {matchLabels: {speed: high}}}`, "labelled"},
			"direct":   {`spec: {volumeName: $NS-large}`, "large"},
		} {
			s.create("PersistentVolumeClaim/"+name, claim("1Gi"), c.asks)
			s.await("PersistentVolumeClaim/"+name, boundTo("$NS-"+c.gets))
		}

		s.create("PersistentVolumeClaim/early", claim("8Gi"))
		s.awaitEvent(`PersistentVolumeClaim/early Warning ProvisioningFailed: .*not found`)
		s.create("PersistentVolume/$NS-late", volume("8Gi"))
		s.await("PersistentVolumeClaim/early", boundTo("$NS-late"))
	})
}

func TestVolumeIsReleasedAndAClaimIsLost(t *testing.T) {
	scenario(t, func(s *scene) {
		for _, name := range []string{"released", "reused", "lost"} {
			s.addVolume(name, volume("1Gi"))
			s.create("PersistentVolumeClaim/"+name, claim("1Gi"))
			s.await("PersistentVolumeClaim/"+name, boundTo("$NS-"+name))
		}
		for _, name := range []string{"released", "reused"} {
			s.delete("PersistentVolumeClaim/" + name)
			s.await("PersistentVolume/$NS-"+name, inPhase("Released"))
		}
		s.patch("PersistentVolume/$NS-reused", `spec: {claimRef: null}`)
		s.await("PersistentVolume/$NS-reused", inPhase("Available"))

		s.delete("PersistentVolume/$NS-lost")
		s.patch("PersistentVolume/$NS-lost", `metadata: {finalizers: []}`)
		s.await("PersistentVolumeClaim/lost", inPhase("Lost"))
		s.awaitEvent(`PersistentVolumeClaim/lost Warning ClaimLost: `)
	})
}

func TestClaimIsHandedToAnExternalProvisionerAndResizer(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("StorageClass/$NS", `provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer, allowVolumeExpansion: true`)
		data := s.create("PersistentVolumeClaim/data", claim("1Gi"))
		s.awaitEvent(`PersistentVolumeClaim/data Normal WaitForFirstConsumer: `)
		s.await("PersistentVolumeClaim/data", `metadata: {annotations: {volume.kubernetes.io/storage-provisioner: null}}`)
		s.patch("PersistentVolumeClaim/data", `metadata: {annotations: {volume.kubernetes.io/selected-node: node-a}}`)
		s.await("PersistentVolumeClaim/data", `metadata: {annotations: {volume.kubernetes.io/storage-provisioner: disks.example.com,
			volume.beta.kubernetes.io/storage-provisioner: disks.example.com}}`)
		s.awaitEvent(`PersistentVolumeClaim/data Normal ExternalProvisioning: `)

		s.create("PersistentVolume/$NS", volume("1Gi"), `metadata: {annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}}`,
			fmt.Sprintf(`spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: $NS, name: data, uid: %q}}`, data.GetUID()))
		s.await("PersistentVolumeClaim/data", boundTo("$NS"))
		s.patch("PersistentVolumeClaim/data", claim("2Gi"))
		s.awaitEvent(`PersistentVolumeClaim/data Normal ExternalExpanding: `)

		// Deleting the volume is the provisioner's job.
		s.delete("PersistentVolumeClaim/data")
		s.await("PersistentVolume/$NS", inPhase("Released"))
		s.remains("PersistentVolume/$NS", inPhase("Released"), alive)
		// A stale cache makes the stock binder report a write that it then repeats.
		s.ignore(`ProvisioningFailed`)
	})
}

func TestEphemeralVolumeGetsAClaimOfItsOwn(t *testing.T) {
	scenario(t, func(s *scene) {
		const ephemeral = `spec: {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {metadata: {labels: {use: scratch}},
			spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}}}}]}`
		for _, name := range []string{"kept", "removed"} {
			s.create("Pod/"+name, barePod("web", "unbound"), ephemeral)
			s.await("PersistentVolumeClaim/"+name+"-scratch", controlledBy("Pod", name), `metadata: {labels: {use: scratch}}`)
		}
		s.delete("Pod/removed")
		s.awaitGone("PersistentVolumeClaim/removed-scratch")

		s.create("PersistentVolumeClaim/second-scratch", claim("1Ti"), `spec: {storageClassName: ""}`)
		s.awaitEvent(`PersistentVolumeClaim/second-scratch Normal FailedBinding: `)
		s.create("Pod/second", barePod("web", "unbound"), ephemeral)
		s.awaitEvent(`Pod/second Warning FailedBinding: ephemeral volume scratch: .*not created for pod`)
		s.await("PersistentVolumeClaim/second-scratch", unowned)
	})
}

func TestVolumeIsAttachedToOneNodeAtATime(t *testing.T) {
	isolatedScenario(t, setup{}, func(s *scene) {
		s.addNodes("a", "first", "second")
		s.create("CSIDriver/$NS", `spec: {attachRequired: true}`)
		s.create("CSIDriver/plain", `spec: {attachRequired: false}`)
		s.addVolume("disk", volume("1Gi"))
		s.addVolume("share", volume("2Gi"), `spec: {csi: {driver: plain}}`)
		for name, size := range map[string]string{"disk": "1Gi", "share": "2Gi"} {
			s.create("PersistentVolumeClaim/"+name, claim(size))
			s.await("PersistentVolumeClaim/"+name, boundTo("$NS-"+name))
		}
		const name = `"kubernetes.io/csi/$NS^disk-1Gi"`
		attachTo := func(node string) {
			s.t.Helper()
			attachment := s.awaitAll("VolumeAttachment", "", `spec: {attacher: $NS, nodeName: `+node+`, source: {persistentVolumeName: $NS-disk}}`)[0]
			s.await("Node/"+node, `status: {volumesAttached: []}`)
			s.patch(referenceTo(attachment), `status: {attached: true}`, "status")
			s.include(referenceTo(attachment))
			s.await("Node/"+node, `status: {volumesAttached: [{name: `+name+`}]}`)
			s.awaitEvent(`Pod/` + node + ` Normal SuccessfulAttachVolume: `)
		}
		s.create("Pod/sharing", barePod("web", "one"), on("first"), mounting("share"))
		s.create("Pod/first", barePod("web", "one"), on("first"), mounting("disk"))
		attachTo("first")

		s.patch("Node/first", `status: {volumesInUse: [`+name+`]}`, "status")
		s.create("Pod/second", barePod("web", "one"), on("second"), mounting("disk"))
		s.awaitEvent(`Pod/second Warning FailedAttachVolume: `)
		s.delete("Pod/first")
		s.awaitGone("Pod/first")
		s.allRemain("VolumeAttachment", "", on("first")+", "+alive)
		s.patch("Node/first", `status: {volumesInUse: []}`, "status")
		attachTo("second")
		s.await("Node/first", `status: {volumesAttached: []}`)
	})
}
