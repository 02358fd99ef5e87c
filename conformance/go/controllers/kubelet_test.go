// Plays the scheduler and the kubelets of a cluster.
//
// A pod's state is its annotation test/state, or else its image:
//
//	unbound   It is never bound.
//	pending   It is bound, and never starts.
//	unready   It runs, and is not ready.
//	exit-N    It has ended with that code.
//	(others)  It runs, and is ready.
//
// A deleted pod goes at once, unless it has the annotation test/lingers.

package controllers

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
)

const lingers = `metadata: {annotations: {test/lingers: "yes"}}`

type kubelet struct {
	cluster *cluster
	queue   workqueue.TypedDelayingInterface[types.UID]
	mutex   sync.Mutex
	pods    map[types.UID]*corev1.Pod
	// Whether each node is up. One that is down renews no lease, and tends no pod.
	nodes map[string]bool
	// Whether a pod that names no node goes to the nodes in turn. Otherwise it goes to the first.
	spreads          bool
	bound, addresses int
}

func startKubelet(c *cluster) *kubelet {
	k := &kubelet{cluster: c, queue: workqueue.NewTypedDelayingQueue[types.UID](), pods: map[types.UID]*corev1.Pod{}, nodes: map[string]bool{}}
	go follow(c.ctx, c.resource("Pod", ""), func(change change) {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		if uid := change.object.GetUID(); change.kind == watch.Deleted {
			delete(k.pods, uid)
		} else {
			k.pods[uid] = typed[corev1.Pod](change.object)
			k.queue.Add(uid)
		}
	})
	// On a busy machine each write takes long, and a few workers would fall minutes behind.
	for range 32 {
		go k.work()
	}
	go func() {
		wait.Until(k.renewLeases, time.Second, c.ctx.Done())
		k.queue.ShutDown()
	}()
	return k
}

func (k *kubelet) addNode(name, zone string) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	node.Labels = map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}
	node.Annotations = map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}
	node.Status.Conditions = []corev1.NodeCondition{nodeCondition(corev1.NodeReady, corev1.ConditionTrue)}
	if _, err := k.cluster.client.CoreV1().Nodes().Create(k.cluster.ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: ptr.To[int32](40), RenewTime: ptr.To(metav1.NowMicro())}
	leases := k.cluster.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	_, err := leases.Create(k.cluster.ctx, lease, metav1.CreateOptions{})
	k.setUp(name, true)
	return err
}

func nodeCondition(kind corev1.NodeConditionType, status corev1.ConditionStatus) corev1.NodeCondition {
	return corev1.NodeCondition{Type: kind, Status: status, Reason: "Reported", Message: "by the test", LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()}
}

func (k *kubelet) report(node string, kind corev1.NodeConditionType, status corev1.ConditionStatus) error {
	patch := fmt.Appendf(nil, `{"status": {"conditions": [%s]}}`, must(json.Marshal(nodeCondition(kind, status))))
	_, err := k.cluster.client.CoreV1().Nodes().PatchStatus(k.cluster.ctx, node, patch)
	return err
}

// awaitUntainted waits for the controllers to lift the taint that admission gives a new node.
func (k *kubelet) awaitUntainted() error {
	return poll(patience, func() error {
		nodes, err := k.cluster.client.CoreV1().Nodes().List(k.cluster.ctx, metav1.ListOptions{})
		for _, node := range nodes.Items {
			if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }) {
				return fmt.Errorf("%s has the taints %v", node.Name, node.Spec.Taints)
			}
		}
		return err
	})
}

func (k *kubelet) setUp(node string, up bool) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.nodes[node] = up
	for uid := range k.pods {
		k.queue.Add(uid)
	}
}

func (k *kubelet) revive(node string) error {
	k.setUp(node, true)
	return k.report(node, corev1.NodeReady, corev1.ConditionTrue)
}

func (k *kubelet) spread() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.spreads = true
}

func (k *kubelet) nodesUp() []string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.nodes)), func(name string) bool { return !k.nodes[name] })
}

