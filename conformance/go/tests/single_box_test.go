// Runs the server, alone and with the stock control plane, with the command lines of deploy/systemd, as `coracle setup` fills them in.

package tests

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
)

const boxName = "box"

type box struct {
	*process
	root string
	// Each component's log file.
	logs map[string]string
	// The directory of the stock programs, if they are not those on PATH.
	programs string
}

func setUpBox(t *testing.T) *box { return setUpBoxIn(t, t.TempDir(), "--stock-components") }

func setUpBoxIn(t *testing.T, root string, flags ...string) *box {
	coracleSays(t, 0, append([]string{"setup", "--root", root, "--node-name", boxName}, flags...)...)
	b := &box{&process{t: t, directory: filepath.Join(root, "var/lib/coracle")}, root, map[string]string{}, ""}
	b.start("0", append(b.commandLine("coracle")[2:], "--bind-address=127.0.0.1"))
	return b
}

// commandLine gives a unit's ExecStart, with its variables filled in and its paths moved under the root.
func (b *box) commandLine(unit string) []string {
	text := string(must(os.ReadFile("../../../deploy/systemd/" + unit + ".service")))
	line := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(strings.ReplaceAll(text, "\\\n", ""))[1]
	variables, environment := map[string]string{}, must(os.ReadFile(filepath.Join(b.root, "etc/coracle/setup.env")))
	for _, match := range regexp.MustCompile(`(?m)^(\w+)="(.*)"$`).FindAllStringSubmatch(string(environment), -1) {
		variables[match[1]] = match[2]
	}
	line = os.Expand(line, func(name string) string { return variables[name] })
	return strings.Fields(strings.ReplaceAll(line, "=/", "="+b.root+"/"))
}

func (b *box) run(unit string, flags ...string) {
	t, words := b.t, b.commandLine(unit)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	check(t, listener.Close())
	port := fmt.Sprint("--secure-port=", listener.Addr().(*net.TCPAddr).Port)
	command := exec.Command(filepath.Join(b.programs, words[0]), append(append(words[1:], port), flags...)...)
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	b.logs[unit], command.Stderr = log.Name(), log
	check(t, command.Start())
	t.Cleanup(func() {
		_, _, _ = command.Process.Kill(), command.Wait(), log.Close()
		if t.Failed() {
			t.Logf("%s:\n%.6000s", unit, strings.Join(b.logged(unit, `^[EF]\d|^Error`), "\n"))
		}
	})
}

func (b *box) logged(unit, pattern string) []string {
	return regexp.MustCompile(`(?m)^.*(?:`+pattern+`).*$`).FindAllString(string(must(os.ReadFile(b.logs[unit]))), -1)
}

// playNode registers the node, and gives a function that reports its pods as running.
func (b *box) playNode() func() {
	t, ctx := b.t, b.t.Context()
	core := kubernetes.NewForConfigOrDie(loadConfig(t, b.componentKubeconfig("kubelet"))).CoreV1()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: boxName}}
	node.Status.Capacity = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}
	must(core.Nodes().Create(ctx, node, metav1.CreateOptions{}))
	return func() {
		ready := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":%s}]}}`, must(metav1.Now().MarshalJSON()))
		must(core.Nodes().PatchStatus(ctx, boxName, []byte(ready)))
		for _, pod := range must(core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + boxName})).Items {
			// The next call does again whatever loses a race.
			if pod.DeletionTimestamp != nil {
				_ = core.Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
			} else if pod.Status.Phase != corev1.PodRunning {
				pod.Status.Phase = corev1.PodRunning
				pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
				_, _ = core.Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
			}
		}
	}
}

func (b *box) rollOut() {
	t, ctx, tend := b.t, b.t.Context(), b.playNode()
	admin := kubernetes.NewForConfigOrDie(b.config())
	deployments, labels := admin.AppsV1().Deployments("default"), map[string]string{"app": "a"}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	deployment.Spec.Replicas, deployment.Spec.Selector = ptr.To[int32](2), &metav1.LabelSelector{MatchLabels: labels}
	deployment.Spec.Template.Labels = labels
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "a", Image: "a:1"}}
	must(deployments.Create(ctx, deployment, metav1.CreateOptions{}))
	progress := func() string {
		tend()
		status := must(deployments.Get(ctx, "a", metav1.GetOptions{})).Status
		return fmt.Sprintf("generation %d: %d pods, %d new, %d available", status.ObservedGeneration, status.Replicas, status.UpdatedReplicas, status.AvailableReplicas)
	}
	awaitState(t, "generation 1: 2 pods, 2 new, 2 available", progress)
	change := `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"a:2"}]`
	must(deployments.Patch(ctx, "a", types.JSONPatchType, []byte(change), metav1.PatchOptions{}))
	awaitState(t, "generation 2: 2 pods, 2 new, 2 available", progress)

	share := must(admin.CoreV1().Nodes().Get(ctx, boxName, metav1.GetOptions{})).Spec.PodCIDR
	expectParts(t, string(must(os.ReadFile(filepath.Join(b.root, "etc/cni/net.d/90-coracle.conflist")))), fmt.Sprintf("%q", share))
	for unit := range b.logs {
		if failures := b.logged(unit, `(?i:failed to (list|watch)|watch (ended with|error)|watchlist request)|is forbidden: User|Unauthorized`); len(failures) > 0 {
			t.Errorf("%s logs:\n%.3000s", unit, strings.Join(failures, "\n"))
		}
	}
}

