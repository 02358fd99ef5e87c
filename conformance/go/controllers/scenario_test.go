// Runs a scenario on each side, and compares how they end.

package controllers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A scene is a namespace of a test's own, on one side.
type scene struct {
	*cluster
	t         *testing.T
	namespace string
	// The side on which the scene began. The cluster's changes with each restart.
	home side
	// The objects outside the namespace that belong to the end state.
	outside []string
	// What races in this scenario, as patterns for lines of the end state.
	unsettled []*regexp.Regexp
	// The test whose end stops the scene's mocks. It outlasts the comparison.
	owner *testing.T
}

var sharedSetup = setup{auditPolicy: auditPolicy, controllerFlags: []string{"--cluster-signing-duration=48h", "--max-endpoints-per-slice=3"}}

// shared has a cluster for each of the sides, which the first scenario to need it starts.
var shared struct {
	sync.Mutex
	starts   map[int]func() (*cluster, error)
	clusters []*cluster
}

func sharedCluster(place int) (*cluster, error) {
	shared.Lock()
	if shared.starts == nil {
		shared.starts = map[int]func() (*cluster, error){}
	}
	if shared.starts[place] == nil {
		c := newCluster(sharedSetup)
		shared.clusters = append(shared.clusters, c)
		shared.starts[place] = sync.OnceValues(func() (*cluster, error) {
			if err := c.start(sides[place]); err != nil {
				return nil, err
			}
			return c, errors.Join(c.kubelet.addNode("node-a", "a"), c.kubelet.addNode("node-b", "b"), c.kubelet.awaitUntainted())
		})
	}
	start := shared.starts[place]
	shared.Unlock()
	return start()
}

func closeSharedClusters() (err error) {
	for _, c := range shared.clusters {
		err = errors.Join(err, c.close())
	}
	return err
}

// scenario runs on the shared clusters. They have node-a in zone a and node-b in zone b, which it must leave as they are.
func scenario(t *testing.T, play func(*scene)) {
	onEachSide(t, sharedCluster, play)
}

// ownClusters bounds how many tests have clusters of their own at once, since starting those takes the most CPU.
var ownClusters = make(chan struct{}, 6)

func takeTurn(t *testing.T) {
	ownClusters <- struct{}{}
	t.Cleanup(func() { <-ownClusters })
}

// isolatedScenario runs on new clusters without nodes.
func isolatedScenario(t *testing.T, how setup, play func(*scene)) {
	turn := sync.OnceFunc(func() { takeTurn(t) })
	onEachSide(t, func(place int) (*cluster, error) {
		turn()
		c := clusterOf(t, how)
		return c, c.start(sides[place])
	}, play)
}

func clusterOf(t *testing.T, how setup) *cluster {
	c := newCluster(how)
	t.Cleanup(func() {
		if err := c.close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// builtInOnly begins a test that has no counterpart on the stock side.
func builtInOnly(t *testing.T) {
	if !slices.Contains(sides, builtIn) {
		t.Skip("CORACLE_SIDES leaves out built-in")
	}
	t.Parallel()
	takeTurn(t)
}

// soleScene starts a cluster with one node, for a test that compares nothing.
func soleScene(t *testing.T, who side, how setup) *scene {
	c := clusterOf(t, how)
	check(t, c.start(who))
	s := newScene(t, t, c)
	s.addNodes("a", "node-a")
	return s
}

func newScene(owner, t *testing.T, c *cluster) *scene {
	name := strings.ToLower(regexp.MustCompile(`^Test|\W`).ReplaceAllString(owner.Name(), ""))
	s := &scene{cluster: c, t: t, owner: owner, home: c.side, namespace: fmt.Sprintf("%.44s", name)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs have:\n%s", c.logged(s.namespace))
		}
	})
	s.create("Namespace/$NS")
	s.outside = nil
	s.await("ServiceAccount/default")
	return s
}

// hurry restarts the stock controllers, some of which only look at the start and then at long intervals.
func (s *scene) hurry() {
	s.t.Helper()
	if s.side == stock {
		s.stopManager()
		check(s.t, s.startManager("--leader-elect=false"))
	}
}

// nudge makes a stock controller look at an object that it would leave until its next resync or retry.
func (s *scene) nudge(reference string) {
	s.t.Helper()
	if s.side == stock {
		s.patch(reference, fmt.Sprintf(`metadata: {labels: {nudged: "%d"}}`, time.Now().UnixNano()))
	}
	s.ignore(`\.labels\.nudged`)
}

func onEachSide(t *testing.T, clusterAt func(place int) (*cluster, error), play func(*scene)) {
	t.Parallel()
	scenes := make([]*scene, len(sides))
	var plays sync.WaitGroup
	for place, who := range sides {
		plays.Go(func() {
			t.Run(string(who), func(sub *testing.T) {
				c, err := clusterAt(place)
				check(sub, err)
				scenes[place] = newScene(t, sub, c)
				play(scenes[place])
			})
		})
	}
	plays.Wait()
	// A side is nil if -run has left it out.
	if scenes = slices.DeleteFunc(scenes, func(s *scene) bool { return s == nil }); !t.Failed() && len(scenes) > 0 {
		compare(t, scenes)
	}
}

// compare passes once the sides are equal, and have stayed so for a second.
func compare(t *testing.T, scenes []*scene) {
	var agreed []string
	var since time.Time
	var difference error
	err := poll(patience, func() error {
		first, err := scenes[0].describe()
		if err != nil {
			return err
		}
		for _, other := range scenes[1:] {
			state, err := other.describe()
			if err != nil {
				return err
			}
			if !slices.Equal(first, state) {
				since = time.Time{}
				difference = fmt.Errorf("the sides end differently:\n%s%s", surplus(scenes[0].home, first, state), surplus(other.home, state, first))
				return difference
			}
		}
		if since.IsZero() || !slices.Equal(first, agreed) {
			agreed, since = first, time.Now()
		}
		if time.Since(since) < time.Second {
			time.Sleep(time.Second)
			return errors.Join(errors.New("the state does not come to rest"), difference)
		}
		return nil
	})
	if err != nil {
		for _, s := range scenes {
			t.Logf("the logs of %s have:\n%s", s.home, s.logged(s.namespace))
		}
		t.Fatal(err)
	}
	if *logStates {
		t.Log("\n" + strings.Join(agreed, "\n"))
	}
}

// surplus gives the lines that one state has more often than the other.
func surplus(who side, state, other []string) string {
	counts := map[string]int{}
	for _, line := range other {
		counts[line]++
	}
	var text strings.Builder
	for _, line := range state {
		if counts[line]--; counts[line] < 0 && text.Len() < 6000 {
			fmt.Fprintf(&text, "only %-8s %s\n", who, line)
		}
	}
	return text.String()
}
