// Fills Kubernetes' Go types with random values.

package tests

import (
	"math"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	apiregistrationv1beta1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1beta1"
)

// message is a type with generated protobuf code.
type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

var scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientscheme.AddToScheme, admissionv1.AddToScheme, apidiscoveryv2.AddToScheme,
		apiextensionsv1.AddToScheme, apiextensionsv1beta1.AddToScheme, apiregistrationv1.AddToScheme,
		apiregistrationv1beta1.AddToScheme, metav1.AddMetaToScheme)
	return must(scheme, builder.AddToScheme(scheme))
}()

// kindTypes lists every top-level type that has a protobuf form.
func kindTypes() []reflect.Type {
	var types []reflect.Type
	for gvk, goType := range scheme.AllKnownTypes() {
		_, ok := reflect.New(goType).Interface().(message)
		if ok && gvk.Version != runtime.APIVersionInternal && !slices.Contains(types, goType) {
			types = append(types, goType)
		}
	}
	slices.SortFunc(types, func(a, b reflect.Type) int { return strings.Compare(tableName(a), tableName(b)) })
	return types
}

func tableName(goType reflect.Type) string {
	return strings.ReplaceAll(strings.TrimPrefix(goType.PkgPath(), "k8s.io/"), "/", ".") + "." + goType.Name()
}

var texts = []string{
	"a", "web-1", "two words", "<a href=\"x\">&</a>", "back\\slash", "tab\t", "one\ntwo\n", " lead", "\x00\x08\x0c\x7f",
	"é€😀", "\u2028\u2029", "yes", "0644", "1e3", "null", "a: b", "# c", "- d", "2001-01-01", "1:30", "~", "it's",
	strings.Repeat("long ", 40),
}

type filler struct {
	random *rand.Rand
	// density is the share of fields that get a value. At 1 no field is zero.
	density float64
	// nesting counts the enclosing structs by type, which ends the recursive ones.
	nesting map[reflect.Type]int
}

func filled(random *rand.Rand, goType reflect.Type, density float64) message {
	object := reflect.New(goType)
	(&filler{random, density, map[reflect.Type]int{}}).fill(object.Elem())
	return object.Interface().(message)
}

func (f *filler) fill(target reflect.Value) {
	if f.fillLeaf(target.Addr().Interface()) {
		return
	}
	goType := target.Type()
	switch target.Kind() {
	case reflect.String:
		target.SetString(pick(f.random, texts...))
	case reflect.Bool:
		target.SetBool(true)
	case reflect.Uint8:
		target.SetUint(uint64(f.random.Intn(256)))
	case reflect.Int32:
		target.SetInt(pick[int64](f.random, 1, 300, -1, math.MaxInt32, math.MinInt32))
	case reflect.Int64:
		target.SetInt(pick[int64](f.random, 1, 300, -1, math.MaxInt64, math.MinInt64))
	case reflect.Float64:
		target.SetFloat(pick(f.random, 1, -2.5, 1e-7, 1e20, 1e21, 0.000001, f.random.NormFloat64()))
	case reflect.Pointer:
		target.Set(reflect.New(goType.Elem()))
		// A pointer to a zero value must survive too.
		if goType.Elem().Kind() == reflect.Struct || f.chosen() {
			f.fill(target.Elem())
		}
	case reflect.Slice:
		length := f.length()
		target.Set(reflect.MakeSlice(goType, length, length))
		for i := range length {
			f.fill(target.Index(i))
		}
	case reflect.Map:
		target.Set(reflect.MakeMap(goType))
		for range f.length() {
			key, value := reflect.New(goType.Key()).Elem(), reflect.New(goType.Elem()).Elem()
			f.fill(key)
			f.fill(value)
			target.SetMapIndex(key, value)
		}
	case reflect.Struct:
		f.nesting[goType]++
		for i := range target.NumField() {
			if f.nesting[goType] <= 2 && goType.Field(i).IsExported() && f.chosen() {
				f.fill(target.Field(i))
			}
		}
		f.nesting[goType]--
	}
}

func (f *filler) chosen() bool {
	return f.random.Float64() < f.density
}

func (f *filler) length() int {
	return pick(f.random, 1, 1, 1, 2)
}

func (f *filler) fillLeaf(target any) bool {
	seconds := pick(f.random, 0, -1, 253402300799, f.random.Int63n(1<<32))
	document := []byte(pick(f.random, `{}`, `{"a":[1,2.5,null,"x"],"b":{"c":true}}`))
	either := func(first, second any) { f.fill(reflect.ValueOf(pick(f.random, first, second)).Elem()) }
	switch leaf := target.(type) {
	case *metav1.TypeMeta:
		// Protobuf leaves it to the envelope.
	case *metav1.Time:
		*leaf = metav1.Unix(seconds, 0)
	case *metav1.MicroTime:
		*leaf = metav1.NewMicroTime(time.Unix(seconds, f.random.Int63n(1e6)*1e3))
	case *resource.Quantity:
		*leaf = resource.MustParse(pick(f.random, "0", "100m", "1.5Gi", "12e6", "-3k", "1n", "0.1"))
	case *intstr.IntOrString:
		*leaf = pick(f.random, intstr.FromInt32(-80), intstr.FromInt32(443), intstr.FromString("25%"), intstr.FromString(""))
	case *runtime.RawExtension:
		leaf.Raw = document
	case *metav1.FieldsV1:
		leaf.Raw = document
	case *apiextensionsv1.JSON:
		leaf.Raw = pick(f.random, document, []byte(`"x"`), []byte(`0`), []byte(`false`), []byte(`[]`))
	case *apiextensionsv1.JSONSchemaPropsOrArray:
		either(&leaf.Schema, &leaf.JSONSchemas)
	case *apiextensionsv1.JSONSchemaPropsOrStringArray:
		either(&leaf.Schema, &leaf.Property)
	case *apiextensionsv1.JSONSchemaPropsOrBool:
		if leaf.Allows = pick(f.random, true, true, false); leaf.Allows {
			either(&leaf.Schema, &leaf.Allows)
		}
	case *apiextensionsv1beta1.JSON:
		f.fillLeaf((*apiextensionsv1.JSON)(leaf))
	case *apiextensionsv1beta1.JSONSchemaPropsOrArray:
		either(&leaf.Schema, &leaf.JSONSchemas)
	case *apiextensionsv1beta1.JSONSchemaPropsOrStringArray:
		either(&leaf.Schema, &leaf.Property)
	case *apiextensionsv1beta1.JSONSchemaPropsOrBool:
		if leaf.Allows = pick(f.random, true, true, false); leaf.Allows {
			either(&leaf.Schema, &leaf.Allows)
		}
	default:
		return false
	}
	return true
}
