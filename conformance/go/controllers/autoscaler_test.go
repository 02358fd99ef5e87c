package controllers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// metricsAPIs reports what the ConfigMap `load` says. Each pod has the value under its label app, as CPU and as any
// custom metric. An object's or an external metric has the value under the metric's name.
func (s *scene) metricsAPIs() http.Handler {
	routes := http.NewServeMux()
	type object = map[string]any
	route := func(path, kind string, item func(r *http.Request, name, value string) object) {
		routes.HandleFunc("/apis/"+path, func(w http.ResponseWriter, r *http.Request) {
			load, err := s.client.CoreV1().ConfigMaps(s.namespace).Get(s.ctx, "load", metav1.GetOptions{})
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			values := map[string]string{r.PathValue("name"): load.Data[r.PathValue("metric")]}
			if strings.Contains(path, "/pods") {
				// Without pods there are no metrics, which the autoscaler reports.
				pods, _ := s.tryList("Pod", r.FormValue("labelSelector"))
				clear(values)
				for _, pod := range pods {
					values[pod.GetName()] = load.Data[pod.GetLabels()["app"]]
				}
			}
			items := []object{}
			for name, value := range values {
				if value != "" {
					items = append(items, item(r, name, value))
					items[len(items)-1]["timestamp"] = time.Now().UTC().Format(time.RFC3339)
				}
			}
			version, _, _ := strings.Cut(path, "/namespaces")
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(must(json.Marshal(object{"apiVersion": version, "kind": kind, "items": items})))
		})
	}
	route("metrics.k8s.io/v1beta1/namespaces/{namespace}/pods", "PodMetricsList", func(_ *http.Request, name, value string) object {
		return object{"metadata": object{"name": name, "namespace": s.namespace}, "window": "1s", "containers": []object{{"name": "main", "usage": object{"cpu": value}}}}
	})
	custom := func(r *http.Request, name, value string) object {
		return object{"describedObject": object{"name": name, "namespace": s.namespace}, "metric": object{"name": r.PathValue("metric")}, "value": value}
	}
	route("custom.metrics.k8s.io/v1beta2/namespaces/{namespace}/pods/{name}/{metric}", "MetricValueList", custom)
	route("custom.metrics.k8s.io/v1beta2/namespaces/{namespace}/services/{name}/{metric}", "MetricValueList", custom)
	route("external.metrics.k8s.io/v1beta1/namespaces/{namespace}/{metric}", "ExternalMetricValueList", func(r *http.Request, _, value string) object {
		return object{"metricName": r.PathValue("metric"), "value": value}
	})
	routes.HandleFunc("/apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": "%s/%s", "resources": [{"name": "pods", "kind": "Metric", "namespaced": true, "verbs": ["get"]}]}`,
			r.PathValue("group"), r.PathValue("version"))
	})
	return routes
}

func TestAutoscalerFollowsItsMetrics(t *testing.T) {
	const (
		cpu      = `{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}`
		requests = `containers: [{name: main, image: one, resources: {requests: {cpu: 100m}}}]`
	)
	external := func(name string) string {
		return `{type: External, external: {metric: {name: ` + name + `}, target: {type: AverageValue, averageValue: "10"}}}`
	}
	within, atMost := condition("ScalingLimited", "False", "DesiredWithinRange"), condition("ScalingLimited", "True", "TooManyReplicas")
	// Each autoscaler allows 1 to 3 replicas, and each pod asks for 100m of CPU.
	cases := []struct {
		name, load, metrics, behaviour string
		from, to                       int
		status                         string
	}{
		{"busy", "200m", cpu, "", 1, 3, atMost},
		{"idle", "1m", cpu, "", 2, 1, `status: {currentMetrics: [{resource: {current: {averageUtilization: 1, averageValue: 1m}}}]}`},
		{"tolerated", "58m", cpu, "", 1, 1, within},
		{"container", "200m", `{type: ContainerResource, containerResource: {name: cpu, container: main, target: {type: AverageValue, averageValue: 50m}}}`, "", 1, 3, atMost},
		{"pods", "40", `{type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "10"}}}`, "", 1, 3, atMost},
		{"object", "20", `{type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: backend}, metric: {name: object},
			target: {type: AverageValue, averageValue: "10"}}}`, "", 1, 2, within},
		{"queue", "20", external("queue"), "", 1, 2, within},
		{"paced", "90", external("paced"), `scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 600}]}`, 1, 2, condition("ScalingLimited", "True", "ScaleUpLimit")},
		{"steady", "1", external("steady"), `scaleDown: {stabilizationWindowSeconds: 600}`, 2, 2, condition("AbleToScale", "True", "ScaleDownStabilized")},
		{"unmeasured", "", cpu, "", 1, 1, condition("ScalingActive", "False", "FailedGetResourceMetric")},
		// A metric that cannot be read might be the one that needs the replicas.
		{"half-blind", "1m", cpu + ", " + external("missing"), "", 2, 2, condition("ScalingActive", "False", "FailedGetExternalMetric")},
		{"whole", "40", `{type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: backend}, metric: {name: whole},
			target: {type: Value, value: "10"}}}`, "", 1, 3, atMost},
		{"oversized", "50m", cpu, "", 4, 3, within},
		{"off", "200m", cpu, "", 0, 0, condition("ScalingActive", "False", "ScalingDisabled")},
	}
	// The autoscalers look each second, which would burden the shared clusters.
	how := setup{controllerFlags: []string{"--horizontal-pod-autoscaler-sync-period=1s", "--horizontal-pod-autoscaler-downscale-stabilization=2s",
		"--horizontal-pod-autoscaler-tolerance=0.2", "--horizontal-pod-autoscaler-cpu-initialization-period=0s", "--horizontal-pod-autoscaler-initial-readiness-delay=0s"}}
	isolatedScenario(t, how, func(s *scene) {
		s.addNodes("a", "node-a")
		s.create("ConfigMap/load")
		s.serveAPIs(s.metricsAPIs(), "v1beta1.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io", "v1beta1.external.metrics.k8s.io")
		target := func(name string) string {
			return `spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: ReplicaSet, name: "` + name + `"}}`
		}
		for _, c := range cases {
			s.patch("ConfigMap/load", fmt.Sprintf(`data: {%q: %q}`, c.name, c.load))
			s.create("ReplicaSet/"+c.name, workload(`"`+c.name+`"`, "one"), podSpec(requests), replicas(c.from))
		}
		for _, c := range cases {
			s.await("ReplicaSet/"+c.name, fmt.Sprintf(`status: {readyReplicas: %d}`, c.from))
			behaviour := ""
			if c.behaviour != "" {
				behaviour = `spec: {behavior: {` + c.behaviour + `}}`
			}
			s.create("HorizontalPodAutoscaler/"+c.name, target(c.name), `spec: {metrics: [`+c.metrics+`]}`, behaviour)
		}
		s.create("HorizontalPodAutoscaler/aimless", target("missing"))
		for _, c := range cases {
			s.await("HorizontalPodAutoscaler/"+c.name, c.status, fmt.Sprintf(`status: {currentReplicas: %d}`, c.to))
			s.await("ReplicaSet/"+c.name, replicas(c.to))
		}
		s.await("HorizontalPodAutoscaler/aimless", condition("AbleToScale", "False", "FailedGetScale"))
		s.awaitEvent(`HorizontalPodAutoscaler/busy Normal SuccessfulRescale: New size: 3; reason: cpu resource utilization`)

		s.patch("ConfigMap/load", `data: {queue: "5"}`)
		s.await("ReplicaSet/queue", replicas(1))
		s.awaitEvent(`HorizontalPodAutoscaler/queue Normal SuccessfulRescale: New size: 1; reason: All metrics below target`)
		// The first look at a custom metric may come before discovery has its group, and a rescale may meet a conflict.
		s.ignore(`FailedGetPodsMetric|FailedGetObjectMetric|FailedRescale`)
	})
}
