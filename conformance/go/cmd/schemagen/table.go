package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// leaves are the types with a JSON form of their own, which the engine implements by hand.
var leaves = map[string]string{
	"Time": "time", "MicroTime": "microtime", "Duration": "duration", "Quantity": "quantity",
	"IntOrString": "intorstring", "RawExtension": "raw", "FieldsV1": "fields", "JSON": "json",
	"JSONSchemaPropsOrArray": "schemaorarray", "JSONSchemaPropsOrBool": "schemaorbool",
	"JSONSchemaPropsOrStringArray": "schemaorstrings",
}

var scalars = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "bool", reflect.Int32: "int32", reflect.Int64: "int64",
	reflect.Float64: "double", reflect.Interface: "any",
}

type table struct {
	published map[string]published
	fields    map[string][]string
	kinds     map[string]string
}

func newTable(published map[string]published) *table {
	return &table{published: published, fields: map[string][]string{}, kinds: map[string]string{}}
}

// addKind records a top-level type. Options and the like are registered in every group, and are kept once.
func (t *table) addKind(gvk schema.GroupVersionKind, goType reflect.Type) {
	if gvk.Version == runtime.APIVersionInternal {
		return
	}
	apiVersion := gvk.GroupVersion().String()
	if strings.HasPrefix(goType.PkgPath(), "k8s.io/apimachinery/") {
		apiVersion = "meta.k8s.io/" + goType.PkgPath()[strings.LastIndex(goType.PkgPath(), "/")+1:]
	}
	t.kinds[t.shape(goType)] = apiVersion
}

// typeName is the OpenAPI name without the leading "io.k8s.".
func typeName(goType reflect.Type) string {
	return strings.ReplaceAll(strings.TrimPrefix(goType.PkgPath(), "k8s.io/"), "/", ".") + "." + goType.Name()
}

// shape spells a Go type as the table does, and records every struct that it reaches.
func (t *table) shape(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return "*" + t.shape(goType.Elem())
	case reflect.Map:
		return "{}" + t.shape(goType.Elem())
	case reflect.Slice:
		if goType.Elem().Kind() == reflect.Uint8 {
			return "bytes"
		}
		return "[]" + t.shape(goType.Elem())
	case reflect.Struct:
		if leaf, ok := leaves[goType.Name()]; ok {
			return leaf
		}
		name := typeName(goType)
		if _, seen := t.fields[name]; !seen {
			t.fields[name] = nil
			t.fields[name] = t.describe(goType, t.published["io.k8s."+name], "")
		}
		return name
	}
	scalar, ok := scalars[goType.Kind()]
	if !ok {
		panic("no spelling for " + goType.String())
	}
	return scalar
}

// describe lists a struct's JSON fields. An inlined struct is flat in JSON and nested in protobuf,
// so its fields carry the numbers that lead to them.
func (t *table) describe(goType reflect.Type, doc published, prefix string) []string {
	var lines []string
	for i := range goType.NumField() {
		field := goType.Field(i)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() {
			continue
		}
		number := "-"
		if tag := strings.Split(field.Tag.Get("protobuf"), ","); len(tag) > 1 && prefix != "-" {
			number = prefix + tag[1]
		}
		if name == "" && field.Anonymous {
			if number != "-" {
				number += "."
			}
			lines = append(lines, t.describe(field.Type, doc, number)...)
			continue
		}
		if name == "" {
			name = field.Name
		}
		words := []string{name, number, t.shape(field.Type)}
		for _, option := range []string{"omitempty", "omitzero"} {
			if slices.Contains(strings.Split(options, ","), option) {
				words = append(words, option)
			}
		}
		if field.Type.Kind() == reflect.Slice && field.Type.Name() == "Verbs" {
			words = append(words, "wrapped")
		}
		if slices.Contains(doc.Required, name) {
			words = append(words, "required")
		}
		lines = append(lines, strings.Join(append(words, markers(field, doc.Properties[name])...), "\t"))
	}
	return lines
}

func markers(field reflect.StructField, doc published) []string {
	var words []string
	add := func(key, value string) {
		if value != "" {
			words = append(words, key+"="+value)
		}
	}
	add("patch", field.Tag.Get("patchStrategy"))
	add("mergekey", field.Tag.Get("patchMergeKey"))
	add("list", doc.ListType)
	add("keys", strings.Join(doc.ListKeys, ","))
	add("map", doc.MapType)
	add("default", compact(doc.Default))
	add("enum", compact(doc.Enum))
	for _, element := range []*published{doc.Items, doc.Values} {
		if element != nil {
			add("enum", compact(element.Enum))
		}
	}
	if isRenamed(field.Type) {
		add("go", strings.TrimPrefix(field.Type.String(), "*"))
	}
	return words
}

// isRenamed says whether errors call a type by a name that its shape does not give, such as v1.ResourceList.
func isRenamed(goType reflect.Type) bool {
	switch goType.Kind() {
	case reflect.Struct:
		return false
	case reflect.Map:
		return goType.Name() != "" || isRenamed(goType.Key()) || isRenamed(goType.Elem())
	case reflect.Pointer, reflect.Slice:
		return goType.Name() != "" || isRenamed(goType.Elem())
	}
	return goType.PkgPath() != ""
}

func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if len(raw) > 0 {
		if err := json.Compact(&out, raw); err != nil {
			panic(err)
		}
	}
	return out.String()
}

func (t *table) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.fields)) {
		doc := t.published["io.k8s."+name]
		out.WriteString(name)
		for _, marker := range [][2]string{{"kind", t.kinds[name]}, {"map", doc.MapType}, {"unions", compact(doc.Unions)}} {
			if marker[1] != "" {
				fmt.Fprintf(&out, "\t%s=%s", marker[0], marker[1])
			}
		}
		out.WriteString("\n")
		for _, line := range t.fields[name] {
			fmt.Fprintf(&out, "\t%s\n", line)
		}
	}
	return out.String()
}
