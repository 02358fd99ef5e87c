// The admission plugins that are off by default and take settings, and the two small ones about scheduling.

package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

const admissionFileFlag = "--admission-control-config-file="

func withPlugins(t *testing.T, names, sections string) []string {
	file := savedFile(t, "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n"+sections)
	return []string{"--enable-admission-plugins=" + names, "--disable-admission-plugins=ServiceAccount,DefaultTolerationSeconds", admissionFileFlag + file}
}

func podOf(image, spec string) string {
	return fmt.Sprintf(`{metadata: {name: p}, spec: {containers: [{name: c, image: %s}], %s}}`, image, spec)
}

func forbiddenPod(why string) string {
	return fmt.Sprintf(`{message: 'pods "p" is forbidden: %s'}`, why)
}

func TestPluginsDecideWherePodsMayRun(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, launch(t, withPlugins(t, "PodNodeSelector,PodTolerationRestriction,ExtendedResourceToleration,LimitPodHardAntiAffinityTopology", `
- name: PodNodeSelector
  path: `+savedFile(t, "podNodeSelectorPluginConfig: {clusterDefaultNodeSelector: pool=shared, default: 'pool=shared, disk=ssd'}")+`
- name: PodTolerationRestriction
  configuration:
    apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1
    kind: Configuration
    default: [{key: shared, operator: Exists}]
    whitelist: [{operator: Exists, effect: NoSchedule}, {key: shared, operator: Exists}]
`)...).config())
	const try, tryInDefault = "POST CORE/pods?dryRun=All", "POST /api/v1/namespaces/default/pods?dryRun=All"
	const unlisted = "pod tolerations (possibly merged with namespace default tolerations) conflict with its "
	apart := func(key string) string {
		return podOf("i", `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: `+key+`}]}}`)
	}
	r.expect(try, podOf("i", `nodeSelector: {a: b}, tolerations: [{key: shared, operator: Equal, value: v}]`), 201,
		`{spec: {nodeSelector: {a: b, pool: shared}, tolerations: [{key: shared, operator: Exists}]}}`)
	r.expect(try, podOf("i", `nodeSelector: {pool: own}`), 403, forbiddenPod("pod node label selector conflicts with its namespace node label selector"))
	r.expect(tryInDefault, podOf("i", `nodeSelector: {disk: ssd}`), 201, `{}`)
	r.expect(tryInDefault, podOf("i", `nodeSelector: {a: b}`), 403, forbiddenPod("pod node label selector labels conflict with its namespace whitelist"))
	r.expect(try, podOf("i", `tolerations: [{key: other, operator: Exists}]`), 403, forbiddenPod(unlisted+"cluster whitelist"))
	r.expect(try, podOf("i", `initContainers: [{name: i, image: i, resources: {limits: {cpu: 1, b.example/gpu: 1, a.example/gpu: 1}}}]`), 201,
		`{spec: {tolerations: [{key: shared}, {key: node.kubernetes.io/memory-pressure, operator: Exists, effect: NoSchedule},
			{key: a.example/gpu, operator: Exists, effect: NoSchedule}, {key: b.example/gpu}]}}`)
	r.expect(try, apart("kubernetes.io/hostname"), 201, `{}`)
	r.expect(try, apart("zone"), 403, forbiddenPod("affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey zone but only key kubernetes.io/hostname is allowed"))

	inNamespace := func(name, annotations string) string {
		annotations = strings.ReplaceAll(annotations, "~", "scheduler.alpha.kubernetes.io/")
		r.expect("POST /api/v1/namespaces", `{metadata: {name: `+name+`, annotations: {`+annotations+`}}}`, 201, `{}`)
		return "POST /api/v1/namespaces/" + name + "/pods"
	}
	own := inNamespace("own", `~node-selector: pool=own, ~defaultTolerations: '[{"Key": "own", "Operator": "Equal", "Value": "v"}]',
		~tolerationsWhitelist: '[{"key": "own", "value": "v"}]'`)
	r.expect(own, podOf("i", ""), 201, `{spec: {nodeSelector: {pool: own}, tolerations: [{key: own, value: v}]}}`)
	r.expect("PATCH /api/v1/namespaces/own/pods/p json-patch+json", `[{op: add, path: /spec/tolerations/-, value: {key: shared, operator: Exists}}]`,
		403, forbiddenPod(unlisted+"namespace whitelist"))
	free := inNamespace("free", `~node-selector: "", ~defaultTolerations: "", ~tolerationsWhitelist: "[]"`)
	r.expect(free, podOf("i", `tolerations: [{key: other, operator: Exists}]`), 201, `{spec: {nodeSelector: null, tolerations: [{key: other}]}}`)
	r.expect(inNamespace("bad", `~node-selector: pool`), podOf("i", ""), 403, forbiddenPod("its namespace''s scheduler.alpha.kubernetes.io/node-selector: invalid selector: [pool]"))
}

