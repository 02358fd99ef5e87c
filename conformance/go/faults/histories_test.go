// Histories of concurrent clients under kills and compaction, on one server and on replicas.

package faults

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestHistoriesAreLinearizableAcrossKills(t *testing.T) {
	shareIfShort(t)
	const compaction = 100 * time.Millisecond
	s := launch(t, "--etcd-compaction-interval", compaction.String())
	trial{servers: []*server{s}, compaction: compaction, shortRounds: 2, fault: func(int, func()) {
		s.kill()
		s.serve()
	}}.run(t)
}

func TestReplicasAreLinearizableAcrossKills(t *testing.T) {
	shareIfShort(t)
	const compaction = 500 * time.Millisecond
	members, random := launchEtcd(t, 3), newRandom(1000)
	flags := []string{"--etcd-compaction-interval", compaction.String(), "--etcd-servers", members.urls()}
	replicas := []*server{launch(t, flags...), newServer(t, flags...)}
	keys := filepath.Join(replicas[1].directory, "pki")
	check(t, os.MkdirAll(keys, 0o700))
	check(t, os.CopyFS(keys, os.DirFS(filepath.Join(replicas[0].directory, "pki"))))
	replicas[1].serve()
	trial{servers: replicas, compaction: compaction, shortRounds: 1, fault: func(round int, awaitWrites func()) {
		replica, member := pick(random, replicas), pick(random, members)
		if round%2 == 0 {
			member = members.leader(t)
		}
		member.kill()
		replica.kill()
		awaitWrites()
		member.start()
		replica.serve()
		members.awaitHealth(t)
	}}.run(t)
}

type trial struct {
	servers     []*server
	compaction  time.Duration
	shortRounds int
	// Kills something and brings it back. awaitWrites returns once the clients have made headway.
	fault func(round int, awaitWrites func())
}

// run gives each round a namespace, and a fault in its middle.
func (r trial) run(t *testing.T) {
	const clients = 8
	load, random, own := &workload{t: t, began: time.Now()}, newRandom(1001), newCaller(r.servers, 1002)
	var namespaces []string
	nextNamespace := func() string {
		name := fmt.Sprintf("round-%d", len(namespaces))
		await(t, "a namespace", func() bool {
			err := r.servers[0].admin.do(t.Context(), http.MethodPost, "/api/v1/namespaces", object{Metadata: metadata{Name: name}}, nil)
			return err == nil || codeOf(err) == http.StatusConflict
		})
		namespaces = append(namespaces, name)
		load.namespace.Store(&name)
		return name
	}
	first := load.insist(own, operation{verb: list, namespace: nextNamespace()}).revision

	watching, working := newCrew(t), newCrew(t)
	watchers := []*watcher{{}, {}, {attention: 20}, {attention: 20}, {attention: 50, nap: 3 * r.compaction}}
	for i, w := range watchers {
		w.caller = newCaller(r.servers, clients+i)
		watching.run(func(ctx context.Context) { w.run(ctx, t) })
	}
	for i := range clients {
		working.run(func(ctx context.Context) { load.work(ctx, newCaller(r.servers, i), i) })
	}
	awaitWrites := func() { load.awaitWrites(30 + random.IntN(60)) }
	rounds := 0
	for ; rounds < r.shortRounds || *long && time.Since(load.began) < cmp.Or(*duration, time.Minute); rounds++ {
		// Each kill finds a store that was compacted since the last one.
		await(t, "a compaction", func() bool { return r.servers[0].admin.hasCompacted(t.Context(), first, false) })
		awaitWrites()
		r.fault(rounds, awaitWrites)
		awaitWrites()
		first = load.insist(own, operation{verb: list, namespace: nextNamespace()}).revision
	}
	working.stop()

	// The last lists show any write that a later kill has lost. The watchers then have to pass them.
	for _, namespace := range namespaces {
		load.insist(own, operation{verb: list, namespace: namespace})
	}
	marker := operation{verb: create, namespace: nextNamespace(), value: "last"}
	load.insist(own, marker)
	last := load.insist(own, operation{verb: get, namespace: marker.namespace}).result.revision
	for _, w := range watchers {
		await(t, "a watcher to reach the last write", func() bool { return w.position.Load() >= last })
	}
	watching.stop()
	t.Logf("%d rounds in %v with seed %d", rounds, time.Since(load.began).Round(time.Second), seed)
	judge(t, load, watchers)
}

func judge(t *testing.T, load *workload, watchers []*watcher) {
	if err := checkLinearizable(load.history); err != nil {
		t.Error(err)
	}
	known, values := gatherEvidence(load.history), map[string]bool{}
	var events, resumptions, relists int
	for i, w := range watchers {
		resumptions += w.resumptions
		relists += len(w.stretches) - 1
		for _, watched := range w.stretches {
			if err := known.checkWatch(watched); err != nil {
				t.Errorf("watcher %d, from %d: %v", i, watched.start, err)
			}
			for _, e := range watched.events {
				if e.kind != "BOOKMARK" {
					values[e.value] = true
					events++
				}
			}
		}
	}
	var open, landed int
	for _, o := range load.history {
		if o.code == unanswered {
			open++
			if values[o.value] {
				landed++
			}
		}
	}
	t.Logf("%d operations: %d acknowledged writes, and %d unanswered ones of which at least %d took effect",
		len(load.history), load.acknowledged.Load(), open, landed)
	t.Logf("%d watch events, %d resumptions, %d lists after a 410", events, resumptions, relists)
	if events == 0 || resumptions == 0 || *long && open == 0 {
		t.Error("the run shows too little")
	}
}
