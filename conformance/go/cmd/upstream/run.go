package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"
)

const maxBatch = 16

type runner struct {
	e2e, kubeconfig string
	results         results
	limit           time.Duration
	e2eFlags        []string
	simulated       bool
}

func runTests(ctx context.Context, flags *flag.FlagSet, arguments []string) error {
	var r runner
	flags.StringVar(&r.e2e, "e2e", "", "Kubernetes' e2e.test; it gets the arguments after --")
	flags.StringVar(&r.kubeconfig, "kubeconfig", "", "an administrator of the cluster")
	flags.StringVar((*string)(&r.results), "results", "", "the directory for results and logs")
	flags.DurationVar(&r.limit, "limit", 6*time.Minute, "the time for a test; a [Slow] one gets twice that")
	flags.BoolVar(&r.simulated, "simulated", false, "interrupt a test that needs more than a simulated node")
	focus := flags.String("focus", "", "a regular expression for the tests' names")
	jobs := flags.Int("jobs", 1, "tests at once")
	part := flags.String("part", "all", "the tests to take: all, serial or parallel")
	reference := flags.String("reference", "", "take only the tests that have not passed yet, and that the rig did not stop in these results")
	attempts := flags.Int("attempts", 0, "with 1 or 2, take only the conformance tests that have not passed, and have had fewer attempts")
	failedIn := flags.String("failed-in", "", "with -attempts, take only the tests that have failed in these results")
	count := flags.Bool("count", false, "only print how many tests would run")
	_ = flags.Parse(arguments) // It exits on an error.
	r.e2eFlags = flags.Args()
	if r.results == "" || r.kubeconfig == "" && !*count {
		return errors.New("run needs -results and -kubeconfig")
	}
	if *jobs < 1 || r.limit <= 0 || !slices.Contains([]string{"all", "serial", "parallel"}, *part) {
		return errors.New("-jobs and -limit must be positive, and -part one of all, serial and parallel")
	}

	tests, err := listTests(ctx, r.e2e, *focus)
	if err != nil {
		return err
	}
	if *reference != "" {
		tests, err = unsettled(tests, r.results, results(*reference))
	} else if *attempts > 0 {
		tests, err = outstanding(onlyConformance(tests), r.results, *attempts, results(*failedIn))
	}
	if err != nil {
		return err
	}
	// Neighbours by name take about as long as each other, and would make some batches far longer than the rest.
	slices.SortFunc(tests, func(a, b test) int { return cmp.Compare(a.id(), b.id()) })
	var parallel, serial []test
	for _, t := range tests {
		switch {
		case t.serial() && *part != "parallel":
			serial = append(serial, t)
		case t.serial() || *part == "serial":
		case t.slow():
			// These would otherwise be the last to end.
			parallel = slices.Insert(parallel, 0, t)
		default:
			parallel = append(parallel, t)
		}
	}
	if *count {
		fmt.Println(len(parallel) + len(serial))
		return nil
	}
	if err := r.runAll(ctx, parallel, *jobs); err != nil {
		return err
	}
	if err := r.runAll(ctx, serial, 1); err != nil {
		return err
	}
	for _, t := range slices.Concat(parallel, serial) {
		if outcome, err := r.results.read(t); err != nil || outcome == nil || !outcome.Passed {
			return cmp.Or(err, errFailed)
		}
	}
	return nil
}

// runAll hands out batches that shrink as the tests run out, so that all jobs end at about the same time.
func (r runner) runAll(ctx context.Context, tests []test, jobs int) error {
	type end struct {
		rest []test
		err  error
	}
	ends := make(chan end)
	var broken error
	for running := 0; running > 0 || len(tests) > 0 && broken == nil; {
		if running == jobs || len(tests) == 0 || broken != nil {
			last := <-ends
			running, tests, broken = running-1, slices.Concat(last.rest, tests), cmp.Or(broken, last.err)
			continue
		}
		size := min((len(tests)+jobs-1)/jobs, maxBatch)
		if tests[0].slow() {
			size = 1
		}
		go func(batch []test) {
			rest, err := r.runBatch(ctx, batch)
			ends <- end{rest, err}
		}(tests[:size])
		running, tests = running+1, tests[size:]
		// A process spends its first moments on the CPU, and many of them at once would starve the cluster.
		time.Sleep(2 * time.Second)
	}
	return broken
}
