// Puts every version of every kind into etcd, and compares what kube-apiserver and coracle read from there.

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
)

// The directories in etcd that are not named by the plural alone.
var irregularDirectories = map[string]string{
	"apiservices": "apiregistration.k8s.io/apiservices", "endpoints": "services/endpoints", "ingresses": "ingress",
	"customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions", "nodes": "minions",
	"replicationcontrollers": "controllers", "services": "services/specs",
}

// sharedEtcd is an etcd on which kube-apiserver and coracle both serve.
type sharedEtcd struct {
	url                string
	reference, coracle rest.Interface
	// The stored version of each kind.
	resources map[string]metav1.APIResource
	written   int
}

// threePorts gives the first of three free ports in a row.
func threePorts() int {
	for {
		first := must(net.Listen("tcp", "127.0.0.1:0"))
		port, free := first.Addr().(*net.TCPAddr).Port, true
		for _, next := range []int{port + 1, port + 2} {
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", next))
			free = free && err == nil && listener.Close() == nil
		}
		if first.Close() == nil && free {
			return port
		}
	}
}

// launchSharedEtcd gives the flags to both servers.
func launchSharedEtcd(t *testing.T, flags ...string) *sharedEtcd {
	directory, port := t.TempDir(), threePorts()
	script := exec.Command("../../../scripts/reference-server", directory, strconv.Itoa(port), "--watch-cache=false",
		// Its controller would crash on a random priority level.
		"--enable-priority-and-fairness=false")
	script.Args = append(script.Args, flags...)
	script.Env = append(os.Environ(), "ETCD_UNSAFE_NO_FSYNC=true")
	check(t, script.Start())
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(directory, "kube-apiserver.log"))
			t.Logf("the end of kube-apiserver's log:\n%s", log[max(len(log)-2000, 0):])
		}
		_ = script.Process.Signal(syscall.SIGTERM)
		_ = script.Wait()
	})
	kubeconfig := filepath.Join(directory, "admin.kubeconfig")
	awaitState(t, "ready", func() string {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		if err == nil {
			err = kubernetes.NewForConfigOrDie(config).RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
		}
		return map[bool]string{true: "ready", false: "starting"}[err == nil]
	})

	reference := kubernetes.NewForConfigOrDie(loadConfig(t, kubeconfig))
	e := &sharedEtcd{url: fmt.Sprint("http://127.0.0.1:", port+1), reference: reference.RESTClient()}
	e.coracle = kubernetes.NewForConfigOrDie(launch(t, append(flags, "--etcd-servers", e.url, "--controllers=", "--emulated-version=1.37")...).config()).RESTClient()
	e.resources = map[string]metav1.APIResource{}
	for _, list := range must(reference.ServerPreferredResources()) {
		version := must(schema.ParseGroupVersion(list.GroupVersion))
		for _, resource := range list.APIResources {
			if resource.Group, resource.Version = version.Group, version.Version; slices.Contains(resource.Verbs, "watch") && version.Group != "events.k8s.io" {
				e.resources[resource.Kind] = resource
			}
		}
	}
	return e
}

// call uses etcd's JSON gateway, and gives the revision.
func (e *sharedEtcd) call(t *testing.T, method string, request map[string][]byte) string {
	response := must(http.Post(e.url+"/v3/kv/"+method, "application/json", bytes.NewReader(must(json.Marshal(request)))))
	defer response.Body.Close()
	var answer struct{ Header struct{ Revision string } }
	check(t, json.NewDecoder(response.Body).Decode(&answer))
	return answer.Header.Revision
}

