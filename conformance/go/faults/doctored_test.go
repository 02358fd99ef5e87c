// Small histories that show that the checkers can fail.

package faults

import (
	"slices"
	"strings"
	"testing"
)

func created(value string, revision int64) operation {
	return operation{verb: create, value: value, code: 200, result: version{value, revision}}
}

func updated(condition int64, value string, revision int64) operation {
	return operation{verb: update, condition: condition, value: value, code: 200, result: version{value, revision}}
}

func deleted(condition int64) operation {
	return operation{verb: remove, condition: condition, code: 200}
}

func got(value string, revision int64) operation {
	return operation{verb: get, code: 200, result: version{value, revision}}
}

func listed(revision int64, items ...version) operation {
	o := operation{verb: list, code: 200, revision: revision}
	copy(o.items[:], items)
	return o
}

func (o operation) answered(code int) operation {
	o.code, o.result = code, version{}
	return o
}

func (o operation) on(key int) operation {
	o.key = key
	return o
}

// slow makes the operation overlap all that follow.
func (o operation) slow() operation {
	o.returned = 1000
	return o
}

func inTurn(history ...operation) []operation {
	for i := range history {
		history[i].called = int64(2 * i)
		history[i].returned += int64(2*i + 1)
	}
	return history
}

func expectVerdict(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: the verdict is %v, not %q", name, err, want)
	}
}

func TestTheModelRefusesDoctoredHistories(t *testing.T) {
	a, b, absent := created("a", 2), updated(2, "b", 3), got("", 0).answered(404)
	lost := b.answered(unanswered)
	for name, history := range map[string][]operation{
		"each verb":                    inTurn(a, got("a", 2), b, listed(3, version{"b", 3}), deleted(3), absent),
		"each refusal":                 inTurn(b.answered(404), a, a.answered(409), deleted(1).answered(409)),
		"a read during a write":        inTurn(a, b.slow(), got("a", 2), got("b", 3)),
		"an unanswered write, undone":  inTurn(a, lost, got("a", 2), updated(2, "c", 3)),
		"an unanswered write, late":    inTurn(a, lost, got("a", 2), got("b", 3), deleted(3)),
		"an unanswered delete, landed": inTurn(a, deleted(2).answered(unanswered), absent),
	} {
		expectVerdict(t, name, checkLinearizable(history), "")
	}
	for name, history := range map[string][]operation{
		"a lost create":                   inTurn(a, absent),
		"a stale get":                     inTurn(a, b, got("a", 2)),
		"a stale list":                    inTurn(a, b, listed(3, version{"a", 2})),
		"a list with an old revision":     inTurn(a, listed(9, version{"a", 2}), listed(8, version{"a", 2})),
		"a torn list":                     inTurn(listed(3, version{}, version{"b", 3}).slow(), a, created("b", 3).on(1)),
		"a read that goes back":           inTurn(a, b.slow(), got("b", 3), got("a", 2)),
		"two creates":                     inTurn(a.slow(), created("b", 3)),
		"two updates of one version":      inTurn(a, b.slow(), updated(2, "c", 4)),
		"an ignored precondition":         inTurn(a, b, deleted(2)),
		"a conflict without a cause":      inTurn(a, b.answered(409)),
		"a refused write that lands":      inTurn(a, updated(1, "b", 3).answered(409), got("b", 3)),
		"an object back from deletion":    inTurn(a, deleted(2), got("a", 2)),
		"a reused revision":               inTurn(a, created("b", 2).on(1)),
		"an unanswered write, taken back": inTurn(a, lost, got("b", 3), got("a", 2)),
		"an unanswered write, too early":  inTurn(a, got("b", 3), lost),
		"an unanswered write, stale":      inTurn(a, lost, updated(2, "c", 3), got("b", 4)),
		"an unanswered write, twice":      inTurn(a.answered(unanswered), got("a", 2), deleted(2), got("a", 4)),
	} {
		expectVerdict(t, name, checkLinearizable(history), "not linearizable")
	}
}

func TestTheWatchCheckRefusesDoctoredStreams(t *testing.T) {
	known := gatherEvidence(inTurn(
		created("a", 2), created("x", 3).on(1), updated(2, "b", 4).answered(unanswered), updated(4, "c", 5),
		updated(5, "refused", 6).answered(409), deleted(5), listed(7, version{}, version{"x", 3}),
	))
	on := func(kind, value string, revision int64) event {
		return event{kind: kind, version: version{value, revision}}
	}
	a, b, c, gone, mark := on("ADDED", "a", 2), on("MODIFIED", "b", 4), on("MODIFIED", "c", 5), on("DELETED", "c", 6), on("BOOKMARK", "", 7)
	x := event{kind: "ADDED", key: 1, version: version{"x", 3}}
	whole := []event{a, x, b, c, gone, mark}
	for name, test := range map[string]struct {
		events []event
		want   string
	}{
		"the whole stream":           {whole, ""},
		"a repeat":                   {[]event{a, x, x}, "repeated"},
		"a step back":                {[]event{a, x, b, x}, "out of order"},
		"a swap":                     {[]event{x, a}, "incomplete"},
		"a bookmark that runs ahead": {[]event{a, on("BOOKMARK", "", 3)}, "incomplete"},
		"a wrong revision":           {[]event{a, x, b, on("MODIFIED", "c", 6)}, "incomplete"},
		"a wrong type":               {[]event{a, x, on("ADDED", "b", 4)}, "no write"},
		"a refused write":            {[]event{a, x, b, c, on("MODIFIED", "refused", 6)}, "no write"},
		"a delete of an old state":   {[]event{a, x, b, c, on("DELETED", "b", 6)}, "no write"},
	} {
		expectVerdict(t, name, known.checkWatch(stretch{start: 1, events: test.events}), test.want)
	}
	for i, missing := range whole[:len(whole)-1] {
		if known.checkWatch(stretch{start: 1, events: slices.Delete(slices.Clone(whole), i, i+1)}) == nil {
			t.Errorf("the loss of %v goes unnoticed", missing)
		}
	}
	relisted := stretch{start: 3, objects: map[string]contents{"": {{"a", 2}, {"x", 3}}}, events: whole[2:]}
	expectVerdict(t, "a later start", known.checkWatch(relisted), "")
}

func TestGrowthIsToldFromASawtooth(t *testing.T) {
	expectVerdict(t, "a sawtooth", checkLevel([]int{1, 5, 9, 5, 9, 5, 9, 5, 10}, 1), "")
	expectVerdict(t, "a leak", checkLevel([]int{1, 5, 9, 6, 10, 7, 11, 8, 12}, 1), "grows")
}
