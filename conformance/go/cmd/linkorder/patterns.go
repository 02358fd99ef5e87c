package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// slack is how many bytes of other functions one pattern may bring along, for being shorter.
const slack = 400

type function struct {
	name string
	// What the name of its own section has before that.
	section       string
	address, size uint64
}

// The groups, in the order in which they are linked.
const (
	startOnly = iota
	both
	busyOnly
	unused
)

// Rust ends a name with a hash, which changes with the compiler and with every dependency, or with a serial number.
var hash = regexp.MustCompile(`(17h)[0-9a-f]{16}E.*$|\.[0-9]+$`)

// serial is the part of that which any change of the source may move.
var serial = regexp.MustCompile(`(17h[0-9a-f]{16}E).*$|\.[0-9]+$`)

// Waiting for a lock happens by chance, and hardly ever under the profiler, which runs one thread at a time.
var byChance = regexp.MustCompile(`^_ZN1[16]parking_lot|^_R.*3std3sys4sync`)

// family is the functions whose names differ only in the ending that is left out.
type family struct {
	stem        string
	size        uint64
	start, busy bool
}

func (f family) group() int {
	switch {
	case f.start && f.busy:
		return both
	case f.start:
		return startOnly
	case f.busy:
		return busyOnly
	}
	return unused
}

// families are sorted by stem. A function may have several names, of which a profile has one.
func families(functions []function, ending *regexp.Regexp, start, busy map[string]bool) []family {
	startAt, busyAt := map[uint64]bool{}, map[uint64]bool{}
	for _, one := range functions {
		startAt[one.address] = startAt[one.address] || start[one.name] || byChance.MatchString(one.name)
		busyAt[one.address] = busyAt[one.address] || busy[one.name]
	}
	byStem := map[string]family{}
	for _, one := range functions {
		stem := one.section + ending.ReplaceAllString(one.name, "$1")
		known := byStem[stem]
		byStem[stem] = family{stem, known.size + one.size, known.start || startAt[one.address], known.busy || busyAt[one.address]}
	}
	return slices.SortedFunc(maps.Values(byStem), func(a, b family) int { return strings.Compare(a.stem, b.stem) })
}

// arrange gives the prefixes of the names in each group.
func arrange(functions []function, ending *regexp.Regexp, start, busy map[string]bool) (groups [unused][]string) {
	all := families(functions, ending, start, busy)
	for group := range groups {
		groups[group] = cover(all, 0, group)
	}
	return groups
}

// cover finds prefixes for the members of a group among families whose stems agree in the first `shared` bytes.
func cover(alike []family, shared, group int) (prefixes []string) {
	var wanted, others uint64
	for _, one := range alike {
		switch one.group() {
		case group:
			wanted += one.size
		case unused:
			others += one.size
		default:
			// The first pattern that matches decides, so none may take from another group.
			others += slack + 1
		}
	}
	if wanted == 0 {
		return nil
	}
	if first := alike[0]; others <= slack || (len(first.stem) == shared && first.group() == group) {
		return []string{first.stem[:shared]}
	}
	for len(alike) > 0 {
		count := 1
		if len(alike[0].stem) > shared {
			for count < len(alike) && alike[count].stem[shared] == alike[0].stem[shared] {
				count++
			}
			prefixes = append(prefixes, cover(alike[:count], shared+1, group)...)
		}
		alike = alike[count:]
	}
	return prefixes
}
