// What stock probes, alerts and dashboards read, and the level of the log.

package tests

import (
	"compress/gzip"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	launcher "coracle.dev/conformance/launch"
)

// It also passes against the reference.
func TestTheStockHealthPathsAnswer(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	var checks map[string][]string
	check(t, yaml.Unmarshal(must(os.ReadFile("testdata/stock_health_checks.yaml")), &checks))
	for _, endpoint := range []string{"livez", "readyz", "healthz"} {
		listed := answerTo(t, bearing(config, ""), "/"+endpoint+"?verbose")
		for name, endpoints := range checks {
			if slices.Contains(endpoints, endpoint) {
				expectText(t, listed, "[+]"+name+" ok\n")
				expectText(t, answerTo(t, config, "/"+endpoint+"/"+name), "200 ok")
				expectText(t, answerTo(t, config, "/"+endpoint+"?verbose&exclude="+name), "[+]"+name+" excluded: ok\n", "!warn")
			} else {
				expectText(t, answerTo(t, config, "/"+endpoint+"/"+name), "404 ")
			}
		}
	}
}

func TestTheIndicatorLeavesOutWebhooksAndDryRuns(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, launch(t).config())
	r.install("Validating", "slow", `{name: one}`, `{name: two}`)
	for _, name := range []string{"one", "two"} {
		r.handle(name, func(*hookCall) { time.Sleep(300 * time.Millisecond) })
	}
	r.expect("POST CORE/configmaps", `{metadata: {name: a}}`, 201, `{}`)
	metrics := answerTo(t, r.config, "/metrics")
	value := func(name, dryRun string) (value float64) {
		_, rest, _ := strings.Cut(metrics, "\napiserver_request_"+name+`{component="apiserver",`+dryRun+
			`group="",resource="configmaps",scope="resource",subresource="",verb="POST",version="v1"} `)
		must(fmt.Sscan(rest, &value))
		return value
	}
	whole, own := value("duration_seconds_sum", `dry_run="",`), value("sli_duration_seconds_sum", "")
	if own <= 0 || whole-own < 0.3 || value("sli_duration_seconds_count", "") != 1 {
		t.Errorf("of %v s, the indicator counts %v s", whole, own)
	}
	// The recording rules select these buckets.
	for _, bound := range []string{"1", "5", "30"} {
		expectText(t, metrics, `_sli_duration_seconds_bucket{component="apiserver",group="",resource="configmaps",scope="resource",subresource="",verb="POST",version="v1",le="`+bound+`"} `)
	}

	release := make(chan struct{})
	defer close(release)
	r.handle("one", func(*hookCall) { <-release })
	r.expect("POST CORE/configmaps?timeout=200ms", `{metadata: {name: b}}`, 504, `{}`)
	expectText(t, answerTo(t, r.config, "/metrics"), `apiserver_request_terminations_total{code="504",component="apiserver",group="",resource="configmaps"`)
}

func TestAScrapeIsCompressedAndShowsCertificatesThatEndSoon(t *testing.T) {
	t.Parallel()
	root := certify(nil, "root", asAuthority)
	config := launch(t, "--client-ca-file", savedFile(t, root.pem())).config()
	brief := certify(root, "ann", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(90 * time.Minute) })
	expectText(t, answerTo(t, brief.config(config), "/version"), "200 ")

	response := sendRaw(t, config, http.MethodGet, "/metrics", nil, "Accept-Encoding", "gzip")
	defer response.Body.Close()
	text := string(must(io.ReadAll(must(gzip.NewReader(response.Body)))))
	if response.ContentLength < 0 || response.ContentLength*8 > int64(len(text)) {
		t.Errorf("%d bytes are sent as %d", len(text), response.ContentLength)
	}
	const bucket = "apiserver_client_certificate_expiration_seconds_bucket"
	expectText(t, text, bucket+`{le="3600"} 0`, bucket+`{le="7200"} 1`, "!\ngo_", "!\nscheduler_")
	expectText(t, answerTo(t, config, "/metrics", "Accept-Encoding", "identity"), "200 # HELP ")
}

func TestTheSchedulerHasMetricsAndACheck(t *testing.T) {
	t.Parallel()
	r := flowRig{newHookRig(t, launch(t, "--control-plane", "--simulated-nodes=1").config())}
	create := func(name, more string) {
		r.expect("POST CORE/pods", `{metadata: {name: `+name+`}, spec: {terminationGracePeriodSeconds: 0,
			containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}], `+more+`}}`, 201, `{}`)
	}
	const scheduled = `scheduler_schedule_attempts_total{profile="default-scheduler",result="scheduled"} `
	create("first", "")
	r.awaitMetric(scheduled + "1")
	create("urgent", "priorityClassName: system-cluster-critical")
	r.awaitMetric(scheduled + "2")
	create("late", "")
	create("gated", "schedulingGates: [{name: a}]")
	for queue, count := range map[string]int{"active": 0, "backoff": 0, "unschedulable": 1, "gated": 1} {
		r.awaitMetric(fmt.Sprintf(`scheduler_pending_pods{queue=%q} %d`, queue, count))
	}
	expectText(t, answerTo(t, r.config, "/metrics"), "\nscheduler_preemption_victims_count 1\n", "\nscheduler_pod_scheduling_attempts_count 2\n",
		`scheduler_scheduling_attempt_duration_seconds_count{profile="default-scheduler",result="scheduled"} 2`,
		`scheduler_pod_scheduling_sli_duration_seconds_count{attempts=`, "!scheduler_preemption_attempts_total 0")

	state := func() string { return answerTo(t, r.config, "/readyz/controller/scheduler") }
	expectText(t, state(), "200 ok")
	r.handle("deny", func(call *hookCall) { call.verdict["allowed"] = false })
	r.install("Validating", "deny", `{name: deny, rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/binding, pods/status]},
		{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status]}]}`)
	r.expect("DELETE CORE/pods/urgent", "", 200, `{}`)
	awaitState(t, "deny.example.com", state)
	r.expect("DELETE CORE/pods/late", "", 200, `{}`)
	awaitState(t, "200 ok", state)
}

func TestTheLogLevelChangesWhileRunning(t *testing.T) {
	t.Parallel()
	directory := filepath.Join(t.TempDir(), "data")
	running := started(t, launcher.Serve(requiredVariable(t, "CORACLE_BIN"), directory, "0"), syscall.SIGTERM)
	awaitLog(t, running, "export KUBECONFIG=")
	config := loadConfig(t, filepath.Join(directory, "admin.kubeconfig"))
	set := func(level string) string {
		response := sendRaw(t, config, http.MethodPut, "/debug/flags/v", strings.NewReader(level))
		defer response.Body.Close()
		return fmt.Sprintf("%d %s", response.StatusCode, must(io.ReadAll(response.Body)))
	}
	for _, step := range [][2]string{{"2", "/before"}, {"4", "/during"}, {"0", "/after"}} {
		expectText(t, set(step[0]), "200 successfully set klog.logging.verbosity to "+step[0])
		expectText(t, answerTo(t, config, step[1]), "404 ")
	}
	expectText(t, string(must(os.ReadFile(running.Log))), "!/before", "/during", "!/after")
	for _, bad := range []string{"", "-1", "high", "99999999999"} {
		expectText(t, set(bad), "400 ")
	}
	expectText(t, answerTo(t, config, "/debug/flags/v"), "406 ")
	config = bearing(config, "")
	expectText(t, set("4"), "403 ")
	config = launch(t, "--profiling=false").config()
	expectText(t, set("4"), "404 ")
}
