// Clients that keep failing, as /debug/clients and coracle status show them.

package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

type stuckClient struct {
	User, Address, UserAgent, Resource, Verb string
	Code, Count                              int
}

func clientNamed(config *rest.Config, userAgent string) kubernetes.Interface {
	config = rest.CopyConfig(config)
	config.UserAgent = userAgent
	return kubernetes.NewForConfigOrDie(config)
}

func (p *process) get(path string) []byte {
	return must(clientNamed(p.config(), "observer").CoreV1().RESTClient().Get().AbsPath(path).DoRaw(deadline(p.t)))
}

func (p *process) stuckClients() []stuckClient {
	var answer struct{ Clients []stuckClient }
	check(p.t, json.Unmarshal(p.get("/debug/clients"), &answer))
	return answer.Clients
}

func (p *process) expectStuck(want ...stuckClient) {
	p.t.Helper()
	if got := p.stuckClients(); fmt.Sprint(got) != fmt.Sprint(want) {
		p.t.Fatalf("the stuck clients are %+v, not %+v", got, want)
	}
	expectParts(p.t, string(p.get("/metrics")), fmt.Sprintf("\ncoracle_stuck_clients %d\n", len(want)))
}

// status runs coracle status, checks its exit code and gives what it prints.
func (p *process) status(code int, flags ...string) string {
	p.t.Helper()
	command := exec.CommandContext(deadline(p.t), requiredVariable(p.t, "CORACLE_BIN"), append([]string{"status"}, flags...)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+p.kubeconfig())
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		p.t.Fatalf("coracle status ends with %v, not with %d:\n%s", err, code, output)
	}
	return string(output)
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func TestAPagerThatSendsAVersionWithItsTokenIsStuck(t *testing.T) {
	ctx, server := deadline(t), launch(t)
	const agent = "pager/\u202e1\u009b2J"
	namespaces := clientNamed(server.config(), agent).CoreV1().Namespaces()
	list := func(faulty bool) error {
		var version string
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if faulty {
				options.ResourceVersion = version
			}
			page, err := namespaces.List(ctx, options)
			version = page.ResourceVersion
			return page, err
		})
		pages.PageSize = 2
		_, _, err := pages.List(ctx, metav1.ListOptions{})
		return err
	}
	const refusal = "specifying resource version is not allowed when using continue"
	for range 5 {
		server.expectStuck()
		if err := list(true); !apierrors.IsBadRequest(err) || err.Error() != refusal {
			t.Fatalf("the pager gets %v", err)
		}
	}
	server.expectStuck(stuckClient{"coracle-admin", "127.0.0.1", agent, "namespaces", "list", 400, 5})
	expectParts(t, server.status(1), `pager/\u{202e}1\u{9b}2J`, refusal)
	expectParts(t, server.status(1, "-o", "json"), `"pager/\u202e1\u009b2J"`, `"healthy": false`)

	check(t, list(false))
	server.expectStuck()
	expectParts(t, server.status(0, "--kubeconfig", server.kubeconfig()), "Nothing is wrong.")
	server.stop()
	expectParts(t, server.status(2), "coracle: cannot reach https://127.0.0.1:")
}

func TestWatchesThatEndInAnErrorAreStuckWhileListsWork(t *testing.T) {
	ctx, server := deadline(t), launch(t, "--etcd-compaction-interval=200ms")
	configMaps := clientNamed(server.config(), "watcher").CoreV1().ConfigMaps("default")
	old := must(configMaps.Create(ctx, configMap("a", "yes", "1"), metav1.CreateOptions{})).ResourceVersion
	must(configMaps.Create(ctx, configMap("b", "yes", "1"), metav1.CreateOptions{}))
	firstEvent := func(client kubernetes.Interface) watch.EventType {
		events := must(client.CoreV1().ConfigMaps("default").Watch(ctx, metav1.ListOptions{ResourceVersion: old}))
		defer events.Stop()
		return (<-events.ResultChan()).Type
	}
	probe := clientNamed(server.config(), "probe")
	waitUntil(t, "the version is compacted", func() bool { return firstEvent(probe) == watch.Error })
	for range 5 {
		firstEvent(clientNamed(server.config(), "watcher"))
		must(configMaps.List(ctx, metav1.ListOptions{}))
	}
	server.expectStuck(stuckClient{"coracle-admin", "127.0.0.1", "watcher", "configmaps", "watch", 410, 5})

	defer must(configMaps.Watch(ctx, metav1.ListOptions{})).Stop()
	waitUntil(t, "a watch that stays open ends the entry", func() bool { return len(server.stuckClients()) == 0 })
}

func TestInformersWhoseTokenStopsWorkingSeeTheErrorAndAreNamed(t *testing.T) {
	tokenFlag := func(token string) string {
		path := filepath.Join(t.TempDir(), "tokens.csv")
		check(t, os.WriteFile(path, []byte(token+",operator,1,system:masters\n"), 0o600))
		return "--token-auth-file=" + path
	}
	ctx, server := deadline(t), launch(t, tokenFlag("first-secret"))
	config := rest.AnonymousClientConfig(server.config())
	config.BearerToken = "first-secret"
	client := clientNamed(config, "operator/1.0")

	// An operator has several informers, which together fail five times before their pauses grow long.
	core := informers.NewSharedInformerFactory(client, 0).Core().V1()
	var refused atomic.Bool
	for _, informer := range []cache.SharedIndexInformer{
		core.ConfigMaps().Informer(), core.Secrets().Informer(), core.Pods().Informer(), core.Nodes().Informer(),
	} {
		check(t, informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
			refused.CompareAndSwap(false, apierrors.IsUnauthorized(err))
		}))
		go informer.RunWithContext(ctx)
		waitUntil(t, "the informer syncs", informer.HasSynced)
	}
	server.status(0)

	server.restart(tokenFlag("second-secret"))
	waitUntil(t, "an informer sees the 401", refused.Load)
	waitUntil(t, "the client is listed", func() bool { return len(server.stuckClients()) == 1 })
	expectParts(t, server.status(1), "STUCK unauthenticated at 127.0.0.1, operator/1.0", "401 Unauthorized")
	if text := server.status(1, "-o", "json"); strings.Contains(text, "first-secret") {
		t.Errorf("the token is in:\n%s", text)
	}
}
