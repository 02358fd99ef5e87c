// Stock kube-controller-manager and kube-scheduler beside a server.

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	core "k8s.io/api/core/v1"

	"coracle.dev/conformance/launch"
)

// startComponents runs both as the server's administrator.
func (s *server) startComponents(flags ...string) error {
	for _, arguments := range [][]string{
		{"kube-controller-manager", "--flex-volume-plugin-dir", filepath.Join(s.scratch, "flex")},
		{"kube-scheduler"},
	} {
		all := slices.Concat(arguments[1:], []string{"--kubeconfig", s.adminFile, "--leader-elect=false", "--secure-port=0"}, flags)
		component, err := launch.StartTied(exec.Command(arguments[0], all...), syscall.SIGKILL, filepath.Join(s.scratch, arguments[0]+".log"))
		if err != nil {
			return err
		}
		s.components = append(s.components, component)
	}
	return nil
}

func (s *server) stopComponents() {
	for _, component := range s.components {
		component.Stop()
	}
	s.components = nil
}

func (s *server) componentPids() (pids processes) {
	for _, component := range s.components {
		pids = append(pids, component.Pid())
	}
	return pids
}

func (s *server) checkComponents() (err error) {
	for _, component := range s.components {
		err = errors.Join(err, component.CheckRunning())
	}
	return err
}

func (t *trial) measureControlPlane(ctx context.Context) error {
	defer t.stopComponents()
	if err := t.startComponents(); err != nil {
		return err
	}
	deployment := post("/apis/apps/v1/namespaces/default/deployments", `{"metadata": {"name": "probe"}, "spec": {
		"selector": {"matchLabels": {"app": "probe"}}, "template": {"metadata": {"labels": {"app": "probe"}},
		"spec": {"containers": [{"name": "probe", "image": "probe:1"}]}}}}`)
	if err := t.admin.call(ctx, deployment, nil); err != nil {
		return err
	}
	if err := await(ctx, "the stock components", func() error { return t.checkUnschedulable(ctx) }, t.components...); err != nil {
		return err
	}
	if err := pause(ctx, t.Idle); err != nil {
		return err
	}
	own, ownErr := t.pids.memory("VmRSS")
	stock, stockErr := t.componentPids().memory("VmRSS")
	if err := errors.Join(t.checkComponents(), ownErr, stockErr); err != nil {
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
