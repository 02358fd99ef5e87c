package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

func restoreResults(_ context.Context, flags *flag.FlagSet, arguments []string) error {
	path := flags.String("table", "", "a table that `upstream table` wrote")
	coracle := flags.String("coracle", "", "the directory of coracle's results")
	reference := flags.String("reference", "", "the directory of the reference's results")
	_ = flags.Parse(arguments) // It exits on an error.
	if *path == "" || *coracle == "" || *reference == "" {
		return errors.New("restore needs -table, -coracle and -reference")
	}
	table, err := os.ReadFile(*path)
	if err != nil {
		return err
	}
	return restore(string(table), results(*coracle), results(*reference))
}

// restore lets a run go on from its table, on a machine that has nothing else of it. Results that are here already stay.
func restore(table string, coracle, reference results) error {
	lines, found := strings.CutPrefix(table, tableHeader)
	if !found {
		return errors.New("the table does not begin with the expected header")
	}
	for line := range strings.Lines(lines) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(cells) != strings.Count(tableHeader, "\t")+1 {
			return fmt.Errorf("the table has a damaged line: %q", line)
		}
		t, failure := test(cells[4]), strings.TrimPrefix(cells[5], onReference)
		if err := errors.Join(coracle.restore(t, cells[2], failure), reference.restore(t, cells[3], failure)); err != nil {
			return err
		}
	}
	return nil
}

func (r results) restore(t test, written, failure string) error {
	if known, err := r.read(t); known != nil || err != nil || written == word(nil) {
		return err
	}
	outcomes := []result{{Passed: true}, {Passed: true, Retried: true}, {Failure: failure}, {Failure: failure, Retried: true}}
	i := slices.IndexFunc(outcomes, func(outcome result) bool { return word(&outcome) == written })
	if i < 0 {
		return fmt.Errorf("the table has the unknown result %q for %q", written, t)
	}
	return r.write(t, outcomes[i])
}
