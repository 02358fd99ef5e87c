// The audit webhook, and the flags that it shares with the log.

package tests

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const auditedPath = "/api/v1/namespaces/default/configmaps/"

// auditSink keeps each batch as "STAGE:NAME STAGE:NAME", where a name is that of a ConfigMap.
type auditSink struct {
	flags    []string
	failures atomic.Int64
	mutex    sync.Mutex
	batches  []string
	events   []document
}

func startAuditSink(t *testing.T, rule string) *auditSink {
	s := &auditSink{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var list struct {
			APIVersion, Kind string
			Items            []document
		}
		if json.NewDecoder(r.Body).Decode(&list) != nil || s.failures.Add(-1) >= 0 {
			http.Error(w, "no room", http.StatusBadRequest)
			return
		}
		expectText(t, fmt.Sprint(list.APIVersion, " ", list.Kind, " ", r.URL.Path, " ", r.Header.Get("Authorization")), "audit.k8s.io/v1 EventList /sink Bearer own")
		var batch []string
		for _, event := range list.Items {
			batch = append(batch, fmt.Sprint(event["stage"], ":", dig(event, "objectRef", "name")))
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.batches, s.events = append(s.batches, strings.Join(batch, " ")), append(s.events, list.Items...)
	}))
	t.Cleanup(server.Close)
	policy := `{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{namespaces: [default], resources: [{resources: [configmaps]}], ` + rule + `}]}`
	s.flags = []string{"--audit-policy-file", savedFile(t, policy), "--audit-webhook-config-file", kubeconfigFor(t, server, "/sink")}
	return s
}

func kubeconfigFor(t *testing.T, server *httptest.Server, path string) string {
	authority := savedFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return savedFile(t, webhookKubeconfig(fmt.Sprintf("server: %q, certificate-authority: %q", server.URL+path, authority), "token: own"))
}

func (s *auditSink) seen() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return "|" + strings.Join(s.batches, "|") + "|"
}

func TestAuditBatchesAreSentWhenFullAndAtTheEnd(t *testing.T) {
	t.Parallel()
	sink := startAuditSink(t, "level: Metadata, omitStages: [RequestReceived]")
	sink.failures.Store(2)
	server := launch(t, append(sink.flags, "--audit-webhook-batch-max-size=2", "--audit-webhook-batch-max-wait=1h", "--audit-webhook-initial-backoff=10ms")...)
	for _, name := range []string{"a", "b", "c"} {
		answerTo(t, server.config(), auditedPath+name)
	}
	awaitState(t, "|ResponseComplete:a ResponseComplete:b|", sink.seen)
	server.stop()
	expectText(t, sink.seen(), "|ResponseComplete:a ResponseComplete:b|ResponseComplete:c|")
}

func TestAuditBatchesAreThrottled(t *testing.T) {
	t.Parallel()
	sink := startAuditSink(t, "level: Metadata")
	server := launch(t, append(sink.flags, "--audit-webhook-batch-max-wait=1ms", "--audit-webhook-batch-throttle-qps=2", "--audit-webhook-batch-throttle-burst=1")...)
	started := time.Now()
	for _, name := range []string{"a", "b"} {
		answerTo(t, server.config(), auditedPath+name)
		awaitState(t, "ResponseComplete:"+name, sink.seen)
	}
	if elapsed := time.Since(started); elapsed < 500*time.Millisecond {
		t.Errorf("%s came within %v", sink.seen(), elapsed)
	}
}

func TestADeadAuditWebhookRefusesRequestsOnlyIfItIsStrict(t *testing.T) {
	t.Parallel()
	for mode, answer := range map[string]string{"batch": "404 ", "blocking": "404 ", "blocking-strict": "failed to store audit event"} {
		sink := startAuditSink(t, "level: Metadata")
		server := launch(t, append(sink.flags, "--audit-webhook-mode", mode, "--audit-webhook-batch-max-wait=1ms", "--audit-webhook-batch-initial-backoff=1ms")...)
		sink.failures.Store(1000)
		expectText(t, answerTo(t, server.config(), auditedPath+"lost"), answer)
		server.awaitAnswer("/metrics", `apiserver_audit_error_total{plugin="webhook"} 2`)
		expectParts(t, server.status(1), "audit-webhook", "no room")

		sink.failures.Store(0)
		expectText(t, answerTo(t, server.config(), auditedPath+"kept"), "404 ")
		if mode != "batch" {
			expectText(t, sink.seen(), "|RequestReceived:kept|")
		}
		server.awaitAnswer("/readyz/audit-webhook", "200 ")
		server.stop()
	}
}

func TestLargeAuditEventsAreTruncatedForEachBackendAlone(t *testing.T) {
	t.Parallel()
	sink, log := startAuditSink(t, `level: RequestResponse, verbs: [create], userGroups: ["system:masters"], omitStages: [RequestReceived]`), filepath.Join(t.TempDir(), "log")
	server := launch(t, append(sink.flags, "--audit-log-path", log, "--audit-log-format=legacy", "--audit-log-mode=batch", "--audit-log-batch-max-size=100", "--audit-log-batch-max-wait=1h",
		"--audit-webhook-truncate-enabled", "--audit-webhook-truncate-max-event-size=3000", "--audit-webhook-truncate-max-batch-size=3000")...)
	create := func(name, value, query string) {
		body := fmt.Appendf(nil, `{"metadata": {"name": %q}, "data": {"k": %q}}`, name, value)
		request := server.rawClient().Post().AbsPath(auditedPath).Param("padding", query).SetHeader("Content-Type", "application/json")
		check(t, request.Body(body).Do(deadline(t)).Error())
	}
	large := strings.Repeat("x", 3000)
	create("small", large[:500], "")
	create("cut", large, "")
	create("dropped", "", large)
	expectText(t, string(must(os.ReadFile(log))), "!AUDIT")
	server.stop()

	expectText(t, sink.seen(), "|ResponseComplete:small|", "|ResponseComplete:cut|", "!dropped")
	for _, event := range sink.events {
		isCut := dig(event, "objectRef", "name") == "cut"
		if (event["requestObject"] == nil) != isCut || (dig(event, "annotations", "audit.k8s.io/truncated") == "true") != isCut {
			t.Errorf("wrongly truncated: %v", event)
		}
	}
	expectText(t, string(must(os.ReadFile(log))), large, `Z AUDIT: id="`, `stage="ResponseComplete" ip="127.0.0.1" method="create"`,
		`as="<self>" asgroups="<lookup>"`, `namespace="default"`, `response="201"`)
}

func TestBadAuditWebhookFlagsStopTheStart(t *testing.T) {
	sink := startAuditSink(t, "level: None")
	for _, flag := range []string{"--audit-webhook-batch-max-size=0", "--audit-webhook-truncate-max-batch-size=1", "--audit-webhook-config-file=/dev/null"} {
		arguments := append([]string{"serve", "--data-dir", t.TempDir(), "--secure-port=0"}, append(sink.flags, flag)...)
		expectText(t, coracleSays(t, 1, arguments...), strings.Split(flag, "=")[0])
	}
}
