package main

import "errors"

// unsettled leaves out the tests that have passed here, and those that failed there for a known lack of simulated nodes.
func unsettled(tests []test, here, there results) ([]test, error) {
	return choose(tests, here, there, func(t test, ours, theirs *result) bool {
		return (ours == nil || !ours.Passed) && (theirs == nil || theirs.Passed || simulatedLacks.cause(t, theirs.Failure) == "")
	})
}

// outstanding leaves out the tests that have passed here or have had their one or two attempts. If failedIn names
// results, it takes only the failures among those.
func outstanding(tests []test, here results, attempts int, failedIn results) ([]test, error) {
	return choose(tests, here, failedIn, func(_ test, ours, theirs *result) bool {
		return (ours == nil || attempts > 1 && !ours.Passed && !ours.Retried) && (failedIn == "" || theirs != nil && !theirs.Passed)
	})
}

func choose(tests []test, here, there results, wanted func(t test, ours, theirs *result) bool) ([]test, error) {
	var chosen []test
	for _, t := range tests {
		ours, ourErr := here.read(t)
		theirs, theirErr := there.read(t)
		if err := errors.Join(ourErr, theirErr); err != nil {
			return nil, err
		}
		if wanted(t, ours, theirs) {
			chosen = append(chosen, t)
		}
	}
	return chosen, nil
}
