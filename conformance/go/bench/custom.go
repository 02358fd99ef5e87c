// The memory that one large custom object takes. Tiny members are the worst case, since each costs a node.

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
)

const widgets = "/apis/bench.example.com/v1/namespaces/default/widgets"

// layout is a map or a list of many members, with a schema that describes them.
type layout struct {
	name, brackets string
	// A member, in which KEY stands for a short text that no other has.
	member, schema string
}

const (
	undescribed = `{"x-kubernetes-preserve-unknown-fields": true}`
	integers    = `{"type": "object", "additionalProperties": {"type": "integer"}}`
)

var layouts = []layout{
	{"flat-map", "{}", `"KEY":1`, integers},
	{"nested-maps", "{}", `"KEY":{"a":{"b":1},"c":{"d":2}}`,
		`{"type": "object", "additionalProperties": {"type": "object", "additionalProperties": ` + integers + `}}`},
	{"list", "[]", `{"a":1}`, `{"type": "array", "items": {"type": "object", "properties": {"a": {"type": "integer"}}}}`},
	{"keyed-list", "[]", `{"a":"KEY"}`, `{"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"],
		"items": {"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}}}`},
}

// fill gives the first JSON text of this layout that has at least so many bytes.
func (l layout) fill(size int) []byte {
	text := []byte{l.brackets[0]}
	for key := int64(0); len(text) < size; key++ {
		text = append(text, strings.Replace(l.member, "KEY", strconv.FormatInt(key, 36), 1)+","...)
	}
	text[len(text)-1] = l.brackets[1]
	return text
}

// measureCustom gives each object a fresh server, so that none finds memory that another has freed.
func measureCustom(ctx context.Context, newTrial func() *trial) error {
	for _, l := range layouts {
		for _, variant := range [][2]string{{l.name, undescribed}, {l.name + "-with-schema", l.schema}} {
			t := newTrial()
			t.column = custom
			measure := func(ctx context.Context) error {
				return t.measureWidget(ctx, variant[0], variant[1], l.fill(t.customKB*1000))
			}
			if err := t.run(ctx, []step{{true, t.signIn}, {true, measure}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trial) measureWidget(ctx context.Context, name, schema string, members []byte) error {
	const definition = `{"metadata": {"name": "widgets.bench.example.com"}, "spec": {"group": "bench.example.com",
		"scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"}, "versions": [{"name": "v1", "served": true,
		"storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {
			"spec": {"type": "object", "properties": {"step": {"type": "string"}, "members": %s}}}}}}]}}`
	if err := t.admin.call(ctx, post(definitionsPath, definition, schema), nil); err != nil {
		return err
	}
	if err := await(ctx, "the definition", func() error { return t.clients[0].call(ctx, request{path: widgets}, nil) }); err != nil {
		return err
	}
	create := post(widgets, `{"apiVersion": "bench.example.com/v1", "kind": "Widget", "metadata": {"name": "large"},
		"spec": {"step": "created", "members": %s}}`, members)
	patch := request{method: http.MethodPatch, path: widgets + "/large", body: []byte(`{"spec": {"step": "patched"}}`)}
	spent, err := t.meter(ctx, name, asJSON, func() ([]float64, error) {
		if err := t.writeWidget(ctx, create, "created", members); err != nil {
			return nil, err
		}
		return nil, t.writeWidget(ctx, patch, "patched", members)
	})
	if err != nil {
		return err
	}
	peak, err := t.pids.memory("VmHWM")
	if err == nil {
		t.record(map[string]float64{"peak": peak, name + "-peak": peak, name + "-cpu": milliseconds(spent.cpu)})
	}
	return err
}

// writeWidget wants every member back. The keys of a map may come in any order.
func (t *trial) writeWidget(ctx context.Context, r request, step string, members []byte) error {
	var answer struct {
		Spec struct {
			Step    string
			Members any
		}
	}
	var sent any
	if err := errors.Join(t.clients[0].call(ctx, r, &answer), json.Unmarshal(members, &sent)); err != nil {
		return err
	}
	if answer.Spec.Step != step || !reflect.DeepEqual(answer.Spec.Members, sent) {
		return fmt.Errorf("the %s object differs from what was sent", step)
	}
	return nil
}
