// Gets, lists and pages.

package main

import (
	"context"
	"fmt"
	"io"
	"net/url"

	core "k8s.io/api/core/v1"
)

// The page of kubectl and of client-go's informers.
const pageSize = 500

// measureHolding lists first, since a server may load its cache only once it is asked.
func (t *trial) measureHolding(ctx context.Context) error {
	if err := t.listAll(ctx, t.clients[0], t.encodings[0]); err != nil {
		return err
	}
	if err := pause(ctx, t.Idle/2); err != nil {
		return err
	}
	if err := t.recordMemory("holding-memory", "VmRSS", 0); err != nil {
		return err
	}
	for _, e := range t.encodings {
		if err := t.decodeNamespace(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// decodeNamespace checks one list in full, and records the size of a pod.
func (t *trial) decodeNamespace(ctx context.Context, e encoding) error {
	return t.clients[0].fetch(ctx, request{path: podsIn(0), encoding: e}, func(body []byte) error {
		var list core.PodList
		if err := e.decode(body, &list); err != nil {
			return err
		}
		if len(list.Items) != podsPerNamespace {
			return fmt.Errorf("a namespace has %d pods", len(list.Items))
		}
		for pod := range list.Items {
			if err := t.checkContent(&list.Items[pod], pod); err != nil {
				return err
			}
		}
		t.record(map[string]float64{in(e, "pod-size"): float64(len(body)) / podsPerNamespace / kib})
		return nil
	})
}

func (t *trial) measureGets(ctx context.Context) error {
	return t.eachEncoding(func(e encoding) error {
		return t.measure(ctx, "get", e, t.Gets, t.InFlight, func(ctx context.Context, index int) error {
			pod := t.scatter(index)
			return t.clients.pick(index).fetch(ctx, request{path: podPath(pod), encoding: e}, func(body []byte) error {
				return t.checkPod(e, body, t.version(pod))
			})
		})
	})
}

func (t *trial) measureLists(ctx context.Context) error {
	return t.eachEncoding(func(e encoding) error {
		err := t.measure(ctx, "list", e, t.Lists, 1, func(ctx context.Context, index int) error {
			return t.listAll(ctx, t.clients.pick(index), e)
		})
		if err != nil || t.name != coracle {
			return err
		}
		return t.measureListFloor(ctx, e)
	})
}

func (t *trial) listAll(ctx context.Context, c *client, e encoding) error {
	return c.list(ctx, e, allPods, t.versions(0, len(t.revisions)))
}

func (c *client) list(ctx context.Context, e encoding, path string, expected []version) error {
	return c.stream(ctx, request{path: path, encoding: e}, func(body io.Reader) error {
		return scanStream(body).expect(e, expected...)
	})
}

// measurePages walks through all pods, and again until it has read as many as the grown server has.
func (t *trial) measurePages(ctx context.Context) error {
	size := min(pageSize, t.Pods)
	perWalk := (len(t.revisions) + size - 1) / size
	walks := t.Pods * t.Growth / len(t.revisions)
	return t.eachEncoding(func(e encoding) error {
		token := ""
		return t.measure(ctx, "page", e, walks*perWalk, 1, func(ctx context.Context, index int) error {
			from := index % perWalk * size
			to := min(from+size, len(t.revisions))
			path := fmt.Sprintf("%s?limit=%d&continue=%s", allPods, size, url.QueryEscape(token))
			return t.clients[0].fetch(ctx, request{path: path, encoding: e}, func(body []byte) error {
				if token = e.metadata(body, continueField); (token == "") != (to == len(t.revisions)) {
					return fmt.Errorf("after %d of %d pods the continue token is %q", to, len(t.revisions), token)
				}
				return scanBytes(body).expect(e, t.versions(from, to)...)
			})
		})
	})
}

func (t *trial) eachEncoding(measure func(encoding) error) error {
	for _, e := range t.encodings {
		if err := measure(e); err != nil {
			return err
		}
	}
	return nil
}
