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

// judge takes nil for a server on which the test has not run. A pass on coracle counts only beside one on the
// reference, as the rig is otherwise no fair test of either.
func judge(t test, coracle, reference *result) (_ verdict, why string) {
	switch {
	case reference != nil && !reference.Passed:
		return cannotRun, cmp.Or(cause(t, reference.Failure), "on the reference: "+reference.Failure)
	case reference == nil || coracle == nil:
		return notRun, ""
	case coracle.Passed:
		return passed, ""
	default:
		return failed, coracle.Failure
	}
}

func word(r *result) string {
	switch {
	case r == nil:
		return "not run"
	case r.Passed && r.Retried:
		return "passed on retry"
	case r.Passed:
		return "passed"
	default:
		return "failed"
	}
}
