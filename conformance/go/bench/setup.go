// What the load needs before it can run. The administrator makes it, outside every measurement.

package main

import (
	"context"
	"fmt"
	"net/http"

	apps "k8s.io/api/apps/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	accounts        = "/api/v1/namespaces/default/serviceaccounts"
	rbac            = "/apis/rbac.authorization.k8s.io/v1"
	definitionsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
)

// signIn makes a service account whose only rights come from a role.
func (t *trial) signIn(ctx context.Context) error {
	for _, r := range []request{
		post(accounts, `{"metadata": {"name": "bench"}}`),
		post(rbac+"/clusterroles", `{"metadata": {"name": "bench"}, "rules": [{
			"apiGroups": ["", "apps", "coordination.k8s.io", "bench.example.com"],
			"resources": ["pods", "pods/status", "secrets", "deployments", "leases", "widgets"],
			"verbs": ["create", "get", "list", "watch", "update", "patch", "delete"]}]}`),
		post(rbac+"/clusterrolebindings", `{"metadata": {"name": "bench"}, "roleRef": {"kind": "ClusterRole", "name": "bench"},
			"subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "bench"}]}`),
	} {
		if err := t.admin.call(ctx, r, nil); err != nil {
			return err
		}
	}
	var answer struct{ Status struct{ Token string } }
	if err := t.admin.call(ctx, post(accounts+"/bench/token", `{"spec": {"expirationSeconds": 86400}}`), &answer); err != nil {
		return err
	}
	t.user = t.admin.withToken(answer.Status.Token)
	if err := await(ctx, "the account", func() error { return t.reconnect(ctx) }); err != nil {
		return err
	}
	return await(ctx, "the role", func() error { return t.clients[0].call(ctx, request{path: podsIn(0)}, nil) })
}

func (t *trial) reconnect(ctx context.Context) (err error) {
	t.clients.close()
	t.clients, err = t.user.connect(ctx, t.Connections)
	return err
}

// addNamespaces makes room for that many more pods, and gives the number of the first.
func (t *trial) addNamespaces(ctx context.Context, pods int) (first int, err error) {
	first = len(t.revisions)
	t.revisions = append(t.revisions, make([]int64, pods)...)
	t.pods = append(t.pods, make([]podState, pods)...)
	t.owners = append(t.owners, make([]types.UID, pods/podsPerNamespace)...)
	_, err = timeEach(ctx, pods/podsPerNamespace, 8, func(ctx context.Context, index int) error {
		namespace := first/podsPerNamespace + index
		name := namespaceName(namespace)
		if err := t.admin.call(ctx, post("/api/v1/namespaces", `{"metadata": {"name": %q}}`, name), nil); err != nil {
			return err
		}
		// coracle makes this account by itself, and kube-apiserver leaves it to the controller manager.
		err := t.admin.call(ctx, post("/api/v1/namespaces/"+name+"/serviceaccounts", `{"metadata": {"name": "default"}}`), nil)
		if err != nil && !isRefusal(err, http.StatusConflict) {
			return err
		}
		return t.addOwner(ctx, namespace)
	})
	return first, err
}

// addOwner makes a ReplicaSet that wants exactly the namespace's pods and counts them as ready, so that its controller
// finds nothing to do.
func (t *trial) addOwner(ctx context.Context, namespace int) error {
	path, template := "/apis/apps/v1/namespaces/"+namespaceName(namespace)+"/replicasets", t.newTemplate(namespace*podsPerNamespace)
	owner := apps.ReplicaSet{
		ObjectMeta: meta.ObjectMeta{Name: ownerName(namespace), Labels: template.Labels},
		Spec: apps.ReplicaSetSpec{
			Replicas: ptr.To[int32](podsPerNamespace), Selector: &meta.LabelSelector{MatchLabels: template.Labels}, Template: template,
		},
	}
	if err := t.admin.call(ctx, post(path, "%s", asJSON.encode(&owner)), &owner); err != nil {
		return err
	}
	t.owners[namespace] = owner.UID
	return t.admin.call(ctx, controllerStatus(path+"/"+owner.Name, fmt.Sprintf(`{"status": {"observedGeneration": 1, "replicas": %[1]d,
		"fullyLabeledReplicas": %[1]d, "readyReplicas": %[1]d, "availableReplicas": %[1]d}}`, podsPerNamespace)), nil)
}

func controllerStatus(path, patch string) request {
	return request{method: http.MethodPatch, path: path + "/status", body: []byte(patch), agent: "kube-controller-manager"}
}

// addDefinitions makes custom resources, each with one object.
func (t *trial) addDefinitions(ctx context.Context) error {
	const definition = `{"metadata": {"name": "gadgets.%[1]s"}, "spec": {"group": %[1]q, "scope": "Namespaced",
		"names": {"plural": "gadgets", "kind": "Gadget"}, "versions": [{"name": "v1", "served": true, "storage": true,
		"subresources": {"status": {}}, "schema": {"openAPIV3Schema": {"type": "object", "properties": {
			"spec": {"type": "object", "required": ["image"], "properties": {
				"image": {"type": "string", "maxLength": 253},
				"replicas": {"type": "integer", "minimum": 0, "default": 1},
				"ports": {"type": "array", "items": {"type": "integer"}},
				"settings": {"type": "object", "additionalProperties": {"type": "string"}}}},
			"status": {"type": "object", "properties": {"phase": {"type": "string", "enum": ["Pending", "Ready"]}}}}}}}]}}`
	_, err := timeEach(ctx, t.Definitions, 4, func(ctx context.Context, index int) error {
		group := namespaceName(index) + ".example.com"
		if err := t.admin.call(ctx, post(definitionsPath, definition, group), nil); err != nil {
			return err
		}
		gadget := post("/apis/"+group+"/v1/namespaces/default/gadgets",
			`{"apiVersion": "%s/v1", "kind": "Gadget", "metadata": {"name": "one"}, "spec": {"image": "gadget:1"}}`, group)
		return await(ctx, group, func() error { return t.admin.call(ctx, gadget, nil) })
	})
	return err
}
