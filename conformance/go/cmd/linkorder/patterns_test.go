package main

import (
	"reflect"
	"testing"
)

func TestEachGroupGetsTheShortestPrefixesThatLeaveTheRestOut(t *testing.T) {
	var functions []function
	for index, name := range []string{
		"open_log", "open_table", "opaque", "poll17h0123456789abcdefE", "poll17hfedcba9876543210E", "poll_all", "get", "getter",
	} {
		functions = append(functions, function{name: name, address: uint64(index), size: 1000})
	}
	start := map[string]bool{"open_log": true, "open_table": true, "poll17h0123456789abcdefE": true}
	busy := map[string]bool{"poll17hfedcba9876543210E": true, "getter": true}
	want := [unused][]string{startOnly: {"ope"}, both: {"poll1"}, busyOnly: {"gett"}}
	if got := arrange(functions, hash, start, busy); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	want = [unused][]string{startOnly: {"ope", "poll17h0"}, busyOnly: {"gett", "poll17hf"}}
	if got := arrange(functions, serial, start, busy); !reflect.DeepEqual(got, want) {
		t.Errorf("by their hashes: got %q, want %q", got, want)
	}
}
