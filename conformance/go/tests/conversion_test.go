package tests

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// converter is a conversion webhook for a kind whose "old" in v1 is "new" in v2.
type converter struct {
	// sabotage, if set, spoils each answer.
	sabotage atomic.Pointer[func(*apiextensionsv1.ConversionResponse, map[string]any)]
}

func (c *converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: "Success"}}
	from, to := "old", "new"
	if strings.HasSuffix(review.Request.DesiredAPIVersion, "/v1") {
		from, to = to, from
	}
	for _, raw := range review.Request.Objects {
		var object map[string]any
		if err := json.Unmarshal(raw.Raw, &object); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		object["apiVersion"], object[to] = review.Request.DesiredAPIVersion, object[from]
		// Only labels and annotations are the webhook's to change.
		object["metadata"].(map[string]any)["finalizers"] = []string{"example.com/smuggled"}
		if sabotage := c.sabotage.Load(); sabotage != nil {
			(*sabotage)(response, object)
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: must(json.Marshal(object))})
	}
	review.Request, review.Response = nil, response
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(must(json.Marshal(review)))
}

// defineConverted serves the kind in both versions, stored as v1.
func defineConverted(t *testing.T, hook *httptest.Server) (v1, v2 dynamic.ResourceInterface) {
	config := startServer(t)
	return defineConvertedIn(t, config, newNamespace(t, config), hook)
}

func defineConvertedIn(t *testing.T, config *rest.Config, namespace string, hook *httptest.Server) (v1, v2 dynamic.ResourceInterface) {
	group := namespace + ".example.com"
	version := func(name, field string) apiextensionsv1.CustomResourceDefinitionVersion {
		root := apiextensionsv1.JSONSchemaProps{
			Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{field: {Type: "string"}},
		}
		return apiextensionsv1.CustomResourceDefinitionVersion{
			Name: name, Served: true, Storage: name == "v1",
			Schema:           &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
			SelectableFields: []apiextensionsv1.SelectableField{{JSONPath: "." + field}},
		}
	}
	definition := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "things." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: "Namespaced",
			Names:    apiextensionsv1.CustomResourceDefinitionNames{Plural: "things", Kind: "Thing"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{version("v1", "old"), version("v2", "new")},
			Conversion: &apiextensionsv1.CustomResourceConversion{Strategy: "Webhook", Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig: &apiextensionsv1.WebhookClientConfig{
					URL:      ptr.To(hook.URL + "/convert"),
					CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}),
				},
			}},
		},
	}
	client := dynamic.NewForConfigOrDie(config)
	definitions := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	body := &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(definition))}
	_, err := definitions.Create(deadline(t), body, metav1.CreateOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, definitions.Delete(context.Background(), definition.Name, metav1.DeleteOptions{})) })

	things := func(version string) dynamic.ResourceInterface {
		return client.Resource(schema.GroupVersionResource{Group: group, Version: version, Resource: "things"}).Namespace(namespace)
	}
	for _, name := range []string{"a", "b"} {
		thing := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": group + "/v2", "kind": "Thing", "metadata": map[string]any{"name": name}, "new": name,
		}}
		check(t, wait.PollUntilContextCancel(deadline(t), 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			_, err := things("v2").Create(ctx, thing, metav1.CreateOptions{})
			return err == nil, nil
		}))
	}
	return things("v1"), things("v2")
}

func setField(t *testing.T, things dynamic.ResourceInterface, name, field, value string) (*unstructured.Unstructured, error) {
	patch := must(json.Marshal(map[string]string{field: value}))
	return things.Patch(deadline(t), name, types.MergePatchType, patch, metav1.PatchOptions{})
}

func TestAWebhookConvertsBetweenVersions(t *testing.T) {
	hook := httptest.NewTLSServer(&converter{})
	t.Cleanup(hook.Close)
	v1, v2 := defineConverted(t, hook)

	stored := must(v1.Get(deadline(t), "a", metav1.GetOptions{}))
	if stored.Object["old"] != "a" || stored.Object["new"] != nil || stored.GetFinalizers() != nil {
		t.Errorf("stored as %v", stored.Object)
	}
	selected := metav1.ListOptions{FieldSelector: "new=b"}
	list := must(v2.List(deadline(t), selected))
	if len(list.Items) != 1 || list.Items[0].Object["new"] != "b" {
		t.Fatalf("listed %v", list.Items)
	}

	token := func(selector string) string {
		return must(v2.List(deadline(t), metav1.ListOptions{FieldSelector: selector, Limit: 1})).GetContinue()
	}
	if token("new!=z") == "" {
		t.Error("the page before another match has no token")
	}
	// The reference gives a token for an empty page here.
	if os.Getenv("CORACLE_KUBECONFIG") == "" && token("new=a") != "" {
		t.Error("the page that ends at the last match has a token")
	}

	selected.ResourceVersion = list.GetResourceVersion()
	changes := must(v2.Watch(deadline(t), selected))
	defer changes.Stop()
	must(setField(t, v1, "a", "old", "unseen"))
	must(setField(t, v1, "a", "old", "b"))
	must(setField(t, v2, "b", "new", "gone"))
	for _, want := range []string{"ADDED a", "DELETED b"} {
		event := <-changes.ResultChan()
		thing, ok := event.Object.(*unstructured.Unstructured)
		if !ok || string(event.Type)+" "+thing.GetName() != want || thing.Object["new"] != "b" {
			t.Fatalf("got %v, want %s", event, want)
		}
	}
}

