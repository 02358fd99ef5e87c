// Package controllers tests `coracle serve --control-plane` from outside, with the stock controllers as the reference.
//
//	CORACLE_BIN=$PWD/target/debug/coracle scripts/with go kubernetes etcd -- go -C conformance/go test ./controllers
//
// A scenario runs on two sides: "built-in" is coracle with its own controllers, and "stock" is coracle beside
// kube-controller-manager. Each side has to meet the scenario's expectations, and both have to end in the same state.
// The tests play the scheduler and the kubelets.
//
//	CORACLE_SIDES  The sides, stock,built-in by default. stock,stock shows whether a scenario always ends alike.
//	               With stock alone, the random histories run on the stock controllers, which tests their checks.
//	CORACLE_SEED   The seed of the first random history.
//	-long          More and longer random histories, and the scenarios that wait a minute or more.
//	               Give it -timeout=0.
//	-states        Log the end state of each scenario.
package controllers
