// Drives client-go's discovery and OpenAPI clients.

package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	openapiv3 "github.com/google/gnostic-models/openapiv3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/openapi3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	openapimodels "k8s.io/kube-openapi/pkg/util/proto"
	"sigs.k8s.io/yaml"
)

// servedResources lists the resources of every group version, with group and version filled in and no subresources.
func servedResources(t *testing.T, client discovery.DiscoveryInterface) []metav1.APIResource {
	_, lists, err := client.ServerGroupsAndResources()
	check(t, err)
	var resources []metav1.APIResource
	for _, list := range lists {
		groupVersion := must(schema.ParseGroupVersion(list.GroupVersion))
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				resource.Group, resource.Version = groupVersion.Group, groupVersion.Version
				resources = append(resources, resource)
			}
		}
	}
	if len(resources) == 0 {
		t.Fatal("discovery lists no resources")
	}
	return resources
}

func kindOf(resource metav1.APIResource) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind}
}

func groupVersionPath(resource metav1.APIResource) string {
	return rest.DefaultVersionedAPIPath(map[bool]string{true: "api", false: "apis"}[resource.Group == ""], kindOf(resource).GroupVersion())
}

func TestAggregatedAndLegacyDiscoveryAgree(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(startServer(t))
	if _, aggregated, _, err := client.GroupsAndMaybeResources(); err != nil || aggregated == nil {
		t.Fatalf("discovery is not aggregated: %v", err)
	}
	describe := func(client discovery.DiscoveryInterface) (lines []string) {
		for _, r := range servedResources(t, client) {
			lines = append(lines, fmt.Sprintln(kindOf(r), r.Name, r.SingularName, r.Namespaced, r.Verbs, r.ShortNames, r.Categories))
		}
		slices.Sort(lines)
		return lines
	}
	if got, want := strings.Join(describe(client), ""), strings.Join(describe(client.WithLegacy()), ""); got != want {
		t.Error(firstDifference(got, want))
	}
}

func TestAShortNameMapsToItsKind(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(startServer(t))
	mapper := restmapper.NewDiscoveryRESTMapper(must(restmapper.GetAPIGroupResources(client)))
	kind, err := restmapper.NewShortcutExpander(mapper, client, nil).KindFor(schema.GroupVersionResource{Resource: "cm"})
	if err != nil || kind.Kind != "ConfigMap" {
		t.Errorf("cm maps to %v: %v", kind, err)
	}
}

func TestOpenAPIV2DescribesEveryKind(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(startServer(t))
	document, err := client.OpenAPISchema()
	check(t, err)
	text := must(client.RESTClient().Get().AbsPath("/openapi/v2").SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(deadline(t)))
	expectSameDocument(t, document, must(openapiv2.ParseDocument(text)))

	models, err := openapimodels.NewOpenAPIData(document)
	check(t, err)
	for _, resource := range servedResources(t, client) {
		name := "io.k8s." + tableName(scheme.AllKnownTypes()[kindOf(resource)])
		if model, ok := models.LookupModel(name).(*openapimodels.Kind); !ok || model.Description == "" || model.Fields["metadata"] == nil {
			t.Errorf("%s is not described", name)
		}
	}
}

func TestOpenAPIV3DescribesEveryResource(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(startServer(t))
	root, documents := openapi3.NewRoot(client.OpenAPIV3()), must(client.OpenAPIV3().Paths())
	byGroupVersion := map[string][]metav1.APIResource{}
	for _, resource := range servedResources(t, client) {
		byGroupVersion[groupVersionPath(resource)] = append(byGroupVersion[groupVersionPath(resource)], resource)
	}
	for prefix, resources := range byGroupVersion {
		document, err := root.GVSpec(kindOf(resources[0]).GroupVersion())
		check(t, err)
		for _, resource := range resources {
			path := prefix + map[bool]string{true: "/namespaces/{namespace}/", false: "/"}[resource.Namespaced] + resource.Name
			if document.Paths.Paths[path] == nil {
				t.Errorf("%s is not described", path)
			}
			// kubectl validates on the client unless it finds this parameter.
			if item := document.Paths.Paths[path+"/{name}"]; slices.Contains(resource.Verbs, "patch") &&
				(item == nil || !strings.Contains(string(must(json.Marshal(item.Patch))), `"name":"fieldValidation"`)) {
				t.Errorf("a patch of %s takes no fieldValidation", path)
			}
		}
		source, binary := documents[prefix[1:]], &openapiv3.Document{}
		check(t, proto.Unmarshal(must(source.Schema(openapi.ContentTypeOpenAPIV3PB)), binary))
		expectSameDocument(t, binary, must(openapiv3.ParseDocument(must(source.Schema(runtime.ContentTypeJSON)))))
	}
}

// expectSameDocument compares a served protobuf document with the one that gnostic makes of the served JSON.
func expectSameDocument(t *testing.T, got, want proto.Message) {
	t.Helper()
	if got, want := canonical(got), canonical(want); got != want {
		t.Error(firstDifference(got, want))
	}
}

// canonical respells embedded YAML as JSON, and sorts the lists that stand for objects.
func canonical(document proto.Message) string {
	must(0, protorange.Options{}.Range(document.ProtoReflect(), nil, func(path protopath.Values) error {
		switch value := path.Index(-1).Value.Interface().(type) {
		case protoreflect.Message:
			if field := value.Descriptor().Fields().ByName("yaml"); field != nil {
				value.Set(field, protoreflect.ValueOf(string(must(yaml.YAMLToJSON([]byte(value.Get(field).String()))))))
			}
		case protoreflect.List:
			if item := path.Index(-1).Step.FieldDescriptor().Message(); item != nil && strings.HasPrefix(string(item.Name()), "Named") {
				sortByName(value, item.Fields().ByName("name"))
			}
		}
		return nil
	}))
	return string(must(proto.MarshalOptions{Deterministic: true}.Marshal(document)))
}

func sortByName(list protoreflect.List, name protoreflect.FieldDescriptor) {
	items := make([]protoreflect.Value, list.Len())
	for i := range items {
		items[i] = list.Get(i)
	}
	slices.SortFunc(items, func(a, b protoreflect.Value) int {
		return strings.Compare(a.Message().Get(name).String(), b.Message().Get(name).String())
	})
	for i, item := range items {
		list.Set(i, item)
	}
}
