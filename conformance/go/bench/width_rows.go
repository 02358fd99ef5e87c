// The rows of the phase "width".

package main

import (
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

const (
	asTable        = "application/json;as=Table;v=v1;g=meta.k8s.io"
	asMetadataList = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"
	asYAML         = "application/yaml"
	asGroups       = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	asOpenAPI      = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"
	configMaps     = "/api/v1/namespaces/default/configmaps"
)

// The rows that write come last, so that the others read the same on both servers.
func widthRows() []widthRow {
	return slices.Concat(readRows(), documentRows(), accessRows(), writeRows())
}

func readRows() (rows []widthRow) {
	for _, size := range inputSizes {
		rows = append(rows,
			repeating("Get a ConfigMap, "+size.name, request{path: configMaps + "/" + size.name}, lastSetting(size), 1),
			repeating("Get a ConfigMap as YAML, "+size.name, request{path: configMaps + "/" + size.name, accept: asYAML}, lastSetting(size), 1),
			repeating("Get a custom object, "+size.name, request{path: gearsIn("default") + "/" + size.name}, lastSetting(size), 1),
		)
	}
	for _, count := range []int{10, widthPods} {
		path, of := fmt.Sprintf("%s?limit=%d", allPods, count), fmt.Sprintf(", %d pods", count)
		rows = append(rows,
			repeating("Table"+of, request{path: path, accept: asTable}, `"cells":["`+podPrefix, count),
			repeating("Metadata list"+of, request{path: path, accept: asMetadataList}, podPrefix, count),
			repeating("List by label"+of, request{path: path + "&labelSelector=tier%3Dweb"}, `"name":"`+podPrefix, count),
		)
	}
	for _, count := range []int{50, widthPods} {
		list := request{path: fmt.Sprintf("%s?limit=%d", allPods, count), gzip: true}
		rows = append(rows, repeating(fmt.Sprintf("Gzipped list, %d pods", count), list, `"name":"`+podPrefix, count))
	}
	for _, count := range gearCounts {
		path, of := gearsIn(gearNamespace(count)), fmt.Sprintf(", %d custom objects", count)
		rows = append(rows,
			repeating("List"+of, request{path: path}, gearPrefix, count),
			repeating("Table"+of, request{path: path, accept: asTable}, `"cells":["`+gearPrefix, count),
			repeating("Metadata list"+of, request{path: path, accept: asMetadataList}, gearPrefix, count),
		)
	}
	return append(rows,
		repeating("Table, one small CRD", request{path: definitionsPath + "/gears." + widthGroup, accept: asTable}, `"cells":["gears`, 1),
		repeating(fmt.Sprintf("Table, %d large CRDs", largeDefinitions), request{path: definitionsPath, accept: asTable}, `"cells":["large`, largeDefinitions),
		refusing("Get what is not there", request{path: configMaps + "/missing"}, http.StatusNotFound),
	)
}

func documentRows() []widthRow {
	return []widthRow{
		repeating("Aggregated discovery, the core group", request{path: "/api", accept: asGroups}, `"resource":"pods"`, 1),
		repeating("Aggregated discovery, all other groups", request{path: "/apis", accept: asGroups}, `"resource":"gears"`, 1),
		repeating("Discovery of one group version", request{path: "/apis/apps/v1"}, `"name":"deployments"`, 1),
		repeating("OpenAPI v2 without gzip", request{path: "/openapi/v2"}, `"com.example.bench.v1.Gear":`, 1),
		repeating("OpenAPI v2 in protobuf, gzipped", request{path: "/openapi/v2", accept: asOpenAPI, gzip: true}, "com.example.bench.v1.Gear", 0),
		repeating("OpenAPI v3, a small group", request{path: "/openapi/v3/apis/coordination.k8s.io/v1"}, "io.k8s.api.coordination.v1.Lease", 0),
		repeating("OpenAPI v3, the core group", request{path: "/openapi/v3/api/v1"}, "io.k8s.api.core.v1.Pod", 0),
		repeating("/readyz", request{path: "/readyz"}, "ok", 1),
	}
}

func accessRows() []widthRow {
	const review = `{"spec": {"user": "system:serviceaccount:default:bench", "resourceAttributes": {"verb": "get", "resource": "pods"}}}`
	boundToken := post("/api/v1/namespaces/"+namespaceName(0)+"/serviceaccounts/default/token",
		`{"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": %q}}}`, podName(0))
	return []widthRow{
		{handshakeTitle, connecting},
		{"TokenReview", reviewingToken},
		repeating("TokenRequest", post(accounts+"/bench/token", `{"spec": {}}`), `"token":"ey`, 1),
		repeating("TokenRequest, bound to a pod", boundToken, `"token":"ey`, 1),
		repeating("SubjectAccessReview", post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review), `"allowed":true`, 1),
	}
}

