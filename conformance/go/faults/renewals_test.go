// Clients that renew leases, and how long they wait.

package faults

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	leases   = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	renewers = 10
)

type latencies []time.Duration

func (sorted latencies) percentile(percent int) time.Duration {
	return sorted[(len(sorted)*percent+99)/100-1].Round(100 * time.Microsecond)
}

func (sorted latencies) String() string {
	return fmt.Sprintf("%d renewals, p50 %v, p99 %v, at most %v",
		len(sorted), sorted.percentile(50), sorted.percentile(99), sorted.percentile(100))
}

type renewals struct {
	crew  *crew
	began time.Time
	mutex sync.Mutex
	taken latencies
}

// startRenewals renews each lease five times a second. A renewal is timed from when it was due, so that a long wait
// counts against every renewal that it holds up.
func startRenewals(s *server) *renewals {
	const period = 200 * time.Millisecond
	r := &renewals{crew: newCrew(s.t), began: time.Now()}
	for i := range renewers {
		c, path := s.connect("node", http2), leases+"/"+strconv.Itoa(i)
		r.crew.run(func(ctx context.Context) {
			var lease object
			err := c.do(s.t.Context(), http.MethodGet, path, nil, &lease)
			for due := time.Now().Add(period * time.Duration(i) / renewers); err == nil && pause(ctx, time.Until(due)); due = due.Add(period) {
				spec := map[string]string{"holderIdentity": "node", "renewTime": due.UTC().Format("2006-01-02T15:04:05.000000Z")}
				err = c.do(s.t.Context(), http.MethodPut, path, map[string]any{"metadata": lease.Metadata, "spec": spec}, &lease)
				r.mutex.Lock()
				r.taken = append(r.taken, time.Since(due))
				r.mutex.Unlock()
			}
			if err != nil && s.t.Context().Err() == nil {
				s.t.Errorf("a renewal: %v", err)
			}
		})
	}
	return r
}

func (r *renewals) count() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.taken)
}

func (r *renewals) stop() latencies {
	r.crew.stop()
	slices.Sort(r.taken)
	return r.taken
}
