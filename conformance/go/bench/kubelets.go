// The kubelets of a cluster, as far as the control plane can tell: they register, renew leases, and start and end pods.

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	coordination "k8s.io/api/coordination/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

const (
	nodesPath  = "/api/v1/nodes"
	nodeLeases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	zones      = 4
	// A node's cores and memory leave room for as many pods.
	nodeCapacity  = 110
	leaseInterval = 10 * time.Second
)

// kubelets are those of all nodes. The first failure of any stops them all.
type kubelets struct {
	sizes
	user    credentials
	ctx     context.Context
	fail    context.CancelCauseFunc
	working sync.WaitGroup
	// It has a signal whenever the pods have changed.
	changed chan struct{}

	mutex   sync.Mutex
	clients pool
	// The pods that have been reported ready and are not yet removed, and how many of them have each image.
	running map[types.UID]runningPod
	images  map[string]int
	started int
}

type runningPod struct{ app, image, address string }

func newKubelets(ctx context.Context, s sizes, user credentials) *kubelets {
	k := &kubelets{sizes: s, user: user, changed: make(chan struct{}, 1), running: map[types.UID]runningPod{}, images: map[string]int{}}
	k.ctx, k.fail = context.WithCancelCause(ctx)
	return k
}

func (k *kubelets) stop() {
	k.fail(errors.New("the kubelets have stopped"))
	k.working.Wait()
	k.clients.close()
}

func (k *kubelets) spawn(node int, work func() error) {
	k.working.Go(func() {
		if err := work(); err != nil {
			k.fail(fmt.Errorf("the kubelet of %s: %w", nodeName(node), err))
		}
	})
}

// add registers the nodes from one number up to the other, each over a connection of its own. Their renewals are
// spread evenly over the interval.
func (k *kubelets) add(from, to int, interval time.Duration, runsPods bool) error {
	_, err := timeEach(k.ctx, to-from, 16, func(ctx context.Context, index int) error {
		number, c := from+index, k.user.newClient()
		k.mutex.Lock()
		k.clients = append(k.clients, c)
		k.mutex.Unlock()
		node := newNode(number)
		if err := send(ctx, c, http.MethodPost, nodesPath, node); err != nil {
			return err
		}
		if runsPods {
			k.spawn(number, func() error { return k.runPods(c, number) })
		}
		k.spawn(number, func() error {
			return k.holdLease(c, node, interval*time.Duration(index+1)/time.Duration(to-from), interval)
		})
		return nil
	})
	return errors.Join(context.Cause(k.ctx), err)
}

func zoneOf(node int) string { return fmt.Sprint("zone-", node%zones) }

func hostAddress(node int) string { return fmt.Sprintf("172.16.%d.%d", node>>8, node&255) }

func newNode(number int) *core.Node {
	name, now := nodeName(number), meta.Now()
	room := core.ResourceList{
		core.ResourceCPU: resource.MustParse("32"), core.ResourceMemory: resource.MustParse("128Gi"),
		core.ResourcePods: *resource.NewQuantity(nodeCapacity, resource.DecimalSI),
	}
	node := &core.Node{
		TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: meta.ObjectMeta{Name: name, Labels: map[string]string{
			core.LabelHostname: name, core.LabelTopologyZone: zoneOf(number), core.LabelOSStable: "linux", core.LabelArchStable: "amd64",
		}},
		Status: core.NodeStatus{Capacity: room, Allocatable: room, Addresses: []core.NodeAddress{{Type: core.NodeInternalIP, Address: hostAddress(number)}}},
	}
	for _, kind := range []core.NodeConditionType{core.NodeMemoryPressure, core.NodeDiskPressure, core.NodePIDPressure, core.NodeReady} {
		condition := core.NodeCondition{Type: kind, Status: core.ConditionFalse, LastHeartbeatTime: now, LastTransitionTime: now}
		if kind == core.NodeReady {
			condition.Status = core.ConditionTrue
		}
		node.Status.Conditions = append(node.Status.Conditions, condition)
	}
	return node
}

func (k *kubelets) holdLease(c *client, node *core.Node, first, interval time.Duration) error {
	lease := &coordination.Lease{
		TypeMeta:   meta.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: meta.ObjectMeta{Name: node.Name, OwnerReferences: []meta.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}},
		Spec:       coordination.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: ptr.To[int32](40), RenewTime: ptr.To(meta.NowMicro())},
	}
	// kube-apiserver may be ready before it has made the namespace.
	err := await(k.ctx, "a lease", func() error { return send(k.ctx, c, http.MethodPost, nodeLeases, lease) })
	for due := time.Now().Add(first); err == nil; due = due.Add(interval) {
		if err = pause(k.ctx, time.Until(due)); err == nil {
			lease.Spec.RenewTime = ptr.To(meta.NowMicro())
			err = send(k.ctx, c, http.MethodPut, nodeLeases+"/"+node.Name, lease)
		}
	}
	return err
}

