// API Priority and Fairness: which level a request gets, what a full level does, and the default objects.

package tests

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

const (
	flowAPI    = "/apis/flowcontrol.apiserver.k8s.io/v1/"
	flowLevels = flowAPI + "prioritylevelconfigurations"
	flowRules  = flowAPI + "flowschemas"
	anyRequest = `resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}],
		nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]`
)

type flowRig struct{ *hookRig }

// launchForFlows lets every user do anything.
func launchForFlows(t *testing.T, flags ...string) flowRig {
	return flowRig{newHookRig(t, launch(t, append(flags, "--authorization-mode=AlwaysAllow")...).config())}
}

// as takes a name, and then groups, with commas between them.
func (r flowRig) as(user string) *rest.Config {
	config, parts := rest.CopyConfig(r.config), strings.Split(user, ",")
	config.Impersonate = rest.ImpersonationConfig{UserName: parts[0], Groups: parts[1:]}
	return config
}

// throttle sends all requests of the group `name` to a level of that name, in a flow for each user.
func (r flowRig) throttle(name, limited string) {
	r.expect("POST "+flowLevels, fmt.Sprintf(`{metadata: {name: %s}, spec: {type: Limited, limited: {%s}}}`, name, limited), 201, `{}`)
	r.expect("POST "+flowRules, fmt.Sprintf(`{metadata: {name: %s}, spec: {priorityLevelConfiguration: {name: %[1]s},
		distinguisherMethod: {type: ByUser}, rules: [{subjects: [{kind: Group, group: {name: %[1]s}}], %s}]}}`, name, anyRequest), 201, `{}`)
}

// upload begins a create, which keeps its seat until the function sends the body. That gives the answer's code.
func (r flowRig) upload(user string) func() int {
	const body = `{"metadata": {"name": "a"}}`
	reader, writer := io.Pipe()
	request := must(http.NewRequestWithContext(deadline(r.t), http.MethodPost, r.config.Host+"/api/v1/namespaces/default/configmaps?dryRun=All", reader))
	request.ContentLength = int64(len(body))
	client, code := must(rest.HTTPClientFor(r.as(user))), make(chan int, 1)
	go func() {
		defer close(code)
		if response, err := client.Do(request); err == nil {
			response.Body.Close()
			code <- response.StatusCode
		}
	}()
	r.t.Cleanup(func() { writer.CloseWithError(io.ErrUnexpectedEOF) })
	return func() int {
		_, _ = io.WriteString(writer, body)
		writer.Close()
		return <-code
	}
}

func (r flowRig) awaitMetric(line string) {
	r.t.Helper()
	name, _, _ := strings.Cut(line, "{")
	awaitState(r.t, line+"\n", func() (found string) {
		for line := range strings.Lines(answerTo(r.t, r.config, "/metrics")) {
			if strings.HasPrefix(line, name) {
				found += line
			}
		}
		return found
	})
}

func (r flowRig) awaitLevel(name string, executing, waiting int) {
	r.t.Helper()
	const line = `apiserver_flowcontrol_current_%s_requests{flow_schema=%q,priority_level=%[2]q} %d`
	r.awaitMetric(fmt.Sprintf(line, "executing", name, executing))
	r.awaitMetric(fmt.Sprintf(line, "inqueue", name, waiting))
}

func (r flowRig) expectRefusal(user, path string) {
	r.t.Helper()
	response := sendRaw(r.t, r.as(user), http.MethodGet, path, nil)
	defer response.Body.Close()
	if response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") != "1" {
		r.t.Errorf("%s gets %s with %v", user, response.Status, response.Header)
	}
}

