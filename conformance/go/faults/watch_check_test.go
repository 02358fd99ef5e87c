// Judges what a watcher saw by what the other clients wrote and read.

package faults

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

type event struct {
	kind      string
	namespace string
	key       int
	version
}

// stretch is a list and all events after it, over any number of connections, up to a 410 or the end of the run.
type stretch struct {
	start   int64
	objects map[string]contents
	events  []event
}

// change is a write that was acknowledged or unanswered, told by the event that it causes.
type change struct {
	kind      string
	namespace string
	key       int
	value     string
	// The revision that it replaces.
	after int64
}

type evidence struct {
	changes map[change]bool
	// Each answer that shows a revision, in their order.
	sightings []operation
}

func (o operation) shownRevision() int64 { return max(o.revision, o.result.revision) }

func gatherEvidence(history []operation) evidence {
	kinds := map[verb]string{create: "ADDED", update: "MODIFIED", remove: "DELETED"}
	known := evidence{changes: map[change]bool{}}
	for _, o := range history {
		if kind, writes := kinds[o.verb]; writes && (o.code == http.StatusOK || o.code == unanswered) {
			known.changes[change{kind, o.namespace, o.key, o.value, o.condition}] = true
		}
		if o.shownRevision() > 0 {
			known.sightings = append(known.sightings, o)
		}
	}
	slices.SortFunc(known.sightings, func(a, b operation) int { return cmp.Compare(a.shownRevision(), b.shownRevision()) })
	return known
}

// checkWatch replays the events. Each must be a client's write on top of the state so far, and at each revision that
// a client was shown, the replay must hold what that client saw.
func (known evidence) checkWatch(watched stretch) error {
	position, mirror, sightings := watched.start, map[string]contents{}, known.sightings
	maps.Copy(mirror, watched.objects)
	compareUpTo := func(revision int64) error {
		for ; len(sightings) > 0 && sightings[0].shownRevision() <= revision; sightings = sightings[1:] {
			o := sightings[0]
			held := mirror[o.namespace]
			agrees := o.verb == list && held == o.items || o.verb != list && held[o.key] == o.result
			if !agrees && o.shownRevision() >= watched.start {
				return fmt.Errorf("incomplete: the watcher holds %v, against %v", held, o)
			}
		}
		return nil
	}
	for _, e := range watched.events {
		if e.revision < position || e.revision == position && e.kind != "BOOKMARK" {
			return fmt.Errorf("repeated or out of order: %v comes after %d", e, position)
		}
		position = e.revision
		if err := compareUpTo(position - 1); err != nil {
			return err
		}
		if e.kind == "BOOKMARK" {
			continue
		}
		held := mirror[e.namespace]
		before, after := held[e.key], e.version
		if e.kind == "DELETED" {
			after = version{}
		}
		written := known.changes[change{e.kind, e.namespace, e.key, after.value, before.revision}]
		if !written || e.kind == "DELETED" && e.value != before.value {
			return fmt.Errorf("no write leads from %v to %v", before, e)
		}
		held[e.key] = after
		mirror[e.namespace] = held
	}
	return compareUpTo(position)
}