func writeRows() (rows []widthRow) {
	for _, watchers := range []int{10, 400} {
		of, namespace := fmt.Sprintf(", %d watchers", watchers), gearNamespace(gearCounts[0])
		rows = append(rows,
			watching("Event of a pod's Table"+of, watchers, request{path: allPods, accept: asTable}, podPath(0)),
			watching("Event of a custom object"+of, watchers, request{path: gearsIn(namespace)}, gearsIn(namespace)+"/"+gearName(0)),
		)
	}
	for _, size := range inputSizes {
		gears, settings := gearsIn("default"), size.settings()
		patch := func(path string, kind types.PatchType, format string) func(int) request {
			return func(index int) request {
				return request{method: http.MethodPatch, path: path, patchType: kind, body: fmt.Appendf(nil, format, index+1)}
			}
		}
		create := func(path string, body func(name string, settings []byte) string) func(int) request {
			return func(index int) request { return post(path, "%s", body(fmt.Sprint(size.name, "-", index), settings)) }
		}
		applied := fmt.Sprintf(`{"apiVersion": "%s/v1", "kind": "Gear", "metadata": {"name": "applied-%s"},
			"spec": {"image": "gear:%%d", "settings": %s}}`, widthGroup, size.name, settings)
		rows = append(rows,
			asking("Create a ConfigMap, "+size.name, create(configMaps, configMap), lastSetting(size), 0),
			asking("JSON patch of a ConfigMap, "+size.name,
				patch(configMaps+"/"+size.name, types.JSONPatchType, `[{"op": "add", "path": "/data/step", "value": "%d"}]`), `"step":"`, 1),
			asking("Create a custom object, "+size.name, create(gears, gear), lastSetting(size), 0),
			asking("Status patch of a custom object, "+size.name,
				patch(gears+"/"+size.name+"/status", types.MergePatchType, `{"status": {"turns": %d}}`), `"turns":`, 0),
			asking("Apply a custom object, "+size.name,
				patch(gears+"/applied-"+size.name+"?fieldManager=bench", types.ApplyPatchType, applied), `"image":"gear:`, 1),
			refusing("Create an invalid ConfigMap, "+size.name, post(configMaps, "%s", configMap("Not_a_name", settings)), http.StatusUnprocessableEntity),
		)
	}
	for _, count := range gearCounts {
		sweep := request{method: http.MethodDelete, path: gearsIn(gearNamespace(count)) + "?dryRun=All"}
		rows = append(rows, repeating(fmt.Sprintf("Dry run of deletecollection, %d custom objects", count), sweep, gearPrefix, count))
	}
	for _, size := range []struct {
		name   string
		fields int
	}{{"small", 5}, {"large", largeDefinitionFields}} {
		rows = append(rows, asking("Create a CRD, "+size.name, func(index int) request {
			return post(definitionsPath, "%s", wideDefinition(fmt.Sprint("new", size.name, index), size.fields))
		}, `"uid":"`, 1))
	}
	return rows
}
