// Offers each generated pod to both schedulers, on one cluster.

package scheduling

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const podsPerSeed = 70

var (
	seeds     = flag.Uint64("seeds", 4, "how many clusters to generate")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first")
)

func TestBothSchedulersAgreeOnGeneratedClusters(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			// Without the node controller, which would taint these nodes.
			compare(newCluster(t, untainted, "--controllers=scheduler"), generator{random, 3 + random.IntN(10)})
		})
	}
}

func compare(c *cluster, g generator) {
	c.create("Namespace", "other", "metadata: {labels: {team: blue}}")
	c.create("Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}")
	c.create("Service", "v1", "spec: {selector: {version: v1}, ports: [{port: 80}]}")
	for i := range g.nodes {
		name := fmt.Sprint("node", i)
		c.create("Node", name, g.node(name))
	}
	// With batching, it would not score every pod.
	c.startStock("stock", "--vmodule=schedule_one=10", "--feature-gates=OpportunisticBatching=false")
	placed := 0
	for i := range podsPerSeed {
		namespace := g.pick("default", "default", "other")
		metadata, spec := g.pod()
		offer := func(scheduler string) (key, outcome string) {
			key = fmt.Sprintf("%s/%s-%d", namespace, scheduler, i)
			c.create("Pod", key, fmt.Sprintf("metadata: %s, spec: {%s schedulerName: %s}", metadata, spec, scheduler))
			c.eventually(" ", func() string { outcome = c.outcome(key); return outcome })
			return key, outcome
		}
		twin, theirs := offer("stock")
		c.remove("Pod", twin)
		key, ours := offer("default-scheduler")
		scores := c.stockScores(twin)
		if score, isScored := scores[ours]; ours != theirs && (!isScored || score != scores[theirs]) {
			c.Errorf("%s %s {%s}\n ours: %s\nstock: %s\nits scores: %v", key, metadata, spec, ours, theirs, scores)
		}
		if strings.HasPrefix(ours, "on ") {
			placed++
		} else {
			// It might be placed at any later moment.
			c.remove("Pod", key)
		}
	}
	if c.Logf("%d of %d pods were placed on %d nodes", placed, podsPerSeed, g.nodes); placed == 0 || placed == podsPerSeed {
		c.Error("the generated pods are too alike to show anything")
	}
}

// stockScores reads the total of each node from the log. There are none if fewer than two nodes fit.
func (c *cluster) stockScores(key string) map[string]int {
	line := regexp.MustCompile(`final score for pod".* pod="` + key + `" node="(\w+)" score=(\d+)`)
	scores := map[string]int{}
	for _, match := range line.FindAllSubmatch(must(os.ReadFile(c.path("scheduler.log"))), -1) {
		scores["on "+string(match[1])] = must(strconv.Atoi(string(match[2])))
	}
	return scores
}
