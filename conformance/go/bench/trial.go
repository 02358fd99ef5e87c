// The order of the measurements.

package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// trial is the life of one server, from an empty directory.
type trial struct {
	*options
	server
	results *results
	log     io.Writer
	// Where in the results its figures go.
	column string
	// The user that makes the load, and its connections.
	user    credentials
	clients pool
	// The user that connects with a certificate. Without an identity of its own it is the administrator.
	certified credentials
	identity  *tls.Certificate
	// The revision of each pod, by number.
	revisions []int64
	pods      []podState
	// The ReplicaSet of each namespace.
	owners      []types.UID
	deployments []deployment
	// The highest VmHWM so far, since a restart forgets it.
	peak float64
}

type step struct {
	wanted bool
	run    func(context.Context) error
}

// task is a trial, or another measurement that succeeds or fails as a whole.
type task struct {
	server, title string
	run           func(context.Context) error
}

// measureAll saves after each task, and goes on after one that failed. Only an interrupt or a failure to save stops it.
func measureAll(ctx context.Context, o *options, r *results, log io.Writer) error {
	for _, task := range schedule(o, r, log) {
		fmt.Fprintf(log, "%s, %s\n", task.server, task.title)
		began := time.Now()
		if err := task.run(ctx); err != nil && ctx.Err() == nil {
			r.Failures = append(r.Failures, failure{task.server, task.title, err.Error()})
			fmt.Fprintln(log, "  FAILED:", err)
		}
		fmt.Fprintf(log, "  took %.0f s\n", time.Since(began).Seconds())
		if err := errors.Join(r.save(o.json), context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// schedule lets the servers take turns, so that a machine that slows down does so for all. Each task replaces what
// -from has of the same kind.
func schedule(o *options, r *results, log io.Writer) (tasks []task) {
	newTrial := func(name string) *trial {
		return &trial{options: o, server: server{name: name}, results: r, log: log, column: name}
	}
	if slices.ContainsFunc(o.phases, isInRound) {
		for round := range o.rounds {
			for _, name := range o.servers {
				tasks = append(tasks, task{name, fmt.Sprint("round ", round+1), func(ctx context.Context) error {
					if round == 0 {
						r.forgetRounds(name)
					}
					t := newTrial(name)
					return t.run(ctx, t.roundSteps())
				}})
			}
		}
	}
	for _, name := range o.servers {
		if o.has(width) && name != kine {
			tasks = append(tasks, task{name, width, func(ctx context.Context) error {
				r.forgetWidth(name)
				t := newTrial(name)
				return t.run(ctx, t.widthSteps())
			}})
		}
	}
	if o.has(cluster) {
		tasks = append(tasks, scheduleCluster(o, r, newTrial)...)
	}
	if !slices.Contains(o.servers, coracle) {
		return tasks
	}
	if o.embedded != "" && o.has(embedded) {
		tasks = append(tasks, task{coracle, embedded, func(ctx context.Context) error {
			r.forget(embedded, embedded)
			return measureEmbedded(ctx, o, r)
		}})
	}
	if o.has(custom) {
		tasks = append(tasks, task{coracle, custom, func(ctx context.Context) error {
			r.forget(custom, custom)
			r.CustomKB = o.customKB
			return measureCustom(ctx, func() *trial { return newTrial(coracle) })
		}})
	}
	if o.has(growth) {
		tasks = append(tasks, task{coracle, growth, func(ctx context.Context) error {
			r.forget(growth, small, grown)
			r.GrowthSizes = o.growthSizes
			t := newTrial(coracle)
			return t.run(ctx, t.growthSteps())
		}})
	}
	return tasks
}

func (t *trial) roundSteps() []step {
	writesPods, applies := t.hasAny(podWritePhases...), t.hasAny("apply", "reapply")
	needsPods := writesPods || t.hasAny("create", "get", "list", "watch", "restart", "plane")
	return []step{
		{t.name == coracle && t.binary != "", t.measureBinary},
		{t.has("idle"), t.measureIdle},
		{true, t.signIn},
		{needsPods, func(ctx context.Context) error { return t.measureCreates(ctx, nil) }},
		{t.has("create"), t.measureHolding},
		{t.has("get"), t.measureGets},
		{t.has("list"), t.measureLists},
		{t.has("watch"), t.measureEvents},
		{t.has("lease"), t.measureRenewals},
		{true, t.notePeak},
		{t.has("restart"), t.measureRestart},
		{true, t.measurePeak},
		{t.has("plane"), t.measureControlPlane},
		// These come after the figures of memory and of the restart, which stand for a server that holds just the pods.
		{writesPods || applies || t.has("secret"), t.warmUp},
		{t.has("status"), t.changes("status", t.prepareStatusPatch)},
		{t.has("update"), t.changes("update", t.prepareUpdate)},
		{t.has("label"), t.changes("label", t.prepareRelabel)},
		{t.has("delete"), t.changes("delete", t.prepareDelete)},
		{writesPods, t.checkSurvivors},
		{applies, t.addDeployments},
		{t.has("apply"), t.applies("apply", true)},
		{t.has("reapply"), t.applies("reapply", false)},
		{t.has("secret"), t.measureSecrets},
		{t.has("quiet") && t.name == coracle, t.measureQuiet},
	}
}

func (t *trial) run(ctx context.Context, steps []step) (err error) {
	if t.scratch, err = os.MkdirTemp(t.directory, "coracle-bench-"); err != nil {
		return err
	}
	defer func() {
		if err != nil && t.child != nil {
			err = errors.Join(err, t.child.CheckRunning(), t.checkComponents())
		}
		t.kill()
		t.clients.close()
		err = errors.Join(err, os.RemoveAll(t.scratch))
	}()
	for _, s := range append([]step{{t.column == widthColumn(t.name) && t.kubeconfig == "", t.trustAClient}, {true, t.measureStart}}, steps...) {
		if s.wanted {
			if err := s.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trial) record(figures map[string]float64) {
	line := time.Now().Format("  15:04:05")
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		t.results.add(t.column, key, figures[key])
		line += fmt.Sprintf("  %s %s", key, digits(figures[key]))
	}
	fmt.Fprintln(t.log, line)
}

// recordMemory records how far VmRSS or VmHWM is above a base.
func (t *trial) recordMemory(key, name string, base float64) error {
	size, err := t.pids.memory(name)
	if err == nil {
		t.record(map[string]float64{key: max(0, size-base)})
	}
	return err
}
