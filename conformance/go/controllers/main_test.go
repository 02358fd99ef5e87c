// The flags, and what all tests share.

package controllers

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const patience = 60 * time.Second

// A side says whose controllers run a cluster.
type side string

const (
	stock   side = "stock"
	builtIn side = "built-in"
	// nobody is plain `coracle serve`.
	nobody side = "nobody"
)

var (
	long      = flag.Bool("long", false, "run more and longer random histories, and the slow scenarios")
	logStates = flag.Bool("states", false, "log the end state of each scenario")
	binary    = os.Getenv("CORACLE_BIN")
	sides     []side
)

func TestMain(m *testing.M) {
	// Scenarios mostly wait, so the number of cores is too low a default.
	if err := flag.Set("test.parallel", "20"); err != nil {
		panic(err)
	}
	flag.Parse()
	for name := range strings.SplitSeq(cmp.Or(os.Getenv("CORACLE_SIDES"), "stock,built-in"), ",") {
		sides = append(sides, side(name))
	}
	if binary == "" || slices.ContainsFunc(sides, func(s side) bool { return s != stock && s != builtIn }) {
		fmt.Fprintln(os.Stderr, "CORACLE_BIN must be set, and CORACLE_SIDES can only name stock and built-in: see doc.go")
		os.Exit(2)
	}
	code := m.Run()
	if err := closeSharedClusters(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func needsLong(t *testing.T, why string) {
	if !*long {
		t.Skip("needs -long: " + why)
	}
}

// must is for steps that only a broken test can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// poll gives nil as soon as the condition does, and its last error once the time is up.
func poll(limit time.Duration, condition func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 30 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		began := time.Now()
		if err := condition(); err == nil || began.After(deadline) {
			return err
		}
		// On a busy machine, asking must not crowd out the work that is asked about.
		time.Sleep(max(pause, min(2*time.Since(began), 3*time.Second)))
	}
}

func eventually(t *testing.T, condition func() error) {
	t.Helper()
	check(t, poll(patience, condition))
}

// throughout is for what must not happen, which only time can show.
func throughout(t *testing.T, period time.Duration, condition func() error) {
	t.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(250 * time.Millisecond) {
		check(t, condition())
	}
}

func expectParts(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
	return nil
}
