// Installs the CustomResourceDefinitions of real operators, and offers the server the examples that come with them.

package tests

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

const operatorData = "testdata/operators"

var definitionResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

var operators = []struct {
	name, module, definitions string
	examples                  []string
	// How many objects the examples hold, so that none is passed over unseen.
	count int
}{
	{"gateway-standard", "sigs.k8s.io/gateway-api", "config/crd/standard", []string{"examples/standard", "hack/invalid-examples/standard"}, 102},
	{"gateway-experimental", "sigs.k8s.io/gateway-api", "config/crd/experimental", []string{"examples", "hack/invalid-examples"}, 120},
	{"cert-manager", "github.com/cert-manager/cert-manager", "deploy/crds", []string{"test/fixtures/cert-manager-resources.yaml"}, 3},
	{"prometheus-operator", "github.com/prometheus-operator/prometheus-operator", "example/prometheus-operator-crd", []string{"example/user-guides", "example/thanos", "example/shards", "example/storage", "example/rbac"}, 26},
}

// Each operator's file under testdata lists the causes with which the reference refuses examples. It takes the others.
func TestOperatorExamplesAreJudgedAsOnTheReference(t *testing.T) {
	config := startServer(t)
	client := dynamic.NewForConfigOrDie(config)
	namespace := newNamespace(t, config)
	for _, operator := range operators {
		t.Run(operator.name, func(t *testing.T) {
			root := moduleDirectory(t, operator.module)
			kinds := map[schema.GroupKind]*unstructured.Unstructured{}
			eachManifest(t, root, operator.definitions, func(_ string, definition *unstructured.Unstructured) {
				if definition.GetKind() == "CustomResourceDefinition" {
					installDefinition(t, client, definition)
					kinds[schema.GroupKind{Group: textAt(definition, "spec.group"), Kind: textAt(definition, "spec.names.kind")}] = definition
				}
			})
			refusals, count := []string{}, 0
			for _, examples := range operator.examples {
				eachManifest(t, root, examples, func(file string, object *unstructured.Unstructured) {
					if definition := kinds[object.GroupVersionKind().GroupKind()]; definition != nil {
						count++
						for _, cause := range refusalOf(t, client, definition, object, namespace) {
							refusals = append(refusals, file+" "+object.GetName()+": "+cause)
						}
					}
				})
			}
			if count != operator.count {
				t.Errorf("there are %d examples, not %d", count, operator.count)
			}
			compareLines(t, filepath.Join(operatorData, operator.name+".txt"), refusals)
		})
	}
}

func moduleDirectory(t *testing.T, module string) string {
	command := exec.Command("go", "-C", operatorData, "mod", "download", "-json", module)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("cannot fetch %s: %v\n%s", module, err, output)
	}
	var found struct{ Dir string }
	check(t, json.Unmarshal(output, &found))
	return found.Dir
}

func eachManifest(t *testing.T, root, below string, visit func(file string, object *unstructured.Unstructured)) {
	files := os.DirFS(root)
	check(t, fs.WalkDir(files, below, func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".yaml") {
			return err
		}
		decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(must(fs.ReadFile(files, file)))))
		for {
			var object unstructured.Unstructured
			if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			visit(file, &object)
		}
	}))
}

func textAt(object *unstructured.Unstructured, path string) string {
	text, _, _ := unstructured.NestedString(object.Object, strings.Split(path, ".")...)
	return text
}

func installDefinition(t *testing.T, client dynamic.Interface, definition *unstructured.Unstructured) {
	definitions, name := client.Resource(definitionResource), definition.GetName()
	_, err := definitions.Create(deadline(t), definition, metav1.CreateOptions{FieldValidation: "Strict"})
	check(t, err)
	await := func(done func(*unstructured.Unstructured, error) (bool, error)) {
		check(t, wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			return done(definitions.Get(ctx, name, metav1.GetOptions{}))
		}))
	}
	t.Cleanup(func() {
		check(t, definitions.Delete(context.Background(), name, metav1.DeleteOptions{}))
		await(func(_ *unstructured.Unstructured, err error) (bool, error) { return apierrors.IsNotFound(err), nil })
	})
	await(func(stored *unstructured.Unstructured, err error) (bool, error) {
		if err != nil {
			return false, err
		}
		conditions, _, _ := unstructured.NestedSlice(stored.Object, "status", "conditions")
		return slices.ContainsFunc(conditions, func(item any) bool {
			condition := item.(map[string]any)
			return condition["type"] == "Established" && condition["status"] == "True"
		}), nil
	})
}

// refusalOf gives the type and field of each cause, or the reason of a refusal that has no causes.
func refusalOf(t *testing.T, client dynamic.Interface, definition, object *unstructured.Unstructured, namespace string) (causes []string) {
	if textAt(definition, "spec.scope") == "Cluster" {
		namespace = ""
	}
	object.SetNamespace(namespace)
	resource := object.GroupVersionKind().GroupVersion().WithResource(textAt(definition, "spec.names.plural"))
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: "Strict"}
	_, err := client.Resource(resource).Namespace(namespace).Create(deadline(t), object, options)
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		check(t, err)
		return nil
	}
	if !apierrors.IsInvalid(err) {
		return []string{string(refusal.ErrStatus.Reason)}
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		causes = append(causes, string(cause.Type)+" "+cause.Field)
	}
	return causes
}

// compareLines looks at neither order nor repeats.
func compareLines(t *testing.T, file string, found []string) {
	wanted := strings.FieldsFunc(string(must(os.ReadFile(file))), func(c rune) bool { return c == '\n' })
	slices.Sort(found)
	for _, line := range slices.Compact(found) {
		if !slices.Contains(wanted, line) {
			t.Errorf("unexpected: %s", line)
		}
		wanted = slices.DeleteFunc(wanted, func(other string) bool { return other == line })
	}
	for _, line := range wanted {
		t.Errorf("missing: %s", line)
	}
}