func TestOwnershipFollowsAFieldThroughTheWebhook(t *testing.T) {
	handler := &converter{}
	// The reference does not prune what it converts for this purpose.
	handler.sabotage.Store(ptr.To(func(_ *apiextensionsv1.ConversionResponse, object map[string]any) {
		stale := map[bool]string{true: "new", false: "old"}[strings.HasSuffix(object["apiVersion"].(string), "/v1")]
		maps.DeleteFunc(object, func(field string, value any) bool { return field == stale || value == nil })
		delete(object["metadata"].(map[string]any), "finalizers")
	}))
	hook := httptest.NewTLSServer(handler)
	t.Cleanup(hook.Close)
	v1, v2 := defineConverted(t, hook)
	apply := func(things dynamic.ResourceInterface, manager string, fields map[string]any) (*unstructured.Unstructured, error) {
		thing := &unstructured.Unstructured{Object: fields}
		thing.SetGroupVersionKind(must(things.Get(deadline(t), "a", metav1.GetOptions{})).GroupVersionKind())
		thing.SetName("c")
		return things.Apply(deadline(t), "c", thing, metav1.ApplyOptions{FieldManager: manager})
	}

	must(apply(v2, "first", map[string]any{"new": "one"}))
	if _, err := apply(v1, "second", map[string]any{"old": "two"}); err == nil || !strings.Contains(err.Error(), `conflict with "first"`) {
		t.Errorf("the same field in another version gives %v", err)
	}
	if thing := must(apply(v1, "first", map[string]any{})); thing.Object["old"] != nil {
		t.Errorf("an abandoned field stays: %v", thing.Object)
	}
	must(apply(v2, "first", map[string]any{"new": "one"}))
	if owners := must(setField(t, v1, "c", "old", "taken")).GetManagedFields(); len(owners) != 1 || owners[0].Manager == "first" {
		t.Errorf("after an update the owners are %v", owners)
	}
}

func TestAFailingWebhookFailsOnlyWhatNeedsIt(t *testing.T) {
	handler := &converter{}
	hook := httptest.NewTLSServer(handler)
	t.Cleanup(hook.Close)
	v1, v2 := defineConverted(t, hook)
	changes := must(v2.Watch(deadline(t), metav1.ListOptions{ResourceVersion: must(v1.List(deadline(t), metav1.ListOptions{})).GetResourceVersion()}))
	defer changes.Stop()

	type response = apiextensionsv1.ConversionResponse
	for name, sabotage := range map[string]func(*response, map[string]any){
		"refusal":       func(r *response, _ map[string]any) { r.Result = metav1.Status{Status: "Failure", Message: "no"} },
		"another uid":   func(r *response, _ map[string]any) { r.UID = "other" },
		"another name":  func(_ *response, o map[string]any) { o["metadata"].(map[string]any)["name"] = "other" },
		"wrong version": func(_ *response, o map[string]any) { o["apiVersion"] = "v1" },
		"extra object": func(r *response, o map[string]any) {
			r.ConvertedObjects = append(r.ConvertedObjects, runtime.RawExtension{Raw: must(json.Marshal(o))})
		},
	} {
		handler.sabotage.Store(&sabotage)
		if _, err := v2.Get(deadline(t), "a", metav1.GetOptions{}); err == nil || !strings.Contains(err.Error(), "conversion webhook") {
			t.Errorf("%s: got %v", name, err)
		}
	}

	hook.Close()
	if _, err := setField(t, v1, "a", "old", "changed"); err != nil {
		t.Fatalf("the stored version needs no webhook, but: %v", err)
	}
	event := <-changes.ResultChan()
	if status, ok := event.Object.(*metav1.Status); event.Type != watch.Error || !ok || !strings.Contains(status.Message, "conversion webhook") {
		t.Errorf("the watch got %v", event)
	}
	if event, open := <-changes.ResultChan(); open {
		t.Errorf("the watch goes on with %v", event)
	}
}
