package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var (
	good = &result{Passed: true}
	bad  = &result{Failure: "wrong answer"}
)

func TestAFailureThatTheReferenceDoesNotShareFailsTheRun(t *testing.T) {
	for _, c := range []struct {
		coracle, reference *result
		want               verdict
	}{
		{good, good, passed},
		{bad, good, failed},
		{bad, bad, cannotRun},
		{good, bad, passed},
		{nil, bad, cannotRun},
		{nil, good, notRun},
		{good, nil, passed},
		{bad, nil, failed},
	} {
		if got := judge("[sig-apps] a", c.coracle, c.reference, nil).verdict; got != c.want {
			t.Errorf("%s on coracle and %s on the reference: got %q, want %q", word(c.coracle), word(c.reference), got, c.want)
		}
		var out strings.Builder
		err := summarize(&out, []row{judge("[sig-apps] a", c.coracle, c.reference, nil), judge("[sig-cli] b", good, good, nil)})
		if errors.Is(err, errFailed) != (c.want == failed) {
			t.Errorf("%s: the run ends with %v:\n%s", c.want, err, &out)
		}
	}
}

func TestCountsAreBySIG(t *testing.T) {
	var out strings.Builder
	_ = summarize(&out, []row{
		judge("[sig-apps] a", good, good, nil), judge("[sig-apps] b", bad, good, nil), judge("[sig-apps] c", bad, bad, nil), judge("[sig-cli] d", nil, nil, nil),
	})
	for _, want := range []string{"| apps | 3 | 1 | 1 | 1 | 0 |", "| cli | 1 | 0 | 0 | 0 | 1 |", "| all | 4 | 1 | 1 | 1 | 1 |"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestOtherTestsAreCountedApartAndCanFailTheRun(t *testing.T) {
	var out strings.Builder
	err := summarizeApart(&out, "coracle", []row{judge("[sig-apps] a [Conformance]", good, good, nil), judge("[sig-apps] b", bad, good, nil)})
	conformance, others, _ := strings.Cut(out.String(), "Other tests")
	if !errors.Is(err, errFailed) || !strings.Contains(conformance, "| all | 1 | 1 | 0 |") || !strings.Contains(others, "| all | 1 | 0 | 1 |") {
		t.Errorf("the run ends with %v:\n%s", err, &out)
	}
}

func TestAnOtherTestMustExist(t *testing.T) {
	listing := "a.go:1: [sig-apps] a\na.go:2: [sig-apps] b c\n"
	if got, err := otherTests("# Apps\n\n[sig-apps] a\n", listing); err != nil || !slices.Equal(got, []test{"[sig-apps] a"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := otherTests("[sig-apps] b\n", listing); err == nil {
		t.Errorf("a part of a name gives %q", got)
	}
}

func TestOnlyAKnownLackOfTheRigSettlesAFailure(t *testing.T) {
	here, there := results(t.TempDir()), results(t.TempDir())
	if err := errors.Join(
		here.record("differs", *bad, ""), there.record("differs", *good, ""),
		here.record("fails on both", *bad, ""), there.record("fails on both", *bad, ""),
		here.record("fails there", *good, ""), there.record("fails there", *bad, ""),
		there.record("needs a log", result{Failure: "failed to get logs from a"}, ""),
	); err != nil {
		t.Fatal(err)
	}
	got, err := unsettled([]test{"differs", "fails on both", "fails there", "needs a log", "never ran"}, here, there)
	if err != nil || !slices.Equal(got, []test{"differs", "fails on both", "never ran"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
