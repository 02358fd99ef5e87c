// Sends the seed objects of every served kind through client-go's own types and protobuf.

package tests

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"
)

var errChanged = errors.New("a controller changed the object meanwhile")

// seeds reads the valid objects that the conformance suite keeps for a resource.
func seeds(t *testing.T, resource metav1.APIResource) (objects []*unstructured.Unstructured) {
	name := strings.TrimSuffix(resource.Name+"."+resource.Group, ".")
	text, err := os.ReadFile(filepath.Join("..", "..", "seeds", name+".yaml"))
	check(t, err)
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for document, err := documents.Read(); err != io.EOF; document, err = documents.Read() {
		check(t, err)
		object := &unstructured.Unstructured{}
		check(t, utilyaml.Unmarshal(must(yaml.YAMLToJSON(document)), &object.Object))
		if object.GroupVersionKind() == kindOf(resource) {
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		t.Fatalf("%s.yaml has no %v", name, kindOf(resource))
	}
	return objects
}

type endpoint struct {
	t      *testing.T
	client rest.Interface
	path   string
}

func (e endpoint) send(verb, mediaType string, body []byte) ([]byte, error) {
	request := e.client.Verb(verb).AbsPath(e.path).SetHeader("Accept", mediaType)
	if body != nil {
		request.SetHeader("Content-Type", mediaType).Body(body)
	}
	result := request.Do(deadline(e.t))
	raw, _ := result.Raw()
	return raw, result.Error()
}

func decode(t *testing.T, body []byte) runtime.Object {
	object, kind, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode(body, nil, nil)
	check(t, err)
	object.GetObjectKind().SetGroupVersionKind(*kind)
	return object
}

func encode(object runtime.Object) []byte {
	return must(runtime.Encode(protobuf.NewSerializer(scheme, scheme), object))
}

func version(object runtime.Object) string {
	return must(meta.CommonAccessor(object)).GetResourceVersion()
}

// expectGosBytes compares both of the server's encodings with what Go makes of the other one.
func expectGosBytes(t *testing.T, text, binary []byte) {
	t.Helper()
	if got, want := string(binary), string(encode(decode(t, text))); got != want {
		t.Errorf("protobuf %s", firstDifference(got, want))
	}
	// In JSON a StatefulSet's claim templates name their kind, for which protobuf has no field.
	if bytes.Contains(text, []byte(`"volumeClaimTemplates":[`)) {
		text = bytes.ReplaceAll(text, []byte(`"kind":"PersistentVolumeClaim","apiVersion":"v1",`), nil)
	}
	if got, want := string(bytes.TrimSpace(text)), string(must(json.Marshal(decode(t, binary)))); got != want {
		t.Errorf("JSON %s", firstDifference(got, want))
	}
}

// readBothWays gives the protobuf answer, once the two encodings show the same version.
func (e endpoint) readBothWays() ([]byte, error) {
	text, textErr := e.send("GET", runtime.ContentTypeJSON, nil)
	binary, err := e.send("GET", runtime.ContentTypeProtobuf, nil)
	check(e.t, errors.Join(textErr, err))
	if version(decode(e.t, text)) != version(decode(e.t, binary)) {
		return nil, errChanged
	}
	expectGosBytes(e.t, text, binary)
	return binary, nil
}

// writeBack expects that an update with what was read changes nothing.
func (e endpoint) writeBack() error {
	before, err := e.readBothWays()
	if err != nil {
		return err
	}
	after, err := e.send("PUT", runtime.ContentTypeProtobuf, encode(decode(e.t, before)))
	if err == nil && !bytes.Equal(after, before) {
		text := func(body []byte) string { return string(must(json.Marshal(decode(e.t, body)))) }
		e.t.Errorf("the update changes %s: %s", e.path, firstDifference(text(after), text(before)))
	}
	return err
}

func untilQuiet(t *testing.T, attempt func() error) {
	t.Helper()
	backoff := retry.DefaultBackoff
	backoff.Steps, backoff.Factor = 12, 1.5
	check(t, retry.OnError(backoff, func(err error) bool { return err == errChanged || apierrors.IsConflict(err) }, attempt))
}

func TestEveryServedKindRoundTripsThroughProtobuf(t *testing.T) {
	config := startServer(t)
	client, namespace := discovery.NewDiscoveryClientForConfigOrDie(config), newNamespace(t, config)
	for _, resource := range servedResources(t, client) {
		t.Run(resource.Name+"."+resource.Version+"."+resource.Group, func(t *testing.T) {
			collection := endpoint{t, client.RESTClient(), groupVersionPath(resource) + "/" + resource.Name}
			if resource.Namespaced {
				collection.path = groupVersionPath(resource) + "/namespaces/" + namespace + "/" + resource.Name
			}
			if !slices.Contains(resource.Verbs, "list") {
				t.Skip("nothing is stored")
			}
			if slices.Contains(resource.Verbs, "update") {
				for _, seed := range seeds(t, resource) {
					seed.SetNamespace("")
					// A seed's owners do not exist, so it would be collected.
					seed.SetOwnerReferences(nil)
					if resource.Name == "pods" {
						// Nor does what admission would look up.
						for _, field := range []string{"serviceAccountName", "serviceAccount", "runtimeClassName", "overhead", "priorityClassName", "priority", "preemptionPolicy"} {
							unstructured.RemoveNestedField(seed.Object, "spec", field)
						}
					}
					created, err := collection.send("POST", runtime.ContentTypeJSON, must(seed.MarshalJSON()))
					check(t, err)
					object := collection
					object.path += "/" + must(meta.Accessor(decode(t, created))).GetName()
					t.Cleanup(func() { check(t, object.client.Delete().AbsPath(object.path).Do(context.Background()).Error()) })
					untilQuiet(t, object.writeBack)
				}
			}
			untilQuiet(t, func() error {
				_, err := collection.readBothWays()
				return err
			})
		})
	}
}
