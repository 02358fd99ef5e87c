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
	"time"
)

const podsPerSeed = 70

var (
	seeds     = flag.Uint64("seeds", 3, "how many clusters to generate")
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
	c.prepareForPreemption()
	for i := range g.nodes {
		name := fmt.Sprint("node", i)
		c.create("Node", name, g.node(name))
	}
	// With batching, it would not score every pod.
	c.startStock("stock", "--vmodule=schedule_one=10", "--feature-gates=OpportunisticBatching=false")
	placed, ranked, preempting := 0, 0, 0
	for i := range podsPerSeed {
		namespace := g.pick("default", "default", "other")
		metadata, spec := g.pod()
		spec += g.maybe(50, "priorityClassName: p%d", 1+g.IntN(3))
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
			ranked += min(1, len(scores))
			// Start times break the last tie between sets of victims.
			c.patch("Pod", key, fmt.Sprintf("status: {startTime: %q}", time.Unix(int64(i), 0).UTC().Format(time.RFC3339)), "status")
		} else {
			preempting += strings.Count(ours, "found a potential placement")
			// It might be placed at any later moment.
			c.remove("Pod", key)
		}
	}
	c.Logf("on %d nodes, %d pods were placed, %d of them by their scores, and %d would preempt", g.nodes, placed, ranked, preempting)
	if ranked == 0 || placed == podsPerSeed {
		c.Error("the generated pods are too alike to show anything")
	}
}

// prepareForPreemption lets both schedulers name a node and count its victims, but keeps them from marking one, which
// comes before deleting it.
func (c *cluster) prepareForPreemption() {
	for priority := 1; priority <= 3; priority++ {
		c.create("PriorityClass", fmt.Sprint("p", priority), fmt.Sprint("value: ", priority))
	}
	c.create("PodDisruptionBudget", "db", "spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}")
	c.create("PodDisruptionBudget", "web", "spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}")
	c.patch("PodDisruptionBudget", "web", "status: {disruptionsAllowed: 1}", "status")
	c.create("ValidatingAdmissionPolicy", "immune", `spec: {
		validations: [{expression: "!object.status.?conditions.orValue([]).exists(c, c.type == 'DisruptionTarget')"}],
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}]}}`)
	c.create("ValidatingAdmissionPolicyBinding", "immune", "spec: {policyName: immune, validationActions: [Deny]}")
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
