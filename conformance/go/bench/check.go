// Checks of answers. Decoding a pod costs more than coracle spends on serving it, so every pod is searched for its
// name, revision and fingerprint, and only a sample is decoded.

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// One answer in this many is decoded.
const sampling = 64

// version is a pod at a revision.
type version struct {
	pod      int
	revision int64
}

// scanner searches forward through bytes that are at hand, or through a stream that it never holds whole.
type scanner struct {
	window []byte
	source io.Reader
	buffer []byte
}

func scanBytes(body []byte) *scanner { return &scanner{window: body} }

func scanStream(source io.Reader) *scanner {
	return &scanner{source: source, buffer: make([]byte, 256*kib)}
}

// fill reads on, and keeps only the end of the window.
func (s *scanner) fill(keep int) error {
	if s.source == nil {
		return io.EOF
	}
	kept := copy(s.buffer, s.window[max(0, len(s.window)-keep):])
	read, err := io.ReadAtLeast(s.source, s.buffer[kept:], 1)
	s.window = s.buffer[:kept+read]
	return err
}

// seek moves to the next place where the text is.
func (s *scanner) seek(text []byte) error {
	for {
		if at := bytes.Index(s.window, text); at >= 0 {
			s.window = s.window[at:]
			return nil
		}
		if err := s.fill(len(text) - 1); err != nil {
			return err
		}
	}
}

// take moves past the text, which has to come next.
func (s *scanner) take(text []byte) error {
	for len(s.window) < len(text) {
		if err := s.fill(len(text)); err != nil {
			return err
		}
	}
	if !bytes.HasPrefix(s.window, text) {
		return fmt.Errorf("%q is in its place", s.window[:len(text)])
	}
	s.window = s.window[len(text):]
	return nil
}

// expect reads to the end, and wants exactly these pods in this order.
func (s *scanner) expect(e encoding, versions ...version) error {
	anyPod := e.spell(nameField, podName(0))
	anyPod = anyPod[:bytes.Index(anyPod, []byte(podPrefix))+len(podPrefix)]
	for _, v := range versions {
		err := s.seek(anyPod)
		if err == nil {
			err = s.take(e.spell(nameField, podName(v.pod)))
		}
		if err != nil {
			return fmt.Errorf("%s is missing: %w", podName(v.pod), err)
		}
		if err := s.seek(e.spell(revisionField, strconv.FormatInt(v.revision, 10))); err != nil {
			return fmt.Errorf("%s is not at revision %d: %w", podName(v.pod), v.revision, err)
		}
		if err := s.seek(e.spell(valueField, fingerprint(v.pod))); err != nil {
			return fmt.Errorf("%s lacks its fingerprint: %w", podName(v.pod), err)
		}
	}
	switch err := s.seek(anyPod); err {
	case nil:
		return fmt.Errorf("there are more than %d pods", len(versions))
	case io.EOF:
		return nil
	default:
		return err
	}
}

// checkPod checks an answer that is one pod.
func (t *trial) checkPod(e encoding, body []byte, v version) error {
	if err := scanBytes(body).expect(e, v); err != nil || v.pod%sampling != 0 {
		return err
	}
	var pod core.Pod
	if err := e.decode(body, &pod); err != nil {
		return err
	}
	return t.checkContent(&pod, v.pod)
}

// checkContent wants all that was sent, and the marks of admission and field management.
func (t *trial) checkContent(got *core.Pod, pod int) (err error) {
	sent, health := t.newOwnedPod(pod), t.pods[pod].health
	switch {
	case got.Name != sent.Name || got.Namespace != sent.Namespace:
		err = fmt.Errorf("%s/%s is in its place", got.Namespace, got.Name)
	case !equality.Semantic.DeepDerivative([]any{sent.Labels, sent.Annotations, sent.Spec}, []any{got.Labels, got.Annotations, got.Spec}):
		err = errors.New("it differs from what was sent")
	case !equality.Semantic.DeepEqual(sent.OwnerReferences, got.OwnerReferences):
		err = errors.New("it lacks its owner")
	case !equality.Semantic.DeepEqual(t.newStatus(pod, health), got.Status):
		err = errors.New("its status is not the one that was reported")
	case !isManagedBy(got, creator) || health != pending && !isManagedBy(got, kubelet):
		err = errors.New("its managedFields lack one of its writers")
	case len(got.Spec.Volumes) == len(sent.Spec.Volumes) || len(got.Spec.Tolerations) == 0:
		err = errors.New("admission gave it no token or no tolerations")
	default:
		return nil
	}
	return fmt.Errorf("%s: %w", sent.Name, err)
}

func isManagedBy(object meta.Object, manager string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry meta.ManagedFieldsEntry) bool { return entry.Manager == manager })
}
