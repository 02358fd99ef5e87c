// Starts servers and the stock scheduler, and writes objects.

package scheduling

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"coracle.dev/conformance/launch"
)

const patience = 40 * time.Second

var apiVersions = map[string]string{
	"DaemonSet": "apps/v1", "Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1",
	"PodDisruptionBudget": "policy/v1", "PriorityClass": "scheduling.k8s.io/v1",
	"StorageClass": "storage.k8s.io/v1", "CSINode": "storage.k8s.io/v1",
	"DeviceClass": "resource.k8s.io/v1", "ResourceSlice": "resource.k8s.io/v1", "ResourceClaim": "resource.k8s.io/v1",
	"ResourceClaimTemplate":     "resource.k8s.io/v1",
	"ValidatingAdmissionPolicy": "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io/v1",
}

var clusterScoped = []string{
	"Node", "Namespace", "PersistentVolume", "PriorityClass", "StorageClass", "CSINode", "DeviceClass", "ResourceSlice",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
}

// Nodes that no kubelet serves are usable at once with this.
const untainted = "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount"

type cluster struct {
	*testing.T
	directory, port string
	server          *launch.Process
	client          kubernetes.Interface
	dynamic         dynamic.Interface
}

// must is for steps that only a broken test can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCluster(t *testing.T, flags ...string) *cluster {
	t.Parallel()
	if os.Getenv("CORACLE_BIN") == "" {
		t.Fatal("CORACLE_BIN must be set: see doc.go")
	}
	// The socket holds the port without listening, so that no other program is given it while the server restarts.
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	t.Cleanup(func() { _ = syscall.Close(socket) })
	must(0, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	must(0, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	c := &cluster{T: t, directory: t.TempDir(), port: strconv.Itoa(must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port)}
	c.start(flags...)
	t.Cleanup(func() {
		c.server.Stop()
		if log := string(must(os.ReadFile(c.server.Log))); t.Failed() || strings.Contains(log, "panicked") {
			t.Errorf("the server's log ends: %s", launch.Tail(c.server.Log))
		}
	})
	config := must(clientcmd.BuildConfigFromFlags("", c.path("data/admin.kubeconfig")))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c.client, c.dynamic = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.directory, name) }

func (c *cluster) start(flags ...string) {
	output := must(os.Create(c.path("output")))
	defer output.Close()
	command := launch.Serve(os.Getenv("CORACLE_BIN"), c.path("data"), c.port, append([]string{"--control-plane"}, flags...)...)
	command.Stdout = output
	c.server = must(launch.StartTied(command, syscall.SIGTERM, c.path("server.log")))
	c.eventually("export KUBECONFIG=", func() string {
		c.check(c.server.CheckRunning())
		return string(must(os.ReadFile(output.Name())))
	})
}

