// Starts the server that the client tests talk to.

package tests

import (
	"bufio"
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	launcher "coracle.dev/conformance/launch"
)

const patience = 60 * time.Second

var mediaTypes = map[string]string{"json": runtime.ContentTypeJSON, "protobuf": runtime.ContentTypeProtobuf}

// startServer gives the administrator's configuration for a server that lives as long as the test.
func startServer(t *testing.T) *rest.Config {
	kubeconfig := os.Getenv("CORACLE_KUBECONFIG")
	if kubeconfig == "" {
		return launch(t).config()
	}
	return loadConfig(t, kubeconfig)
}

func loadConfig(t *testing.T, kubeconfig string) *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config
}

// process is a coracle of the test's own.
type process struct {
	t         *testing.T
	directory string
	stop      func()
	pid       int
	// More variables for the server.
	environment []string
}

func launch(t *testing.T, flags ...string) *process {
	server := &process{t: t, directory: filepath.Join(t.TempDir(), "data")}
	server.start("0", flags)
	return server
}

func (p *process) kubeconfig() string { return filepath.Join(p.directory, "admin.kubeconfig") }

func (p *process) config() *rest.Config { return loadConfig(p.t, p.kubeconfig()) }

// restart keeps the data and the port, and takes other flags.
func (p *process) restart(flags ...string) {
	port := must(url.Parse(p.config().Host)).Port()
	p.stop()
	p.start(port, flags)
}

func (p *process) start(port string, flags []string) {
	t := p.t
	command := launcher.Serve(requiredVariable(t, "CORACLE_BIN"), p.directory, port, flags...)
	command.Env = append(os.Environ(), p.environment...)
	output := bufio.NewScanner(must(command.StdoutPipe()))
	running, err := launcher.Start(command, syscall.SIGTERM, filepath.Join(t.TempDir(), "log"))
	check(t, err)
	p.pid = running.Pid()
	if p.stop == nil {
		// Registered once, so that a restarted server too outlives the clean-up of what the test made.
		t.Cleanup(func() { p.stop() })
	}
	kill := func() { t.Errorf("the server hangs; killing it: %v", command.Process.Kill()) }
	p.stop = sync.OnceFunc(func() {
		defer time.AfterFunc(patience, kill).Stop()
		if err, state := running.CheckRunning(), running.Stop(); err != nil || !state.Success() {
			t.Errorf("the server does not end cleanly: %v", state)
		}
		if t.Failed() {
			t.Logf("the server's log ends with:\n%s", launcher.Tail(running.Log))
		}
	})
	defer time.AfterFunc(patience, kill).Stop()
	for output.Scan() {
		if strings.HasPrefix(output.Text(), "export KUBECONFIG=") {
			return
		}
	}
	t.Fatal("the server ends before it is ready")
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func newNamespace(t *testing.T, config *rest.Config) string {
	namespaces := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces()
	request := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "client-go-"}}
	namespace, err := namespaces.Create(deadline(t), request, metav1.CreateOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, namespaces.Delete(context.Background(), namespace.Name, metav1.DeleteOptions{})) })
	return namespace.Name
}

// recorder notes the reads of a client that speaks only one media type, so that no fallback goes unseen.
type recorder struct {
	t         *testing.T
	next      http.RoundTripper
	mediaType string
	mutex     sync.Mutex
	reads     []string
}

func recordedClient(t *testing.T, config *rest.Config, mediaType string) (kubernetes.Interface, *recorder) {
	record := &recorder{t: t, mediaType: mediaType}
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = mediaType, mediaType
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		record.next = next
		return record
	})
	return kubernetes.NewForConfigOrDie(config), record
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		kind, query := "list", request.URL.Query()
		if query.Has("sendInitialEvents") {
			kind = "streamed list"
		} else if query.Has("watch") {
			kind = "watch"
		}
		r.mutex.Lock()
		r.reads = append(r.reads, kind)
		r.mutex.Unlock()
	}
	response, err := r.next.RoundTrip(request)
	if err == nil && !strings.HasPrefix(response.Header.Get("Content-Type"), r.mediaType) {
		r.t.Errorf("%s is answered in %q", request.URL, response.Header.Get("Content-Type"))
	}
	return response, err
}

func (r *recorder) expectReads(want ...string) {
	r.t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Equal(r.reads, want) {
		r.t.Errorf("the client's reads are %q, not %q", r.reads, want)
	}
}