// It also passes against the reference.
func TestFlowSchemasClassifyRequests(t *testing.T) {
	t.Parallel()
	r := flowRig{newHookRig(t, startServer(t))}
	for name, spec := range map[string]string{
		"a-status": `priorityLevelConfiguration: {name: system}, matchingPrecedence: 50, rules: [{subjects: [{kind: User, user: {name: ann}}],
			resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods/status, namespaces], namespaces: [one]},
				{verbs: [list], apiGroups: [""], resources: [secrets], clusterScope: true}]}]`,
		"b-ann": `priorityLevelConfiguration: {name: node-high}, matchingPrecedence: 50, rules: [{subjects: [{kind: User, user: {name: ann}}],
			resourceRules: [{verbs: [get, watch], apiGroups: ["*"], resources: [pods, pods/status], namespaces: ["*"]}],
			nonResourceRules: [{verbs: [get], nonResourceURLs: [/apis/apps, /openapi/*]}]}]`,
		"robots": `priorityLevelConfiguration: {name: exempt}, matchingPrecedence: 60, rules: [{subjects: [
			{kind: ServiceAccount, serviceAccount: {namespace: one, name: "*"}}, {kind: ServiceAccount, serviceAccount: {namespace: two, name: a}}], ` + anyRequest + `}]`,
		"lost": `priorityLevelConfiguration: {name: absent}, matchingPrecedence: 2, rules: [{subjects: [{kind: Group, group: {name: "*"}}], ` + anyRequest + `}]`,
	} {
		r.expect("POST "+flowRules, `{metadata: {name: `+name+`}, spec: {`+spec+`}}`, 201, `{}`)
		t.Cleanup(func() { r.send("DELETE "+flowRules+"/"+name, "") })
		want := map[bool]string{true: "reason:NotFound status:True type:Dangling", false: "reason:Found status:False type:Dangling"}[name == "lost"]
		awaitState(t, want, func() string { return fmt.Sprint(r.send("GET "+flowRules+"/"+name, "").body["status"]) })
	}
	names := map[any]any{}
	for _, path := range []string{flowRules, flowLevels} {
		for _, item := range r.send("GET "+path, "").body["items"].([]any) {
			names[dig(item, "metadata", "uid")] = dig(item, "metadata", "name")
		}
	}
	const pod, lease = "/api/v1/namespaces/one/pods/a", "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/a"
	for _, row := range [][3]string{
		{"ann", pod + "/status", "a-status system"},
		{"ann", "/api/v1/namespaces/one", "a-status system"},
		{"ann", "/api/v1/namespaces/two/pods/a/status", "b-ann node-high"},
		{"ann", "/api/v1/secrets", "a-status system"},
		{"ann", "/api/v1/namespaces/one/secrets", "global-default global-default"},
		{"ann", pod, "b-ann node-high"},
		{"ann", "/api/v1/namespaces/one/pods?watch=1", "b-ann node-high"},
		{"ann", "/api/v1/pods?watch=1", "global-default global-default"},
		{"ann", "/api/v1/namespaces/one/pods", "global-default global-default"},
		{"ann", "/apis/apps/v1", "b-ann node-high"},
		{"ann", "/apis/appsy", "global-default global-default"},
		{"ann", "/openapi/v3", "b-ann node-high"},
		{"ann", pod + "/log", "<nil> <nil>"},
		{"ann", "/livez/ping", "probes exempt"},
		{"ann,system:masters", pod, "exempt exempt"},
		{"bo", pod, "global-default global-default"},
		{"system:serviceaccount:one:b", pod, "robots exempt"},
		{"system:serviceaccount:two:a", pod, "robots exempt"},
		{"system:serviceaccount:two:b", pod, "service-accounts workload-low"},
		{"system:serviceaccount:oneself:b", pod, "service-accounts workload-low"},
		{"system:serviceaccount:kube-system:a", pod, "kube-system-service-accounts workload-high"},
		{"system:kube-scheduler", lease, "system-leader-election leader-election"},
		{"system:node:a,system:nodes", lease, "system-node-high node-high"},
		{"system:node:a,system:nodes", pod, "system-nodes system"},
	} {
		response := sendRaw(t, r.as(row[0]), http.MethodGet, row[1], nil)
		response.Body.Close()
		schema, level := response.Header.Get("X-Kubernetes-PF-FlowSchema-UID"), response.Header.Get("X-Kubernetes-PF-PriorityLevel-UID")
		if got := fmt.Sprint(names[schema], " ", names[level]); got != row[2] {
			t.Errorf("%s of %s goes to %s, not %s", row[1], row[0], got, row[2])
		}
	}
}

