// Creating pods, and what every write of a pod must answer.

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podState is what does not follow from a pod's number, apart from its revision.
type podState struct {
	uid     types.UID
	health  health
	deleted bool
}

// measureCreates adds -pods pods, an equal share in each encoding. The encodings take their turns as A B B A, so that
// neither has the colder or the fuller server. The watchers, if there are any, must see each create, and
// the status that each pod gets afterwards.
func (t *trial) measureCreates(ctx context.Context, watchers *audience) error {
	first, err := t.addNamespaces(ctx, t.Pods)
	if err != nil {
		return err
	}
	back := slices.Clone(t.encodings)
	slices.Reverse(back)
	turns, costs := slices.Concat(t.encodings, back), map[encoding]cost{}
	share := t.Pods / len(turns)
	for turn, e := range turns {
		from := first + turn*share
		create := t.prepareCreates(e, from, share)
		spent, err := t.meter(ctx, "create", e, func() ([]float64, error) {
			latencies, err := timeEach(ctx, share, t.InFlight, create)
			if err == nil && watchers != nil {
				err = watchers.expect(ctx, "ADDED", t.versions(from, from+share))
			}
			return latencies, err
		})
		if err != nil {
			return err
		}
		costs[e] = costs[e].plus(spent)
	}
	for _, e := range t.encodings {
		t.recordCost("create", e, costs[e], len(costs[e].latencies))
	}
	if revisions := slices.Sorted(slices.Values(t.revisions)); len(slices.Compact(revisions)) != len(t.revisions) {
		return fmt.Errorf("two of %d creates got the same revision", len(t.revisions))
	}
	if err := t.startPods(ctx, first); err != nil || watchers == nil {
		return err
	}
	return watchers.expect(ctx, "MODIFIED", t.versions(first, first+t.Pods))
}

func (t *trial) newOwnedPod(pod int) *core.Pod {
	object := t.newPod(pod)
	object.OwnerReferences[0].UID = t.owners[pod/podsPerNamespace]
	return object
}

// prepareCreates encodes the bodies ahead of the measurement.
func (t *trial) prepareCreates(e encoding, first, count int) func(context.Context, int) error {
	bodies := make([][]byte, count)
	for index := range bodies {
		bodies[index] = e.encode(t.newOwnedPod(first + index))
	}
	return func(ctx context.Context, index int) error {
		pod := first + index
		return t.write(ctx, pod, request{method: http.MethodPost, path: podsIn(pod / podsPerNamespace), encoding: e, body: bodies[index]})
	}
}

// write wants the pod back at a new revision, with the texts that show the change.
func (t *trial) write(ctx context.Context, pod int, r request, texts ...string) error {
	return t.clients.pick(pod).fetch(ctx, r, func(body []byte) error {
		revision, err := r.encoding.revision(body)
		if err != nil {
			return err
		}
		if revision <= t.revisions[pod] {
			return fmt.Errorf("a write took %s from revision %d to %d", podName(pod), t.revisions[pod], revision)
		}
		for _, text := range texts {
			if !bytes.Contains(body, []byte(text)) {
				return fmt.Errorf("after a write %s lacks %q", podName(pod), text)
			}
		}
		t.revisions[pod] = revision
		if r.method == http.MethodPost {
			t.pods[pod].uid = types.UID(r.encoding.metadata(body, uidField))
		}
		return t.checkPod(r.encoding, body, t.version(pod))
	})
}

func (t *trial) version(pod int) version { return version{pod, t.revisions[pod]} }

func (t *trial) versions(from, to int) (versions []version) {
	for pod := from; pod < to; pod++ {
		versions = append(versions, t.version(pod))
	}
	return versions
}

// scatter visits each pod once before any twice, in an order that has no locality. The factor is a prime above maxPods.
func (t *trial) scatter(index int) int { return index * 2_654_435_761 % len(t.revisions) }