func TestABoxRollsOutADeploymentByItself(t *testing.T) {
	t.Parallel()
	setUpBoxIn(t, t.TempDir()).rollOut()
}

func TestAKubeletGetsAServingCertificateOnlyForItsOwnNode(t *testing.T) {
	t.Parallel()
	b := setUpBoxIn(t, t.TempDir())
	b.playNode()
	kubelet := kubernetes.NewForConfigOrDie(loadConfig(t, b.componentKubeconfig("kubelet")))
	addresses := `{"status":{"addresses":[{"type":"InternalIP","address":"192.0.2.7"},{"type":"ExternalIP","address":"10.96.0.1"}]}}`
	must(kubelet.CoreV1().Nodes().PatchStatus(t.Context(), boxName, []byte(addresses)))
	admin := kubernetes.NewForConfigOrDie(b.config())
	ask := func(asker kubernetes.Interface, name, address string) {
		subject := &pkix.Name{CommonName: "system:node:" + boxName, Organization: []string{"system:nodes"}}
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		request := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: name}}
		request.Spec.Request = must(cert.MakeCSR(key, subject, []string{boxName}, []net.IP{net.ParseIP(address)}))
		request.Spec.SignerName = certificatesv1.KubeletServingSignerName
		request.Spec.Usages = []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth}
		must(asker.CertificatesV1().CertificateSigningRequests().Create(t.Context(), request, metav1.CreateOptions{}))
	}
	ask(kubelet, "own", "192.0.2.7")
	ask(kubelet, "foreign", "192.0.2.8")
	ask(kubelet, "service", "10.96.0.1")
	ask(admin, "stranger", "192.0.2.7")
	awaitState(t, "foreign refused, own issued, service refused, stranger refused", func() string {
		var outcomes []string
		for _, request := range must(admin.CertificatesV1().CertificateSigningRequests().List(t.Context(), metav1.ListOptions{})).Items {
			refusals := metav1.ListOptions{FieldSelector: "reason=NotApproved,involvedObject.name=" + request.Name}
			if len(request.Status.Certificate) > 0 {
				outcomes = append(outcomes, request.Name+" issued")
			} else if len(must(admin.CoreV1().Events("").List(t.Context(), refusals)).Items) > 0 {
				outcomes = append(outcomes, request.Name+" refused")
			}
		}
		return strings.Join(outcomes, ", ")
	})
}

func TestTheStockControlPlaneRollsOutADeployment(t *testing.T) {
	t.Parallel()
	b := setUpBox(t)
	b.run("coracle-controller-manager")
	b.run("coracle-scheduler")
	b.rollOut()
	for _, name := range []string{"kube-scheduler", "kube-proxy", "kubelet"} {
		secrets := kubernetes.NewForConfigOrDie(loadConfig(t, b.componentKubeconfig(name))).CoreV1().Secrets("")
		_, err := secrets.List(deadline(t), metav1.ListOptions{})
		expectParts(t, fmt.Sprint(err), "forbidden")
	}
}

func TestTheOldestControlPlaneRollsOutOnAReleasedDataDirectory(t *testing.T) {
	t.Parallel()
	root, programs := t.TempDir(), os.Getenv("OLD_KUBERNETES")
	if programs == "" {
		t.Fatal("OLD_KUBERNETES is not set; scripts/with old-kubernetes sets it")
	}
	check(t, os.CopyFS(filepath.Join(root, "var/lib/coracle/store"), os.DirFS("../../tests/fixtures/format-1/store")))
	b := setUpBoxIn(t, root, "--stock-components")
	b.programs = programs
	b.run("coracle-controller-manager")
	b.run("coracle-scheduler")
	b.rollOut()
}

func TestTheStockControlPlaneStartsAndRollsOutBesideADeadAPIService(t *testing.T) {
	t.Parallel()
	b := setUpBox(t)
	registerAPI(t, b.config(), "dead.example.com", "dead", 443, 100, nil)
	awaitAvailability(t, b.config(), "dead.example.com", "False")
	b.run("coracle-controller-manager", "--leader-elect")
	b.run("coracle-scheduler", "--leader-elect")
	b.rollOut()
}
