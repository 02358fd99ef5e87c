// Writing and watching whole objects in protobuf, as the programs of a cluster do.

package main

import (
	"context"
	"fmt"
	"io"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// send writes as a kubelet, and leaves the answer in the object.
func send(ctx context.Context, c *client, method, path string, object runtime.Object) error {
	r := request{method: method, path: path, encoding: asProtobuf, body: asProtobuf.encode(object), agent: kubelet}
	return c.fetch(ctx, r, func(body []byte) error { return asProtobuf.decode(body, object) })
}

// followPods hands over the present pods and every change, until that fails. A watch that the server ends is resumed.
func followPods(ctx context.Context, c *client, path string, handle func(watch.EventType, *core.Pod) error) error {
	for revision := ""; ; {
		var body io.ReadCloser
		// kube-apiserver refuses a watch until its cache is filled.
		err := await(ctx, "a watch", func() (err error) {
			body, err = c.open(ctx, request{path: withQuery(path, "watch=true&resourceVersion="+revision), encoding: asProtobuf, agent: kubelet})
			return err
		})
		if err != nil {
			return err
		}
		err = readPods(body, func(kind watch.EventType, pod *core.Pod) error {
			revision = pod.ResourceVersion
			return handle(kind, pod)
		})
		body.Close()
		if err != nil {
			return err
		}
	}
}

// readPods gives nil at the end of the watch.
func readPods(body io.Reader, handle func(watch.EventType, *core.Pod) error) error {
	for stream := newEvents(asProtobuf, body); ; {
		kind, object, err := stream.next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case kind == string(watch.Error):
			return fmt.Errorf("the watch ends with %q", object)
		}
		var pod core.Pod
		if err := asProtobuf.decode(object, &pod); err != nil {
			return err
		}
		if err := handle(watch.EventType(kind), &pod); err != nil {
			return err
		}
	}
}
