// Follows objects without a gap, also through restarts of the server, and replays what happened.

package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

type change struct {
	kind   watch.EventType
	object *unstructured.Unstructured
}

func (c change) revision() int { return must(strconv.Atoi(c.object.GetResourceVersion())) }

// follow hands over the present objects and then every change, until ctx ends. It never lists a second time.
func follow(ctx context.Context, resource dynamic.ResourceInterface, handle func(change)) {
	for version := ""; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if version == "" {
			list, err := resource.List(ctx, metav1.ListOptions{})
			if err != nil {
				continue
			}
			for i := range list.Items {
				handle(change{watch.Added, &list.Items[i]})
			}
			version = list.GetResourceVersion()
		}
		watcher, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			if object, isObject := event.Object.(*unstructured.Unstructured); isObject && event.Type != watch.Error {
				version = object.GetResourceVersion()
				handle(change{event.Type, object})
			}
		}
		watcher.Stop()
	}
}

type journal struct {
	scene   *scene
	kinds   []string
	mutex   sync.Mutex
	changes []change
	// The last version of each object that is still there.
	present map[types.UID]string
	// Whether this is an excerpt, to which nothing is added.
	closed bool
}

// record returns once the journal has the objects that there are.
func (s *scene) record(kinds ...string) *journal {
	s.t.Helper()
	j := &journal{scene: s, kinds: kinds, present: map[types.UID]string{}}
	for _, kind := range kinds {
		listed := make(chan struct{})
		go follow(s.t.Context(), signallingList{s.resource(kind, s.namespace), listed}, j.add)
		select {
		case <-listed:
		case <-time.After(patience):
			s.t.Fatalf("cannot list %s", kind)
		}
	}
	return j
}

// signallingList closes a channel when a list has succeeded, which is once in follow.
type signallingList struct {
	dynamic.ResourceInterface
	listed chan struct{}
}

func (l signallingList) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list, err := l.ResourceInterface.List(ctx, options)
	if err == nil {
		close(l.listed)
	}
	return list, err
}

func (j *journal) add(c change) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.changes = append(j.changes, c)
	if j.present[c.object.GetUID()] = c.object.GetResourceVersion(); c.kind == watch.Deleted {
		delete(j.present, c.object.GetUID())
	}
}

// read waits until the journal has caught up, and gives the changes of all its kinds in the store's order.
func (j *journal) read() (changes []change) {
	j.scene.t.Helper()
	if j.closed {
		return j.changes
	}
	eventually(j.scene.t, func() error {
		stored := map[types.UID]string{}
		for _, kind := range j.kinds {
			for _, object := range j.scene.list(kind, "") {
				stored[object.GetUID()] = object.GetResourceVersion()
			}
		}
		j.mutex.Lock()
		defer j.mutex.Unlock()
		if changes = slices.Clone(j.changes); !maps.Equal(stored, j.present) {
			return fmt.Errorf("the watches of %s do not catch up with the store", j.kinds)
		}
		return nil
	})
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.revision(), b.revision()) })
	return changes
}

// only gives what has happened so far to the objects with that label app.
func (j *journal) only(app string) *journal {
	j.scene.t.Helper()
	return &journal{scene: j.scene, closed: true, changes: slices.DeleteFunc(j.read(), func(c change) bool { return c.object.GetLabels()["app"] != app })}
}

// namesOf gives the names of the objects that have had such a change, in order.
func (j *journal) namesOf(kind watch.EventType) (names []string) {
	j.scene.t.Helper()
	for _, c := range j.read() {
		if c.kind == kind {
			names = append(names, c.object.GetName())
		}
	}
	return names
}

func (j *journal) expectOrder(kind watch.EventType, want ...string) {
	j.scene.t.Helper()
	if got := j.namesOf(kind); !slices.Equal(got, want) {
		j.scene.t.Errorf("%s in the order %q, not %q", kind, got, want)
	}
}

// extremes gives the lowest and highest number of pods that have been such at once, the lowest since there first were `from`.
func (j *journal) extremes(from int, such func(*corev1.Pod) bool) (lowest, highest int) {
	j.scene.t.Helper()
	counted := map[types.UID]bool{}
	lowest = -1
	for _, c := range j.read() {
		if counted[c.object.GetUID()] = true; c.kind == watch.Deleted || c.object.GetKind() != "Pod" || !such(typed[corev1.Pod](c.object)) {
			delete(counted, c.object.GetUID())
		}
		if lowest >= 0 {
			lowest = min(lowest, len(counted))
		} else if len(counted) == from {
			lowest = from
		}
		highest = max(highest, len(counted))
	}
	return lowest, highest
}

func isActive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !hasEnded(pod) }

func isServing(pod *corev1.Pod) bool { return isActive(pod) && isReady(pod) }

// expectBounds checks a rollout that began with `from` ready pods.
func (j *journal) expectBounds(from, fewestServing, mostActive int) {
	j.scene.t.Helper()
	fewest, _ := j.extremes(from, isServing)
	if _, most := j.extremes(from, isActive); fewest < fewestServing || most > mostActive {
		j.scene.t.Errorf("as few as %d pods served and as many as %d were active; the bounds are %d and %d", fewest, most, fewestServing, mostActive)
	}
}

// expectRollout checks a Deployment's rollout. The surge is that of its ReplicaSets, since a new pod may overtake the
// deletion of the one that it replaces.
func (j *journal) expectRollout(from, fewestServing int, mostWanted int64) {
	j.scene.t.Helper()
	j.expectBounds(from, fewestServing, math.MaxInt)
	wanted, sum := map[types.UID]int64{}, int64(0)
	for _, c := range j.read() {
		if c.object.GetKind() == "ReplicaSet" {
			size := field(c.object, "spec.replicas").(int64)
			sum += size - wanted[c.object.GetUID()]
			if wanted[c.object.GetUID()] = size; sum > mostWanted {
				j.scene.t.Errorf("at revision %d the ReplicaSets want %d pods; the bound is %d", c.revision(), sum, mostWanted)
				return
			}
		}
	}
}

func (j *journal) lastOfEachPod() map[types.UID]*corev1.Pod {
	pods := map[types.UID]*corev1.Pod{}
	for _, c := range j.read() {
		if c.object.GetKind() == "Pod" {
			pods[c.object.GetUID()] = typed[corev1.Pod](c.object)
		}
	}
	return pods
}
