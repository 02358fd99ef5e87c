// The whole control plane: the server with stock kube-controller-manager and kube-scheduler.

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	core "k8s.io/api/core/v1"

	"coracle.dev/conformance/launch"
)

func (t *trial) measureControlPlane(ctx context.Context) error {
	var components []*launch.Process
	for _, arguments := range [][]string{
		{"kube-controller-manager", "--flex-volume-plugin-dir", filepath.Join(t.scratch, "flex")},
		{"kube-scheduler"},
	} {
		flags := append(arguments[1:], "--kubeconfig", t.adminFile, "--leader-elect=false", "--secure-port=0")
		component, err := launch.StartTied(exec.Command(arguments[0], flags...), syscall.SIGKILL, filepath.Join(t.scratch, arguments[0]+".log"))
		if err != nil {
			return err
		}
		defer component.Stop()
		components = append(components, component)
	}
	deployment := post("/apis/apps/v1/namespaces/default/deployments", `{"metadata": {"name": "probe"}, "spec": {
		"selector": {"matchLabels": {"app": "probe"}}, "template": {"metadata": {"labels": {"app": "probe"}},
		"spec": {"containers": [{"name": "probe", "image": "probe:1"}]}}}}`)
	if err := t.admin.call(ctx, deployment, nil); err != nil {
		return err
	}
	if err := await(ctx, "the stock components", func() error { return t.checkUnschedulable(ctx) }, components...); err != nil {
		return err
	}
	if err := pause(ctx, t.Idle); err != nil {
		return err
	}
	own, ownErr := t.pids.memory("VmRSS")
	stock, stockErr := processes{components[0].Pid(), components[1].Pid()}.memory("VmRSS")
	if err := errors.Join(components[0].CheckRunning(), components[1].CheckRunning(), ownErr, stockErr); err != nil {
		return err
	}
	t.record(map[string]float64{"plane-memory": own + stock, "components-memory": stock})
	if err := t.listAll(ctx, t.admin, t.encodings[0]); err != nil {
		return fmt.Errorf("the stock components did not leave the pods alone: %w", err)
	}
	return nil
}

// checkUnschedulable shows that both components work: one has made the Deployment's pod, and the other has found no
// node for it.
func (t *trial) checkUnschedulable(ctx context.Context) error {
	var list core.PodList
	if err := t.admin.call(ctx, request{path: "/api/v1/namespaces/default/pods"}, &list); err != nil {
		return err
	}
	for _, pod := range list.Items {
		for _, condition := range pod.Status.Conditions {
			if condition.Reason == core.PodReasonUnschedulable {
				return nil
			}
		}
	}
	return errors.New("the scheduler has judged no pod")
}
