package operator

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	err := attempt()
	for deadline := time.Now().Add(30 * time.Second); err != nil && time.Now().Before(deadline); err = attempt() {
		time.Sleep(10 * time.Millisecond)
	}
	must(t, err)
}

func gone(ctx context.Context, api client.Client, object client.Object) func() error {
	return func() error {
		if err := api.Get(ctx, client.ObjectKeyFromObject(object), object); !errors.IsNotFound(err) {
			return fmt.Errorf("%s is still there (%v)", object.GetName(), err)
		}
		return nil
	}
}

func merge(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

// runOperator returns once the webhooks answer, with the function that stops the operator.
func runOperator(t *testing.T, env *envtest.Environment) func() {
	hooks := env.WebhookInstallOptions
	manager, err := ctrl.NewManager(env.Config, ctrl.Options{
		Metrics:        metrics.Options{BindAddress: "0"},
		WebhookServer:  webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir}),
		LeaderElection: true, LeaderElectionID: "widgets", LeaderElectionNamespace: "default",
	})
	must(t, err)
	must(t, Setup(manager))
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- manager.Start(ctx) }()
	eventually(t, func() error { return manager.GetWebhookServer().StartedChecker()(nil) })
	return func() {
		cancel()
		must(t, <-stopped)
	}
}

func TestOperator(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	env := &envtest.Environment{
		CRDDirectoryPaths:        []string{"testdata"},
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: []string{"testdata"}},
		ControlPlaneStartTimeout: time.Minute,
	}
	config, err := env.Start()
	must(t, err)
	defer func() { must(t, env.Stop()) }()
	defer runOperator(t, env)()
	api, err := client.New(config, client.Options{})
	must(t, err)
	ctx := t.Context()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	must(t, api.Create(ctx, namespace))
	widget, settings := Widget("shop", "one"), &corev1.ConfigMap{}
	hasColour := func(colour string) func() error {
		return func() error {
			key := client.ObjectKeyFromObject(widget)
			err, other := api.Get(ctx, key, settings), api.Get(ctx, key, widget)
			seen, _, _ := unstructured.NestedInt64(widget.Object, "status", "observedGeneration")
			if err != nil || other != nil || settings.Data["colour"] != colour || seen != widget.GetGeneration() {
				return fmt.Errorf("not %s: %v, %v, %v, %v", colour, err, other, settings.Data, widget)
			}
			return nil
		}
	}

	t.Run("a widget is defaulted and reconciled", func(t *testing.T) {
		must(t, api.Create(ctx, widget))
		eventually(t, hasColour("blue"))
		must(t, api.Patch(ctx, widget, merge(`{"spec": {"colour": "red", "size": 2}}`)))
		eventually(t, hasColour("red"))
		must(t, api.Delete(ctx, settings))
		eventually(t, hasColour("red"))
	})

	t.Run("the webhook and the schema refuse", func(t *testing.T) {
		for patch, why := range map[string]string{`{"colour": "plaid"}`: "not a colour", `{"size": 1}`: "cannot shrink"} {
			if err := api.Patch(ctx, widget, merge(`{"spec": `+patch+`}`)); !strings.Contains(fmt.Sprint(err), why) {
				t.Errorf("%s: %v", patch, err)
			}
		}
	})

	t.Run("an added user has the rights that it is given", func(t *testing.T) {
		user, err := env.AddUser(envtest.User{Name: "ann", Groups: []string{"staff"}}, nil)
		must(t, err)
		ann, err := client.New(user.Config(), client.Options{})
		must(t, err)
		if err := ann.Get(ctx, client.ObjectKeyFromObject(widget), widget); !errors.IsForbidden(err) {
			t.Fatalf("not forbidden: %v", err)
		}
		name := metav1.ObjectMeta{Namespace: "shop", Name: "readers"}
		rule := rbacv1.PolicyRule{APIGroups: []string{"example.com"}, Resources: []string{"widgets"}, Verbs: []string{"get"}}
		must(t, api.Create(ctx, &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{rule}}))
		must(t, api.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: name,
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "readers"},
			Subjects:   []rbacv1.Subject{{Kind: "Group", Name: "staff"}},
		}))
		eventually(t, func() error { return ann.Get(ctx, client.ObjectKeyFromObject(widget), widget) })
		kubectl, err := user.Kubectl()
		must(t, err)
		_, _, err = kubectl.Run("get", "widget", "one", "--namespace=shop", "--cache-dir="+t.TempDir())
		must(t, err)
	})

	t.Run("a pod needs no service account", func(t *testing.T) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "pod"}}
		pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "image"}}
		must(t, api.Create(ctx, pod))
		accounts := &corev1.ServiceAccountList{}
		must(t, api.List(ctx, accounts))
		if len(accounts.Items) != 0 || len(pod.Spec.Volumes) != 0 {
			t.Errorf("%d service accounts, and volumes %v", len(accounts.Items), pod.Spec.Volumes)
		}
	})

	t.Run("a deletion waits for the finalizer", func(t *testing.T) {
		must(t, api.Delete(ctx, widget))
		eventually(t, gone(ctx, api, widget))
		if os.Getenv("CORACLE_CONTROLLERS") == "" {
			must(t, api.Get(ctx, client.ObjectKeyFromObject(settings), settings))
			return
		}
		eventually(t, gone(ctx, api, settings))
		must(t, api.Delete(ctx, namespace))
		eventually(t, gone(ctx, api, namespace))
	})
}
