package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The cluster is too small, and the build too slow, for the verdicts to mean anything.
func TestATinyClusterDoesItsWorkAndGivesEveryFigure(t *testing.T) {
	t.Parallel()
	for side, program := range map[string]string{coracle: os.Getenv("CORACLE_BIN"), reference: "../../../scripts/reference-server"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			saved := filepath.Join(directory, "results.json")
			code, printed := run(t, append(strings.Fields("-phases cluster -rounds 1 -nodes 2 -deployments 2 -replicas 2 -growth 2 -binding-nodes 5 -idle 10ms"),
				"-servers", side, "-"+side, program, "-dir", directory, "-json", saved)...)
			if code > 1 {
				t.Fatal(printed)
			}
			r, err := newResults(&options{from: saved})
			check(t, err)
			wanted := map[string][]figure{clusterColumn(side): clusterFigures}
			if side == coracle {
				wanted[grownCluster] = rolloutTargets
				wanted[clusterColumn(side)] = slices.Concat(clusterFigures, []figure{{key: "silent-revisions"}, {key: "silent-written"}})
			}
			for column, figures := range wanted {
				for _, f := range figures {
					if samples := r.Samples[column][f.key]; len(samples) != 1 {
						t.Errorf("%s has %v for %s", column, samples, f.key)
					}
				}
			}
		})
	}
}

func TestClusterVerdicts(t *testing.T) {
	own, stock := clusterColumn(coracle), clusterColumn(reference)
	for name, c := range map[string]struct {
		samples samples
		verdict string
	}{
		"at the target":       {samples{own: {"idle-memory": {30}}, stock: {"idle-memory": {450}}}, "met"},
		"at the aim":          {samples{own: {"idle-memory": {18}}, stock: {"idle-memory": {450}}}, "met, and the aim"},
		"too much memory":     {samples{own: {"idle-memory": {45}}, stock: {"idle-memory": {450}}}, "MISSED: 50% over"},
		"fast enough":         {samples{own: {"plain-rate": {400}}, stock: {"plain-rate": {100}}}, "met"},
		"too slow":            {samples{own: {"plain-rate": {300}}, stock: {"plain-rate": {100}}}, "MISSED: 25% under"},
		"one side alone":      {samples{own: {"plain-rate": {300}}}, ""},
		"dearer when larger":  {samples{own: {"roll-cpu": {2}}, grownCluster: {"roll-cpu": {6}}}, "MISSED: 100% over"},
		"a write while quiet": {samples{own: {"silent-revisions": {1}}}, "MISSED"},
	} {
		r := judge(&results{Samples: c.samples})
		var verdicts string
		for _, table := range r.clusterTables {
			for _, row := range table.rows {
				verdicts += row[len(row)-1]
			}
		}
		if verdicts != c.verdict || r.isMet() == strings.HasPrefix(c.verdict, "MISSED") {
			t.Errorf("%s: got %q and %d misses, want %q", name, verdicts, r.misses, c.verdict)
		}
	}
}

func TestPublishingTheClusterLeavesTheOtherResults(t *testing.T) {
	directory := t.TempDir()
	page, saved := filepath.Join(directory, "page.md"), filepath.Join(directory, "results.json")
	kept := mainSection.begin() + "kept\n" + mainSection.end() + clusterSection.begin()
	check(t, os.WriteFile(page, []byte(kept+"stale\n"+clusterSection.end()), 0o644))
	r := results{Samples: samples{clusterColumn(coracle): {"first-pod": {100}}, clusterColumn(reference): {"first-pod": {3000}}}}
	check(t, r.save(saved))
	code, printed := run(t, "-from", saved, "-publish", page)
	text, err := os.ReadFile(page)
	check(t, err)
	written, row := string(text), "| First start to a ready pod | 100 ms | 3000 ms | 30.0x | 20x | 50x | met |\n"
	if code != 0 || !strings.HasPrefix(written, kept) || !strings.Contains(written, row) || strings.Contains(written, "stale") {
		t.Errorf("exit code %d after\n%s\nand the page is\n%s", code, printed, written)
	}
	if _, err := os.Stat(filepath.Join(directory, "page.svg")); err == nil {
		t.Error("the chart was written")
	}
}

func TestOnlyACompleteRolloutPasses(t *testing.T) {
	for name, spoil := range map[string]func(*outcome){
		"":                    func(*outcome) {},
		"no Deployment":       func(o *outcome) { o.deployments.Items = nil },
		"an old status":       func(o *outcome) { o.deployments.Items[0].Generation++ },
		"an old pod":          func(o *outcome) { o.deployments.Items[0].Status.Replicas++ },
		"no slice":            func(o *outcome) { o.slices.Items = nil },
		"an unready endpoint": func(o *outcome) { o.slices.Items[0].Endpoints[0].Conditions.Ready = ptr.To(false) },
		"an old address":      func(o *outcome) { o.endpoints.Items[0].Subsets[0].Addresses[0].IP = "10.128.0.9" },
	} {
		const address = "10.128.0.1"
		var o outcome
		o.deployments.Items = []apps.Deployment{{
			ObjectMeta: meta.ObjectMeta{Name: "web"}, Status: apps.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1},
		}}
		o.slices.Items = []discovery.EndpointSlice{{
			ObjectMeta: meta.ObjectMeta{Labels: map[string]string{discovery.LabelServiceName: "web"}},
			Endpoints:  []discovery.Endpoint{{Addresses: []string{address}, Conditions: discovery.EndpointConditions{Ready: ptr.To(true)}}},
		}}
		o.endpoints.Items = []core.Endpoints{{
			ObjectMeta: meta.ObjectMeta{Name: "web"}, Subsets: []core.EndpointSubset{{Addresses: []core.EndpointAddress{{IP: address}}}},
		}}
		spoil(&o)
		if err := o.check(1, 1, map[string][]string{"web": {address}}); (err == nil) != (name == "") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestOnlyPlacementsThatKeepTheConstraintsPass(t *testing.T) {
	for name, c := range map[string]struct {
		nodes            []int
		isSpread, passes bool
	}{
		"spread":              {[]int{0, 1, 2, 3, 4}, true, true},
		"plain, on one node":  {[]int{0, 0}, false, true},
		"sharing a node":      {[]int{0, 1, 2, 3, 0}, true, false},
		"a zone left out":     {[]int{0, 1, 2, 4}, true, false},
		"on an unknown node":  {[]int{8}, false, false},
		"on an overfull node": {make([]int, nodeCapacity+1), false, false},
	} {
		placed := placements{}
		for _, node := range c.nodes {
			placed["web"] = append(placed["web"], nodeName(node))
		}
		if err := placed.check(8, c.isSpread); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
