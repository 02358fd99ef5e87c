package main

import "cmp"

// A verdict is what a test says about coracle, given what it did on the reference in the same rig.
type verdict string

const (
	passed    verdict = "passed"
	failed    verdict = "failed"
	cannotRun verdict = "cannot run"
	notRun    verdict = "not run"
)

// A row has nil for a server on which the test has not run.
type row struct {
	test               test
	coracle, reference *result
	verdict            verdict
	why                string
}

// judge excuses a failure on coracle only by one on the reference.
func judge(t test, coracle, reference *result, rig lacks) row {
	r := row{test: t, coracle: coracle, reference: reference}
	switch {
	case coracle != nil && coracle.Passed:
		r.verdict = passed
	case reference != nil && !reference.Passed:
		r.verdict, r.why = cannotRun, cmp.Or(rig.cause(t, reference.Failure), onReference+reference.Failure)
	case coracle == nil:
		r.verdict = notRun
	default:
		r.verdict, r.why = failed, coracle.Failure
	}
	return r
}

const onReference = "on the reference: "

func word(r *result) string {
	switch {
	case r == nil:
		return "not run"
	case r.Passed && r.Retried:
		return "passed on retry"
	case r.Passed:
		return "passed"
	case r.Retried:
		return "failed twice"
	default:
		return "failed"
	}
}
