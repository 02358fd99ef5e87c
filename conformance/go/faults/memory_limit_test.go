// A server with its default flags under a memory limit of 128 MiB.

package faults

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// newGroup makes a cgroup below the test's own, or skips the test.
func newGroup(t *testing.T, limit int) (directory string) {
	memberships := string(must(os.ReadFile("/proc/self/cgroup")))
	root, file, own := "/sys/fs/cgroup/memory", "memory.limit_in_bytes", regexp.MustCompile(`(?m):memory:(.*)$`).FindStringSubmatch(memberships)
	if own == nil {
		root, file, own = "/sys/fs/cgroup", "memory.max", regexp.MustCompile(`(?m)^0::(.*)$`).FindStringSubmatch(memberships)
	}
	if own == nil {
		t.Skip("this process is in no cgroup")
	}
	directory, err := os.MkdirTemp(filepath.Join(root, own[1]), "coracle-test-")
	if err != nil {
		t.Skip("no cgroup can be made here:", err)
	}
	t.Cleanup(func() { check(t, os.Remove(directory)) })
	if err := os.WriteFile(filepath.Join(directory, file), []byte(strconv.Itoa(limit)), 0); err != nil {
		t.Skip("no memory limit can be set here:", err)
	}
	return directory
}

func launchWithin(t *testing.T, limit int) *server {
	group := newGroup(t, limit)
	s := newServer(t)
	s.arguments = append([]string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group}, s.arguments...)
	s.serve()
	return s
}

// insist repeats a request that is turned away for now.
func insist(ctx context.Context, refusals *atomic.Int64, try func() error) error {
	for began := time.Now(); ; {
		if err := try(); codeOf(err) != http.StatusTooManyRequests || time.Since(began) > patience || !pause(ctx, 100*time.Millisecond) {
			return err
		}
		refusals.Add(1)
	}
}

func TestOverloadWithinAMemoryLimit(t *testing.T) {
	if !*long {
		t.Skip("only an optimised server is small enough")
	}
	t.Run("data grows to several times the limit", func(t *testing.T) {
		s := launchWithin(t, 128*mib)
		fill(s, leases, 1, 0)
		fill(s, secrets("kube-public"), 1, 0)
		waits := startBystanders(s)
		var refusals atomic.Int64
		for _, batch := range []struct{ writers, each, size int }{{64, 400, 6 * kib}, {100, 3, 700 * kib}} {
			s.together(batch.writers, func(ctx context.Context, writer int) (err error) {
				random := newRandom(uint64(writer))
				for index := 0; index < batch.each && err == nil; index++ {
					secret := newObject(fmt.Sprint(batch.size, "-", writer, "-", index), noise(random, batch.size))
					err = insist(ctx, &refusals, func() error { return s.admin.do(ctx, http.MethodPost, secrets("default"), secret, nil) })
				}
				return err
			})
		}
		for _, step := range []struct {
			clients int
			method  string
		}{{12, http.MethodGet}, {1, http.MethodDelete}} {
			s.together(step.clients, func(ctx context.Context, _ int) error {
				return insist(ctx, &refusals, func() error { return s.expectAtLeast(ctx, step.method, secrets("default"), 400*mib) })
			})
		}
		t.Logf("a peak of %d MiB, %d refusals, and a bystander's wait of %v", s.memory("VmHWM")/mib, refusals.Load(), waits().wall)
	})
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			s := launchWithin(t, 128*mib)
			scenario.prepare(s)()
			t.Logf("a peak of %d MiB", s.memory("VmHWM")/mib)
		})
	}
}
