package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A result is the outcome of a test's last run on one cluster.
type result struct {
	Passed  bool   `json:"passed"`
	Failure string `json:"failure,omitempty"`
	Seconds int    `json:"seconds"`
	// Retried is set when the test had failed before, and was run again.
	Retried bool `json:"retried,omitempty"`
}

// results is a directory with ID.json and ID.log for each test that has run.
type results string

func (r results) path(t test, extension string) string {
	return filepath.Join(string(r), t.id()+extension)
}

// read gives nil for a test that has not run.
func (r results) read(t test) (*result, error) {
	if r == "" {
		return nil, nil
	}
	text, err := os.ReadFile(r.path(t, ".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var found result
	if err := json.Unmarshal(text, &found); err != nil {
		return nil, fmt.Errorf("%s: %w", r.path(t, ".json"), err)
	}
	return &found, nil
}

// record keeps a test's result and log, and prints a line about it.
func (r results) record(t test, outcome result, log string) error {
	before, err := r.read(t)
	if err != nil {
		return err
	}
	if outcome.Retried = before != nil && !before.Passed; outcome.Retried {
		// The earlier failure is the only evidence of a race.
		_ = os.Rename(r.path(t, ".log"), r.path(t, ".before.log"))
	}
	fmt.Printf("%s %s %s %3d s %s\n", filepath.Base(string(r)), t.id(), word(&outcome), outcome.Seconds, t)
	return errors.Join(r.write(t, outcome), os.WriteFile(r.path(t, ".log"), []byte(log), 0o644))
}

// write replaces the file in one step, since a table may be made while the tests run.
func (r results) write(t test, outcome result) error {
	text, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	draft := r.path(t, ".draft")
	return errors.Join(os.MkdirAll(string(r), 0o755), os.WriteFile(draft, text, 0o644), os.Rename(draft, r.path(t, ".json")))
}

var (
	// closing is the line with a test's verdict. That of a pass has only the time.
	closing      = regexp.MustCompile(`(?m)^[•S] (\[[A-Z]+\] )?\[[\d.]+ seconds\]$`)
	firstFailure = regexp.MustCompile(`(?ms)^  \[(FAILED|INTERRUPTED|PANICKED|SKIPPED)\] (.*?)\n  In \[`)
	step         = regexp.MustCompile(`(?m)^ *At \[By Step\] (.*) \(Step Runtime`)
)

// judgeLog reads Ginkgo's output for one test.
func judgeLog(log string) result {
	verdict := closing.FindStringSubmatchIndex(log)
	if verdict == nil {
		return result{Failure: "ended without a verdict"}
	} else if verdict[2] < 0 {
		return result{Passed: true}
	}
	log = log[verdict[0]:]
	found := firstFailure.FindStringSubmatch(log)
	switch {
	case found == nil:
		return result{Failure: oneLine(log)}
	case found[1] == "INTERRUPTED":
		if at := step.FindStringSubmatch(log); at != nil {
			return result{Failure: "out of time at: " + oneLine(at[1])}
		}
		return result{Failure: "out of time"}
	default:
		return result{Failure: oneLine(found[2])}
	}
}

func oneLine(text string) string {
	return fmt.Sprintf("%.1000s", strings.Join(strings.Fields(text), " "))
}
