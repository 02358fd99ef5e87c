// Running operations, and what they cost the server.

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"coracle.dev/conformance/launch"
)

// timeEach runs the operations, so many at a time, and gives the milliseconds of each. It stops at the first error.
func timeEach(ctx context.Context, count, atOnce int, operation func(ctx context.Context, index int) error) ([]float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	latencies := make([]float64, count)
	var taken atomic.Int64
	for range min(count, atOnce) {
		group.Go(func() error {
			for ctx.Err() == nil {
				index, began := int(taken.Add(1))-1, time.Now()
				if index >= count {
					return nil
				}
				if err := operation(ctx, index); err != nil {
					return err
				}
				latencies[index] = milliseconds(time.Since(began))
			}
			return ctx.Err()
		})
	}
	return latencies, group.Wait()
}

type cost struct {
	cpu       time.Duration
	latencies []float64
}

func (c cost) plus(other cost) cost {
	return cost{c.cpu + other.cpu, append(c.latencies, other.latencies...)}
}

// settle waits until the server uses less than a fifth of a core, and gives its CPU clock. Work that a server puts
// off, such as collecting garbage or merging tables, so counts for the operations that caused it.
func (t *trial) settle(ctx context.Context) (time.Duration, error) {
	return t.awaitCalm(ctx, 40*time.Millisecond, 0.2, 5*time.Second)
}

// awaitCalm waits for a step in which the server uses less than that share of a core, but not for ever.
func (t *trial) awaitCalm(ctx context.Context, step time.Duration, share float64, longest time.Duration) (time.Duration, error) {
	before, err := t.pids.cpu()
	for began := time.Now(); err == nil; {
		if err := pause(ctx, step); err != nil {
			return 0, err
		}
		var now time.Duration
		if now, err = t.pids.cpu(); float64(now-before) < share*float64(step) || time.Since(began) > longest {
			return now, err
		}
		before = now
	}
	return 0, err
}

// meter gives the cost of some work, which returns its latencies.
func (t *trial) meter(ctx context.Context, name string, e encoding, work func() ([]float64, error)) (cost, error) {
	if t.attach != "" {
		profiler, err := t.startProfiler(ctx, name, e)
		if err != nil {
			return cost{}, err
		}
		defer profiler.Stop()
	}
	before, err := t.settle(ctx)
	if err != nil {
		return cost{}, err
	}
	latencies, err := work()
	if err != nil {
		return cost{}, fmt.Errorf("%s in %s: %w", name, e, err)
	}
	after, err := t.settle(ctx)
	return cost{after - before, latencies}, err
}

func (t *trial) startProfiler(ctx context.Context, name string, e encoding) (*launch.Process, error) {
	command := exec.Command("sh", "-c", "exec "+t.attach)
	command.Env = append(os.Environ(), "PID="+t.pids.String(), "FIGURE="+strings.Join([]string{t.column, name, string(e)}, "-"))
	profiler, err := launch.StartTied(command, syscall.SIGINT, filepath.Join(t.scratch, "attach.log"))
	if err != nil {
		return nil, err
	}
	// There is no telling when an arbitrary command has attached.
	if err := pause(ctx, time.Second); err != nil {
		profiler.Stop()
		return nil, err
	}
	return profiler, profiler.CheckRunning()
}

// measure runs the operations, so many at a time, and records their cost.
func (t *trial) measure(ctx context.Context, name string, e encoding, count, atOnce int, operation func(context.Context, int) error) error {
	spent, err := t.meter(ctx, name, e, func() ([]float64, error) { return timeEach(ctx, count, atOnce, operation) })
	if err == nil {
		t.recordCost(name, e, spent, count)
	}
	return err
}

func (t *trial) recordCost(name string, e encoding, spent cost, operations int) {
	t.record(map[string]float64{
		in(e, name+"-cpu"): milliseconds(spent.cpu) / float64(operations),
		in(e, name+"-p50"): median(spent.latencies),
		in(e, name+"-p99"): quantile(spent.latencies, 0.99),
	})
}

func milliseconds(length time.Duration) float64 { return length.Seconds() * 1000 }
