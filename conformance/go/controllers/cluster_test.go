// Starts and stops a server, and the controllers of either side.

package controllers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"coracle.dev/conformance/launch"
)

// A setup is what the sides of a test have in common.
type setup struct {
	// Flags of kube-controller-manager that coracle takes too.
	controllerFlags []string
	serverFlags     []string
	auditPolicy     string
}

type cluster struct {
	setup
	side            side
	directory, port string
	server, manager *launch.Process
	config          *rest.Config
	client          kubernetes.Interface
	dynamic         dynamic.Interface
	// Ends when the cluster is closed.
	ctx         context.Context
	cancel      context.CancelFunc
	kubelet     *kubelet
	releasePort func()
}

func newCluster(how setup) *cluster {
	c := &cluster{setup: how, directory: must(os.MkdirTemp("", "controllers-"))}
	c.port, c.releasePort = reservePort()
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// reservePort holds a port without listening on it, so that no other program is given it while a server restarts.
func reservePort() (port string, release func()) {
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	must(0, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	must(0, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	return strconv.Itoa(must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port), func() { must(0, syscall.Close(socket)) }
}

func (c *cluster) path(parts ...string) string {
	return filepath.Join(c.directory, filepath.Join(parts...))
}

func (c *cluster) kubeconfig() string { return c.path("data", "admin.kubeconfig") }

// start keeps the data and the port of an earlier start.
func (c *cluster) start(who side) error {
	if err := c.startServer(who); err != nil {
		return err
	}
	if c.kubelet == nil {
		c.kubelet = startKubelet(c)
	}
	if who == stock {
		return c.startManager("--leader-elect=false")
	}
	return nil
}

func (c *cluster) startServer(who side) (err error) {
	c.side = who
	// Without compaction, a watch can always go on where it broke off.
	flags := append([]string{"--component-credentials=kube-controller-manager", "--etcd-compaction-interval=0"}, c.serverFlags...)
	switch who {
	case builtIn:
		flags = slices.Concat(flags, []string{"--control-plane", "--controllers=*,-scheduler"}, c.controllerFlags)
	case stock:
		// coracle's garbage collector and the like would do the work of the reference.
		flags = append(flags, "--controllers=event-expiry")
	}
	if c.auditPolicy != "" {
		must(0, os.WriteFile(c.path("audit-policy.yaml"), []byte(c.auditPolicy), 0o600))
		flags = append(flags, "--audit-policy-file="+c.path("audit-policy.yaml"), "--audit-log-path="+c.path("audit.log"))
	}
	output := must(os.Create(c.path("output")))
	defer output.Close()
	command := launch.Serve(binary, c.path("data"), c.port, flags...)
	command.Stdout = output
	if c.server, err = launch.StartTied(command, syscall.SIGTERM, c.path("server.log")); err != nil {
		return err
	}
	err = poll(patience, func() error {
		if c.server.CheckRunning() != nil {
			return nil
		}
		return expectParts(string(must(os.ReadFile(output.Name()))), "export KUBECONFIG=")
	})
	if err = errors.Join(err, c.server.CheckRunning()); err != nil || c.client != nil {
		return err
	}
	config := must(clientcmd.BuildConfigFromFlags("", c.kubeconfig()))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c.config, c.client, c.dynamic = config, kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	return nil
}

// startManager runs the stock kube-controller-manager.
func (c *cluster) startManager(flags ...string) (err error) {
	pki := c.path("data", "pki")
	flags = slices.Concat([]string{
		"--kubeconfig=" + c.path("data", "components", "kube-controller-manager", "kubeconfig"), "--secure-port=0",
		"--controllers=*,bootstrapsigner,tokencleaner", "--use-service-account-credentials",
		"--service-account-private-key-file=" + pki + "/sa.key", "--root-ca-file=" + pki + "/ca.crt",
		"--cluster-signing-cert-file=" + pki + "/ca.crt", "--cluster-signing-key-file=" + pki + "/ca.key",
		"--kube-api-qps=500", "--kube-api-burst=1000", "--flex-volume-plugin-dir=" + c.path("flex"),
		// These only shorten waits for loops that coracle does not have.
		"--node-monitor-period=1s", "--pvclaimbinder-sync-period=2s",
	}, c.controllerFlags, flags)
	c.manager, err = launch.StartTied(exec.Command("kube-controller-manager", flags...), syscall.SIGKILL, c.path("manager.log"))
	return err
}

func (c *cluster) stopManager() {
	if c.manager != nil {
		c.manager.Stop()
		c.manager = nil
	}
}

// stopServer reports a server that had ended by itself, or that does not end cleanly.
func (c *cluster) stopServer() error {
	server := c.server
	if c.server = nil; server == nil {
		return nil
	}
	if err := server.CheckRunning(); err != nil {
		return err
	}
	defer time.AfterFunc(patience, func() { _ = server.Command.Process.Kill() }).Stop()
	if state := server.Stop(); !state.Success() {
		return fmt.Errorf("the server ends with %s: %s", state, launch.Tail(server.Log))
	}
	return nil
}

// kill is `kill -9` of the server and of the stock controllers.
func (c *cluster) kill() error {
	c.stopManager()
	err := errors.Join(c.server.CheckRunning(), c.server.Command.Process.Kill())
	c.server.Stop()
	c.server = nil
	return err
}

func (c *cluster) restart(who side) error {
	c.stopManager()
	if err := c.stopServer(); err != nil {
		return err
	}
	return c.start(who)
}

func (c *cluster) close() error {
	defer c.releasePort()
	c.cancel()
	c.stopManager()
	return errors.Join(c.stopServer(), os.RemoveAll(c.directory))
}

// logged gives the last lines of the cluster's logs that have the word.
func (c *cluster) logged(word string) string {
	var found []string
	for _, name := range []string{"server.log", "manager.log"} {
		// Only one side has a manager.
		text, _ := os.ReadFile(c.path(name))
		for line := range strings.Lines(string(text)) {
			if strings.Contains(line, word) {
				found = append(found, fmt.Sprintf("%.500s", strings.TrimSpace(line)))
			}
		}
	}
	return strings.Join(found[max(0, len(found)-6):], "\n")
}

// expectStatus runs `coracle status`.
func (c *cluster) expectStatus(code int, parts ...string) error {
	command := exec.Command(binary, "status", "--kubeconfig", c.kubeconfig())
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		return fmt.Errorf("coracle status does not exit with %d (%v):\n%s", code, err, output)
	}
	return expectParts(string(output), parts...)
}

var many = math.Inf(1)

// expectMetric takes a series that is absent for 0.
func (c *cluster) expectMetric(series string, least, most float64) error {
	text, err := c.metrics()
	value := 0.0
	for line := range strings.Lines(text) {
		if number, found := strings.CutPrefix(line, series+" "); found {
			value, err = strconv.ParseFloat(strings.TrimSpace(number), 64)
		}
	}
	if err == nil && (value < least || value > most) {
		return fmt.Errorf("%s is %v, not from %v to %v", series, value, least, most)
	}
	return err
}

func (c *cluster) metrics() (string, error) {
	text, err := c.client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(c.ctx)
	return string(text), err
}
