// Package faults checks coracle under kills, overload, churn and damaged input. Each test has a long form for -long.
// They need Linux, start their own servers on loopback, and take etcd from PATH.
//
//	CORACLE_BIN  the coracle binary
//	CORACLE_SEED another seed than 1. It fixes what the clients choose, but not how they interleave.
package faults
