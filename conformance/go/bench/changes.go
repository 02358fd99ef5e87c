// Changing and deleting pods that run.

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// operation is a write that is ready to be sent.
type operation func(context.Context) error

// preparation does the part of a write that is not to be measured.
type preparation func(ctx context.Context, e encoding, pod int) (operation, error)

// warmUp leaves the server in the same state whichever phases came before: connected, and with the pods in its cache.
func (t *trial) warmUp(ctx context.Context) error {
	if err := t.reconnect(ctx); err != nil {
		return err
	}
	return t.listAll(ctx, t.clients[0], t.encodings[0])
}

// changes gives a step that writes to -writes pods in each encoding. No pod is taken twice, so no writes conflict.
func (t *trial) changes(name string, prepare preparation) func(context.Context) error {
	return func(ctx context.Context) error {
		operations := make([]operation, min(t.Writes, t.Pods/len(allEncodings)))
		return t.eachEncoding(func(e encoding) error {
			first := slices.Index(t.encodings, e) * len(operations)
			_, err := timeEach(ctx, len(operations), t.InFlight, func(ctx context.Context, index int) (err error) {
				operations[index], err = prepare(ctx, e, t.scatter(first+index))
				return err
			})
			if err != nil {
				return err
			}
			return t.measure(ctx, name, e, len(operations), t.InFlight, func(ctx context.Context, index int) error {
				return operations[index](ctx)
			})
		})
	}
}

// prepareUpdate reads the pod, to send all of it back with one more annotation.
func (t *trial) prepareUpdate(ctx context.Context, e encoding, pod int) (operation, error) {
	var object core.Pod
	err := t.clients.pick(pod).fetch(ctx, request{path: podPath(pod), encoding: e}, func(body []byte) error { return e.decode(body, &object) })
	if err != nil {
		return nil, err
	}
	value := t.freshValue(pod)
	meta.SetMetaDataAnnotation(&object.ObjectMeta, "updated", value)
	r := request{method: http.MethodPut, path: podPath(pod), encoding: e, body: e.encode(&object)}
	return func(ctx context.Context) error { return t.write(ctx, pod, r, value) }, nil
}

func (t *trial) prepareRelabel(_ context.Context, e encoding, pod int) (operation, error) {
	return func(ctx context.Context) error { return t.relabel(ctx, e, pod) }, nil
}

// relabel gives a label of the pod a new value.
func (t *trial) relabel(ctx context.Context, e encoding, pod int) error {
	value := t.freshValue(pod)
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"patched":%q}}}`, value)
	return t.write(ctx, pod, request{method: http.MethodPatch, path: podPath(pod), encoding: e, body: patch}, value)
}

// freshValue is text that the pod does not hold yet.
func (t *trial) freshValue(pod int) string { return fmt.Sprint("after-", t.revisions[pod]) }

// prepareDelete gives both requests that it takes to delete a running pod. The first begins the grace period, and the
// second is the kubelet's, once the containers have stopped.
func (t *trial) prepareDelete(_ context.Context, e encoding, pod int) (operation, error) {
	options := meta.DeleteOptions{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}}
	graceful := request{method: http.MethodDelete, path: podPath(pod), encoding: e, body: e.encode(&options)}
	options.GracePeriodSeconds, options.Preconditions = ptr.To[int64](0), &meta.Preconditions{UID: &t.pods[pod].uid}
	final := request{method: http.MethodDelete, path: podPath(pod), encoding: e, body: e.encode(&options), agent: kubelet}
	return func(ctx context.Context) error {
		if err := t.write(ctx, pod, graceful); err != nil {
			return err
		}
		t.pods[pod].deleted = true
		return t.write(ctx, pod, final)
	}, nil
}

// checkSurvivors wants the deleted pods gone, and all others as they were last written.
func (t *trial) checkSurvivors(ctx context.Context) error {
	survivors := slices.DeleteFunc(t.versions(0, len(t.pods)), func(v version) bool { return t.pods[v.pod].deleted })
	if err := t.clients[0].list(ctx, t.encodings[0], allPods, survivors); err != nil {
		return fmt.Errorf("a list after the writes: %w", err)
	}
	return nil
}
