// kube-apiserver's flags: that each is known, and what those about serving do.

package tests

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	launcher "coracle.dev/conformance/launch"
)

// stockFlag has a flag as it stands by default, and with another value.
type stockFlag struct{ name, usual, other string }

// stockFlags reads the reference's --help.
func stockFlags(t *testing.T) (flags []stockFlag) {
	help := string(must(exec.Command("kube-apiserver", "--help").Output()))
	for _, line := range regexp.MustCompile(`(?m)^(?:  -\w, | {6})(--[a-z0-9-]+)(?: (\S+))?  +(.*)$`).FindAllStringSubmatch(help, -1) {
		name, form := line[1], line[2]
		values, isTyped := map[string][2]string{
			"": {"false", "true"}, "duration": {"0s", "7s"}, "int": {"0", "7"}, "float": {"0", "0.01"},
		}[form]
		if !isTyped {
			values = [2]string{"", "other"}
		}
		if given := regexp.MustCompile(`\(default (\S+)\)`).FindStringSubmatch(line[3]); given != nil {
			values[0] = strings.Trim(given[1], `"[]`)
		}
		if values[0] == "true" {
			values[1] = "false"
		}
		flags = append(flags, stockFlag{name, name + "=" + values[0], name + "=" + values[1]})
	}
	if len(flags) < 170 {
		t.Fatalf("only %d flags are found in the reference's help", len(flags))
	}
	return flags
}

// linkedAs gives the coracle binary under another name.
func linkedAs(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.Symlink(must(filepath.Abs(requiredVariable(t, "CORACLE_BIN"))), path))
	return path
}

// started runs a program for as long as the test lasts.
func started(t *testing.T, command *exec.Cmd, ending syscall.Signal) *launcher.Process {
	running := must(launcher.Start(command, ending, filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() {
		if running.Stop(); t.Failed() {
			t.Logf("the log of %s ends with:\n%s", command.Path, launcher.Tail(running.Log))
		}
	})
	return running
}

// awaitLog gives the whole log once it has this text.
func awaitLog(t *testing.T, running *launcher.Process, want string) (log string) {
	t.Helper()
	awaitState(t, want, func() string {
		check(t, running.CheckRunning())
		log = string(must(os.ReadFile(running.Log)))
		return log
	})
	return log
}

// exchangeWith gives the status and the headers, on a new connection.
func exchangeWith(t *testing.T, config *rest.Config, method, path string, headers ...string) string {
	client := must(rest.HTTPClientFor(config))
	request := must(http.NewRequestWithContext(deadline(t), method, config.Host+path, nil))
	request.Close = true
	response, err := addedHeaders{client.Transport, headers}.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprint(response.Proto, " ", response.Status, " ", response.Header, " ", string(must(io.ReadAll(response.Body))))
}

func TestEveryFlagOfTheReferenceWorksOrIsIgnoredOrIsRefused(t *testing.T) {
	t.Parallel()
	own := coracleSays(t, 0, "serve", "-h")
	flags := slices.DeleteFunc(stockFlags(t), func(flag stockFlag) bool {
		return regexp.MustCompile(`(?m)^(  -\w, | {6})` + flag.name + `\s`).MatchString(own)
	})
	all := []string{"serve", "--data-dir", t.TempDir(), "--secure-port=0"}
	for _, flag := range flags {
		all = append(all, flag.other)
	}
	refusals := coracleSays(t, 2, all...)
	if strings.Count(refusals, "\n") != 1 || strings.Contains(refusals, "unexpected") {
		t.Fatalf("some flags have no class, or the refusal is not one line: %s", refusals)
	}

	var accepted, ignored []string
	for _, flag := range flags {
		if regexp.MustCompile(flag.name + `(=\w+)? is not supported: `).MatchString(refusals) {
			accepted = append(accepted, flag.usual)
		} else {
			accepted, ignored = append(accepted, flag.usual, flag.other), append(ignored, flag.name+" is ignored: ")
		}
	}
	server := started(t, launcher.Serve(requiredVariable(t, "CORACLE_BIN"), t.TempDir(), "0", accepted...), syscall.SIGTERM)
	expectParts(t, awaitLog(t, server, "export KUBECONFIG="), ignored...)
	expectParts(t, refusals, "--egress-selector-config-file", "--etcd-servers-overrides", "--service-account-signing-endpoint")
}

func TestAllFaultsOfACommandLineAreNamedAtOnceUnderEitherName(t *testing.T) {
	t.Parallel()
	flags := []string{"--data-dir", t.TempDir(), "--secure-prot=0", "--no\x1b[2Jsuch", "--authorization-mode=Node,ABAC",
		"--enable-garbage-collector=false", "--apiserver-count=many", "--event-ttl=5", "--storage-backend", "etcd2"}
	stock := exec.CommandContext(deadline(t), linkedAs(t, "kube-apiserver"), flags...)
	output, _ := stock.CombinedOutput()
	said := coracleSays(t, 2, append([]string{"serve"}, flags...)...)
	if string(output) != said || stock.ProcessState.ExitCode() != 2 || strings.Count(said, "\n") != 1 || strings.Contains(said, "\x1b") {
		t.Errorf("serve says %q, and kube-apiserver %q with %v", said, output, stock.ProcessState)
	}
	expectParts(t, said, "'--secure-prot'", "'--secure-port'", "such'", "ABAC is not supported", "--apiserver-count: give a whole number",
		"--enable-garbage-collector=false is not supported", "'5' for '--event-ttl", "--storage-backend is not supported")

	values := []string{"serve", "--data-dir", t.TempDir(), "--feature-gates=NoGate=true", "--enable-admission-plugins=NoPlugin"}
	expectParts(t, coracleSays(t, 1, values...), "NoGate", "NoPlugin")
	expectParts(t, coracleSays(t, 2, append(values, "--enable-logs-handler")...), "NoGate", "NoPlugin", "--enable-logs-handler")
}

func TestBadServingFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--strict-transport-security-directives=max-age=1\r\nA: b": "is not a directive",
		"--cors-allowed-origins=example.com":                       "does not pin both ends",
		"--cors-allowed-origins=^($":                               "is not a regular expression",
		"--goaway-chance=0.5":                                      "from 0 to 0.02",
		"--kubernetes-service-node-port=443":                       "within --service-node-port-range",
	} {
		expectParts(t, coracleSays(t, 1, "serve", "--secure-port=0", "--data-dir", t.TempDir(), flag), want)
	}
}

