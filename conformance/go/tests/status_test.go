package tests

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestStatusNamesAFailingGroupWithItsReason(t *testing.T) {
	server := launch(t)
	server.status(0)
	registerAPI(t, server.config(), "absent.example.com", "absent", 443, 100, nil)
	awaitState(t, "ServiceNotFound", func() string {
		service := must(apiServices(server.config()).Get(deadline(t), "v1.absent.example.com", metav1.GetOptions{}))
		for _, condition := range service.Status.Conditions {
			return condition.Reason
		}
		return ""
	})
	expectParts(t, server.status(1), "absent.example.com/v1", "ServiceNotFound", "live, ready")
	expectParts(t, server.status(1, "-o", "json"), `"failingGroups"`, `"ServiceNotFound"`)
}

func TestStatusTakesTokensAndCredentialsInFiles(t *testing.T) {
	directory := t.TempDir()
	write := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(directory, name), content, 0o600))
		return name
	}
	write("tokens.csv", []byte("good,ann,1,system:masters\nweak,bo,2\n"))
	server := launch(t, "--token-auth-file", filepath.Join(directory, "tokens.csv"))
	admin := server.config()

	for _, each := range []struct {
		user clientcmdapi.AuthInfo
		code int
	}{
		{clientcmdapi.AuthInfo{Token: "good"}, 0},
		{clientcmdapi.AuthInfo{ClientCertificate: write("user.crt", admin.CertData), ClientKey: write("user.key", admin.KeyData)}, 0},
		{clientcmdapi.AuthInfo{Token: "weak"}, 2},
	} {
		config := must(clientcmd.LoadFromFile(server.kubeconfig()))
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &each.user
		path := filepath.Join(directory, "kubeconfig")
		check(t, clientcmd.WriteToFile(*config, path))
		server.status(each.code, "--kubeconfig", path)
	}
}

func TestStatusNamesStuckNamespacesAndUnreadyNodesUnlessTheyAreAccepted(t *testing.T) {
	t.Parallel()
	ctx, server := deadline(t), launch(t, "--disable-admission-plugins=ServiceAccount")
	core, create := kubernetes.NewForConfigOrDie(server.config()).CoreV1(), metav1.CreateOptions{}
	held := metav1.ObjectMeta{Name: "held", Finalizers: []string{"example.com/hold"}}
	namespaces := []metav1.ObjectMeta{{Name: "draining"}, {Name: "content"}, held}
	for _, metadata := range namespaces {
		must(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metadata}, create))
	}
	must(core.ConfigMaps("content").Create(ctx, &corev1.ConfigMap{ObjectMeta: held}, create))
	slow := corev1.PodSpec{NodeName: "up", TerminationGracePeriodSeconds: new(int64(3600)), Containers: []corev1.Container{{Name: "c", Image: "i"}}}
	must(core.Pods("draining").Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "slow"}, Spec: slow}, create))
	for _, metadata := range namespaces {
		check(t, core.Namespaces().Delete(ctx, metadata.Name, metav1.DeleteOptions{}))
	}
	for name, conditions := range map[string][]corev1.NodeCondition{
		"up":     {{Type: "Ready", Status: "True"}},
		"down":   {{Type: "Ready", Status: "False", Reason: "KubeletNotReady", Message: "no \x1b[2Jnetwork"}},
		"silent": nil,
	} {
		must(core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Conditions: conditions}}, create))
	}

	awaitState(t, "STUCK held", server.screen)
	expectParts(t, server.status(1),
		"configmaps/held waits for the finalizer example.com/hold", "the namespace itself waits for the finalizer example.com/hold",
		`NOT READY down: Ready is False: KubeletNotReady: no \u{1b}[2Jnetwork`, "NOT READY silent: its kubelet has never reported",
		"namespace/content, namespace/held, node/down, node/silent\n", "4 problems.")
	expectParts(t, server.status(1, "--ignore=node/down,held", "--ignore=node/sil"), "Ignored       namespace/held, node/down\n", "Not found     node/sil\n", "2 problems.")
	expectParts(t, server.status(0, "--ignore=node/*,namespace/*", "-o", "json"), `"healthy": true`, `"unreadyNodes"`, `"problems": []`)
}
