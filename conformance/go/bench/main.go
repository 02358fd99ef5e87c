// Bench gives coracle, kube-apiserver on etcd and kube-apiserver on kine the same work, checks their answers, and
// judges the ratios of their costs. docs/performance.md has the method. It needs Linux.
//
// It exits with 1 if a target is missed, and with 2 if a measurement failed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

func main() {
	echoIfOrdered()
	// The generator shares the cores with the server, so it trades memory for less collecting.
	debug.SetGCPercent(400)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func execute(ctx context.Context, arguments []string, output, log io.Writer) int {
	met, err := benchmark(ctx, arguments, output, log)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		fmt.Fprintln(log, "bench:", err)
		return 2
	case !met:
		return 1
	}
	return 0
}

func benchmark(ctx context.Context, arguments []string, output, log io.Writer) (met bool, err error) {
	o, err := parseOptions(arguments, log)
	if err != nil {
		return false, err
	}
	r, err := newResults(o)
	if err != nil {
		return false, err
	}
	// A wrong path must show before the long run, not after it.
	if o.publish != "" {
		if err := checkPage(o); err != nil {
			return false, err
		}
	}
	if err := r.save(o.json); err != nil {
		return false, err
	}
	stopped := measureAll(ctx, o, r, log)
	report := judge(r)
	report.print(output)
	if stopped == nil && o.publish != "" {
		stopped = report.publish(o.publish)
	}
	failures := []error{stopped}
	for _, f := range r.Failures {
		failures = append(failures, f)
	}
	return report.isMet(), errors.Join(failures...)
}
