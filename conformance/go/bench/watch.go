// Watchers, each of which must see exactly the changes that concern it, in order.

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
)

const watchersPerConnection = 100

// sighting is an event as one watcher saw it.
type sighting struct {
	watcher int
	kind    string
	version
	err error
}

type audience struct {
	// The watchers that a change of the pod concerns are those from one up to the other.
	concerned func(pod int) (from, to int)
	sightings chan sighting
	clients   pool
	cancel    context.CancelFunc
	reading   sync.WaitGroup
}

func (t *trial) watchAll(ctx context.Context, e encoding) (*audience, error) {
	a := &audience{concerned: func(int) (int, int) { return 0, t.Watchers }}
	return a, t.gather(ctx, a, t.Watchers, func(int) request { return request{path: allPods, encoding: e} })
}

// watchNodes opens a watch for each node that so many pods fill.
func (t *trial) watchNodes(ctx context.Context, e encoding, pods int) (*audience, error) {
	a := &audience{concerned: func(pod int) (int, int) { return t.nodeOf(pod), t.nodeOf(pod) + 1 }}
	return a, t.gather(ctx, a, pods/podsPerNode, func(node int) request { return request{path: podsOn(node), encoding: e} })
}

// gather opens the watches at the present. After an error none is left open.
func (t *trial) gather(ctx context.Context, a *audience, watchers int, target func(watcher int) request) (err error) {
	var present core.PodList
	if err := t.clients[0].call(ctx, request{path: allPods + "?limit=1"}, &present); err != nil {
		return err
	}
	if a.clients, err = t.user.connect(ctx, (watchers+watchersPerConnection-1)/watchersPerConnection); err != nil {
		return err
	}
	// There is room for a batch of writes that are checked only once all are done.
	a.sightings = make(chan sighting, max(watchers, t.Pods))
	ctx, a.cancel = context.WithCancel(ctx)
	defer time.AfterFunc(patience, a.cancel).Stop()
	_, err = timeEach(ctx, watchers, 16, func(_ context.Context, watcher int) error {
		r := target(watcher)
		r.path = withQuery(r.path, "watch=true&resourceVersion="+present.ResourceVersion)
		body, err := a.clients.pick(watcher).open(ctx, r)
		if err == nil {
			a.reading.Add(1)
			go a.read(ctx, watcher, r.encoding, body)
		}
		return err
	})
	if err != nil {
		a.close()
	}
	return err
}

func (a *audience) read(ctx context.Context, watcher int, e encoding, body io.ReadCloser) {
	defer a.reading.Done()
	defer body.Close()
	stream := newEvents(e, body)
	for seen := (sighting{watcher: watcher}); seen.err == nil; {
		seen.kind, seen.version, seen.err = stream.nextPod()
		select {
		case a.sightings <- seen:
		case <-ctx.Done():
			return
		}
	}
}

// nextPod wants an event that holds one of the benchmark's pods.
func (s *events) nextPod() (kind string, v version, err error) {
	kind, object, err := s.next()
	if err != nil {
		return kind, v, err
	}
	if v.pod, err = strconv.Atoi(strings.TrimPrefix(s.encoding.metadata(object, nameField), podPrefix)); err != nil {
		return kind, v, fmt.Errorf("an event %s holds %.300q", kind, object)
	}
	if v.revision, err = s.encoding.revision(object); err != nil {
		return kind, v, err
	}
	return kind, v, scanBytes(object).seek(s.encoding.spell(valueField, fingerprint(v.pod)))
}

// expect waits until each watcher has seen its share of the changes.
func (a *audience) expect(ctx context.Context, kind string, changes []version) error {
	slices.SortFunc(changes, func(a, b version) int { return cmp.Compare(a.revision, b.revision) })
	due, left := map[int][]version{}, 0
	for _, change := range changes {
		for watcher, end := a.concerned(change.pod); watcher < end; watcher++ {
			due[watcher] = append(due[watcher], change)
			left++
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; left > 0; left-- {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%d events did not come: %w", left, ctx.Err())
		case seen := <-a.sightings:
			next := due[seen.watcher]
			if seen.err != nil {
				return fmt.Errorf("watcher %d: %w", seen.watcher, seen.err)
			}
			if len(next) == 0 || seen.kind != kind || seen.version != next[0] {
				return fmt.Errorf("watcher %d saw %s %+v, and %s %+v was due", seen.watcher, seen.kind, seen.version, kind, next[:min(1, len(next))])
			}
			due[seen.watcher] = next[1:]
		}
	}
	return nil
}

// checkSilent wants no event beyond the expected ones, and no watch that has ended.
func (a *audience) checkSilent() error {
	select {
	case seen := <-a.sightings:
		return fmt.Errorf("a watcher saw more than was due: %+v", seen)
	default:
		return nil
	}
}

func (a *audience) close() {
	a.cancel()
	a.reading.Wait()
	a.clients.close()
}

// measureEvents makes each update once all watchers have the one before. No server can so save by batching, and
// kube-apiserver drops no watcher for being slow.
func (t *trial) measureEvents(ctx context.Context) error {
	return t.eachEncoding(func(e encoding) error {
		watchers, err := t.watchAll(ctx, e)
		if err != nil {
			return err
		}
		defer watchers.close()
		spent, err := t.meter(ctx, "event", e, func() ([]float64, error) {
			return timeEach(ctx, t.Updates, 1, func(ctx context.Context, index int) error {
				pod := t.scatter(index)
				if err := t.relabel(ctx, e, pod); err != nil {
					return err
				}
				return watchers.expect(ctx, "MODIFIED", []version{t.version(pod)})
			})
		})
		if err != nil {
			return err
		}
		t.recordCost("event", e, spent, t.Updates*t.Watchers)
		return watchers.checkSilent()
	})
}
