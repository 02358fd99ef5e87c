package main

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEachTestOfABatchGetsItsOwnVerdict(t *testing.T) {
	cases := []struct {
		name test
		log  string
		want result
	}{
		{"passes", "  STEP: a\n• [1.5 seconds]\n", result{Passed: true}},
		{"is skipped", "S [SKIPPED] [0.1 seconds]\n\n  [SKIPPED] needs three nodes\n  In [It] at: a.go:1\n", result{Failure: "needs three nodes"}},
		{"fails", "  [FAILED] in [It] - a.go:1\n• [FAILED] [2.0 seconds]\n\n  [FAILED] Expected\n      1\n  to be 2\n  In [It] at: a.go:1\n", result{Failure: "Expected 1 to be 2"}},
		{"is late", separator + "\nInterrupted by User\n" + separator + "\n• [INTERRUPTED] [9.0 seconds]\n\n  [INTERRUPTED] Interrupted by User\n  In [It] at: a.go:1\n\n   At [By Step] waiting (Step Runtime: 5m)\n", result{Failure: "out of time at: waiting"}},
		{"is hopeless", "  Post :10250/exec/a\n• [INTERRUPTED] [1.0 seconds]\n", result{Failure: "Post :10250/exec/a"}},
		{"crashes", "  STEP: a\n", result{Failure: "ended without a verdict"}},
	}
	tests, output := []test{"is not reached"}, "[SynchronizedBeforeSuite] PASSED [0.1 seconds]\n"
	for _, c := range cases {
		tests = append(tests, c.name)
		output += separator + "\n" + string(c.name) + " [Conformance]\n" + c.log
	}
	r, interrupts := runner{results: results(t.TempDir()), limit: time.Hour, simulated: true}, 0
	rest, err := r.follow(t.Context(), strings.NewReader(output), tests, func() { interrupts++ })
	if err != nil || !slices.Equal(rest, tests[:1]) || interrupts != 1 {
		t.Errorf("left %q after %d interrupts: %v", rest, interrupts, err)
	}
	for _, c := range cases {
		got, err := r.results.read(c.name)
		if err != nil || got == nil || got.Passed != c.want.Passed || got.Failure != c.want.Failure {
			t.Errorf("%s: got %+v, %v; want %+v", c.name, got, err, c.want)
		}
	}
}

func TestABatchThatBeginsNoTestIsAnError(t *testing.T) {
	r := runner{results: results(t.TempDir()), limit: time.Hour}
	_, err := r.follow(t.Context(), strings.NewReader("no nodes\n"), []test{"a"}, func() {})
	if err == nil || !strings.Contains(err.Error(), "no nodes") {
		t.Errorf("got %v", err)
	}
}
