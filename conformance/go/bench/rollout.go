// The work of a whole control plane: Deployments with a Service each are scaled up, and then given a new image.

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	workNamespace = "shop"
	appLabel      = "app.kubernetes.io/name"
	// The Deployment whose pod ends the start. It stays, in the namespace default.
	firstApp   = "first"
	firstImage = "registry.example.com/retail/first:1.0.0"
	oldImage   = "registry.example.com/retail/storefront:2.0.0"
	newImage   = "registry.example.com/retail/storefront:2.1.0"
)

func appName(app int) string { return fmt.Sprintf("storefront-%04d", app) }

func deploymentsIn(namespace string) string {
	return "/apis/apps/v1/namespaces/" + namespace + "/deployments"
}

func inWorkNamespace(resource string) string {
	return "/api/v1/namespaces/" + workNamespace + "/" + resource
}

func (t *clusterTrial) appCount() int { return t.Deployments * t.scale }

func (t *clusterTrial) podCount() int { return t.appCount() * t.Replicas }

func (s sizes) newAppTemplate(app, image string) core.PodTemplateSpec {
	template := s.newTemplate(0)
	template.Labels = map[string]string{appLabel: app, "tier": "web"}
	template.Spec.Containers[0].Image = image
	return template
}

func (s sizes) newWorkload(app, image string, replicas int32) *apps.Deployment {
	return &apps.Deployment{
		ObjectMeta: meta.ObjectMeta{Name: app},
		Spec: apps.DeploymentSpec{
			Replicas: &replicas, Selector: &meta.LabelSelector{MatchLabels: map[string]string{appLabel: app}}, Template: s.newAppTemplate(app, image),
		},
	}
}

// addWork makes the other nodes, the Services, and Deployments without pods.
func (t *clusterTrial) addWork(ctx context.Context) error {
	if err := t.kubelets.add(1, t.Nodes*t.scale, leaseInterval, true); err != nil {
		return err
	}
	if err := t.addNamespace(ctx, workNamespace); err != nil {
		return err
	}
	_, err := timeEach(ctx, t.appCount(), 8, func(ctx context.Context, app int) error {
		service := post(inWorkNamespace("services"), `{"metadata": {"name": %[1]q}, "spec": {"selector": {%[2]q: %[1]q},
			"ports": [{"name": "http", "port": 80, "targetPort": "http"}]}}`, appName(app), appLabel)
		if err := t.admin.call(ctx, service, nil); err != nil {
			return err
		}
		return t.admin.call(ctx, post(deploymentsIn(workNamespace), "%s", asJSON.encode(t.newWorkload(appName(app), oldImage, 0))), nil)
	})
	if err != nil {
		return err
	}
	if err := t.awaitNodes(ctx, t.Nodes*t.scale); err != nil {
		return err
	}
	return t.poll(ctx, "the empty Deployments", func() error { return t.checkRolledOut(ctx, 0) })
}

func (t *clusterTrial) measureScaleUp(ctx context.Context) error {
	return t.measureRollout(ctx, "scale", oldImage, fmt.Sprintf(`{"spec": {"replicas": %d}}`, t.Replicas))
}

