// Server-side apply of Deployments, with a new image and with nothing new.

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apps "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	deploymentsPath = "/apis/apps/v1/namespaces/default/deployments/"
	applier         = "kubectl"
	// There are so many Deployments for each request in flight, so that the end of a pass is a small part of it.
	deploymentsPerSlot = 4
)

// deployment is what the server has acknowledged of one.
type deployment struct {
	number               int
	generation, revision int64
}

// newDeployment gives the manifest of a generation. Generations differ in an image's tag.
func (s sizes) newDeployment(number int, generation int64) *apps.Deployment {
	name, template := fmt.Sprintf("web-%04d", number), s.newTemplate(number)
	template.Labels["app.kubernetes.io/instance"] = name
	template.Spec.Containers[0].Image = releaseImage(generation)
	return &apps.Deployment{
		TypeMeta:   meta.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: meta.ObjectMeta{Name: name, Namespace: "default", Labels: template.Labels},
		Spec: apps.DeploymentSpec{
			Replicas: ptr.To[int32](3),
			Selector: &meta.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/instance": name}},
			Strategy: apps.DeploymentStrategy{Type: apps.RollingUpdateDeploymentStrategyType},
			Template: template,
		},
	}
}

func releaseImage(generation int64) string {
	return fmt.Sprintf("registry.example.com/retail/storefront:3.%d.0", generation)
}

// addDeployments gives each a status too, and so a second field manager.
func (t *trial) addDeployments(ctx context.Context) error {
	const status = `{"status": {"observedGeneration": 1, "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3,
		"availableReplicas": 3, "conditions": [
		{"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable", "message": "Deployment has minimum availability.",
			"lastUpdateTime": "2025-01-01T00:00:00Z", "lastTransitionTime": "2025-01-01T00:00:00Z"},
		{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable", "message": "The ReplicaSet has progressed.",
			"lastUpdateTime": "2025-01-01T00:00:00Z", "lastTransitionTime": "2025-01-01T00:00:00Z"}]}}`
	t.deployments = make([]deployment, min(t.Applies, deploymentsPerSlot*t.InFlight))
	_, err := timeEach(ctx, len(t.deployments), t.InFlight, func(ctx context.Context, number int) error {
		d := &t.deployments[number]
		d.number = number
		if err := t.prepareApply(asJSON, d, 1)(ctx); err != nil {
			return err
		}
		return t.admin.fetch(ctx, controllerStatus(deploymentsPath+t.newDeployment(number, 1).Name, status), func(body []byte) (err error) {
			d.revision, err = asJSON.revision(body)
			return err
		})
	})
	return err
}

// applies gives a step that goes through the Deployments again and again. Each pass ends before the next begins, so no
// two applies of one Deployment are in flight.
func (t *trial) applies(name string, changing bool) func(context.Context) error {
	return func(ctx context.Context) error {
		return t.eachEncoding(func(e encoding) error {
			operations := make([]operation, t.Applies)
			for index := range operations {
				d := &t.deployments[index%len(t.deployments)]
				generation := d.generation
				if changing {
					generation += int64(1 + index/len(t.deployments))
				}
				operations[index] = t.prepareApply(e, d, generation)
			}
			spent, err := t.meter(ctx, name, e, func() (all []float64, err error) {
				for pass := range slices.Chunk(operations, len(t.deployments)) {
					latencies, err := timeEach(ctx, len(pass), t.InFlight, func(ctx context.Context, index int) error { return pass[index](ctx) })
					if err != nil {
						return nil, err
					}
					all = append(all, latencies...)
				}
				return all, nil
			})
			if err == nil {
				t.recordCost(name, e, spent, t.Applies)
			}
			return err
		})
	}
}

func (t *trial) prepareApply(e encoding, d *deployment, generation int64) operation {
	sent := t.newDeployment(d.number, generation)
	r := request{
		method: http.MethodPatch, path: deploymentsPath + sent.Name + "?fieldManager=" + applier, encoding: e,
		body: asJSON.encode(sent), patchType: types.ApplyYAMLPatchType,
	}
	return func(ctx context.Context) error {
		return t.clients.pick(d.number).fetch(ctx, r, func(body []byte) error {
			if err := d.accept(e, body, sent, generation); err != nil {
				return fmt.Errorf("an apply of %s: %w", sent.Name, err)
			}
			return nil
		})
	}
}

// accept wants a new revision for a new generation, and the same one otherwise.
func (d *deployment) accept(e encoding, body []byte, sent *apps.Deployment, generation int64) error {
	revision, err := e.revision(body)
	switch {
	case err != nil:
		return err
	case revision < d.revision || (revision == d.revision) != (generation == d.generation):
		return fmt.Errorf("generation %d after %d took it from revision %d to %d", generation, d.generation, d.revision, revision)
	case e.metadata(body, nameField) != sent.Name || !bytes.Contains(body, []byte(releaseImage(generation))):
		return errors.New("the answer lacks its name or its image")
	}
	d.generation, d.revision = generation, revision
	if d.number%sampling != 0 {
		return nil
	}
	var got apps.Deployment
	if err := e.decode(body, &got); err != nil {
		return err
	}
	switch {
	case got.Generation != generation:
		return fmt.Errorf("it has generation %d in place of %d", got.Generation, generation)
	case !equality.Semantic.DeepDerivative(sent.Spec, got.Spec):
		return errors.New("it differs from what was sent")
	case !isManagedBy(&got, applier):
		return errors.New("it has no managedFields of its applier")
	}
	return nil
}