func TestBrowsersGetTheHeadersThatFlagsAskFor(t *testing.T) {
	t.Parallel()
	config := launch(t, "--strict-transport-security-directives=max-age=60,preload", "--strict-transport-security-directives=includeSubDomains",
		`--cors-allowed-origins=^https://\w+\.example\.com$`, "--disable-http2-serving").config()
	const strict, allowed = "Strict-Transport-Security:[max-age=60; preload; includeSubDomains]", "Allow-Origin:[https://a.example.com]"
	expectParts(t, exchangeWith(t, config, "GET", "/api", "Origin", "https://a.example.com"), "HTTP/1.1 200", strict, allowed)
	nobody := rest.AnonymousClientConfig(config)
	expectParts(t, exchangeWith(t, nobody, "OPTIONS", "/api", "Origin", "https://a.example.com"), " 204 ", strict, allowed, "Authorization")
	other := exchangeWith(t, nobody, "OPTIONS", "/api", "Origin", "https://a.example.com.test")
	if expectParts(t, other, " 403 ", strict); strings.Contains(other, "Access-Control") {
		t.Errorf("another origin gets %s", other)
	}
}

func TestFlagsMakeAnHTTP2ClientOpenMoreConnections(t *testing.T) {
	t.Parallel()
	// connections sends requests until it is on its second connection, and gives how many went to the first.
	connections := func(flag, path string, most int) int {
		config := launch(t, flag).config()
		client, opened := must(rest.HTTPClientFor(config)), 0
		ctx := httptrace.WithClientTrace(deadline(t), &httptrace.ClientTrace{GotConn: func(connection httptrace.GotConnInfo) {
			opened += map[bool]int{false: 1}[connection.Reused]
		}})
		for sent := range most {
			response := must(client.Do(must(http.NewRequestWithContext(ctx, "GET", config.Host+path, nil))))
			defer response.Body.Close()
			if expectParts(t, response.Proto+" "+response.Status, "HTTP/2.0 200"); opened > 1 {
				return sent
			}
		}
		t.Fatalf("with %s, %d requests share one connection", flag, most)
		return most
	}
	if sent := connections("--http2-max-streams-per-connection=3", "/api/v1/secrets?watch=true", 5); sent != 3 {
		t.Errorf("the first connection takes %d watches", sent)
	}
	connections("--goaway-chance=0.02", "/livez", 2000)
}

func TestAWatchWithoutALimitEndsAfterTheMinimalRequestTimeout(t *testing.T) {
	t.Parallel()
	config := launch(t, "--min-request-timeout=1").config()
	expectParts(t, exchangeWith(t, config, "GET", "/api/v1/namespaces?watch=true"), " 200 ", `"ADDED"`)
}

func TestDuringTheShutdownDelayOnlyReadinessFails(t *testing.T) {
	t.Parallel()
	server := launch(t, "--shutdown-delay-duration=1h")
	config := server.config()
	late := must(kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Watch(deadline(t), metav1.ListOptions{LabelSelector: "late"}))
	defer late.Stop()
	check(t, syscall.Kill(server.pid, syscall.SIGTERM))
	awaitState(t, "[-]shutdown failed", func() string { return exchangeWith(t, config, "GET", "/readyz") })
	expectParts(t, exchangeWith(t, config, "GET", "/livez"), " 200 ")
	must(kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Patch(deadline(t), "default", "application/merge-patch+json",
		[]byte(`{"metadata": {"labels": {"late": "yes"}}}`), metav1.PatchOptions{}))
	if event := <-late.ResultChan(); event.Type != "ADDED" {
		t.Errorf("the open watch gives %v", event)
	}
	// The second signal does not wait.
	server.restart("--shutdown-delay-duration=50ms")
}

