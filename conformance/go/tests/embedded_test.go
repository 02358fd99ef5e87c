package tests

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Controllers compare a revision's data byte for byte with what they would write.
func TestEmbeddedJSONKeepsItsBytes(t *testing.T) {
	config := startServer(t)
	const sent = `{"b": 1.0, "a":[1e3,"<"], "b":{}}`
	const compact = `{"b":1.0,"a":[1e3,"\u003c"],"b":{}}`
	namespace := newNamespace(t, config)
	binary, _ := recordedClient(t, config, runtime.ContentTypeProtobuf)
	text, _ := recordedClient(t, config, runtime.ContentTypeJSON)
	inProtobuf, inJSON := binary.AppsV1().ControllerRevisions(namespace), text.AppsV1().ControllerRevisions(namespace)
	expect := func(want string) func(*appsv1.ControllerRevision, error) *appsv1.ControllerRevision {
		return func(got *appsv1.ControllerRevision, err error) *appsv1.ControllerRevision {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			if string(got.Data.Raw) != want {
				t.Fatalf("got %s, want %s", got.Data.Raw, want)
			}
			return got
		}
	}
	revision := &appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: []byte(sent)}}

	revision.Name = "protobuf"
	stored := expect(sent)(inProtobuf.Create(deadline(t), revision, metav1.CreateOptions{}))
	stored.Revision = 2
	expect(sent)(inProtobuf.Update(deadline(t), stored, metav1.UpdateOptions{}))
	expect(compact)(inJSON.Get(deadline(t), revision.Name, metav1.GetOptions{}))

	revision.Name = "json"
	expect(compact)(inJSON.Create(deadline(t), revision, metav1.CreateOptions{}))
	expect(compact)(inProtobuf.Get(deadline(t), revision.Name, metav1.GetOptions{}))
}
