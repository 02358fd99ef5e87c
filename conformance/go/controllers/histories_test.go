// Random histories of edits, pod failures, node losses and kills. invariants_test.go has what they must uphold.

package controllers

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	calmReplicas, fixedReplicas = 4, 3
	completions, parallelism    = 6, 2
	// safeNode is never lost. It has the Deployment "calm", whose pods only a rollout can make unavailable.
	safeNode = "node-0"
)

type history struct {
	*scene
	random *rand.Rand
	// What the workloads were last told, by their references.
	images map[string]string
	sizes  map[string]int
	nodes  []string
	lost   string
}

func TestRandomHistories(t *testing.T) {
	t.Parallel()
	count, steps := 2, 40
	if *long {
		count, steps = 20, 150
	}
	first := must(strconv.ParseUint(cmp.Or(os.Getenv("CORACLE_SEED"), fmt.Sprint(rand.Uint32())), 10, 64))
	for seed := first; seed < first+uint64(count); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			takeTurn(t)
			c := clusterOf(t, watchfulSetup("--node-eviction-rate=10", "--allocate-node-cidrs", "--cluster-cidr=10.244.0.0/16"))
			check(t, c.start(sides[len(sides)-1]))
			h := &history{scene: newScene(t, t, c), random: rand.New(rand.NewPCG(seed, 0))}
			changes := h.record("Pod", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "EndpointSlice", "Endpoints", "PodDisruptionBudget", "Node")
			h.begin()
			for range steps {
				h.step()
				time.Sleep(time.Duration(h.random.IntN(150)) * time.Millisecond)
			}
			h.converge()
			changes.awaitSilence()
			h.expectInvariants(changes)
		})
	}
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func (h *history) addNode() {
	h.nodes = append(h.nodes, fmt.Sprint("node-", len(h.nodes)))
	check(h.t, h.kubelet.addNode(h.nodes[len(h.nodes)-1], "a"))
}

func (h *history) begin() {
	h.kubelet.spread()
	for range 3 {
		h.addNode()
	}
	check(h.t, h.kubelet.awaitUntainted())
	h.images = map[string]string{"Deployment/calm": "one", "Deployment/wild": "one", "StatefulSet/db": "one", "DaemonSet/agent": "one"}
	h.sizes = map[string]int{"Deployment/wild": 3, "StatefulSet/db": 3}
	evictable := podSpec(impatient)
	h.create("Deployment/calm", workload("calm", "one"), replicas(calmReplicas), rolling("1", "1"), podSpec(`nodeName: `+safeNode))
	h.create("Deployment/wild", workload("wild", "one"), replicas(3), evictable)
	h.create("ReplicaSet/fixed", workload("fixed", "one"), replicas(fixedReplicas), evictable)
	h.create("StatefulSet/db", workload("db", "one"), replicas(3), evictable)
	h.create("DaemonSet/agent", workload("agent", "one"))
	counts := fmt.Sprintf(`spec: {completions: %d, parallelism: %d, backoffLimit: 1000, podReplacementPolicy: Failed}`, completions, parallelism)
	h.create("Job/plain", job("plain", "one"), counts, evictable)
	h.create("Job/indexed", job("indexed", "one"), counts, evictable, indexed)
	h.create("Service/wild", service("wild"))
	h.create("PodDisruptionBudget/wild", budget("wild", "maxUnavailable: 1"))
	h.await("Deployment/calm", rolledOut(calmReplicas))
}

