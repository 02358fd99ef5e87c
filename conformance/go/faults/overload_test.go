// Stalled watchers and a flood of lists, beside the renewals of leases.

package faults

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

const (
	memoryCap    = 256 * mib
	renewalLimit = 100 * time.Millisecond
	listedSize   = 3 * kib
)

func TestOverloadLeavesRoomForLeases(t *testing.T) {
	shareIfShort(t)
	watchers, objects, listers, length := 100, 100, 8, time.Duration(0)
	if *long {
		watchers, objects, listers, length = 1000, 5000, 200, cmp.Or(*duration, 30*time.Second)
	}
	s := launch(t)
	newCrew(t).run(func(ctx context.Context) {
		for pause(ctx, 20*time.Millisecond) {
			if peak := s.memory("VmHWM"); peak > memoryCap {
				t.Errorf("the server is stopped at %d MiB", peak/mib)
				s.kill()
				return
			}
		}
	})
	const watched, watchedSize = 64, 12 * kib
	fill(s, secrets("default"), objects, listedSize)
	fill(s, configMaps, watched, watchedSize)
	fill(s, leases, renewers, 0)
	calm := startRenewals(s)
	await(t, "renewals", func() bool { return calm.count() >= 2*renewers && time.Since(calm.began) > length/10 })
	t.Logf("before the load: %d MiB; %v", s.memory("VmRSS")/mib, calm.stop())

	random, load := newRandom(0), newCrew(t)
	write := func(ctx context.Context) error {
		name := strconv.Itoa(random.IntN(watched))
		return s.admin.do(ctx, http.MethodPut, configMaps+"/"+name, newObject(name, noise(random, watchedSize)), nil)
	}
	var present object
	check(t, s.admin.do(t.Context(), http.MethodGet, configMaps+"?limit=1", nil, &present))
	for _, how := range stalls {
		how.open(load.ctx, s, configMaps, strconv.FormatInt(present.Metadata.Revision, 10), watchers/len(stalls))
	}
	await(t, "the watchers to stall", func() bool {
		sent := func() int { return s.metric("apiserver_watch_events_total", "") }
		before := sent()
		for range 10 {
			check(t, write(t.Context()))
		}
		return before > 0 && sent() == before
	})
	if open := s.openWatches(); open != watchers {
		t.Fatalf("%d of %d watches are open", open, watchers)
	}
	t.Logf("with %d stalled watchers: %d MiB", watchers, s.memory("VmRSS")/mib)

	load.run(func(ctx context.Context) {
		for pause(ctx, 50*time.Millisecond) {
			if err := write(ctx); err != nil && ctx.Err() == nil {
				t.Errorf("a write: %v", err)
				return
			}
		}
	})
	lists := &flood{objects: objects}
	for i := range listers {
		load.run(func(ctx context.Context) { lists.run(ctx, s, i) })
	}
	busy := startRenewals(s)
	for time.Since(busy.began) < length && !t.Failed() {
		time.Sleep(100 * time.Millisecond)
	}
	await(t, "lists and renewals", func() bool { return busy.count() >= 5*renewers && lists.whole.Load() >= 8 })
	latencies := busy.stop()
	t.Logf("%d clients listed %d objects for %v: %d whole lists, %d MiB in all, %d refusals", listers, objects,
		time.Since(busy.began).Round(time.Second), lists.whole.Load(), lists.bytes.Load()/mib, lists.refused.Load())
	peak := s.memory("VmHWM")
	t.Logf("under the load: a peak of %d MiB; %v; %d watches still open", peak/mib, latencies, s.openWatches())
	if peak == 0 || peak > memoryCap {
		t.Errorf("the peak is not within %d MiB", memoryCap/mib)
	}
	if *long && latencies.percentile(99) >= renewalLimit {
		t.Errorf("renewals take %v or more at p99", renewalLimit)
	}
	load.stop()
	await(t, "the watches to be freed", func() bool { return s.openWatches() == 0 })
	check(t, s.admin.do(t.Context(), http.MethodGet, "/readyz", nil, nil))
}

// fill creates objects that are named by number.
func fill(s *server, path string, count, size int) {
	const writers = 8
	filling := newCrew(s.t)
	for writer := range writers {
		filling.run(func(ctx context.Context) {
			random := newRandom(uint64(writer))
			for i := writer; i < count && !s.t.Failed(); i += writers {
				if err := s.admin.do(ctx, http.MethodPost, path, newObject(strconv.Itoa(i), noise(random, size)), nil); err != nil {
					s.t.Error(err)
				}
			}
		})
	}
	filling.running.Wait()
}

type flood struct {
	objects               int
	whole, refused, bytes atomic.Int64
}

// Write counts the bytes of unfinished lists too.
func (f *flood) Write(piece []byte) (int, error) {
	f.bytes.Add(int64(len(piece)))
	return len(piece), nil
}

// run lists without a pause, and does not honour Retry-After. It decodes nothing, which leaves the CPU to the server.
func (f *flood) run(ctx context.Context, s *server, index int) {
	forms := []map[string]string{nil, {"Accept": "application/vnd.kubernetes.protobuf"}, {"Accept-Encoding": "gzip"}}
	c := s.connect(fmt.Sprintf("lister-%d", index/2%2), alternate(index))
	for ctx.Err() == nil {
		var size int64
		response, err := c.send(ctx, http.MethodGet, secrets("default"), forms[index%len(forms)], nil)
		if err == nil {
			size, err = io.Copy(f, response.Body)
			response.Body.Close()
		}
		switch {
		case ctx.Err() != nil:
		case codeOf(err) == http.StatusTooManyRequests:
			f.refused.Add(1)
		case err != nil || size < int64(f.objects*listedSize):
			s.t.Errorf("a list ends after %d bytes: %v", size, err)
			return
		default:
			f.whole.Add(1)
		}
	}
}