func TestTheKubernetesServiceFollowsItsFlags(t *testing.T) {
	t.Parallel()
	server := launch(t, "--advertise-address=192.0.2.7", "--endpoint-reconciler-type=none", "--kubernetes-service-node-port=30443")
	expect := func(want string) {
		t.Helper()
		client := kubernetes.NewForConfigOrDie(server.config())
		service := must(client.CoreV1().Services("default").Get(deadline(t), "kubernetes", metav1.GetOptions{})).Spec
		_, err := client.DiscoveryV1().EndpointSlices("default").Get(deadline(t), "kubernetes", metav1.GetOptions{})
		expectParts(t, fmt.Sprint(service.Type, " ", service.Ports[0].NodePort, " endpoints: ", !apierrors.IsNotFound(err)), want)
	}
	expect("NodePort 30443 endpoints: false")
	server.restart("--advertise-address=192.0.2.7", "--endpoint-reconciler-type=master-count")
	expect("ClusterIP 0 endpoints: true")
	// What is there is left alone.
	server.restart("--endpoint-reconciler-type=none", "--kubernetes-service-node-port=30444")
	expect("NodePort 30444 endpoints: true")
}

func TestTwoServersCanShareAPort(t *testing.T) {
	t.Parallel()
	first := launch(t, "--permit-port-sharing")
	_, port, _ := strings.Cut(first.hostAndPort(), ":")
	expectParts(t, coracleSays(t, 1, "serve", "--data-dir", t.TempDir(), "--secure-port", port), "cannot listen")
	second := launch(t, "--permit-port-sharing", "--secure-port", port)
	first.stop()
	expectParts(t, userOn(t, second.config()), "coracle-admin")
}

func TestTheKubeconfigsOfNamedClustersMerge(t *testing.T) {
	t.Parallel()
	shop, other := launch(t, "--cluster-name=shop"), launch(t, "--cluster-name=007")
	issue := func(flags ...string) string {
		return savedAs(t, "kubeconfig", coracleSays(t, 0, append([]string{"kubeconfig", "--data-dir", shop.directory}, flags...)...))
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: []string{shop.kubeconfig(), other.kubeconfig(), issue("--user=ann", "--cluster-name=ann-shop")}}
	for context, user := range map[string]string{"shop": "coracle-admin", "007": "coracle-admin", "ann-shop": "ann in"} {
		chosen := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
		expectParts(t, userOn(t, must(chosen.ClientConfig())), user)
	}
	expectParts(t, must(clientcmd.LoadFromFile(issue("--user=bob"))).CurrentContext, "shop")
	expectParts(t, coracleSays(t, 2, "serve", "--data-dir", t.TempDir(), "--cluster-name=a: b"), "letters, digits")
}

func TestReplicasReachEtcdOverUnixSocketsAndOneThatDrainsLeavesTheService(t *testing.T) {
	t.Parallel()
	// A socket's path must be short.
	directory := must(os.MkdirTemp("", "etcd"))
	t.Cleanup(func() { check(t, os.RemoveAll(directory)) })
	authority := certify(nil, "etcd", asAuthority)
	member := certify(authority, "member", forHosts("localhost"))
	etcd := exec.Command("etcd", "--unsafe-no-fsync", "--data-dir=store", "--heartbeat-interval=10", "--election-timeout=100",
		"--listen-client-urls=unix://plain:0,unixs://localhost:0", "--advertise-client-urls=unix://plain:0",
		"--listen-peer-urls=unix://peer:0", "--initial-advertise-peer-urls=unix://peer:0", "--initial-cluster=default=unix://peer:0",
		"--cert-file", savedFile(t, member.pem()), "--key-file", savedFile(t, privatePEM(member.key)))
	etcd.Dir = directory
	awaitLog(t, started(t, etcd, syscall.SIGKILL), "serving client traffic securely")

	plain := launch(t, "--etcd-servers=unix://"+directory+"/plain:0", "--advertise-address=192.0.2.7", "--shutdown-delay-duration=1h")
	secure := launch(t, "--etcd-servers=unixs://"+directory+"/localhost:0", "--etcd-cafile", savedFile(t, authority.pem()),
		"--advertise-address=192.0.2.8")
	endpoints := func() string {
		return exchangeWith(t, plain.config(), "GET", "/api/v1/namespaces/default/endpoints/kubernetes")
	}
	awaitState(t, `[{"ip":"192.0.2.7"},{"ip":"192.0.2.8"}]`, endpoints)
	check(t, syscall.Kill(plain.pid, syscall.SIGTERM))
	awaitState(t, `[{"ip":"192.0.2.8"}]`, endpoints)
	expectParts(t, exchangeWith(t, secure.config(), "GET", "/readyz"), " 200 ")
}
