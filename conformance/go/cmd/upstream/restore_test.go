package main

import (
	"slices"
	"testing"
)

func TestARunGoesOnFromItsTableAlone(t *testing.T) {
	twice := &result{Failure: "wrong answer", Retried: true}
	rows := []row{
		judge("passes", good, nil, nil), judge("passes later", &result{Passed: true, Retried: true}, nil, nil),
		judge("failed once", bad, nil, nil), judge("failed twice", twice, nil, nil), judge("fails on both", twice, bad, nil),
		judge("never ran", nil, nil, nil),
	}
	var tests []test
	for _, r := range rows {
		tests = append(tests, r.test)
	}
	ours, theirs := results(t.TempDir()), results(t.TempDir())
	if err := restore(perTest(rows), ours, theirs); err != nil {
		t.Fatal(err)
	}
	if again, err := judgeAll(tests, ours, theirs, nil); err != nil || perTest(again) != perTest(rows) {
		t.Errorf("got %v and:\n%s", err, perTest(again))
	}
	for _, c := range []struct {
		here, failedIn results
		attempts       int
		want           []test
	}{
		{ours, "", 1, []test{"never ran"}},
		{ours, "", 2, []test{"failed once", "never ran"}},
		{theirs, ours, 1, []test{"failed once", "failed twice"}},
	} {
		if got, err := outstanding(tests, c.here, c.attempts, c.failedIn); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("got %q and %v, want %q", got, err, c.want)
		}
	}
}

func TestADamagedTableIsRefused(t *testing.T) {
	for _, table := range []string{"", tableHeader + "a\tpassed\n", tableHeader + "a\tpassed\tfine\tnot run\tname\t\n"} {
		if restore(table, results(t.TempDir()), results(t.TempDir())) == nil {
			t.Errorf("%q was accepted", table)
		}
	}
}
