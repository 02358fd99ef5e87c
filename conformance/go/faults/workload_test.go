// Concurrent clients that contend for a few Secrets, and record what they ask and hear.

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type workload struct {
	t     *testing.T
	began time.Time
	// Where new operations go.
	namespace    atomic.Pointer[string]
	acknowledged atomic.Int64

	mutex   sync.Mutex
	history []operation
}

// caller is one client, which sends each request to any of the servers.
type caller struct {
	random  *rand.Rand
	servers []*client
}

func newCaller(servers []*server, index int) caller {
	c := caller{random: newRandom(uint64(index))}
	for _, s := range servers {
		c.servers = append(c.servers, s.connect("admin", alternate(index)))
	}
	return c
}

func (o object) key() int { return must(strconv.Atoi(o.Metadata.Name)) }

func (o object) version() version { return version{string(o.Data["value"]), o.Metadata.Revision} }

// work writes on the condition of the last revision that it saw, which others often outdate.
func (w *workload) work(ctx context.Context, c caller, index int) {
	var seen contents
	for count := 0; ctx.Err() == nil; count++ {
		o := operation{namespace: *w.namespace.Load(), key: c.random.IntN(keysPerNamespace)}
		o.verb = pick(c.random, []verb{get, list, list, create, update, update, update, remove})
		if o.verb == update || o.verb == remove {
			if o.condition = seen[o.key].revision; o.condition == 0 {
				o.verb = create
			}
		}
		if o.verb == create || o.verb == update {
			o.value = fmt.Sprintf("%d.%d", index, count)
		}
		switch o = w.perform(c, o); {
		case o.code == unanswered:
			pause(ctx, 20*time.Millisecond)
		case o.verb == list:
			seen = o.items
		case o.code != http.StatusConflict:
			seen[o.key] = o.result
		}
	}
}

// perform sends the operation and records it, unless it is a failed read or never left this process.
func (w *workload) perform(c caller, o operation) operation {
	o.called = int64(time.Since(w.began))
	err := c.send(w.t.Context(), &o)
	o.returned = int64(time.Since(w.began))
	writes := o.verb != get && o.verb != list
	var network *net.OpError
	switch code := codeOf(err); {
	case code == http.StatusOK || o.verb != list && (code == http.StatusNotFound || code == http.StatusConflict):
		o.code = code
	case code == http.StatusGone && o.verb == list:
		return o
	case !isOutage(err):
		w.t.Errorf("%v: %v", o, err)
		return o
	case !writes || errors.As(err, &network) && network.Op == "dial":
		return o
	}
	if writes && o.code == http.StatusOK {
		w.acknowledged.Add(1)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.history = append(w.history, o)
	return o
}

func (c caller) send(ctx context.Context, o *operation) (err error) {
	server, name := pick(c.random, c.servers), strconv.Itoa(o.key)
	path, body := secrets(o.namespace)+"/"+name, newObject(name, []byte(o.value))
	body.Metadata.Revision = o.condition
	var answer object
	switch o.verb {
	case list:
		return c.list(ctx, o)
	case remove:
		return server.do(ctx, http.MethodDelete, path, map[string]any{"preconditions": metadata{Revision: o.condition}}, nil)
	case create:
		err = server.do(ctx, http.MethodPost, secrets(o.namespace), body, &answer)
	case update:
		err = server.do(ctx, http.MethodPut, path, body, &answer)
	case get:
		err = server.do(ctx, http.MethodGet, path, nil, &answer)
	}
	o.result = answer.version()
	return err
}

// list reads the namespace whole or in pages, which must form one snapshot whichever server gives them.
func (c caller) list(ctx context.Context, o *operation) error {
	query := url.Values{"limit": {pick(c.random, []string{"0", "0", "2"})}}
	for {
		var page object
		if err := pick(c.random, c.servers).do(ctx, http.MethodGet, secrets(o.namespace)+"?"+query.Encode(), nil, &page); err != nil {
			return err
		}
		if !query.Has("continue") {
			o.revision = page.Metadata.Revision
		}
		for _, item := range page.Items {
			if o.items[item.key()].value != "" {
				return refusal{-1, "the list repeats " + item.Metadata.Name}
			}
			o.items[item.key()] = item.version()
		}
		if page.Metadata.Continue == "" {
			return nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// awaitWrites returns once that many more writes are acknowledged.
func (w *workload) awaitWrites(count int) {
	w.t.Helper()
	target := w.acknowledged.Load() + int64(count)
	await(w.t, "writes to succeed", func() bool { return w.acknowledged.Load() >= target })
}

// insist repeats the operation until it is answered.
func (w *workload) insist(c caller, o operation) (done operation) {
	await(w.t, "an answer to "+o.String(), func() bool {
		done = w.perform(c, o)
		return done.code != unanswered
	})
	return done
}
