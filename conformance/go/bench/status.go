// A pod's status, and the patches by which a kubelet reports it.

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"
)

// The servers name a field manager after the user agent.
const kubelet = "kubelet"

const notReadyReason = "ContainersNotReady"

// health is what was last reported of a pod.
type health int

const (
	pending health = iota
	ready
	// The first container has failed its readiness probe.
	unready
)

func containerID(pod int, container string) string { return "containerd://" + digest(container, pod) }

func (s sizes) newStatus(pod int, h health) core.PodStatus {
	if h == pending {
		return core.PodStatus{Phase: core.PodPending, QOSClass: core.PodQOSBurstable}
	}
	started := meta.NewTime(time.Date(2025, 1, 1, 0, 0, pod, 0, time.UTC))
	node := s.nodeOf(pod)
	hostIP, podIP := hostAddress(node), fmt.Sprintf("10.%d.%d.%d", 128+pod>>16, pod>>8&255, pod&255)
	status := core.PodStatus{
		ObservedGeneration: 1, Phase: core.PodRunning, QOSClass: core.PodQOSBurstable, StartTime: &started,
		HostIP: hostIP, HostIPs: []core.HostIP{{IP: hostIP}}, PodIP: podIP, PodIPs: []core.PodIP{{IP: podIP}},
	}
	for _, name := range []core.PodConditionType{
		core.PodReadyToStartContainers, core.PodInitialized, core.PodReady, core.ContainersReady, core.PodScheduled,
	} {
		condition := core.PodCondition{Type: name, ObservedGeneration: 1, Status: core.ConditionTrue, LastTransitionTime: started}
		if h == unready && (name == core.PodReady || name == core.ContainersReady) {
			condition.Status, condition.LastTransitionTime = core.ConditionFalse, meta.NewTime(started.Add(time.Hour))
			condition.Reason, condition.Message = notReadyReason, "containers with unready status: [server]"
		}
		status.Conditions = append(status.Conditions, condition)
	}
	for index, container := range s.newPod(pod).Spec.Containers {
		var mounts []core.VolumeMountStatus
		token := core.VolumeMount{Name: "kube-api-access-" + fingerprint(pod)[:5], MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}
		for _, mount := range append(container.VolumeMounts, token) {
			mounts = append(mounts, core.VolumeMountStatus{
				Name: mount.Name, MountPath: mount.MountPath, ReadOnly: true, RecursiveReadOnly: ptr.To(core.RecursiveReadOnlyDisabled),
			})
		}
		status.ContainerStatuses = append(status.ContainerStatuses, core.ContainerStatus{
			Name:               container.Name,
			State:              core.ContainerState{Running: &core.ContainerStateRunning{StartedAt: started}},
			Ready:              h == ready || index > 0,
			Started:            ptr.To(true),
			Image:              container.Image,
			ImageID:            container.Image + "@sha256:" + digest(container.Image, 0),
			ContainerID:        containerID(pod, container.Name),
			AllocatedResources: container.Resources.Requests,
			Resources:          &container.Resources,
			VolumeMounts:       mounts,
			User:               &core.ContainerUser{Linux: &core.LinuxContainerUser{UID: 10001, SupplementalGroups: []int64{0}}},
		})
	}
	return status
}

// startPods gives a batch of new pods their status, outside every measurement.
func (t *trial) startPods(ctx context.Context, first int) error {
	_, err := timeEach(ctx, t.Pods, t.InFlight, func(ctx context.Context, index int) error {
		pod := first + index
		// Nothing is there to be merged with, so the whole status is its own patch.
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": t.pods[pod].uid}, "status": t.newStatus(pod, ready)})
		if err != nil {
			return err
		}
		t.pods[pod].health = ready
		return t.write(ctx, pod, statusPatch(t.encodings[0], pod, patch), containerID(pod, "server"))
	})
	return err
}

// prepareStatusPatch makes the patch as a kubelet does: the difference of two statuses, with the UID as a precondition.
func (t *trial) prepareStatusPatch(_ context.Context, e encoding, pod int) (operation, error) {
	before := core.Pod{Status: t.newStatus(pod, ready)}
	after := core.Pod{ObjectMeta: meta.ObjectMeta{UID: t.pods[pod].uid}, Status: t.newStatus(pod, unready)}
	patch, err := strategicpatch.CreateTwoWayMergePatch(asJSON.encode(&before), asJSON.encode(&after), core.Pod{})
	return func(ctx context.Context) error {
		t.pods[pod].health = unready
		return t.write(ctx, pod, statusPatch(e, pod, patch), notReadyReason)
	}, err
}

func statusPatch(e encoding, pod int, patch []byte) request {
	return request{
		method: http.MethodPatch, path: podPath(pod) + "/status", encoding: e, body: patch,
		patchType: types.StrategicMergePatchType, agent: kubelet,
	}
}