func (k *kubelet) renewLeases() {
	for _, node := range k.nodesUp() {
		patch := fmt.Appendf(nil, `{"spec": {"renewTime": %s}}`, must(metav1.NowMicro().MarshalJSON()))
		// The next round makes up for a server that is away.
		_, _ = k.cluster.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(k.cluster.ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	}
}

func (k *kubelet) work() {
	for uid, stopped := k.queue.Get(); !stopped; uid, stopped = k.queue.Get() {
		k.mutex.Lock()
		pod := k.pods[uid]
		k.mutex.Unlock()
		if pod != nil && k.tend(pod.DeepCopy()) != nil {
			k.queue.AddAfter(uid, 200*time.Millisecond)
		}
		k.queue.Done(uid)
	}
}

// tend takes a pod's next step. What it writes comes back as a change, which leads to the step after that.
func (k *kubelet) tend(pod *corev1.Pod) error {
	pods, state := k.cluster.client.CoreV1().Pods(pod.Namespace), pod.Spec.Containers[0].Image
	if annotated, found := pod.Annotations["test/state"]; found {
		state = annotated
	}
	deleted := pod.DeletionTimestamp != nil
	switch {
	case pod.Spec.NodeName == "" && state != "unbound" && !deleted && !hasEnded(pod):
		return k.bind(pod)
	case !slices.Contains(k.nodesUp(), pod.Spec.NodeName):
		return nil
	case deleted && pod.Annotations["test/lingers"] == "":
		if !hasEnded(pod) {
			return k.reportPod(pod, "exit-137")
		} else if *pod.DeletionGracePeriodSeconds == 0 && len(pod.Finalizers) > 0 {
			return nil
		}
		return pods.Delete(k.cluster.ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case state == "pending" || hasEnded(pod):
		return nil
	default:
		return k.reportPod(pod, state)
	}
}

func (k *kubelet) bind(pod *corev1.Pod) error {
	node := wantedNode(pod)
	if node == "" {
		up := k.nodesUp()
		if len(up) == 0 {
			return errors.New("no node is up")
		}
		k.mutex.Lock()
		if k.spreads {
			k.bound++
		}
		node = up[k.bound%len(up)]
		k.mutex.Unlock()
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: node}}
	return k.cluster.client.CoreV1().Pods(pod.Namespace).Bind(k.cluster.ctx, binding, metav1.CreateOptions{})
}

// wantedNode gives the node to which a DaemonSet has tied its pod, or "".
func wantedNode(pod *corev1.Pod) string {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		for _, term := range ptr.Deref(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms {
			for _, requirement := range term.MatchFields {
				return requirement.Values[0]
			}
		}
	}
	return ""
}

func (k *kubelet) reportPod(pod *corev1.Pod, state string) error {
	// An end that is long past spares a Job its backoff.
	longAgo := metav1.NewTime(time.Now().Add(-time.Hour))
	phase, ready := corev1.PodRunning, state != "unready"
	container := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: longAgo}}
	if digits, ended := strings.CutPrefix(state, "exit-"); ended {
		code := int32(must(strconv.Atoi(digits)))
		container = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: longAgo, FinishedAt: longAgo}}
		if phase, ready = corev1.PodFailed, false; code == 0 {
			phase = corev1.PodSucceeded
		}
	}
	status := &pod.Status
	if status.Phase == phase && isReady(pod) == ready {
		return nil
	}
	if status.PodIP == "" {
		k.mutex.Lock()
		k.addresses++
		status.PodIP, status.StartTime = fmt.Sprintf("10.200.%d.%d", k.addresses/250, k.addresses%250+1), &longAgo
		k.mutex.Unlock()
	}
	readiness := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if ready {
		readiness.Status = corev1.ConditionTrue
	}
	status.Phase = phase
	status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }), readiness)
	status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Image: pod.Spec.Containers[0].Image, State: container, Ready: ready}}
	_, err := k.cluster.client.CoreV1().Pods(pod.Namespace).UpdateStatus(k.cluster.ctx, pod, metav1.UpdateOptions{})
	return err
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func inState(state string) string { return `metadata: {annotations: {test/state: ` + state + `}}` }

// release lets a lingering pod go.
func (s *scene) release(reference string) {
	s.t.Helper()
	s.patch(reference, `metadata: {annotations: {test/lingers: null}}`)
}

// addNodes makes nodes that are part of the end state.
func (s *scene) addNodes(zone string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		check(s.t, s.kubelet.addNode(name, zone))
		s.include("Node/" + name)
	}
	if s.side != nobody {
		check(s.t, s.kubelet.awaitUntainted())
	}
}