func TestAFullLevelRefusesOnlyItsOwnRequests(t *testing.T) {
	t.Parallel()
	r := launchForFlows(t)
	r.throttle("slow", `nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}`)
	r.awaitMetric(`apiserver_flowcontrol_current_limit_seats{priority_level="slow"} 3`)
	for range 4 {
		watch := sendRaw(t, r.as("ann,slow"), http.MethodGet, "/api/v1/pods?watch=1", nil)
		defer watch.Body.Close()
		expectText(t, watch.Status, "200")
	}
	uploads := []func() int{r.upload("ann,slow"), r.upload("ann,slow"), r.upload("bo,slow")}
	r.awaitLevel("slow", 3, 0)
	r.expectRefusal("ann,slow", "/api/v1/pods")
	r.expectRefusal("cy,slow", "/version")
	expectText(t, answerTo(t, r.as("ann,slow"), "/readyz"), "200 ")
	expectText(t, answerTo(t, r.as("ann"), "/api/v1/pods"), "200 ")
	expectText(t, answerTo(t, r.config, "/metrics"),
		`apiserver_flowcontrol_rejected_requests_total{flow_schema="slow",priority_level="slow",reason="concurrency-limit"} 2`,
		`apiserver_flowcontrol_dispatched_requests_total{flow_schema="slow",priority_level="slow"} 7`,
		`apiserver_request_terminations_total{code="429",component="apiserver",group="",resource="pods",scope="cluster",subresource="",verb="LIST",version="v1"} 1`)
	expectText(t, answerTo(t, r.config, "/debug/api_priority_and_fairness/dump_priority_levels"), "\nslow, 0, false, 0, 3, 7, 2, 0\n")

	// Without its level the schema dangles, and what has a seat there goes on.
	r.expect("DELETE "+flowLevels+"/slow", "", 200, `{}`)
	expectText(t, answerTo(t, r.as("ann,slow"), "/api/v1/pods"), "200 ")
	awaitState(t, "reason:NotFound", func() string { return fmt.Sprint(r.send("GET "+flowRules+"/slow", "").body["status"]) })
	for _, finish := range uploads {
		expectText(t, fmt.Sprint(finish()), "201")
	}
}

func TestAFloodFillsOnlyItsOwnQueues(t *testing.T) {
	t.Parallel()
	r := launchForFlows(t, "--max-requests-inflight=100", "--max-mutating-requests-inflight=100", "--request-timeout=4m")
	r.throttle("slow", `nominalConcurrencyShares: 1, borrowingLimitPercent: 0,
		limitResponse: {type: Queue, queuing: {queues: 100000, handSize: 2, queueLengthLimit: 2}}`)
	var flood []func() int
	for waiting := range 5 {
		flood = append(flood, r.upload("ann,slow"))
		r.awaitLevel("slow", 1, waiting)
	}
	r.expectRefusal("ann,slow", "/api/v1/pods")
	// A request waits for a quarter of its time.
	r.expectRefusal("cy,slow", "/api/v1/pods?timeout=2s")
	for _, reason := range []string{"queue-full", "time-out"} {
		r.awaitMetric(`apiserver_flowcontrol_rejected_requests_total{flow_schema="slow",priority_level="slow",reason="` + reason + `"} 1`)
	}

	// The newcomer's turn comes once each of the flood's two queues has had one.
	newcomer := r.upload("bo,slow")
	r.awaitLevel("slow", 1, 5)
	for _, finish := range []func() int{flood[0], flood[1], flood[2], newcomer} {
		expectText(t, fmt.Sprint(finish()), "201")
	}
	r.awaitLevel("slow", 1, 1)
	r.expect("PATCH "+flowLevels+"/slow merge-patch+json", `{spec: {limited: {borrowingLimitPercent: 100}}}`, 200, `{}`)
	r.awaitLevel("slow", 2, 0)
}

