// Command upstream is the part of scripts/upstream-conformance that is more than starting processes.
//
//	upstream run      runs Kubernetes' conformance tests on one cluster, and keeps a result and a log for each
//	upstream node     is a simulated node
//	upstream table    judges coracle's results by the reference's
//	upstream restore  turns a table back into results, so that its run can go on
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// errFailed means that the command did its work, and found a failed test.
var errFailed = errors.New("a test failed")

func main() {
	commands := map[string]func(context.Context, *flag.FlagSet, []string) error{
		"run": runTests, "node": runNode, "table": writeTable, "restore": restoreResults,
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: upstream run|node|table|restore [FLAG...]")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, flag.NewFlagSet(os.Args[1], flag.ExitOnError), os.Args[2:])
	stop()
	if errors.Is(err, errFailed) {
		os.Exit(1)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "upstream:", err)
		os.Exit(2)
	}
}
