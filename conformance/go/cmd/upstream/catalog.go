package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

// A test is known by its full name, such as "[sig-apps] Job should delete a job [Conformance]".
type test string

// listTests gives the conformance tests of an e2e binary whose names match focus.
func listTests(ctx context.Context, e2e, focus string) ([]test, error) {
	pattern, err := regexp.Compile(focus)
	if err != nil {
		return nil, fmt.Errorf("the focus: %w", err)
	}
	listing, err := exec.CommandContext(ctx, e2e, "--list-conformance-tests").Output()
	if err != nil {
		return nil, fmt.Errorf("listing the tests of %q: %w", e2e, err)
	}
	var entries []struct{ Codename test }
	if err := yaml.Unmarshal(listing, &entries); err != nil {
		return nil, fmt.Errorf("reading the list of tests: %w", err)
	}
	var tests []test
	for _, entry := range entries {
		if pattern.MatchString(string(entry.Codename)) {
			tests = append(tests, entry.Codename)
		}
	}
	if len(tests) == 0 {
		return nil, fmt.Errorf("no conformance test matches %q", focus)
	}
	return tests, nil
}

// id names the test's files.
func (t test) id() string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(t)))
}

func (t test) sig() string {
	sig, _, _ := strings.Cut(strings.TrimPrefix(string(t), "[sig-"), "]")
	return sig
}

// serial tells whether the test needs a cluster to itself. The aggregator's test does wherever its pod never runs: its
// dead APIService fails discovery for the others.
func (t test) serial() bool {
	return strings.Contains(string(t), "[Serial]") || strings.HasPrefix(string(t), "[sig-api-machinery] Aggregator ")
}

func (t test) slow() bool {
	return strings.Contains(string(t), "[Slow]")
}