// runPods deals with one pod at a time, as a kubelet's status manager does.
func (k *kubelets) runPods(c *client, node int) error {
	// The watch lags behind the kubelet's own writes, so it cannot tell what has been done.
	started, ended := map[types.UID]bool{}, map[types.UID]bool{}
	return followPods(k.ctx, c, podsOn(node), func(kind watch.EventType, pod *core.Pod) (err error) {
		switch {
		case kind == watch.Deleted:
			delete(started, pod.UID)
			delete(ended, pod.UID)
			k.note(pod.UID, nil)
		case pod.DeletionTimestamp != nil && !ended[pod.UID]:
			ended[pod.UID] = true
			err = k.endPod(c, pod)
		case pod.DeletionTimestamp == nil && !started[pod.UID]:
			started[pod.UID] = true
			err = k.startPod(c, node, pod)
		}
		// A pod that is deleted while it is being bound has no grace period.
		if isRefusal(err, http.StatusNotFound) {
			return nil
		}
		return err
	})
}

func (k *kubelets) startPod(c *client, node int, pod *core.Pod) error {
	k.mutex.Lock()
	k.started++
	number := k.started
	k.mutex.Unlock()
	status := k.newStatus(number, ready)
	status.HostIP, status.HostIPs = hostAddress(node), []core.HostIP{{IP: hostAddress(node)}}
	for index, container := range pod.Spec.Containers {
		status.ContainerStatuses[index].Image = container.Image
	}
	if err := k.report(c, pod, status); err != nil {
		return err
	}
	k.note(pod.UID, &runningPod{pod.Labels[appLabel], pod.Spec.Containers[0].Image, status.PodIP})
	return nil
}

// endPod reports that the containers have exited, and removes the pod.
func (k *kubelets) endPod(c *client, pod *core.Pod) error {
	now, status := meta.Now(), core.PodStatus{Phase: core.PodSucceeded}
	for _, kind := range []core.PodConditionType{core.PodReady, core.ContainersReady} {
		status.Conditions = append(status.Conditions, core.PodCondition{Type: kind, Status: core.ConditionFalse, Reason: "PodCompleted", LastTransitionTime: now})
	}
	for _, container := range pod.Status.ContainerStatuses {
		container.Ready, container.Started = false, ptr.To(false)
		container.State = core.ContainerState{Terminated: &core.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}}
		status.ContainerStatuses = append(status.ContainerStatuses, container)
	}
	if err := k.report(c, pod, status); err != nil {
		return err
	}
	body := fmt.Appendf(nil, `{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, pod.UID)
	return c.call(k.ctx, request{method: http.MethodDelete, path: pathOf(pod), body: body, accept: asProtobuf.mediaType(), agent: kubelet}, nil)
}

func (k *kubelets) report(c *client, pod *core.Pod, status core.PodStatus) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": pod.UID}, "status": status})
	if err != nil {
		return err
	}
	return c.call(k.ctx, request{
		method: http.MethodPatch, path: pathOf(pod) + "/status", encoding: asProtobuf, body: patch, patchType: types.StrategicMergePatchType, agent: kubelet,
	}, nil)
}

func pathOf(pod *core.Pod) string { return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name }

// note takes nil for a pod that is gone.
func (k *kubelets) note(uid types.UID, pod *runningPod) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if pod != nil {
		k.running[uid] = *pod
		k.images[pod.image]++
	} else if gone, found := k.running[uid]; found {
		delete(k.running, uid)
		k.images[gone.image]--
	}
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

// awaitRunning waits until so many pods have the image and so many run in all. It asks the server nothing.
func (k *kubelets) awaitRunning(image string, withImage, inAll int) error {
	for {
		k.mutex.Lock()
		have, all := k.images[image], len(k.running)
		k.mutex.Unlock()
		if have == withImage && all == inAll {
			return nil
		}
		select {
		case <-k.changed:
		case <-k.ctx.Done():
			return context.Cause(k.ctx)
		case <-time.After(patience):
			return fmt.Errorf("%d pods run and %d of them have %s, not %d and %d, and nothing changes", all, have, image, inAll, withImage)
		}
	}
}

// addresses gives those of the running pods, by Deployment.
func (k *kubelets) addresses() map[string][]string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	addresses := map[string][]string{}
	for _, pod := range k.running {
		addresses[pod.app] = append(addresses[pod.app], pod.address)
	}
	return addresses
}
