package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/netip"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
)

// A node makes the requests that a kubelet would, with a kubelet's rights, about pods that mostly do not run.
// It serves nothing, so there are no logs, exec or port forwarding.
type node struct {
	podHost
	name, address string
	lastPodIP     netip.Addr
}

func runNode(ctx context.Context, flags *flag.FlagSet, arguments []string) error {
	n := node{podHost: podHost{running: map[types.UID]context.CancelFunc{}}}
	kubeconfig := flags.String("kubeconfig", "", "the credential of system:node:NAME")
	flags.StringVar(&n.name, "name", "", "the node's name")
	flags.StringVar(&n.address, "address", "", "the node's address")
	flags.TextVar(&n.lastPodIP, "pods", netip.Addr{}, "the address after which those of its pods begin")
	flags.StringVar(&n.tools, "tools", "", "the directory of agnhost and sample-apiserver")
	flags.StringVar(&n.gateway, "gateway", "", "the address of this network namespace, with the API server on port 6443")
	flags.StringVar(&n.authority, "authority", "", "the certificate that vouches for the API server")
	flags.StringVar(&n.directory, "directory", "", "where pods' files go")
	_ = flags.Parse(arguments) // It exits on an error.
	unset := false
	flags.VisitAll(func(f *flag.Flag) { unset = unset || f.Value.String() == "" })
	if unset {
		return errors.New("node needs every one of its flags")
	}
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	if n.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if err := n.register(ctx); err != nil {
		return err
	}
	n.followPods(ctx)
	return nil
}

// register makes the Node and its Lease, and keeps renewing that.
func (n *node) register(ctx context.Context) error {
	size := corev1.ResourceList{
		"cpu": resource.MustParse("32"), "memory": resource.MustParse("64Gi"),
		"ephemeral-storage": resource.MustParse("100Gi"), "pods": resource.MustParse("250"),
	}
	_, err := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{corev1.LabelHostname: n.name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.address}},
			Capacity:  size, Allocatable: size,
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.37.0"},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	leases := n.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: n.name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &n.name, LeaseDurationSeconds: ptr.To[int32](40)},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		patch := `{"spec": {"renewTime": "` + time.Now().UTC().Format(metav1.RFC3339Micro) + `"}}`
		if _, err := leases.Patch(ctx, lease.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
			log.Printf("renewing the lease: %v", err)
		}
	}, 10*time.Second)
	return nil
}

// followPods takes one pod at a time, until ctx ends.
func (n *node) followPods(ctx context.Context) {
	type key struct {
		name string
		uid  types.UID
	}
	queue := workqueue.NewTypedDelayingQueue[key]()
	context.AfterFunc(ctx, queue.ShutDown)
	changed := func(object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		pod := object.(*corev1.Pod)
		queue.Add(key{pod.Namespace + "/" + pod.Name, pod.UID})
	}
	pods, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(n.client.CoreV1().RESTClient(), "pods", "", fields.OneTermEqualSelector("spec.nodeName", n.name)),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, object any) { changed(object) }, DeleteFunc: changed},
	})
	go informer.RunWithContext(ctx)
	for next, stopped := queue.Get(); !stopped; next, stopped = queue.Get() {
		object, _, _ := pods.GetByKey(next.name) // This store has no errors.
		if pod, ok := object.(*corev1.Pod); !ok || pod.UID != next.uid {
			n.stop(next.uid)
		} else if err := n.sync(ctx, pod); err != nil {
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				log.Printf("%s: %v", next.name, err)
			}
			queue.AddAfter(next, time.Second)
		} else if _, ends := exitCode(pod); (ends || pod.Spec.ActiveDeadlineSeconds != nil) && pod.Status.Phase == corev1.PodRunning {
			queue.AddAfter(next, time.Second)
		}
		queue.Done(next)
	}
}

// sync takes a pod's next step. What it writes comes back as an event, which leads to the step after that.
func (n *node) sync(ctx context.Context, pod *corev1.Pod) error {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	if hasEnded(pod) {
		n.stop(pod.UID)
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
			return nil
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	}
	status := nextStatus(pod, time.Now())
	if status.PodIP == "" {
		status.HostIP, status.PodIP = n.address, n.address
		if !pod.Spec.HostNetwork {
			n.lastPodIP = n.lastPodIP.Next()
			status.PodIP = n.lastPodIP.String()
		}
		status.HostIPs, status.PodIPs = []corev1.HostIP{{IP: status.HostIP}}, []corev1.PodIP{{IP: status.PodIP}}
	}
	if equality.Semantic.DeepEqual(status, pod.Status) {
		return n.start(ctx, pod)
	}
	before, errBefore := json.Marshal(corev1.Pod{Status: pod.Status})
	after, errAfter := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: pod.ResourceVersion}, Status: status})
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Pod{})
	if err := errors.Join(errBefore, errAfter, err); err != nil {
		return err
	}
	_, err = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
