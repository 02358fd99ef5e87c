// Waits for objects to match bodies. A body names only the fields that matter:
//
//   - null, 0, false and [] also match a field that is absent.
//   - A string that starts with ~ is a regular expression.
//   - A list matches in any order, and has no further elements unless it has "..." among them.

package controllers

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// moment is how long a scenario watches for something that must not happen.
const moment = 2 * time.Second

func matches(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			if !matches(value, fields[key]) {
				return false
			}
		}
		return true
	case []any:
		elements, _ := got.([]any)
		named := slices.DeleteFunc(slices.Clone(want), func(element any) bool { return element == "..." })
		return (len(named) < len(want) || len(named) == len(elements)) && pairUp(named, elements)
	case string:
		text, isText := got.(string)
		if pattern, isPattern := strings.CutPrefix(want, "~"); isPattern {
			return isText && regexp.MustCompile(pattern).MatchString(text)
		}
		return isText && want == text
	default:
		return want == got || got == nil && (want == int64(0) || want == false)
	}
}

// pairUp tells whether each wanted element matches one of its own.
func pairUp(want, got []any) bool {
	if len(want) == 0 {
		return true
	}
	for i := range got {
		if matches(want[0], got[i]) && pairUp(want[1:], slices.Delete(slices.Clone(got), i, i+1)) {
			return true
		}
	}
	return false
}

// excerpt gives the fields of an object that a body asks about.
func excerpt(want, got any) any {
	wanted, isMap := want.(map[string]any)
	fields, alsoMap := got.(map[string]any)
	if !isMap || !alsoMap {
		return got
	}
	part := map[string]any{}
	for key := range wanted {
		part[key] = excerpt(wanted[key], fields[key])
	}
	return part
}

func (s *scene) expect(reference string, bodies ...string) (*unstructured.Unstructured, error) {
	object, err := s.tryGet(reference)
	if err != nil {
		return nil, err
	}
	for _, body := range bodies {
		want := s.parse(body)
		if !matches(want, object.Object) {
			return nil, fmt.Errorf("%s\nwant %s\n got %s", reference, body, must(json.Marshal(excerpt(want, object.Object))))
		}
		seen, reports := field(object, "status.observedGeneration").(int64)
		if want["status"] != nil && reports && seen != object.GetGeneration() && object.GetKind() != "Pod" {
			return nil, fmt.Errorf("%s is at generation %d, and its status at %d", reference, object.GetGeneration(), seen)
		}
	}
	return object, nil
}

// await gives the object once it matches all the bodies.
func (s *scene) await(reference string, bodies ...string) (object *unstructured.Unstructured) {
	s.t.Helper()
	eventually(s.t, func() (err error) { object, err = s.expect(reference, bodies...); return err })
	return object
}

// awaitSlow is for what follows a timer of a minute or so.
func (s *scene) awaitSlow(reference string, bodies ...string) {
	s.t.Helper()
	check(s.t, poll(2*time.Minute+patience, func() error { _, err := s.expect(reference, bodies...); return err }))
}

func (s *scene) remains(reference string, bodies ...string) {
	s.t.Helper()
	throughout(s.t, moment, func() error { _, err := s.expect(reference, bodies...); return err })
}

func (s *scene) awaitGone(reference string) {
	s.t.Helper()
	eventually(s.t, func() error {
		object, err := s.tryGet(reference)
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		return fmt.Errorf("%s is still there, with the finalizers %q", reference, object.GetFinalizers())
	})
}

func (s *scene) expectAll(kind, selector string, bodies ...string) ([]*unstructured.Unstructured, error) {
	objects, err := s.tryList(kind, selector)
	if err != nil {
		return nil, err
	}
	var want, got []any
	for _, body := range bodies {
		want = append(want, s.parse(body))
	}
	for _, object := range objects {
		got = append(got, object.Object)
	}
	if matches(want, got) {
		return objects, nil
	}
	var seen strings.Builder
	asked := s.parse(bodies...)
	for _, object := range objects {
		fmt.Fprintf(&seen, "\n got %s %s", object.GetName(), must(json.Marshal(excerpt(asked, object.Object))))
	}
	return nil, fmt.Errorf("%s %q: want %d, got %d\nwant %s%s", kind, selector, len(want), len(got), strings.Join(bodies, "\nwant "), &seen)
}

// awaitAll gives the selected objects once there is exactly one for each body.
func (s *scene) awaitAll(kind, selector string, bodies ...string) (objects []*unstructured.Unstructured) {
	s.t.Helper()
	eventually(s.t, func() (err error) { objects, err = s.expectAll(kind, selector, bodies...); return err })
	return objects
}

func (s *scene) allRemain(kind, selector string, bodies ...string) {
	s.t.Helper()
	throughout(s.t, moment, func() error { _, err := s.expectAll(kind, selector, bodies...); return err })
}

// events gives those in the namespace, and those about the scene's objects outside it.
func (s *scene) events() (events []corev1.Event, _ error) {
	for _, namespace := range []string{s.namespace, metav1.NamespaceDefault} {
		list, err := s.client.CoreV1().Events(namespace).List(s.ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, event := range list.Items {
			if namespace == s.namespace || slices.Contains(s.outside, event.InvolvedObject.Kind+"/"+event.InvolvedObject.Name) {
				events = append(events, event)
			}
		}
	}
	return events, nil
}

func sourceOf(event corev1.Event) string {
	if event.Source.Component != "" {
		return event.Source.Component
	}
	return event.ReportingController
}

// awaitEvent takes a regular expression for "KIND/NAME TYPE REASON: MESSAGE".
func (s *scene) awaitEvent(pattern string) {
	s.t.Helper()
	wanted := regexp.MustCompile(s.expand(pattern))
	eventually(s.t, func() error {
		events, err := s.events()
		var lines []string
		for _, e := range events {
			lines = append(lines, fmt.Sprintf("%s/%s %s %s: %s", e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Type, e.Reason, e.Message))
		}
		if err != nil || slices.ContainsFunc(lines, wanted.MatchString) {
			return err
		}
		return fmt.Errorf("no Event matches %q among:\n%s", pattern, strings.Join(lines, "\n"))
	})
}