func (h *history) step() {
	switch roll := h.random.IntN(100); {
	case roll < 25:
		target := pick(h.random, "Deployment/calm", "Deployment/wild", "StatefulSet/db", "DaemonSet/agent")
		h.images[target] = pick(h.random, "one", "two", "three")
		h.t.Log(target, "gets the image", h.images[target])
		h.patch(target, image(h.images[target]))
	case roll < 37:
		target := pick(h.random, "Deployment/wild", "StatefulSet/db")
		h.sizes[target] = h.random.IntN(6)
		h.t.Log(target, "is scaled to", h.sizes[target])
		h.patch(target, replicas(h.sizes[target]))
	case roll < 57:
		h.disturb(pick(h.random, "plain", "indexed"), pick(h.random, "exit-0", "exit-0", "exit-1", "deleted"))
	case roll < 79:
		h.disturb(pick(h.random, "wild", "fixed", "db", "agent"), pick(h.random, "exit-1", "deleted"))
	case roll < 89 && h.lost == "":
		h.lost = pick(h.random, h.nodes[1:]...)
		h.t.Log(h.lost, "is lost")
		h.kubelet.setUp(h.lost, false)
		h.reportReady(corev1.ConditionFalse, h.lost)
	case roll < 89:
		h.recoverNode()
	case roll < 93 && len(h.nodes) < 6:
		h.t.Log("a node joins")
		h.addNode()
	case roll >= 93:
		h.t.Log("kill -9")
		check(h.t, h.kill())
		check(h.t, h.start(h.side))
		// The steps that follow are to meet controllers that are at work.
		h.create("ReplicaSet/probe", workload("probe", "one"), replicas(0))
		h.await("ReplicaSet/probe", `status: {observedGeneration: 1}`)
		h.delete("ReplicaSet/probe")
	}
}

func (h *history) recoverNode() {
	if h.lost != "" {
		h.t.Log(h.lost, "is back")
		check(h.t, h.kubelet.revive(h.lost))
		h.lost = ""
	}
}

func (h *history) activePods(app string) (names []string) {
	for _, pod := range h.list("Pod", "app="+app) {
		if isActive(typed[corev1.Pod](pod)) {
			names = append(names, pod.GetName())
		}
	}
	return names
}

// disturb draws one number whatever pods there are, so that a seed always gives the same steps.
func (h *history) disturb(app, fate string) {
	place := h.random.IntN(60)
	if pods := h.activePods(app); len(pods) > 0 {
		h.t.Log(pods[place%len(pods)], "is", fate)
		h.inflict(pods[place%len(pods)], fate)
	}
}

func (h *history) inflict(pod, fate string) {
	var err error
	if fate == "deleted" {
		err = h.tryDelete("Pod/"+pod, "Background")
	} else {
		err = h.tryPatch("Pod/"+pod, inState(fate))
	}
	if !apierrors.IsNotFound(err) {
		check(h.t, err)
	}
}

func (h *history) converge() {
	h.recoverNode()
	for _, name := range []string{"plain", "indexed"} {
		eventually(h.t, func() error {
			for _, pod := range h.activePods(name) {
				h.inflict(pod, "exit-0")
			}
			_, err := h.expect("Job/"+name, complete)
			return err
		})
	}
	h.sizes["Deployment/calm"], h.sizes["DaemonSet/agent"] = calmReplicas, len(h.nodes)
	h.images["ReplicaSet/fixed"], h.sizes["ReplicaSet/fixed"] = "one", fixedReplicas
	for target, want := range h.images {
		_, _, app := h.locate(target)
		eventually(h.t, func() error {
			var got []string
			for _, object := range h.list("Pod", "app="+app) {
				if pod := typed[corev1.Pod](object); isServing(pod) {
					got = append(got, imageOf(object))
				} else if !hasEnded(pod) || pod.DeletionTimestamp != nil {
					got = append(got, fmt.Sprintf("%s is %s on %s, deleted at %v", pod.Name, pod.Status.Phase, pod.Spec.NodeName, pod.DeletionTimestamp))
				}
			}
			if !slices.Equal(got, times(h.sizes[target], want)) {
				return fmt.Errorf("%s has the pods %q, not %d of %s", target, got, h.sizes[target], want)
			}
			return nil
		})
	}
	for _, target := range []string{"Deployment/calm", "Deployment/wild", "StatefulSet/db"} {
		h.await(target, rolledOut(h.sizes[target]))
	}
	h.await("DaemonSet/agent", onNodes(len(h.nodes)))
	h.await("PodDisruptionBudget/wild", fmt.Sprintf(`status: {currentHealthy: %d}`, h.sizes["Deployment/wild"]))
	h.awaitAll("Node", "", times(len(h.nodes), `spec: {taints: [], podCIDR: "~/24$"}`)...)
}
