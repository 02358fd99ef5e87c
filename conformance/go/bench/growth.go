// Growth: the same operations on one coracle, first while it is small and then once it has grown.

package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The columns of the results.
const (
	small = "small"
	grown = "grown"
)

const listsAtOnce = 10

func (t *trial) growthSteps() []step {
	t.column = small
	var idle float64
	return []step{
		{true, func(ctx context.Context) (err error) {
			if err = pause(ctx, t.Idle); err == nil {
				idle, err = t.pids.memory("VmRSS")
			}
			return err
		}},
		{true, t.signIn},
		{true, t.measureStage},
		{true, t.grow},
		{true, t.measureStage},
		{true, func(ctx context.Context) error { return t.measureGrownMemory(ctx, idle) }},
		{true, func(ctx context.Context) error { return t.measureOutgrown(ctx, idle) }},
	}
}

// grow adds all but the last batch of pods, whose creates the second stage measures.
func (t *trial) grow(ctx context.Context) error {
	t.column = grown
	if err := t.addDefinitions(ctx); err != nil {
		return err
	}
	for range t.Growth - 2 {
		first, err := t.addNamespaces(ctx, t.Pods)
		if err != nil {
			return err
		}
		if _, err := timeEach(ctx, t.Pods, t.InFlight, t.prepareCreates(t.encodings[0], first, t.Pods)); err != nil {
			return err
		}
		if err := t.startPods(ctx, first); err != nil {
			return err
		}
	}
	return nil
}

// measureStage adds a batch of pods and measures, with a watcher for each node throughout.
func (t *trial) measureStage(ctx context.Context) error {
	nodes, err := t.watchNodes(ctx, t.encodings[len(t.encodings)-1], len(t.revisions)+t.Pods)
	if err != nil {
		return err
	}
	defer nodes.close()
	if err := t.measureCreates(ctx, nodes); err != nil {
		return err
	}
	// An object's first reading in protobuf makes that encoding. The small stage reads each pod many times and the grown
	// one hardly once, so the two compare only after it.
	if err := t.eachEncoding(func(e encoding) error { return t.listAll(ctx, t.clients.pick(0), e) }); err != nil {
		return err
	}
	for _, measure := range []func(context.Context) error{t.measureGets, t.measurePages, t.measureSelections} {
		if err := measure(ctx); err != nil {
			return err
		}
	}
	if err := nodes.checkSilent(); err != nil {
		return err
	}
	// Each measurement of events brings its own watchers.
	nodes.close()
	if err := t.eachEncoding(func(e encoding) error { return t.measureNodeEvents(ctx, e) }); err != nil {
		return err
	}
	return t.measureEvents(ctx)
}

// measureNodeEvents gives the cost of an update together with its one event.
func (t *trial) measureNodeEvents(ctx context.Context, e encoding) error {
	nodes, err := t.watchNodes(ctx, e, len(t.revisions))
	if err != nil {
		return err
	}
	defer nodes.close()
	changes := make([]version, t.Pods/2)
	spent, err := t.meter(ctx, "node-event", e, func() ([]float64, error) {
		latencies, err := timeEach(ctx, len(changes), t.InFlight, func(ctx context.Context, index int) error {
			pod := t.scatter(index)
			err := t.relabel(ctx, e, pod)
			changes[index] = t.version(pod)
			return err
		})
		if err != nil {
			return nil, err
		}
		return latencies, nodes.expect(ctx, "MODIFIED", changes)
	})
	if err != nil {
		return err
	}
	t.recordCost("node-event", e, spent, len(changes))
	return nodes.checkSilent()
}

// measureSelections lists and watches single nodes and namespaces, which have the same size in both stages.
func (t *trial) measureSelections(ctx context.Context) error {
	all := t.versions(0, len(t.revisions))
	byNode := make([][]version, len(all)/podsPerNode)
	for _, v := range all {
		byNode[t.nodeOf(v.pod)] = append(byNode[t.nodeOf(v.pod)], v)
	}
	for _, scope := range []struct {
		name    string
		path    func(int) string
		members [][]version
	}{{"node", podsOn, byNode}, {"namespace", podsIn, slices.Collect(slices.Chunk(all, podsPerNamespace))}} {
		for _, verb := range []struct {
			name string
			read func(*client, context.Context, encoding, string, []version) error
		}{{"list", (*client).list}, {"watch", (*client).watchState}} {
			err := t.eachEncoding(func(e encoding) error {
				return t.measure(ctx, scope.name+"-"+verb.name, e, t.Selections, 1, func(ctx context.Context, index int) error {
					chosen := t.scatter(index) % len(scope.members)
					return verb.read(t.clients.pick(index), ctx, e, scope.path(chosen), scope.members[chosen])
				})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// watchState opens a watch that begins with the present state, and leaves it at the bookmark that ends the state.
func (c *client) watchState(ctx context.Context, e encoding, path string, expected []version) error {
	path = withQuery(path, "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
	return c.stream(ctx, request{path: path, encoding: e}, func(body io.Reader) error {
		stream := newEvents(e, body)
		for _, due := range expected {
			if kind, seen, err := stream.nextPod(); err != nil {
				return err
			} else if kind != "ADDED" || seen != due {
				return fmt.Errorf("a watch began with %s %+v in place of %+v", kind, seen, due)
			}
		}
		kind, _, err := stream.next()
		if err == nil && kind != "BOOKMARK" {
			return fmt.Errorf("%s came in place of the bookmark after %d pods", kind, len(expected))
		}
		return err
	})
}

func (t *trial) measureGrownMemory(ctx context.Context, idle float64) error {
	nodes, err := t.watchNodes(ctx, t.encodings[len(t.encodings)-1], len(t.revisions))
	if err != nil {
		return err
	}
	defer nodes.close()
	listers, err := t.user.connect(ctx, listsAtOnce)
	if err != nil {
		return err
	}
	defer listers.close()
	if err := pause(ctx, t.Idle/2); err != nil {
		return err
	}
	if err := t.recordMemory("added-memory", "VmRSS", idle); err != nil {
		return err
	}
	if err := t.recordMemory("added-peak", "VmHWM", idle); err != nil {
		return err
	}
	if err := t.measureCache(ctx, "cache-memory"); err != nil {
		return err
	}
	before, err := t.pids.memory("VmRSS")
	if err != nil {
		return err
	}
	if err := t.pids.resetPeak(); err != nil {
		return err
	}
	_, err = timeEach(ctx, listsAtOnce, listsAtOnce, func(ctx context.Context, index int) error {
		return t.listAll(ctx, listers[index], t.encodings[index%len(t.encodings)])
	})
	if err != nil {
		return fmt.Errorf("%d lists at once: %w", listsAtOnce, err)
	}
	if err := t.recordMemory("lists-memory", "VmHWM", before); err != nil {
		return err
	}
	return nodes.checkSilent()
}

// measureCache takes the server's own word, which tells the cache's part of the memory from the rest.
func (t *trial) measureCache(ctx context.Context, key string) error {
	const metric = "coracle_watch_cache_bytes"
	return t.admin.fetch(ctx, request{path: "/metrics"}, func(body []byte) error {
		var size float64
		_, rest, _ := strings.Cut(string(body), "\n"+metric+" ")
		if _, err := fmt.Sscan(rest, &size); err != nil {
			return fmt.Errorf("/metrics has no %s: %w", metric, err)
		}
		t.record(map[string]float64{key: size / mib})
		return nil
	})
}