func TestEventsAreLimitedByEachBucket(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, launch(t, withPlugins(t, "EventRateLimit", `
- name: EventRateLimit
  configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits: [{type: SourceAndObject, qps: 1, burst: 2, cacheSize: 10}, {type: Server, qps: 1000, burst: 1000}]
`)...).config())
	about := func(name string) string {
		return `{metadata: {generateName: e}, source: {component: c}, involvedObject: {kind: Pod, namespace: NS, name: ` + name + `}}`
	}
	r.expect("POST CORE/events", about("loud"), 201, `{}`)
	r.expect("POST CORE/events", about("loud"), 201, `{}`)
	awaitState(t, "Too many requests: limit reached on type SourceAndObject for key cPod"+r.namespace+"loud metadata:map[] reason:TooManyRequests",
		func() string { return fmt.Sprint(r.send("POST CORE/events", about("loud")).body) })
	r.expect("POST CORE/events?dryRun=All", about("loud"), 201, `{}`)
	r.expect("POST CORE/events", about("quiet"), 201, `{}`)
}

func TestAWebhookJudgesImages(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review document
		check(t, json.NewDecoder(r.Body).Decode(&review))
		calls.Add(1)
		asked := fmt.Sprint(dig(review, "spec", "containers"), dig(review, "spec", "annotations"))
		if review["kind"] != "ImageReview" || dig(review, "spec", "namespace") == nil || strings.Contains(asked, "broken") {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		review["status"] = document{"allowed": !strings.Contains(asked, "bad"), "reason": map[bool]string{true: asked}[!strings.Contains(asked, "mute")]}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(hook.Close)
	settings := fmt.Sprintf("imagePolicy: {kubeConfigFile: %q, denyTTL: -1, retryBackoff: 1", kubeconfigFor(t, hook, "/images"))
	server := launch(t, withPlugins(t, "ImagePolicyWebhook", "- {name: ImagePolicyWebhook, configuration: {"+settings+"}}}")...)
	r := newHookRig(t, server.config())
	expectCalls := func(want int64) {
		t.Helper()
		if got := calls.Swap(0); got != want {
			t.Errorf("the webhook was called %d times, not %d", got, want)
		}
	}
	const try, denied = "POST CORE/pods?dryRun=All", "image policy webhook backend denied one or more images: "
	r.expect(try, podOf("good", ""), 201, `{}`)
	r.expect("POST CORE/pods", podOf("good", ""), 201, `{}`)
	expectCalls(1)
	for range 2 {
		r.expect(try, podOf("good", "initContainers: [{name: i, image: bad}]"), 403, forbiddenPod(denied+"[map[image:good] map[image:bad]] <nil>"))
	}
	expectCalls(2)
	r.expect(try, podOf("bad-mute", ""), 403, forbiddenPod("one or more images rejected by webhook backend"))
	r.expect("PATCH CORE/pods/p merge-patch+json", `{metadata: {annotations: {a.image-policy.k8s.io/ticket: bad, other: x}}}`, 403,
		forbiddenPod(denied+"[map[image:good]] map[a.image-policy.k8s.io/ticket:bad]"))
	r.expect("PATCH CORE/pods/p/ephemeralcontainers merge-patch+json", `{spec: {ephemeralContainers: [{name: e, image: bad}]}}`, 403,
		forbiddenPod(denied+"[map[image:bad]] <nil>"))
	expectCalls(3)
	r.expect(try, podOf("broken", ""), 403, forbiddenPod("..."))
	expectCalls(5)
	expectParts(t, server.status(1), "image-policy-webhook", "500")
	r.expect("DELETE CORE/pods/p", "", 200, `{}`)

	// The settings may also be the whole file.
	server.restart("--enable-admission-plugins=ImagePolicyWebhook", admissionFileFlag+savedFile(t, settings+", defaultAllow: true}"))
	r.expect(try, podOf("broken", ""), 201, `{metadata: {annotations: null}}`)
	expectCalls(5)
	r.expect(try, podOf("bad", ""), 403, forbiddenPod(denied+"..."))
	expectCalls(1)
}
