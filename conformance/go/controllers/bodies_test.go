// Bodies that many scenarios need, to make objects and to match them.

package controllers

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// barePod has the label app. What becomes of it depends on its image: see kubelet_test.go.
func barePod(app, image string) string {
	return fmt.Sprintf(`metadata: {labels: {app: %s}}, spec: {containers: [{name: main, image: %s}]}`, app, image)
}

func workload(app, image string) string {
	return fmt.Sprintf(`spec: {selector: {matchLabels: {app: %s}}, template: {%s}}`, app, barePod(app, image))
}

func job(app, image string) string {
	return fmt.Sprintf(`spec: {template: {metadata: {labels: {app: %s}}, spec: {restartPolicy: Never, containers: [{name: main, image: %s}]}}}`, app, image)
}

func replicas(count int) string { return fmt.Sprintf(`spec: {replicas: %d}`, count) }

func podSpec(fields string) string { return `spec: {template: {spec: {` + fields + `}}}` }

func image(name string) string { return podSpec(`containers: [{name: main, image: ` + name + `}]`) }

func named(name string) string { return `metadata: {name: "` + name + `"}` }

func condition(kind, status, reason string) string {
	if reason == "" {
		return fmt.Sprintf(`status: {conditions: [{type: %s, status: %q}, ...]}`, kind, status)
	}
	return fmt.Sprintf(`status: {conditions: [{type: %s, status: %q, reason: %q}, ...]}`, kind, status, reason)
}

func controlledBy(kind, name string) string {
	return fmt.Sprintf(`metadata: {ownerReferences: [{kind: %s, name: %q, controller: true, blockOwnerDeletion: true}]}`, kind, name)
}

func ownedBy(owner *unstructured.Unstructured) string {
	return fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, blockOwnerDeletion: true}]}`,
		owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())
}

func sameAs(object *unstructured.Unstructured) string {
	return fmt.Sprintf(`metadata: {uid: %q, deletionTimestamp: null}`, object.GetUID())
}

const (
	unowned     = `metadata: {ownerReferences: []}`
	terminating = `metadata: {deletionTimestamp: "~."}`
	alive       = `metadata: {deletionTimestamp: null}`
)

// running matches a pod with that image that is not on its way out.
func running(image string) string {
	return `metadata: {deletionTimestamp: null}, spec: {containers: [{image: ` + image + `}]}, status: {phase: Running}`
}

func times(count int, body string) []string { return slices.Repeat([]string{body}, count) }

// rolledOut matches a Deployment or a StatefulSet.
func rolledOut(count int) string {
	return fmt.Sprintf(`status: {replicas: %d, updatedReplicas: %[1]d, readyReplicas: %[1]d, availableReplicas: %[1]d}`, count)
}

// definition gives a CustomResourceDefinition's body, with one version that takes any fields.
func definition(group, kind, plural, versionFields string) string {
	return fmt.Sprintf(`spec: {group: %s, scope: Namespaced, names: {kind: %s, plural: %s}, versions: [{name: v1, served: true, storage: true, %s, %s}]}`,
		group, kind, plural, anySchema, versionFields)
}

const anySchema = `schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
