// What a namespace of Secrets may do if one operation happens at a time, as a model for Porcupine.

package faults

import (
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/anishathalye/porcupine"
)

const keysPerNamespace = 5

type verb string

const (
	create verb = "create"
	get    verb = "get"
	update verb = "update"
	remove verb = "delete"
	list   verb = "list"
	// The model's own last operation. Unanswered writes that come after it have never happened.
	end verb = "end"
)

// version is one state of an object. No two writes have the same value, and an absent object has none.
type version struct {
	value string
	// 0 after an unanswered write, until a read shows it.
	revision int64
}

type contents [keysPerNamespace]version

type operation struct {
	verb      verb
	namespace string
	key       int
	// What a create or an update sends.
	value string
	// The resourceVersion that an update or a delete requires.
	condition int64

	called, returned int64
	// 200 for any success, 404, 409, or unanswered.
	code int
	// The object in the answer to a create, a get or an update.
	result version
	// The answer to a list.
	items    contents
	revision int64
}

const unanswered = 0

func (o operation) String() string {
	if o.verb == list {
		return fmt.Sprintf("list %s: %v at %d", o.namespace, o.items, o.revision)
	}
	return fmt.Sprintf("%s %s/%d %q if %d: %d %v", o.verb, o.namespace, o.key, o.value, o.condition, o.code, o.result)
}

type state struct {
	objects contents
	// The highest revision that a write or a list has shown.
	revision int64
	ended    bool
}

// codeFor gives the answer that an operation on one object must get.
func (s *state) codeFor(o operation) int {
	stored := s.objects[o.key]
	switch {
	case o.verb == create && stored.value != "":
		return http.StatusConflict
	case o.verb != create && stored.value == "":
		return http.StatusNotFound
	case (o.verb == update || o.verb == remove) && stored.revision != o.condition:
		return http.StatusConflict
	}
	return http.StatusOK
}

func (s *state) read(key int, seen version) bool {
	stored := &s.objects[key]
	if stored.value != "" && stored.revision == 0 {
		stored.revision = seen.revision
	}
	return *stored == seen
}

// step applies the operation, and says whether it can come next.
func (s *state) step(o operation) bool {
	switch {
	case o.verb == end || s.ended:
		s.ended = true
		return true
	case o.verb == list:
		for key, seen := range o.items {
			if !s.read(key, seen) || seen.revision > o.revision {
				return false
			}
		}
		before := s.revision
		s.revision = o.revision
		return o.revision >= before
	case o.code == unanswered:
		// One that fails changes nothing, so it may as well wait for the end. That spares the search its every place.
		possible := s.codeFor(o) == http.StatusOK
		s.objects[o.key] = version{value: o.value}
		return possible
	case o.code != s.codeFor(o):
		return false
	case o.code != http.StatusOK:
		return true
	case o.verb == get:
		return s.read(o.key, o.result)
	case o.verb == remove:
		s.objects[o.key] = version{}
		return true
	}
	before := s.revision
	s.objects[o.key], s.revision = o.result, o.result.revision
	return o.result.value == o.value && o.result.revision > before
}

var model = porcupine.Model{
	Init: func() any { return state{} },
	Step: func(before, input, _ any) (bool, any) {
		after := before.(state)
		possible := after.step(input.(operation))
		return possible, after
	},
	DescribeOperation: func(input, _ any) string { return input.(operation).String() },
}

// timeline puts one namespace's operations in Porcupine's form. An unanswered write never returns, so it may take
// effect at any time after its call.
func timeline(history []operation) []porcupine.Operation {
	const last = math.MaxInt64 - 1
	operations := []porcupine.Operation{{Input: operation{verb: end}, Call: last, Return: last}}
	for _, o := range history {
		if o.code == unanswered {
			o.returned = math.MaxInt64
		}
		operations = append(operations, porcupine.Operation{Input: o, Call: o.called, Return: o.returned})
	}
	return operations
}

// checkLinearizable judges each namespace by itself, since the search needs memory by the square of its operations.
func checkLinearizable(history []operation) error {
	byNamespace := map[string][]operation{}
	for _, o := range history {
		byNamespace[o.namespace] = append(byNamespace[o.namespace], o)
	}
	for namespace, part := range byNamespace {
		operations := timeline(part)
		switch porcupine.CheckOperationsTimeout(model, operations, patience) {
		case porcupine.Unknown:
			return fmt.Errorf("Porcupine reaches no verdict on %s", namespace)
		case porcupine.Illegal:
			return fmt.Errorf("%s is not linearizable; the longest order ends with%s", namespace, deadEnd(operations))
		}
	}
	return nil
}

// deadEnd shows where the search came furthest, and the answered operations that it could not place.
func deadEnd(operations []porcupine.Operation) (text string) {
	_, search := porcupine.CheckOperationsVerbose(model, operations, patience)
	var longest []int
	for _, order := range search.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	line := func(o porcupine.Operation) string { return fmt.Sprintf("\n  %d..%d %v", o.Call, o.Return, o.Input) }
	for _, index := range longest[max(0, len(longest)-12):] {
		text += line(operations[index])
	}
	text += "\nand cannot go on with"
	for index, shown := 1, 0; index < len(operations) && shown < 8; index++ {
		if operations[index].Return != math.MaxInt64 && !slices.Contains(longest, index) {
			text += line(operations[index])
			shown++
		}
	}
	return text
}
