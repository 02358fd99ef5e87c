// A watcher of all Secrets, which resumes from its last resourceVersion and lists again only after a 410.

package faults

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

const allSecrets = "/api/v1/secrets"

type watcher struct {
	caller
	// If set, it hangs up after about this many events, and then stays away for up to nap.
	attention int
	nap       time.Duration

	position    atomic.Int64
	stretches   []stretch
	resumptions int
}

func (w *watcher) run(ctx context.Context, t *testing.T) {
	for listed := false; pause(ctx, 5*time.Millisecond); {
		server := pick(w.random, w.servers)
		var err error
		if !listed {
			err = w.list(ctx, server)
			listed = err == nil
		} else if err = w.follow(ctx, server); codeOf(err) == http.StatusGone {
			listed, err = false, nil
			if !server.hasCompacted(ctx, w.position.Load(), true) {
				t.Errorf("a watch from %d gets 410, but that revision can be listed", w.position.Load())
			}
		}
		if err != nil && !isOutage(err) {
			t.Errorf("a watcher at %d: %v", w.position.Load(), err)
			return
		}
		pause(ctx, time.Duration(w.random.Float64()*float64(w.nap)))
	}
}

// hasCompacted says whether the revision is below the floor, and gives inDoubt if the server does not answer.
func (c *client) hasCompacted(ctx context.Context, revision int64, inDoubt bool) bool {
	path := fmt.Sprintf("%s?resourceVersionMatch=Exact&resourceVersion=%d", allSecrets, revision)
	err := c.do(ctx, http.MethodGet, path, nil, nil)
	return codeOf(err) == http.StatusGone || inDoubt && isOutage(err)
}

func (w *watcher) list(ctx context.Context, server *client) error {
	var answer object
	if err := server.do(ctx, http.MethodGet, allSecrets, nil, &answer); err != nil {
		return err
	}
	objects := map[string]contents{}
	for _, item := range answer.Items {
		held := objects[item.Metadata.Namespace]
		held[item.key()] = item.version()
		objects[item.Metadata.Namespace] = held
	}
	w.stretches = append(w.stretches, stretch{start: answer.Metadata.Revision, objects: objects})
	w.position.Store(answer.Metadata.Revision)
	return nil
}

// follow records the events of one connection.
func (w *watcher) follow(ctx context.Context, server *client) error {
	path := fmt.Sprintf("%s?watch=true&allowWatchBookmarks=true&resourceVersion=%d", allSecrets, w.position.Load())
	response, err := server.send(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	current, lines := &w.stretches[len(w.stretches)-1], bufio.NewReader(response.Body)
	for count := 0; count == 0 || w.attention == 0 || w.random.IntN(w.attention) > 0; count++ {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var message struct {
			Type   string
			Object object
		}
		if err := decode(line, &message); err != nil {
			return err
		}
		e := event{kind: message.Type, namespace: message.Object.Metadata.Namespace, version: message.Object.version()}
		if e.kind == "ERROR" {
			return refusal{message.Object.Code, message.Object.Message}
		}
		if e.kind != "BOOKMARK" {
			e.key = message.Object.key()
		}
		if count == 0 && len(current.events) > 0 {
			w.resumptions++
		}
		current.events = append(current.events, e)
		w.position.Store(e.revision)
	}
	return nil
}
