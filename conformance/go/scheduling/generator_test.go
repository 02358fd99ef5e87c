// Makes random nodes and pods, as YAML in flow style.

package scheduling

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	zone      = "topology.kubernetes.io/zone"
	hostname  = "kubernetes.io/hostname"
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

type generator struct {
	*rand.Rand
	nodes int
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// maybe gives an entry of a map or a list, with its comma, this many times in a hundred.
func (g generator) maybe(percent int, format string, arguments ...any) string {
	if g.IntN(100) >= percent {
		return ""
	}
	return fmt.Sprintf(format, arguments...) + ", "
}

func (g generator) app() string      { return g.pick("web", "db", "cache") }
func (g generator) image() string    { return g.pick("one", "two:v1", "registry.test:5000/three") }
func (g generator) topology() string { return g.pick(zone, hostname, "disk") }

func (g generator) node(name string) string {
	labels := hostname + ": " + name + ", " + g.maybe(90, "%s: %s", zone, g.pick("a", "b", "c")) +
		g.maybe(70, "disk: %s", g.pick("fast", "slow")) + g.maybe(70, `rank: "%d"`, g.IntN(5))
	taints := g.maybe(15, "{key: hard, value: %s, effect: NoSchedule}", g.pick("p", "q")) +
		g.maybe(20, "{key: soft, effect: PreferNoSchedule}") + g.maybe(10, "{key: softer, effect: PreferNoSchedule}")
	capacity := fmt.Sprintf("cpu: %d, memory: %dGi, ephemeral-storage: 10Gi, pods: %d, ", 2+g.IntN(10), 2+g.IntN(20), 5+g.IntN(15)) +
		g.maybe(40, "test.io/gpu: %d", g.IntN(4))
	images := g.maybe(40, `{names: ["one:latest"], sizeBytes: 900000000}`) + g.maybe(40, `{names: ["two:v1"], sizeBytes: 400000000}`) +
		g.maybe(20, `{names: ["registry.test:5000/three:latest"], sizeBytes: 3000000000}`)
	return fmt.Sprintf("metadata: {labels: {%s}}, spec: {taints: [%s], %s}, status: {capacity: {%s}, images: [%s]}",
		labels, taints, g.maybe(8, "unschedulable: true"), capacity, images)
}

func (g generator) container(name, more string) string {
	requests := g.maybe(70, "cpu: %dm", 50*g.IntN(30)) + g.maybe(70, "memory: %dMi", 64*g.IntN(40)) +
		g.maybe(10, "ephemeral-storage: %dGi", g.IntN(8))
	port := g.maybe(8, "{containerPort: 80, hostPort: %d, protocol: %s, hostIP: %s}",
		80+len(name), g.pick("TCP", "TCP", "UDP"), g.pick("0.0.0.0", "10.0.0.1", "10.0.0.2"))
	return fmt.Sprintf("{name: %s, image: %q, ports: [%s], resources: {requests: {%s}, limits: {%s}}, %s}",
		name, g.image(), port, requests, g.maybe(5, "test.io/gpu: 1"), more)
}

func (g generator) nodeTerm() string {
	return g.pick(
		"{matchExpressions: [{key: "+zone+", operator: "+g.pick("In", "NotIn")+", values: ["+g.pick("a", "b", "a, c")+"]}]}",
		"{matchExpressions: [{key: disk, operator: "+g.pick("Exists", "DoesNotExist")+"}]}",
		"{matchExpressions: [{key: rank, operator: "+g.pick("Gt", "Lt")+`, values: ["2"]}]}`,
		fmt.Sprintf("{matchFields: [{key: metadata.name, operator: %s, values: [node%d]}]}", g.pick("In", "NotIn"), g.IntN(g.nodes+1)),
	)
}

func (g generator) selector() string {
	return g.pick(
		"labelSelector: {matchLabels: {app: "+g.app()+"}}",
		"labelSelector: {matchLabels: {app: "+g.app()+"}}",
		"labelSelector: {matchLabels: {app: "+g.app()+"}}, matchLabelKeys: [version]",
		"labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: ["+g.app()+"]}]}",
		g.pick("labelSelector: {}", "labelSelector: null"),
	)
}

func (g generator) podTerm() string {
	namespaces := g.pick("", "", "", "namespaces: [other]", "namespaceSelector: {}", "namespaceSelector: {matchLabels: {team: blue}}")
	return fmt.Sprintf("{topologyKey: %s, %s, %s}", g.topology(), g.selector(), namespaces)
}

func (g generator) podAffinity(percent int) string {
	weighted := func() string { return g.maybe(15, "{weight: %d, podAffinityTerm: %s}", 1+g.IntN(100), g.podTerm()) }
	return fmt.Sprintf("{%s: [%s], %s: [%s]}",
		required, g.maybe(percent, "%s", g.podTerm())+g.maybe(3, "%s", g.podTerm()), preferred, weighted()+weighted())
}

func (g generator) spread(topology string) string {
	action := g.pick("ScheduleAnyway", "DoNotSchedule", "DoNotSchedule, minDomains: 3")
	return g.maybe(18, "{topologyKey: %s, maxSkew: %d, whenUnsatisfiable: %s, %s, %s}", topology, 1+g.IntN(2), action, g.selector(),
		g.maybe(30, "nodeAffinityPolicy: Ignore")+g.maybe(30, "nodeTaintsPolicy: Honor"))
}

// pod gives the metadata, and the fields of the spec.
func (g generator) pod() (metadata, spec string) {
	metadata = fmt.Sprintf("{labels: {app: %s, version: %s}}", g.app(), g.pick("v1", "v2"))
	weighted := func() string { return g.maybe(20, "{weight: %d, preference: %s}", 1+g.IntN(100), g.nodeTerm()) }
	nodeAffinity := g.maybe(20, "%s: {nodeSelectorTerms: [%s, %s]}", required, g.nodeTerm(), g.maybe(30, "%s", g.nodeTerm())) +
		preferred + ": [" + weighted() + weighted() + "]"
	return metadata, strings.Join([]string{
		"containers: [" + g.container("a", "") + ", " + g.maybe(25, "%s", g.container("bb", "")) + "], ",
		"initContainers: [" + g.maybe(15, "%s", g.container("ccc", "restartPolicy: Always")) + g.maybe(15, "%s", g.container("dddd", "")) + "], ",
		g.maybe(5, "resources: {requests: {cpu: 6, memory: 10Gi}}"),
		g.maybe(10, "nodeSelector: {disk: %s}", g.pick("fast", "slow")),
		"tolerations: [" + g.maybe(30, "{key: hard, value: p}") + g.maybe(20, "{key: soft, operator: Exists}") + g.maybe(8, "{operator: Exists}") + "], ",
		fmt.Sprintf("affinity: {nodeAffinity: {%s}, podAffinity: %s, podAntiAffinity: %s}, ", nodeAffinity, g.podAffinity(10), g.podAffinity(6)),
		"topologySpreadConstraints: [" + g.spread(zone) + g.spread(hostname) + "], ",
	}, "")
}
