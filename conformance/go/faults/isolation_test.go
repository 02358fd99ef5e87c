// Loads that are legal and heavy. While each runs, a lease and an unrelated write must not wait, and memory stays small.

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// In the long form a bystander may wait while the server spends this much processor time.
	bystanderLimit = 50 * time.Millisecond
	// In either form, a longer wait means that it was blocked.
	blockedLimit = 10 * time.Second
)

// scenario prepares its input, and gives the load itself.
type scenario struct {
	name string
	// The most that the load may add to the memory.
	mostMiB int
	prepare func(s *server) (load func())
}

// scaled is a size of the long form, or a smaller one for the short form.
func scaled(full, short int) int {
	if *long {
		return full
	}
	return short
}

// Even the short form runs alone, since a wait for the processor would look like a blocked request.
func TestOverloadHoldsUpNobodyElse(t *testing.T) {
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			s := launch(t)
			fill(s, leases, 1, 0)
			fill(s, secrets("kube-public"), 1, 0)
			load := scenario.prepare(s)
			before := s.resetPeak()
			waits := startBystanders(s)
			load()
			worst, added := waits(), (s.memory("VmHWM")-s.memory("RssFile")-before)/mib
			t.Logf("a bystander waited for at most %v, and for %v of the server's time; the load added %d MiB", worst.wall, worst.busy, added)
			if worst.wall > blockedLimit || *long && worst.busy > bystanderLimit {
				t.Error("that wait is too long")
			}
			if added > scenario.mostMiB {
				t.Errorf("that is more than %d MiB", scenario.mostMiB)
			}
		})
	}
}

// resetPeak makes VmHWM start again, and gives the present memory without the program's own code.
func (p *process) resetPeak() int {
	check(p.t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.running.Pid()), []byte("5"), 0))
	return p.memory("RssAnon")
}

func (p *process) cpu() time.Duration {
	// The clock that clock_getcpuclockid(3) names. That of a process which has ended reads as 0.
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^p.running.Pid()<<3|2), &now)
	return time.Duration(now.Nano())
}

// wait has the time of a request, and the part of it in which the server was at work. A slow client adds nothing to that.
type wait struct{ wall, busy time.Duration }

// startBystanders writes a lease and a Secret over and over. The function ends that, and gives the longest waits.
func startBystanders(s *server) func() wait {
	var (
		worst   wait
		mutex   sync.Mutex
		writers = newCrew(s.t)
	)
	for _, path := range []string{leases + "/0", secrets("kube-public") + "/0"} {
		c := s.connect("node", http2)
		check(s.t, c.do(s.t.Context(), http.MethodGet, path, nil, nil))
		writers.run(func(ctx context.Context) {
			for turn := 0; turn == 0 || pause(ctx, 10*time.Millisecond); turn++ {
				began, spent := time.Now(), s.cpu()
				if err := c.patch(s.t.Context(), path, text(`{"metadata": {"labels": {"turn": "%d"}}}`, turn)); err != nil {
					s.t.Errorf("a bystander: %v", err)
					return
				}
				wall := time.Since(began)
				mutex.Lock()
				worst = wait{max(worst.wall, wall), max(worst.busy, min(wall, s.cpu()-spent))}
				mutex.Unlock()
			}
		})
	}
	return func() wait {
		writers.stop()
		return worst
	}
}

func text(format string, values ...any) json.RawMessage { return fmt.Appendf(nil, format, values...) }

func (c *client) patch(ctx context.Context, path string, body any) error {
	_, err := c.read(ctx, http.MethodPatch, path, map[string]string{"Content-Type": "application/merge-patch+json"}, body)
	return err
}

func (s *server) create(path string, body any) {
	s.t.Helper()
	check(s.t, s.admin.do(s.t.Context(), http.MethodPost, path, body, nil))
}

// together runs the work so many times at once.
func (s *server) together(count int, work func(ctx context.Context, index int) error) {
	all := newCrew(s.t)
	for index := range count {
		all.run(func(ctx context.Context) {
			if err := work(ctx, index); err != nil && !s.t.Failed() {
				s.t.Error(err)
			}
		})
	}
	all.running.Wait()
}

// promptly fails the test if the work looks blocked.
func (s *server) promptly(what string, work func()) {
	began := time.Now()
	if work(); time.Since(began) > blockedLimit {
		s.t.Errorf("%s took %v", what, time.Since(began))
	}
}
