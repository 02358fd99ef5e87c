// The phase cluster: `coracle serve --control-plane` beside the all-stock control plane.

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
)

// The column of coracle with -growth times the pods and nodes.
const grownCluster = "grown-cluster"

func clusterColumn(server string) string { return server + "-" + cluster }

type clusterSizes struct{ Nodes, Deployments, Replicas, BindingNodes int }

// clusterTrial is the life of one control plane, from an empty directory.
type clusterTrial struct {
	*trial
	kubelets *kubelets
	// How many times the pods and nodes of the flags it has.
	scale int
}

// scheduleCluster lets the two sides take turns at each part. Every part has a control plane of its own.
func scheduleCluster(o *options, r *results, newTrial func(name string) *trial) (tasks []task) {
	sides := slices.DeleteFunc(slices.Clone(o.servers), func(name string) bool { return name == kine })
	add := func(name, part string, scale int, steps func(*clusterTrial) []step) {
		isFirst := !slices.ContainsFunc(tasks, func(t task) bool { return t.server == name })
		tasks = append(tasks, task{name, cluster + ": " + part, func(ctx context.Context) error {
			if isFirst {
				r.forgetCluster(name, o)
			}
			t := &clusterTrial{trial: newTrial(name), scale: scale}
			t.isWhole, t.column = true, clusterColumn(name)
			if scale > 1 {
				t.column = grownCluster
			}
			defer t.stopKubelets()
			return t.run(ctx, steps(t))
		}})
	}
	for _, name := range sides {
		add(name, "work", 1, (*clusterTrial).workSteps)
	}
	// The other parts need an empty server once more.
	if o.kubeconfig != "" {
		return tasks
	}
	if slices.Contains(sides, coracle) {
		add(coracle, "growth", o.Growth, (*clusterTrial).workSteps)
	}
	for _, name := range sides {
		add(name, "binding", 1, (*clusterTrial).bindingSteps)
	}
	for round := 2; round <= o.rounds; round++ {
		for _, name := range sides {
			add(name, fmt.Sprint("start ", round), 1, func(t *clusterTrial) []step { return []step{{true, t.measureFirstPod}} })
		}
	}
	return tasks
}

func (t *clusterTrial) workSteps() []step {
	isCompared := t.scale == 1
	return []step{
		{true, t.measureFirstPod},
		{t.name == reference, t.noteStockVersion},
		{isCompared, t.measureRest("idle")},
		{true, t.addWork},
		{true, t.measureScaleUp},
		{true, t.measureRollingUpdate},
		{isCompared, t.measureRest("worked")},
		// A list of all pods would add to the memory, so it comes after that has been read.
		{true, t.checkPods},
		{isCompared && t.name == coracle, t.measureSilence},
	}
}

func (t *clusterTrial) stopKubelets() {
	if t.kubelets != nil {
		t.kubelets.stop()
	}
}

// measureFirstPod registers a node and makes a Deployment of one pod as soon as the server is ready.
func (t *clusterTrial) measureFirstPod(ctx context.Context) error {
	t.kubelets = newKubelets(ctx, t.sizes, t.admin.credentials)
	if err := t.kubelets.add(0, 1, leaseInterval, true); err != nil {
		return err
	}
	first := post(deploymentsIn(core.NamespaceDefault), "%s", asJSON.encode(t.newWorkload(firstApp, firstImage, 1)))
	// kube-apiserver may be ready before it has made the namespace.
	if err := await(ctx, "the first Deployment", func() error { return t.admin.call(ctx, first, nil) }); err != nil {
		return err
	}
	if err := t.kubelets.awaitRunning(firstImage, 1, 1); err != nil {
		return err
	}
	if t.scale == 1 && t.child != nil {
		t.record(map[string]float64{"first-pod": milliseconds(time.Since(t.spawned))})
	}
	return nil
}

func (t *clusterTrial) noteStockVersion(ctx context.Context) error {
	var version struct{ GitVersion string }
	err := t.admin.call(ctx, request{path: "/version"}, &version)
	t.results.StockVersion = version.GitVersion
	return err
}

// restWindow is two renewals of every lease by default. Without renewals it must end before the nodes count as lost.
func (t *clusterTrial) restWindow() time.Duration {
	return min(max(4*t.Idle, 100*time.Millisecond), 3*leaseInterval)
}

// measureRest reads the memory and the CPU of a control plane that is only sent the renewals of leases.
func (t *clusterTrial) measureRest(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := pause(ctx, t.Idle); err != nil {
			return err
		}
		if err := t.recordMemory(name+"-memory", "VmRSS", 0); err != nil {
			return err
		}
		began := time.Now()
		before, failedBefore := t.pids.cpu()
		interrupted := pause(ctx, t.restWindow())
		after, failedAfter := t.pids.cpu()
		if err := errors.Join(failedBefore, interrupted, failedAfter, context.Cause(t.kubelets.ctx)); err != nil {
			return err
		}
		t.record(map[string]float64{name + "-cpu": milliseconds(after-before) / time.Since(began).Seconds()})
		return nil
	}
}

// measureSilence stops the kubelets, and counts what the control plane writes by itself.
func (t *clusterTrial) measureSilence(ctx context.Context) error {
	t.stopKubelets()
	// A renewal may still be on its way.
	if err := pause(ctx, t.Idle/5); err != nil {
		return err
	}
	revision, failedRevision := t.presentRevision(ctx)
	written, failedWritten := t.readWritten(ctx)
	if err := errors.Join(failedRevision, failedWritten, pause(ctx, t.restWindow())); err != nil {
		return err
	}
	writtenAfter, failedWritten := t.pids.written()
	revisionAfter, failedRevision := t.presentRevision(ctx)
	if err := errors.Join(failedRevision, failedWritten); err != nil {
		return err
	}
	t.record(map[string]float64{"silent-revisions": float64(revisionAfter - revision), "silent-written": (writtenAfter - written["process"]) / kib})
	return nil
}

// awaitNodes waits for the controllers to lift the taint that admission gives each new node.
func (t *clusterTrial) awaitNodes(ctx context.Context, count int) error {
	return t.poll(ctx, "the nodes", func() error {
		var nodes core.NodeList
		if err := t.admin.call(ctx, request{path: nodesPath}, &nodes); err != nil {
			return err
		}
		usable := slices.DeleteFunc(nodes.Items, func(node core.Node) bool { return len(node.Spec.Taints) > 0 })
		if len(usable) != count {
			return fmt.Errorf("%d nodes have no taint, not %d", len(usable), count)
		}
		return nil
	})
}

// poll is await for a question that costs the server something: it asks only when the server has gone quiet.
func (t *clusterTrial) poll(ctx context.Context, what string, try func() error) error {
	for began := time.Now(); ; {
		if _, err := t.awaitCalm(ctx, 100*time.Millisecond, 0.2, 5*time.Second); err != nil {
			return err
		}
		err := try()
		switch {
		case t.kubelets.ctx.Err() != nil:
			return context.Cause(t.kubelets.ctx)
		case err == nil:
			return nil
		case time.Since(began) > patience:
			return fmt.Errorf("waited in vain for %s: %w", what, err)
		}
	}
}

// addNamespace waits for the account without which no pod is admitted.
func (t *clusterTrial) addNamespace(ctx context.Context, name string) error {
	if err := t.admin.call(ctx, post("/api/v1/namespaces", `{"metadata": {"name": %q}}`, name), nil); err != nil {
		return err
	}
	account := request{path: "/api/v1/namespaces/" + name + "/serviceaccounts/default"}
	return t.poll(ctx, "the account of "+name, func() error { return t.admin.call(ctx, account, nil) })
}