func TestALevelTakesBackAtOnceWhatItHasLent(t *testing.T) {
	t.Parallel()
	r := launchForFlows(t)
	r.throttle("lender", `nominalConcurrencyShares: 2, lendablePercent: 100, borrowingLimitPercent: 0, limitResponse: {type: Reject}`)
	r.awaitMetric(`apiserver_flowcontrol_current_limit_seats{priority_level="lender"} 0`)
	for range 5 {
		r.upload("ann,lender")
	}
	r.awaitLevel("lender", 5, 0)
	r.expectRefusal("ann,lender", "/api/v1/pods")
}

func TestWithoutFairnessReadsAndWritesHaveALimitEach(t *testing.T) {
	t.Parallel()
	r := launchForFlows(t, "--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=1")
	finish := r.upload("ann")
	r.awaitMetric(`apiserver_current_inflight_requests{request_kind="mutating"} 1`)
	for user, want := range map[string]string{"bo": "429", "bo,system:masters": "404"} {
		response := sendRaw(t, r.as(user), http.MethodDelete, "/api/v1/nodes/a", nil)
		response.Body.Close()
		expectText(t, fmt.Sprint(response.Status, response.Header), want, "!X-Kubernetes-Pf")
	}
	expectText(t, answerTo(t, r.as("bo"), flowRules+"/catch-all"), "200 ")
	expectText(t, fmt.Sprint(finish()), "201")
}

func TestTheDefaultFlowObjectsAreKept(t *testing.T) {
	t.Parallel()
	r := flowRig{newHookRig(t, launch(t).config())}
	var want map[string]any
	check(t, yaml.Unmarshal(must(os.ReadFile("testdata/flow_control_defaults.yaml")), &want))
	differences := func() (found []string) {
		count := 0
		for _, plural := range []string{"flowschemas", "prioritylevelconfigurations"} {
			for _, item := range r.send("GET "+flowAPI+plural, "").body["items"].([]any) {
				count++
				name, kept := fmt.Sprint(plural, "/", dig(item, "metadata", "name")), dig(item, "metadata", "annotations", "apf.kubernetes.io/autoupdate-spec")
				if !reflect.DeepEqual(dig(item, "spec"), want[name]) || kept != "true" {
					found = append(found, fmt.Sprint(name, "=", kept))
				}
			}
		}
		return append(found, fmt.Sprint(count-len(want)))
	}
	expectText(t, fmt.Sprint(differences()), "[0]")

	annotated := func(value string) string { return `annotations: {apf.kubernetes.io/autoupdate-spec: ` + value + `}` }
	const changed = `spec: {limited: {nominalConcurrencyShares: 7}}`
	for path, patch := range map[string]string{
		flowLevels + "/system":       `{` + changed + `}`,
		flowLevels + "/node-high":    `{metadata: {` + annotated(`"false"`) + `}, ` + changed + `}`,
		flowLevels + "/workload-low": `{metadata: {` + annotated(`null`) + `}, ` + changed + `}`,
		flowLevels + "/exempt":       `{spec: {exempt: {nominalConcurrencyShares: 7}}}`,
		flowRules + "/probes":        `{metadata: {` + annotated(`null`) + `}}`,
		flowRules + "/exempt":        `{metadata: {` + annotated(`"false"`) + `}}`,
	} {
		r.expect("PATCH "+path+" merge-patch+json", patch, 200, `{}`)
	}
	r.expect("POST "+flowRules, `{metadata: {name: former, `+annotated(`"true"`)+`}, spec: {priorityLevelConfiguration: {name: system}}}`, 201, `{}`)
	for _, path := range []string{flowRules + "/catch-all", flowRules + "/global-default", flowLevels + "/catch-all"} {
		r.expect("DELETE "+path, "", 200, `{}`)
	}
	expectText(t, answerTo(t, r.as("ann"), "/version"), "200 ")
	const level = "prioritylevelconfigurations/"
	awaitState(t, "["+level+"exempt=true "+level+"node-high=false "+level+"workload-low=false 0]", func() string { return fmt.Sprint(differences()) })
}
