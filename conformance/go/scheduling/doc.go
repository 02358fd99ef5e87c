// Package scheduling tests the built-in scheduler and the simulated nodes through client-go.
//
// CORACLE_BIN names the server, and the stock kube-scheduler must be on the PATH. Each scenario runs once with either
// scheduler, so its expectations are those that the stock one meets. The comparison offers the same generated pods to
// both, and checks that ours gives the same message, or picks a node to which the stock one gave its highest score.
//
//	go test ./scheduling
//	go test ./scheduling -run Generated -args -seeds 50 -first-seed 100
package scheduling
