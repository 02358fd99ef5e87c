// How fast the scheduler binds pods in a cluster of many nodes.

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	boundPerNode = 2
	// The pods of a group have the same label, by which they are spread and kept apart.
	largestGroup = 50
)

// placements are the nodes of each group's pods.
type placements map[string][]string

func (t *clusterTrial) bindingSteps() []step {
	return []step{
		{true, t.addBindingNodes},
		{true, func(ctx context.Context) error { return t.measureBinding(ctx, "plain", false) }},
		{true, func(ctx context.Context) error { return t.measureBinding(ctx, "spread", true) }},
	}
}

// addBindingNodes makes nodes that start no pod, and renew their leases just often enough to stay ready. That leaves
// the cores to the scheduler and its server.
func (t *clusterTrial) addBindingNodes(ctx context.Context) error {
	t.kubelets = newKubelets(ctx, t.sizes, t.admin.credentials)
	if err := t.kubelets.add(0, t.BindingNodes, 3*leaseInterval, false); err != nil {
		return err
	}
	return t.awaitNodes(ctx, t.BindingNodes)
}

func (t *clusterTrial) newUnboundPod(number int, isSpread bool) *core.Pod {
	template := t.newAppTemplate(appName(number/min(largestGroup, t.BindingNodes)), oldImage)
	pod := &core.Pod{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = podName(number)
	if isSpread {
		group := &meta.LabelSelector{MatchLabels: map[string]string{appLabel: pod.Labels[appLabel]}}
		pod.Spec.TopologySpreadConstraints = []core.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: core.LabelTopologyZone, WhenUnsatisfiable: core.DoNotSchedule, LabelSelector: group},
		}
		pod.Spec.Affinity = &core.Affinity{PodAntiAffinity: &core.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []core.PodAffinityTerm{{TopologyKey: core.LabelHostname, LabelSelector: group}},
		}}
	}
	return pod
}

// measureBinding creates pods in a namespace of that name, and times them from the first create to the last binding.
func (t *clusterTrial) measureBinding(ctx context.Context, name string, isSpread bool) error {
	if err := t.addNamespace(ctx, name); err != nil {
		return err
	}
	path, bodies := "/api/v1/namespaces/"+name+"/pods", make([][]byte, boundPerNode*t.BindingNodes)
	for number := range bodies {
		bodies[number] = asProtobuf.encode(t.newUnboundPod(number, isSpread))
	}
	clients, err := t.admin.connect(ctx, t.Connections)
	if err != nil {
		return err
	}
	defer clients.close()
	var placed placements
	spent, err := t.meter(ctx, name, asProtobuf, func() ([]float64, error) {
		began := time.Now()
		group, ctx := errgroup.WithContext(t.kubelets.ctx)
		group.Go(func() (err error) {
			placed, err = t.awaitBindings(ctx, path, len(bodies))
			return err
		})
		group.Go(func() error {
			_, err := timeEach(ctx, len(bodies), t.InFlight, func(ctx context.Context, number int) error {
				return clients.pick(number).call(ctx, request{method: http.MethodPost, path: path, encoding: asProtobuf, body: bodies[number]}, nil)
			})
			return err
		})
		err := group.Wait()
		return []float64{milliseconds(time.Since(began))}, errors.Join(context.Cause(t.kubelets.ctx), err)
	})
	if err != nil {
		return err
	}
	if err := placed.check(t.BindingNodes, isSpread); err != nil {
		return err
	}
	pods := float64(len(bodies))
	t.record(map[string]float64{name + "-rate": 1000 * pods / spent.latencies[0], name + "-cpu": milliseconds(spent.cpu) / pods})
	return nil
}

func (t *clusterTrial) awaitBindings(ctx context.Context, path string, count int) (placements, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(patience, cancel)
	defer stalled.Stop()
	placed, bound, errAllBound := placements{}, 0, errors.New("all pods are bound")
	err := followPods(ctx, t.admin, path+"?fieldSelector=spec.nodeName!%3D", func(kind watch.EventType, pod *core.Pod) error {
		if kind == watch.Added {
			stalled.Reset(patience)
			group := pod.Labels[appLabel]
			placed[group] = append(placed[group], pod.Spec.NodeName)
			if bound++; bound == count {
				return errAllBound
			}
		}
		return nil
	})
	if !errors.Is(err, errAllBound) {
		return nil, fmt.Errorf("%d of %d pods are bound: %w", bound, count, err)
	}
	return placed, nil
}

// check wants real nodes that have room, and of spread pods that they keep their constraints.
func (p placements) check(nodes int, isSpread bool) error {
	zoneByName, load := map[string]string{}, map[string]int{}
	for node := range nodes {
		zoneByName[nodeName(node)] = zoneOf(node)
	}
	for group, names := range p {
		inZone, taken := map[string]int{}, map[string]bool{}
		for node := range min(nodes, zones) {
			inZone[zoneOf(node)] = 0
		}
		for _, name := range names {
			load[name]++
			switch {
			case zoneByName[name] == "":
				return fmt.Errorf("a pod of %s is on %q, which is no node", group, name)
			case load[name] > nodeCapacity:
				return fmt.Errorf("%s has more than %d pods", name, nodeCapacity)
			case isSpread && taken[name]:
				return fmt.Errorf("%s has two pods of %s", name, group)
			}
			taken[name] = true
			inZone[zoneByName[name]]++
		}
		if counts := slices.Collect(maps.Values(inZone)); isSpread && slices.Max(counts)-slices.Min(counts) > 1 {
			return fmt.Errorf("the pods of %s are spread unevenly: %v", group, inZone)
		}
	}
	return nil
}
