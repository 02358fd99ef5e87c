package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// runTime is how long a pod that ends by itself is seen running.
const runTime = 2 * time.Second

var (
	lasting   = regexp.MustCompile(`pause|sleep|porter|netexec|httpd|nginx|webserver|serve-hostname|/agnhost:\S+ $`)
	plainExit = regexp.MustCompile(`^/bin/sh -c exit (\d)$`)
)

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// exitCode guesses how a pod ends by itself: well, unless it plainly fails or looks like a server or a sleeper.
// The tests that go on to read its output then fail in seconds, not minutes.
func exitCode(pod *corev1.Pod) (code int32, ends bool) {
	for _, container := range pod.Spec.Containers {
		line := strings.Join(slices.Concat(container.Command, container.Args), " ")
		if lasting.MatchString(container.Image + " " + line) {
			return 0, false
		}
		if found := plainExit.FindStringSubmatch(line); found != nil {
			digit, _ := strconv.Atoi(found[1])
			code = int32(digit)
		} else if strings.Contains(line, "${JOB_COMPLETION_INDEX} % 2") {
			// These Jobs' odd indexes fail. If all ended well, the tests of success policies would be races.
			index, _ := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
			code = int32(index % 2)
		}
	}
	policy := pod.Spec.RestartPolicy
	return code, policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && code == 0
}

// nextStatus gives what a kubelet would report, but for the addresses, of a pod that has not ended.
func nextStatus(pod *corev1.Pod, now time.Time) corev1.PodStatus {
	status, stamp := *pod.Status.DeepCopy(), metav1.NewTime(now.Truncate(time.Second))
	if status.StartTime == nil {
		status.StartTime = &stamp
	}
	status.ObservedGeneration = pod.Generation
	ended := func(code int32) corev1.ContainerState {
		reason := map[bool]string{true: "Completed", false: "Error"}[code == 0]
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: *status.StartTime, FinishedAt: *status.StartTime}}
	}
	// Tests stall a rollout with an image that has no registry, or an invalid one.
	unpullable := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return !strings.Contains(c.Image, "/") || strings.HasPrefix(c.Image, "invalid")
	})
	code, ends := exitCode(pod)
	var state corev1.ContainerState
	switch {
	case pod.DeletionTimestamp != nil:
		status.Phase, state = corev1.PodFailed, ended(137)
	case pod.Spec.ActiveDeadlineSeconds != nil && now.Sub(status.StartTime.Time).Seconds() >= float64(*pod.Spec.ActiveDeadlineSeconds):
		status.Phase, status.Reason, state = corev1.PodFailed, "DeadlineExceeded", ended(137)
	case unpullable:
		status.Phase, state.Waiting = corev1.PodPending, &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}
	case !ends || now.Before(status.StartTime.Add(runTime)):
		status.Phase, state.Running = corev1.PodRunning, &corev1.ContainerStateRunning{StartedAt: *status.StartTime}
	case code == 0:
		status.Phase, state = corev1.PodSucceeded, ended(0)
	default:
		status.Phase, state = corev1.PodFailed, ended(code)
	}
	running := state.Running != nil
	status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, ended(0), true)
	status.ContainerStatuses = containerStatuses(pod.Spec.Containers, state, running)
	var ephemeral []corev1.Container
	for _, container := range pod.Spec.EphemeralContainers {
		ephemeral = append(ephemeral, corev1.Container(container.EphemeralContainerCommon))
	}
	status.EphemeralContainerStatuses = containerStatuses(ephemeral, state, false)
	setCondition(&status, corev1.PodScheduled, true, stamp)
	setCondition(&status, corev1.PodInitialized, true, stamp)
	setCondition(&status, corev1.ContainersReady, running, stamp)
	setCondition(&status, corev1.PodReady, running, stamp)
	return status
}

func containerStatuses(containers []corev1.Container, state corev1.ContainerState, ready bool) (statuses []corev1.ContainerStatus) {
	for _, c := range containers {
		statuses = append(statuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: state, Ready: ready, Started: ptr.To(state.Running != nil)})
	}
	return statuses
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, now metav1.Time) {
	wanted := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
	if holds {
		wanted.Status = corev1.ConditionTrue
	}
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i < 0 {
		status.Conditions = append(status.Conditions, wanted)
	} else if status.Conditions[i].Status != wanted.Status {
		status.Conditions[i] = wanted
	}
}
