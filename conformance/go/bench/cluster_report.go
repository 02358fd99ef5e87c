// The targets and the tables of the phase cluster.

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The unit of the figures that are better when they are larger.
const podsPerSecond = "pods/s"

var rolloutTargets = []figure{
	{"scale-cpu", "CPU per pod, scaling up", "ms", 10, 25},
	{"roll-cpu", "CPU per pod, rolling update", "ms", 10, 25},
}

var clusterFigures = slices.Concat([]figure{
	{"first-pod", "First start to a ready pod", "ms", 20, 50},
	{"idle-memory", "Idle memory, one node", "MiB", 15, 25},
	{"worked-memory", "Memory after the work", "MiB", 18, 30},
}, rolloutTargets, []figure{
	{"idle-cpu", "Idle CPU, one node", "ms/s", 15, 50},
	{"worked-cpu", "Idle CPU after the work", "ms/s", 15, 50},
	{"plain-rate", "Pods bound, plain", podsPerSecond, 4, 0},
	{"spread-rate", "Pods bound, with spread and anti-affinity", podsPerSecond, 4, 0},
	{key: "plain-cpu", title: "CPU per pod created and bound, plain", unit: "ms"},
	{key: "spread-cpu", title: "CPU per pod created and bound, with spread and anti-affinity", unit: "ms"},
	{key: "scale-time", title: "Time to scale up", unit: "ms"},
	{key: "roll-time", title: "Time of the rolling update", unit: "ms"},
})

var silenceCeilings = []ceiling{
	{clusterColumn(coracle), "silent-revisions", "Writes to the store", "revisions", 0},
	{clusterColumn(coracle), "silent-written", "Written to files", "KiB", 0},
}

func (r *report) judgeCluster() table {
	t := table{title: "Against the all-stock control plane", header: []string{"Figure", "coracle", "All stock", "Better by", "Target", "Aim", "Verdict"}}
	own, stock := clusterColumn(coracle), clusterColumn(reference)
	for _, candidate := range clusterFigures {
		for _, f := range r.measured(candidate, own, stock) {
			found := ratio{f, r.quotient(f.key, stock, own)}
			if f.unit == podsPerSecond {
				found.value = r.quotient(f.key, own, stock)
			}
			var must, aim, verdict string
			if f.must > 0 {
				must, verdict = fmt.Sprintf("%gx", f.must), r.verdict(found.isMet(), f.must/found.value)
			}
			if f.unit == podsPerSecond && found.value < f.must {
				verdict = fmt.Sprintf("%s: %.0f%% under", missedVerdict, math.Ceil(100*(1-found.value/f.must)))
			}
			if f.aim > 0 {
				if aim = fmt.Sprintf("%gx", f.aim); found.value >= f.aim {
					verdict += ", and the aim"
				}
			}
			row := []string{
				f.title, summarise(r.Samples[own][f.key], f.unit), summarise(r.Samples[stock][f.key], f.unit), times(found.value), must, aim, verdict,
			}
			t.rows = append(t.rows, row)
			if f.must > 0 {
				t.excerpt = append(t.excerpt, row)
			}
		}
	}
	return t
}

func (r *report) judgeClusterGrowth() table {
	s := r.ClusterSizes
	size := func(scale int) string {
		return fmt.Sprintf("%d pods on %d nodes", scale*s.Deployments*s.Replicas, scale*s.Nodes)
	}
	t := table{title: "coracle in a larger cluster", header: []string{"Figure", size(1), size(r.ClusterGrowth), "Ratio", "Limit", "Verdict"}}
	t.rows = r.compareGrowth(rolloutTargets, clusterColumn(coracle), grownCluster)
	return t
}

func (r *report) clusterMarkdown(figures string) string {
	var text strings.Builder
	s := r.ClusterSizes
	fmt.Fprintf(&text, "\nMeasured on %s, beside Kubernetes %s.\n", r.Machine, strings.TrimPrefix(r.StockVersion, "v"))
	fmt.Fprintf(&text, "The work is %d Deployments of %d pods on %d nodes. For the rates, %d pods are bound on %d nodes.\n",
		s.Deployments, s.Replicas, s.Nodes, boundPerNode*s.BindingNodes, s.BindingNodes)
	text.WriteString("The start is the median, ± the distance of the farthest round. The other figures are of one run.\n")
	r.writeFailures(&text, clusterSection)
	text.WriteString("\n")
	writeTables(&text, r.clusterTables, figures)
	return text.String()
}
