// The flags.

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	coracle   = "coracle"
	reference = "reference"
	kine      = "kine"
)

// The phases that are no part of a round.
const (
	embedded = "embedded"
	growth   = "growth"
	custom   = "custom"
	width    = "width"
	cluster  = "cluster"
)

func isInRound(phase string) bool {
	return !slices.Contains([]string{width, embedded, growth, custom, cluster}, phase)
}

var (
	allServers     = []string{coracle, reference, kine}
	podWritePhases = []string{"status", "update", "label", "delete"}
	allPhases      = slices.Concat([]string{"idle", "create", "get", "list", "watch", "lease", "restart", "plane"}, podWritePhases,
		[]string{"apply", "reapply", "secret", "quiet", width, cluster, embedded, custom, growth})
)

// sizes say how much work a round is. Only samples of the same sizes can be compared.
type sizes struct {
	Pods, InFlight, Connections, Gets, Lists, Watchers, Updates, Renewals int
	Writes, Applies, Secrets                                              int
	Idle                                                                  time.Duration
}

type growthSizes struct{ Growth, Definitions, Selections, CacheMiB int }

type options struct {
	sizes
	growthSizes
	clusterSizes
	binary, flags, script, embedded string
	kubeconfig                      string
	pid                             int
	directory, attach               string
	from, json, publish             string
	rows                            string
	rowTime                         time.Duration
	rounds, customKB                int
	servers, phases                 []string
	encodings                       []encoding
}

func (o *options) has(phase string) bool { return slices.Contains(o.phases, phase) }

func (o *options) hasAny(phases ...string) bool { return slices.ContainsFunc(phases, o.has) }

// hasFullLoad tells whether a round does all the work that its peak memory stands for.
func (o *options) hasFullLoad() bool {
	lacks := func(phase string) bool { return !o.has(phase) }
	return len(o.encodings) == len(allEncodings) && !slices.ContainsFunc([]string{"create", "get", "list", "watch", "lease"}, lacks)
}

func parseOptions(arguments []string, log io.Writer) (*options, error) {
	o, set := &options{}, flag.NewFlagSet("bench", flag.ContinueOnError)
	set.SetOutput(log)
	set.StringVar(&o.binary, "coracle", "", "the coracle `binary`")
	set.StringVar(&o.flags, "coracle-flags", "", "more `flags` for coracle serve")
	set.StringVar(&o.script, "reference", "", "the `path` of scripts/reference-server, which runs both peers")
	set.StringVar(&o.embedded, "embedded", "", "a `program` that prints the milliseconds of each embedded start")
	set.StringVar(&o.kubeconfig, "kubeconfig", "", "an administrator's `file` for a running, empty coracle to measure once")
	set.IntVar(&o.pid, "pid", 0, "the process of that server")
	set.StringVar(&o.directory, "dir", os.TempDir(), "the `directory` under which the servers keep their data")
	set.StringVar(&o.attach, "attach", "", "a shell `command` to run during each measurement of CPU, with $PID and $FIGURE; it ends on SIGINT")
	set.StringVar(&o.from, "from", "", "a `file` of earlier results, for what is not run")
	set.StringVar(&o.json, "json", "", "the `file` to save the results in, after each trial")
	set.StringVar(&o.publish, "publish", "", "the Markdown `page` to write the tables into, with the chart and all figures beside it")
	set.StringVar(&o.rows, "rows", "", "measure only the rows of width whose titles have this `text`")
	set.DurationVar(&o.rowTime, "row-time", 500*time.Millisecond, "for how long each row of width is measured")
	o.Idle = 5 * time.Second
	set.Func("idle", "the `seconds` for which a server is left alone before its memory is read (default 5)", o.setIdle)
	servers := set.String("servers", "", "any of "+strings.Join(allServers, ",")+" (default: those whose program is given)")
	phases := set.String("phases", strings.Join(allPhases, ","), "what to measure")
	formats := set.String("encodings", strings.Join(allEncodings, ","), "what to ask for")
	counts := []struct {
		value        *int
		name         string
		preset, most int
		usage        string
	}{
		{&o.rounds, "rounds", 3, 100, "runs of each server; width, custom and growth run once, and cluster repeats only its start"},
		{&o.Pods, "pods", 5000, maxPods, "pods, a multiple of 100"},
		{&o.InFlight, "in-flight", 64, 1000, "gets or writes at a time"},
		{&o.Connections, "connections", 4, 1000, "HTTP/2 connections that carry them"},
		{&o.Gets, "gets", 10000, 1e8, "gets in each encoding"},
		{&o.Lists, "lists", 5, 1e6, "full lists in each encoding"},
		{&o.Watchers, "watchers", 1000, 10000, "watchers of all pods"},
		{&o.Updates, "updates", 50, 1e6, "updates that each of them sees, in each encoding"},
		{&o.Renewals, "renewals", 2000, 1e7, "updates of a lease in each encoding"},
		{&o.Writes, "writes", 2000, maxPods, "pods that status, update, label and delete each write in each encoding; at most half of all are taken"},
		{&o.Applies, "applies", 1000, 1e5, "applies of a Deployment in each encoding, for apply and for reapply"},
		{&o.Secrets, "secrets", 100, 1000, "Secrets of 500 KB in each encoding"},
		{&o.customKB, "custom-size", 2800, 3000, "the KB of the large custom object"},
		{&o.Growth, "growth", 10, 100, "how many times as many pods and nodes the grown server has, in growth and in cluster"},
		{&o.Definitions, "definitions", 200, 10000, "its custom resource definitions"},
		{&o.Selections, "selections", 50, 1e6, "lists and watches of one node or namespace, of each kind"},
		{&o.CacheMiB, "cache-budget", 128, 1 << 20, "the budget of coracle's cache in MiB, to outgrow and to judge its memory by"},
		{&o.Nodes, "nodes", 20, 500, "nodes for the work of cluster"},
		{&o.Deployments, "deployments", 20, 500, "its Deployments, each with a Service"},
		{&o.Replicas, "replicas", 50, 500, "the pods of each"},
		{&o.BindingNodes, "binding-nodes", 1000, 5000, "nodes on which cluster measures the scheduler"},
	}
	for _, count := range counts {
		set.IntVar(count.value, count.name, count.preset, count.usage)
	}
	if err := set.Parse(arguments); err != nil {
		return nil, err
	}
	if set.NArg() > 0 {
		return nil, fmt.Errorf("%q is not a flag", set.Arg(0))
	}
	for _, count := range counts {
		if *count.value < 1 || *count.value > count.most {
			return nil, fmt.Errorf("-%s must be from 1 to %d", count.name, count.most)
		}
	}
	var failures [3]error
	o.servers, failures[0] = choose[string]("servers", *servers, allServers)
	o.phases, failures[1] = choose[string]("phases", *phases, allPhases)
	o.encodings, failures[2] = choose[encoding]("encodings", *formats, allEncodings)
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	if *servers == "" {
		o.servers = slices.DeleteFunc(slices.Clone(allServers), func(name string) bool { return !o.canRun(name) })
	}
	return o, o.validate()
}

