package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const tableHeader = "id\tverdict\tcoracle\treference\ttest\twhy\n"

func writeTable(ctx context.Context, flags *flag.FlagSet, arguments []string) error {
	e2e := flags.String("e2e", "", "Kubernetes' e2e.test")
	coracle := flags.String("coracle", "", "the directory of coracle's results")
	reference := flags.String("reference", "", "the directory of the reference's results")
	output := flags.String("output", "", "the file for the table, with a line for each test")
	realNodes := flags.Bool("real-nodes", false, "the results are from real nodes, where only the conformance tests run")
	_ = flags.Parse(arguments) // It exits on an error.
	if *coracle == "" || *reference == "" || *output == "" {
		return errors.New("table needs -coracle, -reference and -output")
	}
	tests, err := listTests(ctx, *e2e, "")
	if err != nil {
		return err
	}
	rig := simulatedLacks
	if *realNodes {
		tests, rig = onlyConformance(tests), realLacks
	}
	rows, err := judgeAll(tests, results(*coracle), results(*reference), rig)
	if err != nil {
		return err
	}
	if err := os.WriteFile(*output, []byte(perTest(rows)), 0o644); err != nil {
		return err
	}
	return summarizeApart(os.Stdout, filepath.Base(*coracle), rows)
}

func judgeAll(tests []test, coracle, reference results, rig lacks) ([]row, error) {
	var rows []row
	for _, t := range tests {
		ours, ourErr := coracle.read(t)
		theirs, theirErr := reference.read(t)
		if err := errors.Join(ourErr, theirErr); err != nil {
			return nil, err
		}
		rows = append(rows, judge(t, ours, theirs, rig))
	}
	return rows, nil
}

// summarizeApart keeps the other tests out of the counts of the conformance tests.
func summarizeApart(out io.Writer, server string, rows []row) error {
	bySet := map[bool][]row{}
	for _, r := range rows {
		bySet[r.test.conformance()] = append(bySet[r.test.conformance()], r)
	}
	fmt.Fprintf(out, "\nConformance tests on %s:\n\n", server)
	err := summarize(out, bySet[true])
	if len(bySet[false]) == 0 {
		return err
	}
	fmt.Fprintf(out, "\nOther tests on %s:\n\n", server)
	return errors.Join(err, summarize(out, bySet[false]))
}

func perTest(rows []row) string {
	var table strings.Builder
	table.WriteString(tableHeader)
	for _, r := range rows {
		fmt.Fprintf(&table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.test.id(), r.verdict, word(r.coracle), word(r.reference), r.test, r.why)
	}
	return table.String()
}

// summarize prints the counts for each SIG and then the failed tests, of which any one gives errFailed.
func summarize(out io.Writer, rows []row) error {
	bySIG, all := map[string]map[verdict]int{}, map[verdict]int{}
	var failures strings.Builder
	for _, r := range rows {
		if bySIG[r.test.sig()] == nil {
			bySIG[r.test.sig()] = map[verdict]int{}
		}
		bySIG[r.test.sig()][r.verdict]++
		all[r.verdict]++
		if r.verdict == failed {
			fmt.Fprintf(&failures, "\nfailed (on the reference: %s): %s %s\n  %s\n", word(r.reference), r.test.id(), r.test, r.why)
		}
	}
	line := func(name string, n map[verdict]int) {
		total := n[passed] + n[failed] + n[cannotRun] + n[notRun]
		fmt.Fprintf(out, "| %s | %d | %d | %d | %d | %d |\n", name, total, n[passed], n[failed], n[cannotRun], n[notRun])
	}
	fmt.Fprint(out, "| SIG | Tests | Passed | Failed | Cannot run | Not run |\n| --- | ---: | ---: | ---: | ---: | ---: |\n")
	for _, sig := range slices.Sorted(maps.Keys(bySIG)) {
		line(sig, bySIG[sig])
	}
	line("all", all)
	fmt.Fprint(out, failures.String())
	if all[failed] > 0 {
		return errFailed
	}
	return nil
}
