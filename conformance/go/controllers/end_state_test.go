// Describes a scene in lines that are the same wherever the controllers have done the same.

package controllers

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var describedKinds = strings.Fields(`Pod Deployment ReplicaSet ReplicationController StatefulSet DaemonSet ControllerRevision
	Job CronJob HorizontalPodAutoscaler PodDisruptionBudget Endpoints EndpointSlice PersistentVolumeClaim ResourceClaim
	ResourceQuota Secret ConfigMap`)

// Generations count the steps to a state, of which either side may take fewer.
var omittedFields = strings.Fields(`uid resourceVersion managedFields creationTimestamp generation observedGeneration
	containerStatuses`)

var masks = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)`), "TIME"},
	{regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5,10}\b`), "-*"},
	{regexp.MustCompile(`(hash"?[:=] ?"?)[a-z0-9]{5,10}\b([^-]|$)`), "$1*$2"},
	// A CronJob names its Jobs for the minute.
	{regexp.MustCompile(`-\d{8}\b`), "-MINUTE"},
	{regexp.MustCompile(`10\.200\.\d+\.\d+`), "POD-IP"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "LOOPBACK"},
	{regexp.MustCompile(`(LS0tLS1CRUdJTi|ZXlK)[\w+/=]+`), "CREDENTIAL"},
}

// lostRaces are the reasons of Events that the stock controllers record when a write meets a stale cache.
var lostRaces = strings.Fields(`FailedToUpdateEndpoint FailedToCreateEndpoint FailedToUpdateEndpointSlices FailedUpdate
	FailedDelete FailedUpdateStatus`)

// ignore leaves the lines that match out of the end state. Each use says why they may differ.
func (s *scene) ignore(pattern string) {
	s.unsettled = append(s.unsettled, regexp.MustCompile(pattern))
}

// include adds an object outside the namespace to the end state. Those that the scene has made are in it already.
func (s *scene) include(reference string) {
	if reference = s.expand(reference); !slices.Contains(s.outside, reference) {
		s.outside = append(s.outside, reference)
	}
}

func (s *scene) describe() ([]string, error) {
	var lines []string
	for _, kind := range describedKinds {
		objects, err := s.tryList(kind, "")
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.GetName() != "kube-root-ca.crt" {
				lines = append(lines, describeObject(object)...)
			}
		}
	}
	for _, reference := range s.outside {
		if object, err := s.tryGet(reference); err == nil {
			lines = append(lines, describeObject(object)...)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	events, err := s.events()
	if err != nil {
		return nil, err
	}
	kinds := map[string]bool{}
	for _, event := range events {
		if !slices.Contains(lostRaces, event.Reason) {
			kinds[fmt.Sprintf("Event on a %s: %s %s from %s", event.InvolvedObject.Kind, event.Type, event.Reason, sourceOf(event))] = true
		}
	}
	lines = slices.DeleteFunc(slices.AppendSeq(lines, maps.Keys(kinds)), func(line string) bool {
		return slices.ContainsFunc(s.unsettled, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
	})
	slices.Sort(lines)
	return lines, nil
}

// describeObject gives a line for each field, and for each element of a list. The order within lists is dropped.
func describeObject(object *unstructured.Unstructured) (lines []string) {
	title := object.GetKind() + "/" + object.GetName()
	// The image tells revisions apart, once their hashes are masked.
	if image := imageOf(object); image != "" {
		title += "(" + image + ")"
	}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				if !slices.Contains(omittedFields, key) {
					walk(path+"."+key, field)
				}
			}
		case []any:
			for _, element := range value {
				lines = append(lines, mask(title+" "+path+"[]: "+render(element)))
			}
		case nil:
		default:
			lines = append(lines, mask(title+" "+path+": "+render(value)))
		}
	}
	walk("", object.Object)
	return lines
}

func imageOf(object *unstructured.Unstructured) string {
	for _, path := range []string{"spec.containers", "spec.template.spec.containers", "data.spec.template.spec.containers"} {
		if containers, _ := field(object, path).([]any); len(containers) > 0 {
			return fmt.Sprint(containers[0].(map[string]any)["image"])
		}
	}
	return ""
}

func render(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(omittedFields, key) && value[key] != nil {
				parts = append(parts, key+": "+render(value[key]))
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, element := range value {
			parts = append(parts, mask(render(element)))
		}
		slices.Sort(parts)
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return fmt.Sprint(value)
	}
}

func mask(text string) string {
	for _, m := range masks {
		text = m.pattern.ReplaceAllString(text, m.with)
	}
	return text
}
