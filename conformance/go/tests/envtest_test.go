package tests

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestAJobCompletesUnderEnvtestWithSimulatedNodes(t *testing.T) {
	t.Parallel()
	assets := t.TempDir()
	coracleSays(t, 0, "envtest", assets)
	server := &envtest.APIServer{Path: filepath.Join(assets, "kube-apiserver")}
	server.Configure().Append("control-plane", "true").Append("simulated-nodes", "1")
	plane := envtest.ControlPlane{APIServer: server, Etcd: &envtest.Etcd{Path: filepath.Join(assets, "etcd")}}
	env := &envtest.Environment{ControlPlane: plane, ControlPlaneStartTimeout: time.Minute}
	jobs := kubernetes.NewForConfigOrDie(must(env.Start())).BatchV1().Jobs("default")
	defer func() { check(t, env.Stop()) }()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "once"}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "a", Image: "a"}}}
	must(jobs.Create(t.Context(), job, metav1.CreateOptions{}))
	awaitState(t, "1 succeeded", func() string {
		return fmt.Sprint(must(jobs.Get(t.Context(), "once", metav1.GetOptions{})).Status.Succeeded, " succeeded")
	})
}