// compare gives the key below the prefix, and the value that was there.
func (e *sharedEtcd) compare(t *testing.T, object runtime.Object, mediaType string) (string, []byte) {
	t.Helper()
	kind := object.GetObjectKind().GroupVersionKind()
	resource, metadata := e.resources[kind.Kind], must(meta.Accessor(object))
	e.written++
	// kube-apiserver crashes on an APIService without a dot in its name.
	metadata.SetName(fmt.Sprint("old.", e.written))
	metadata.SetNamespace(map[bool]string{true: "default"}[resource.Namespaced])
	metadata.SetUID("8f3d1c7e-0000-4000-8000-000000000001")
	// Neither is ever stored.
	metadata.SetResourceVersion("")
	metadata.SetSelfLink("")
	directory, isIrregular := irregularDirectories[resource.Name]
	if !isIrregular {
		directory = resource.Name
	}
	place := path.Join(directory, metadata.GetNamespace(), metadata.GetName())
	encoder, _ := runtime.SerializerInfoForMediaType(serializer.NewCodecFactory(scheme).SupportedMediaTypes(), mediaType)
	key, value := []byte("/registry/"+place), must(runtime.Encode(encoder.Serializer, object))
	revision := e.call(t, "put", map[string][]byte{"key": key, "value": value})
	e.call(t, "deleterange", map[string][]byte{"key": key})

	// At the revision of the write, no controller has written the object again in the present version.
	read := func(server rest.Interface) (list struct{ Items []map[string]any }, err error) {
		group := map[bool]string{true: "/api", false: "/apis/" + resource.Group}[resource.Group == ""]
		body, err := server.Get().AbsPath(group, resource.Version, resource.Name).SetHeader("Accept", runtime.ContentTypeJSON).
			Param("resourceVersion", revision).Param("resourceVersionMatch", "Exact").
			Param("fieldSelector", "metadata.name="+metadata.GetName()).DoRaw(t.Context())
		if err != nil {
			return list, fmt.Errorf("%w: %.500s", err, body)
		}
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		return list, decoder.Decode(&list)
	}
	want, err := read(e.reference)
	if err != nil || len(want.Items) != 1 {
		t.Fatalf("kube-apiserver reads %d of %v from %s: %v", len(want.Items), kind, mediaType, err)
	}
	if got, err := read(e.coracle); err != nil {
		t.Errorf("%v in %s: %v", kind, mediaType, err)
	} else if !reflect.DeepEqual(got, want) {
		t.Errorf("%v in %s is read otherwise:\n%.1500s", kind, mediaType, diff.Diff(want, got))
	}
	return place, value
}

// makeComparable mends the few random states on which the two are not meant to agree.
func makeComparable(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		makeComparable(value.Elem())
	case reflect.Slice:
		for _, item := range value.Seq2() {
			makeComparable(item)
		}
	case reflect.Struct:
		switch name := value.Type().String(); {
		case strings.HasSuffix(name, ".DeviceTaint"):
			// It is always stored. Without it, kube-apiserver gives the time of the read.
			value.FieldByName("TimeAdded").Set(reflect.ValueOf(ptr.To(metav1.Unix(1, 0))))
		case name == "v1.ImageVolumeSource":
			// No valid one is stored without it.
			value.FieldByName("PullPolicy").SetString("Never")
		case name == "v1beta1.DeviceRequest":
			// No valid request has the other fields of an exact one without it.
			value.FieldByName("DeviceClassName").SetString("class")
		case strings.HasSuffix(name, ".DeploymentStrategy") && !value.FieldByName("RollingUpdate").IsNil():
			// No other valid strategy has those settings.
			value.FieldByName("Type").SetString("RollingUpdate")
		}
		for i := range value.NumField() {
			makeComparable(value.Field(i))
		}
	}
}

func TestEveryStoredVersionIsReadAsKubeAPIServerReadsIt(t *testing.T) {
	t.Parallel()
	e, random := launchSharedEtcd(t), seeded(t)
	kinds := slices.SortedFunc(maps.Keys(scheme.AllKnownTypes()), func(a, b schema.GroupVersionKind) int {
		return strings.Compare(a.String(), b.String())
	})
	kinds = slices.DeleteFunc(kinds, func(kind schema.GroupVersionKind) bool {
		_, isStored := e.resources[kind.Kind]
		return !isStored || kind.Version == runtime.APIVersionInternal
	})
	if len(kinds) < 120 {
		t.Fatalf("only %d versions of kinds are known", len(kinds))
	}
	for _, kind := range kinds {
		for range rounds(1) {
			for index, density := range []float64{1, 1, 0, 0.5, 0.7} {
				object := filled(random, scheme.AllKnownTypes()[kind], density).(runtime.Object)
				makeComparable(reflect.ValueOf(object))
				object.GetObjectKind().SetGroupVersionKind(kind)
				e.compare(t, object, []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON}[index%2])
			}
		}
	}
	// Chance does not find the values that have a meaning.
	for _, document := range bytes.Split(must(os.ReadFile("testdata/stored_versions.yaml")), []byte("\n---\n")) {
		for _, mediaType := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON, runtime.ContentTypeYAML} {
			object, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode(document, nil, nil)
			check(t, err)
			place, value := e.compare(t, object, mediaType)
			e.call(t, "put", map[string][]byte{"key": []byte("/kept/" + place), "value": value})
		}
	}
	// A conversion is no loss.
	output, err := exec.Command(requiredVariable(t, "CORACLE_BIN"), "migrate", "--to=rocksdb", "--data-dir", t.TempDir(),
		"--etcd-servers", e.url, "--etcd-prefix=/kept").CombinedOutput()
	if err != nil {
		t.Errorf("the move ends with %v:\n%s", err, output)
	}
}