func (t *clusterTrial) measureRollingUpdate(ctx context.Context) error {
	return t.measureRollout(ctx, "roll", newImage, fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [{"name": "server", "image": %q}]}}}}`, newImage))
}

// measureRollout patches every Deployment, and counts the CPU until the pods, the statuses and the endpoints agree.
func (t *clusterTrial) measureRollout(ctx context.Context, name, image, patch string) error {
	spent, err := t.meter(ctx, name, asProtobuf, func() ([]float64, error) {
		began := time.Now()
		_, err := timeEach(ctx, t.appCount(), 8, func(ctx context.Context, app int) error {
			path := deploymentsIn(workNamespace) + "/" + appName(app)
			return t.admin.call(ctx, request{method: http.MethodPatch, path: path, body: []byte(patch), patchType: types.StrategicMergePatchType}, nil)
		})
		if err != nil {
			return nil, err
		}
		if err := t.kubelets.awaitRunning(image, t.podCount(), t.podCount()+1); err != nil {
			return nil, err
		}
		took := []float64{milliseconds(time.Since(began))}
		return took, t.poll(ctx, "the statuses and the endpoints", func() error { return t.checkRolledOut(ctx, t.Replicas) })
	})
	if err == nil {
		t.record(map[string]float64{name + "-cpu": milliseconds(spent.cpu) / float64(t.podCount()), name + "-time": spent.latencies[0]})
	}
	return err
}

// outcome is what the controllers have made of the Deployments and their Services.
type outcome struct {
	deployments apps.DeploymentList
	slices      discovery.EndpointSliceList
	endpoints   core.EndpointsList
}

func (t *clusterTrial) checkRolledOut(ctx context.Context, replicas int) error {
	var o outcome
	for path, list := range map[string]any{
		deploymentsIn(workNamespace): &o.deployments,
		inWorkNamespace("endpoints"): &o.endpoints,
		"/apis/discovery.k8s.io/v1/namespaces/" + workNamespace + "/endpointslices": &o.slices,
	} {
		if err := t.admin.call(ctx, request{path: path}, list); err != nil {
			return err
		}
	}
	return o.check(t.appCount(), replicas, t.kubelets.addresses())
}

// check wants every Deployment complete, and its Service to list exactly the addresses of its running pods, as ready.
func (o *outcome) check(count, replicas int, running map[string][]string) error {
	if len(o.deployments.Items) != count {
		return fmt.Errorf("there are %d Deployments, not %d", len(o.deployments.Items), count)
	}
	inSlices, inEndpoints := map[string][]string{}, map[string][]string{}
	for _, slice := range o.slices.Items {
		app := slice.Labels[discovery.LabelServiceName]
		for _, endpoint := range slice.Endpoints {
			if !ptr.Deref(endpoint.Conditions.Ready, false) {
				return fmt.Errorf("%v is not ready in %s", endpoint.Addresses, slice.Name)
			}
			inSlices[app] = append(inSlices[app], endpoint.Addresses...)
		}
	}
	for _, endpoints := range o.endpoints.Items {
		for _, subset := range endpoints.Subsets {
			for _, address := range subset.Addresses {
				inEndpoints[endpoints.Name] = append(inEndpoints[endpoints.Name], address.IP)
			}
		}
	}
	for _, d := range o.deployments.Items {
		s, want := d.Status, slices.Sorted(slices.Values(running[d.Name]))
		counts := []int{int(s.Replicas), int(s.UpdatedReplicas), int(s.ReadyReplicas), int(s.AvailableReplicas), len(want)}
		if s.ObservedGeneration != d.Generation || slices.Min(counts) != replicas || slices.Max(counts) != replicas {
			return fmt.Errorf("%s should have %d pods at generation %d, but %d run and its status is %+v", d.Name, replicas, d.Generation, len(want), s)
		}
		for kind, listed := range map[string][]string{"EndpointSlices": inSlices[d.Name], "Endpoints": inEndpoints[d.Name]} {
			if slices.Sort(listed); !slices.Equal(listed, want) {
				return fmt.Errorf("the %s of %s list %v, not %v", kind, d.Name, listed, want)
			}
		}
	}
	return nil
}

// checkPods wants the server to hold the updated pods, all ready, and no others.
func (t *clusterTrial) checkPods(ctx context.Context) error {
	pods := 0
	for token := ""; ; {
		var page core.PodList
		r := request{path: inWorkNamespace("pods") + "?limit=500&continue=" + url.QueryEscape(token), encoding: asProtobuf}
		if err := t.admin.fetch(ctx, r, func(body []byte) error { return asProtobuf.decode(body, &page) }); err != nil {
			return err
		}
		for _, pod := range page.Items {
			isReady := slices.ContainsFunc(pod.Status.Conditions, func(c core.PodCondition) bool {
				return c.Type == core.PodReady && c.Status == core.ConditionTrue
			})
			if !isReady || pod.DeletionTimestamp != nil || pod.Spec.Containers[0].Image != newImage {
				return fmt.Errorf("%s is no ready pod of the new image", pod.Name)
			}
		}
		if pods, token = pods+len(page.Items), page.Continue; token == "" {
			break
		}
	}
	if pods != t.podCount() {
		return fmt.Errorf("there are %d pods, not %d", pods, t.podCount())
	}
	return nil
}
