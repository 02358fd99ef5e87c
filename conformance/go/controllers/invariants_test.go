// What holds at every revision of a random history.

package controllers

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

func (h *history) expectInvariants(changes *journal) {
	h.t.Helper()
	changes.only("calm").expectRollout(calmReplicas, calmReplicas-1, calmReplicas+1)
	changes.only("fixed").expectBounds(0, 0, fixedReplicas)
	for _, name := range []string{"plain", "indexed"} {
		changes.only(name).expectBounds(0, 0, parallelism)
		h.expectExactCounts(name, changes.only(name).lastOfEachPod())
	}
	for _, node := range h.nodes {
		if _, most := changes.only("agent").extremes(0, func(pod *corev1.Pod) bool { return isActive(pod) && wantedNode(pod) == node }); most > 1 {
			h.t.Errorf("%s has had %d pods of the DaemonSet at once", node, most)
		}
	}
	// Names keep two objects from having one ordinal. Two processes would have it if a pod went before its kubelet had ended it.
	for _, c := range changes.only("db").read() {
		if c.kind == watch.Deleted && c.object.GetKind() == "Pod" {
			if pod := typed[corev1.Pod](c.object); pod.Spec.NodeName != "" && !hasEnded(pod) {
				h.t.Errorf("%s was removed at revision %d while it might be running", pod.Name, c.revision())
			}
		}
	}
	holders := map[string]string{}
	for _, c := range changes.read() {
		if cidr, given := field(c.object, "spec.podCIDR").(string); given {
			if holder, taken := holders[cidr]; taken && holder != c.object.GetName() {
				h.t.Errorf("%s is given to %s and to %s", cidr, holder, c.object.GetName())
			}
			holders[cidr] = c.object.GetName()
		}
	}
}

func (h *history) expectExactCounts(job string, pods map[types.UID]*corev1.Pod) {
	h.t.Helper()
	phases, indexes := map[corev1.PodPhase]int{}, map[string]bool{}
	for _, pod := range pods {
		phases[pod.Status.Phase]++
		if index, has := pod.Labels["batch.kubernetes.io/job-completion-index"]; has && pod.Status.Phase == corev1.PodSucceeded {
			if indexes[index] {
				h.t.Errorf("index %s has succeeded twice", index)
			}
			indexes[index] = true
		}
	}
	if phases[corev1.PodSucceeded] != completions {
		h.t.Errorf("the pods of %s have ended as %v, for %d completions", job, phases, completions)
	}
	if _, err := h.expect("Job/"+job, fmt.Sprintf(`status: {succeeded: %d, failed: %d}`, completions, phases[corev1.PodFailed])); err != nil {
		h.t.Error(err)
	}
}

// awaitSilence waits for a stretch in which none of the journal's objects is written.
func (j *journal) awaitSilence() {
	j.scene.t.Helper()
	eventually(j.scene.t, func() error {
		before := len(j.read())
		time.Sleep(moment)
		if since := j.read()[before:]; len(since) > 0 {
			return fmt.Errorf("%d writes in %s, the first to %s", len(since), moment, referenceTo(since[0].object))
		}
		return nil
	})
}
