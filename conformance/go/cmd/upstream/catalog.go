package main

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// A test is known by its full name, such as "[sig-apps] Job should delete a job [Conformance]".
type test string

//go:embed other_tests.txt
var otherTestNames string

// listTests gives the conformance tests of an e2e binary, and then the other tests, whose names match focus.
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
		tests = append(tests, entry.Codename)
	}
	if listing, err = exec.CommandContext(ctx, e2e, "--list-tests").Output(); err != nil {
		return nil, fmt.Errorf("listing the tests of %q: %w", e2e, err)
	}
	others, err := otherTests(otherTestNames, string(listing))
	if err != nil {
		return nil, err
	}
	tests = slices.DeleteFunc(append(tests, others...), func(t test) bool { return !pattern.MatchString(string(t)) })
	if len(tests) == 0 {
		return nil, fmt.Errorf("no test matches %q", focus)
	}
	return tests, nil
}

// otherTests reads a list of names. Each must be in the binary's listing, so that no renamed test is dropped unseen.
func otherTests(names, listing string) (tests []test, _ error) {
	for line := range strings.Lines(names) {
		name := strings.TrimSuffix(line, "\n")
		if name == "" || strings.HasPrefix(name, "#") {
			continue
		}
		if !strings.Contains(listing, ": "+name+"\n") || test(name).conformance() {
			return nil, fmt.Errorf("other_tests.txt has %q, which is no test, or a conformance test", name)
		}
		tests = append(tests, test(name))
	}
	return tests, nil
}

func onlyConformance(tests []test) []test {
	return slices.DeleteFunc(tests, func(t test) bool { return !t.conformance() })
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

func (t test) conformance() bool {
	return strings.Contains(string(t), "[Conformance]")
}

func (t test) slow() bool {
	return strings.Contains(string(t), "[Slow]")
}
