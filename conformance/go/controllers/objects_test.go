// Reads and writes objects. A reference is KIND/NAME, or KIND/NAMESPACE/NAME outside the scene's namespace.
// A body is YAML in flow style without its outer braces. In both, $NS stands for the scene's namespace.

package controllers

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// kindsByVersion marks the kinds that have no namespace with a star.
var kindsByVersion = map[string]string{
	"v1": `Pod ReplicationController Service Endpoints PersistentVolumeClaim ResourceQuota Secret ConfigMap ServiceAccount
		*Namespace *Node *PersistentVolume`,
	"apps/v1":                         "Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision",
	"batch/v1":                        "Job CronJob",
	"autoscaling/v2":                  "HorizontalPodAutoscaler",
	"policy/v1":                       "PodDisruptionBudget",
	"discovery.k8s.io/v1":             "EndpointSlice",
	"coordination.k8s.io/v1":          "Lease",
	"networking.k8s.io/v1":            "*ServiceCIDR",
	"storage.k8s.io/v1":               "*StorageClass *CSIDriver *CSINode *VolumeAttachment *VolumeAttributesClass",
	"resource.k8s.io/v1":              "ResourceClaim ResourceClaimTemplate *ResourceSlice *DeviceTaintRule",
	"certificates.k8s.io/v1":          "*CertificateSigningRequest *ClusterTrustBundle",
	"rbac.authorization.k8s.io/v1":    "*ClusterRole *ClusterRoleBinding",
	"admissionregistration.k8s.io/v1": "*ValidatingAdmissionPolicy *ValidatingAdmissionPolicyBinding *ValidatingWebhookConfiguration",
	"apiextensions.k8s.io/v1":         "*CustomResourceDefinition",
	"apiregistration.k8s.io/v1":       "*APIService",
	"storagemigration.k8s.io/v1":      "*StorageVersionMigration",
	"counted.example.com/v1":          "Gadget",
	"scaled.example.com/v1":           "Herd",
	"aggregated.example.com/v1":       "Widget",
	"migrated.example.com/v1":         "Record",
}

func lookUp(kind string) (_ schema.GroupVersionKind, namespaced bool) {
	for version, kinds := range kindsByVersion {
		for entry := range strings.FieldsSeq(kinds) {
			if name, global := strings.CutPrefix(entry, "*"); name == kind {
				return schema.FromAPIVersionAndKind(version, kind), !global
			}
		}
	}
	panic("unknown kind " + kind)
}

// resource takes "" for all namespaces.
func (c *cluster) resource(kind, namespace string) dynamic.ResourceInterface {
	versioned, namespaced := lookUp(kind)
	plural, _ := meta.UnsafeGuessKindToResource(versioned)
	if !namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(plural).Namespace(namespace)
}

func (s *scene) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.namespace) }

func (s *scene) locate(reference string) (_ dynamic.ResourceInterface, kind, name string) {
	parts := strings.Split(s.expand(reference), "/")
	if len(parts) == 3 {
		return s.resource(parts[0], parts[1]), parts[0], parts[2]
	}
	return s.resource(parts[0], s.namespace), parts[0], parts[1]
}

// parse merges bodies. A later list replaces an earlier one.
func (s *scene) parse(bodies ...string) map[string]any {
	merged := map[string]any{}
	for _, body := range bodies {
		var fields map[string]any
		text, err := yaml.YAMLToJSON([]byte("{" + s.expand(body) + "}"))
		if err != nil || utiljson.Unmarshal(text, &fields) != nil {
			panic(fmt.Sprintf("%v in %s", err, body))
		}
		merge(merged, fields)
	}
	return merged
}

func merge(into, from map[string]any) {
	for key, value := range from {
		present, isMap := into[key].(map[string]any)
		if more, alsoMap := value.(map[string]any); isMap && alsoMap {
			merge(present, more)
		} else {
			into[key] = value
		}
	}
}

func (s *scene) tryCreate(reference string, bodies ...string) (*unstructured.Unstructured, error) {
	resource, kind, name := s.locate(reference)
	object := &unstructured.Unstructured{Object: s.parse(bodies...)}
	versioned, _ := lookUp(kind)
	object.SetGroupVersionKind(versioned)
	object.SetName(name)
	return resource.Create(s.ctx, object, metav1.CreateOptions{})
}

func (s *scene) create(reference string, bodies ...string) *unstructured.Unstructured {
	s.t.Helper()
	object, err := s.tryCreate(reference, bodies...)
	check(s.t, err)
	// Definitions and the like have no controller of the kind that is compared here, and have the ports of mocks.
	if kind := object.GetKind(); object.GetNamespace() != s.namespace && !strings.Contains("CustomResourceDefinition APIService ValidatingWebhookConfiguration", kind) {
		s.include(reference)
	}
	return object
}

func (s *scene) tryGet(reference string) (*unstructured.Unstructured, error) {
	resource, _, name := s.locate(reference)
	return resource.Get(s.ctx, name, metav1.GetOptions{})
}

func (s *scene) tryList(kind, selector string) (objects []*unstructured.Unstructured, _ error) {
	list, err := s.resource(kind, s.namespace).List(s.ctx, metav1.ListOptions{LabelSelector: s.expand(selector)})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, nil
}

func (s *scene) list(kind, selector string) []*unstructured.Unstructured {
	s.t.Helper()
	objects, err := s.tryList(kind, selector)
	check(s.t, err)
	return objects
}

// tryPatch sends a JSON merge patch.
func (s *scene) tryPatch(reference, body string, subresource ...string) error {
	resource, _, name := s.locate(reference)
	_, err := resource.Patch(s.ctx, name, types.MergePatchType, must(json.Marshal(s.parse(body))), metav1.PatchOptions{}, subresource...)
	return err
}

func (s *scene) patch(reference, body string, subresource ...string) {
	s.t.Helper()
	check(s.t, s.tryPatch(reference, body, subresource...))
}

func (s *scene) delete(reference string) {
	s.t.Helper()
	s.deleteWith(reference, metav1.DeletePropagationBackground)
}

func (s *scene) deleteWith(reference string, policy metav1.DeletionPropagation) {
	s.t.Helper()
	check(s.t, s.tryDelete(reference, policy))
}

func (s *scene) tryDelete(reference string, policy metav1.DeletionPropagation) error {
	resource, _, name := s.locate(reference)
	return resource.Delete(s.ctx, name, metav1.DeleteOptions{PropagationPolicy: &policy})
}

func referenceTo(object *unstructured.Unstructured) string {
	return object.GetKind() + "/" + object.GetName()
}

// field gives nil for a path that leads nowhere.
func field(object *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return value
}

func typed[T any](object *unstructured.Unstructured) *T {
	value := new(T)
	return must(value, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, value))
}