// startStock runs kube-scheduler with its default profile, for the pods that ask for this name.
func (c *cluster) startStock(name string, flags ...string) {
	config := fmt.Sprintf(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
		leaderElection: {leaderElect: false}, profiles: [{schedulerName: %s}], podMaxBackoffSeconds: 1,
		clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}}`, name, c.path("data/admin.kubeconfig"))
	must(0, os.WriteFile(c.path("scheduler.yaml"), must(yaml.YAMLToJSON([]byte(config))), 0o600))
	command := exec.Command("kube-scheduler", append(flags, "--secure-port=0", "--config="+c.path("scheduler.yaml"))...)
	process := must(launch.StartTied(command, syscall.SIGKILL, c.path("scheduler.log")))
	c.Cleanup(func() { process.Stop() })
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// eventually waits until what it observes contains the text.
func (c *cluster) eventually(text string, observe func() string) {
	c.Helper()
	deadline := time.Now().Add(patience)
	for pause := 4 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		seen := observe()
		if strings.Contains(seen, text) {
			return
		}
		if time.Now().After(deadline) {
			c.Fatalf("expected: %s\n     got: %s", text, seen)
		}
		time.Sleep(pause)
	}
}

func groupVersionKind(kind string) schema.GroupVersionKind {
	if version, found := apiVersions[kind]; found {
		return schema.FromAPIVersionAndKind(version, kind)
	}
	return corev1.SchemeGroupVersion.WithKind(kind)
}

// resource is in the namespace `default`, unless the name is `namespace/name`.
func (c *cluster) resource(kind, key string) (dynamic.ResourceInterface, string) {
	resource, _ := meta.UnsafeGuessKindToResource(groupVersionKind(kind))
	if slices.Contains(clusterScoped, kind) {
		return c.dynamic.Resource(resource), key
	}
	if namespace, name, found := strings.Cut(key, "/"); found {
		return c.dynamic.Resource(resource).Namespace(namespace), name
	}
	return c.dynamic.Resource(resource).Namespace("default"), key
}

func toJSON(fields string) []byte { return must(yaml.YAMLToJSON([]byte("{" + fields + "}"))) }

// create takes the fields of the object as YAML in flow style.
func (c *cluster) create(kind, key, fields string) {
	c.Helper()
	object := &unstructured.Unstructured{}
	must(0, yaml.Unmarshal(toJSON(fields), &object.Object))
	resource, name := c.resource(kind, key)
	object.SetGroupVersionKind(groupVersionKind(kind))
	object.SetName(name)
	_, err := resource.Create(c.Context(), object, metav1.CreateOptions{})
	c.check(err)
}

func (c *cluster) patch(kind, key, fields string, subresource ...string) {
	c.Helper()
	resource, name := c.resource(kind, key)
	_, err := resource.Patch(c.Context(), name, types.MergePatchType, toJSON(fields), metav1.PatchOptions{}, subresource...)
	c.check(err)
}

// remove gives no grace period.
func (c *cluster) remove(kind, key string) {
	c.Helper()
	resource, name := c.resource(kind, key)
	c.check(resource.Delete(c.Context(), name, *metav1.NewDeleteOptions(0)))
}

// field gives a field by its dotted path as Go prints it, or the error.
func (c *cluster) field(kind, key, path string) string {
	resource, name := c.resource(kind, key)
	object, err := resource.Get(c.Context(), name, metav1.GetOptions{})
	if err != nil {
		return err.Error()
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return fmt.Sprint(value)
}

func (c *cluster) expectField(kind, key, path, text string) {
	c.Helper()
	c.eventually(text, func() string { return c.field(kind, key, path) })
}

func (c *cluster) pods(selector string) []corev1.Pod {
	return must(c.client.CoreV1().Pods("").List(c.Context(), metav1.ListOptions{LabelSelector: selector})).Items
}

// node has 4 CPUs, and is in the zone that is the first letter of its name.
func (c *cluster) node(name string) {
	c.create("Node", name, fmt.Sprintf(`metadata: {labels: {kubernetes.io/hostname: %s, topology.kubernetes.io/zone: %s}},
		status: {capacity: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}`, name, name[:1]))
}

// pod takes more fields of the spec.
func (c *cluster) pod(name, cpu, spec string) {
	c.Helper()
	c.create("Pod", name, fmt.Sprintf(`metadata: {labels: {name: %s}},
		spec: {containers: [{name: main, image: none, resources: {requests: {cpu: %s}}}], %s}`, name, cpu, spec))
}

// outcome is `on NODE`, or the reason and the message of a pod that is not placed. It is empty before any attempt.
func (c *cluster) outcome(key string) string {
	namespace, name, _ := strings.Cut(key, "/")
	pod := must(c.client.CoreV1().Pods(namespace).Get(c.Context(), name, metav1.GetOptions{}))
	if pod.Spec.NodeName != "" {
		return "on " + pod.Spec.NodeName
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.Reason + ": " + condition.Message
		}
	}
	return ""
}

func (c *cluster) expect(pod, outcome string) {
	c.Helper()
	c.eventually(outcome, func() string { return c.outcome("default/" + pod) })
}

func (c *cluster) expectEvent(pod, text string) {
	c.Helper()
	c.eventually(text, func() (all string) {
		options := metav1.ListOptions{FieldSelector: "involvedObject.name=" + pod}
		for _, event := range must(c.client.CoreV1().Events("default").List(c.Context(), options)).Items {
			all += fmt.Sprintln(event.ReportingController, event.Type, event.Action, event.Reason, event.Message)
		}
		return all
	})
}

// expectQuiet waits for a second without a write.
func (c *cluster) expectQuiet() {
	c.Helper()
	revision := func() string {
		return must(c.client.CoreV1().Pods("none").List(c.Context(), metav1.ListOptions{})).ResourceVersion
	}
	c.eventually("quiet", func() string {
		before := revision()
		if time.Sleep(time.Second); revision() != before {
			return "writes"
		}
		return "quiet"
	})
}
