package main

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"testing"
	"testing/iotest"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestOnlyTheRightListPasses(t *testing.T) {
	expected := []version{{0, 12}, {1, 11}, {2, 130}}
	for name, damage := range map[string]func([]core.Pod) []core.Pod{
		"intact":           func(pods []core.Pod) []core.Pod { return pods },
		"empty":            func([]core.Pod) []core.Pod { return nil },
		"without the last": func(pods []core.Pod) []core.Pod { return pods[:2] },
		"with one twice":   func(pods []core.Pod) []core.Pod { return []core.Pod{pods[0], pods[0], pods[1], pods[2]} },
		"with one more":    func(pods []core.Pod) []core.Pod { return append(pods, pods[2]) },
		"out of order":     func(pods []core.Pod) []core.Pod { return []core.Pod{pods[1], pods[0], pods[2]} },
		"stale":            func(pods []core.Pod) []core.Pod { pods[2].ResourceVersion = "13"; return pods },
		"with another's":   func(pods []core.Pod) []core.Pod { pods[1].Spec = pods[0].Spec; return pods },
	} {
		list := core.PodList{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
		for _, v := range expected {
			pod := sizes{Pods: 100}.newPod(v.pod)
			pod.ResourceVersion = strconv.FormatInt(v.revision, 10)
			list.Items = append(list.Items, *pod)
		}
		list.Items = damage(list.Items)
		for _, e := range []encoding{asJSON, asProtobuf} {
			body := e.encode(&list)
			for _, s := range []*scanner{scanBytes(body), scanStream(iotest.OneByteReader(bytes.NewReader(body)))} {
				if err := s.expect(e, expected...); (err == nil) != (name == "intact") {
					t.Errorf("a list %s in %s: %v", name, e, err)
				}
			}
			broken := io.MultiReader(bytes.NewReader(body), iotest.ErrReader(errors.New("reset")))
			if scanStream(broken).expect(e, expected...) == nil {
				t.Errorf("a list %s in %s passed though it broke off", name, e)
			}
		}
	}
}

func TestOnlyAWholeAndAdmittedPodPasses(t *testing.T) {
	s := &trial{options: &options{sizes: sizes{Pods: 100}}, owners: []types.UID{"owner"}, pods: []podState{sampling: {health: ready}}}
	for name, damage := range map[string]func(*core.Pod){
		"intact":         func(*core.Pod) {},
		"another image":  func(pod *core.Pod) { pod.Spec.Containers[0].Image = "other" },
		"a label lost":   func(pod *core.Pod) { delete(pod.Labels, "tier") },
		"unmanaged":      func(pod *core.Pod) { pod.ManagedFields = nil },
		"orphaned":       func(pod *core.Pod) { pod.OwnerReferences = nil },
		"another status": func(pod *core.Pod) { pod.Status.ContainerStatuses[1].Ready = false },
		"one manager":    func(pod *core.Pod) { pod.ManagedFields = pod.ManagedFields[:1] },
		"not admitted":   func(pod *core.Pod) { pod.Spec.Tolerations = nil },
	} {
		pod := s.newOwnedPod(sampling)
		pod.Status = s.newStatus(sampling, ready)
		pod.ResourceVersion, pod.ManagedFields = "7", []meta.ManagedFieldsEntry{{Manager: creator}, {Manager: kubelet}}
		pod.Spec.Volumes, pod.Spec.Tolerations = append(pod.Spec.Volumes, core.Volume{Name: "token"}), []core.Toleration{{Key: "a"}}
		damage(pod)
		for _, e := range []encoding{asJSON, asProtobuf} {
			if err := s.checkPod(e, e.encode(pod), version{sampling, 7}); (err == nil) != (name == "intact") {
				t.Errorf("%s in %s: %v", name, e, err)
			}
		}
	}
}

func TestOnlyTheRightEventsPass(t *testing.T) {
	first, second := version{5, 10}, version{3, 11}
	for name, seen := range map[string][]sighting{
		"intact":        {{0, "ADDED", first, nil}, {0, "ADDED", second, nil}},
		"out of order":  {{0, "ADDED", second, nil}, {0, "ADDED", first, nil}},
		"repeated":      {{0, "ADDED", first, nil}, {0, "ADDED", first, nil}},
		"one too many":  {{0, "ADDED", first, nil}, {0, "ADDED", second, nil}, {0, "ADDED", second, nil}},
		"another type":  {{0, "ADDED", first, nil}, {0, "MODIFIED", second, nil}},
		"to a stranger": {{0, "ADDED", first, nil}, {1, "ADDED", second, nil}},
		"damaged":       {{0, "ADDED", first, nil}, {0, "ADDED", second, io.EOF}},
	} {
		a := audience{concerned: func(int) (int, int) { return 0, 1 }, sightings: make(chan sighting, len(seen))}
		for _, event := range seen {
			a.sightings <- event
		}
		if err := errors.Join(a.expect(t.Context(), "ADDED", []version{second, first}), a.checkSilent()); (err == nil) != (name == "intact") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