func (o *options) setIdle(text string) (err error) {
	if o.Idle, err = time.ParseDuration(text); err != nil {
		o.Idle, err = time.ParseDuration(text + "s")
	}
	if err != nil || o.Idle < 0 || o.Idle > 24*time.Hour {
		return errors.New("it must be from 0 to 86400 seconds, as in 10 or 250ms")
	}
	return nil
}

// choose gives the named ones in their usual order.
func choose[T ~string](flag, list string, known []string) (chosen []T, err error) {
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("-%s: %q is none of %s", flag, name, strings.Join(known, ", "))
		}
	}
	for _, name := range known {
		if slices.Contains(names, name) {
			chosen = append(chosen, T(name))
		}
	}
	return chosen, nil
}

func (o *options) canRun(server string) bool {
	if server == coracle {
		return o.binary != "" || o.kubeconfig != ""
	}
	return o.script != ""
}

func (o *options) validate() error {
	switch {
	case len(o.servers) == 0 && o.from == "":
		return errors.New("nothing to do: give -coracle, -reference, -kubeconfig or -from")
	case slices.ContainsFunc(o.servers, func(name string) bool { return !o.canRun(name) }):
		return errors.New("-servers: coracle needs -coracle, and the peers need -reference")
	case len(o.phases) == 0 || len(o.encodings) == 0:
		return errors.New("-phases and -encodings cannot be empty")
	case o.Pods%podsPerNamespace != 0 || o.has(growth) && o.Pods*o.Growth > maxPods:
		return fmt.Errorf("-pods must be a multiple of %d, and grow to at most %d", podsPerNamespace, maxPods)
	case o.has(cluster) && o.Deployments*o.Replicas > o.Nodes*nodeCapacity*3/4:
		return fmt.Errorf("-nodes are too few: each holds %d pods, and a rolling update needs a quarter of that", nodeCapacity)
	case o.Growth < 2:
		return errors.New("-growth must be 2 or more")
	case (o.kubeconfig == "") != (o.pid <= 0):
		return errors.New("-kubeconfig and -pid go together")
	case o.kubeconfig != "" && o.binary != "":
		return errors.New("give -kubeconfig or -coracle, not both")
	}
	if o.kubeconfig != "" {
		// These need a start of the server, or an empty one once more.
		o.rounds = 1
		o.phases = slices.DeleteFunc(o.phases, func(phase string) bool {
			return phase == "restart" || phase == "quiet" || phase == custom || (phase == growth || phase == width || phase == cluster) && len(o.phases) > 1
		})
	}
	return nil
}
