// Creating and updating pods.

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// measureCreates adds -pods pods, an equal share in each encoding. The encodings take their turns as A B B A, so that
// neither has the colder or the fuller server. The watchers, if there are any, must see each create.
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
	return nil
}

// prepareCreates encodes the bodies ahead of the measurement.
func (t *trial) prepareCreates(e encoding, first, count int) func(context.Context, int) error {
	bodies := make([][]byte, count)
	for index := range bodies {
		bodies[index] = e.encode(t.newPod(first + index))
	}
	return func(ctx context.Context, index int) error {
		pod := first + index
		return t.write(ctx, pod, request{http.MethodPost, podsIn(pod / podsPerNamespace), e, bodies[index]})
	}
}

// relabel gives a label of the pod a new value.
func (t *trial) relabel(ctx context.Context, e encoding, pod int) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"after":"%d"}}}`, t.revisions[pod])
	return t.write(ctx, pod, request{http.MethodPatch, podPath(pod), e, patch})
}

func (t *trial) write(ctx context.Context, pod int, r request) error {
	return t.clients.pick(pod).fetch(ctx, r, func(body []byte) error {
		revision, err := r.encoding.revision(body)
		if err != nil {
			return err
		}
		if revision <= t.revisions[pod] {
			return fmt.Errorf("a write took %s from revision %d to %d", podName(pod), t.revisions[pod], revision)
		}
		t.revisions[pod] = revision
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
