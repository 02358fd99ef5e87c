// Compares coracle's JSON and protobuf with Go's, for every field of every kind.

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand"
	"reflect"
	"regexp"
	"slices"
	"testing"

	strictjson "sigs.k8s.io/json"
)

func TestEveryKindEncodesToGosBytes(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	for _, goType := range kindTypes() {
		for range rounds(1) {
			for _, density := range []float64{0, 0.5, 1} {
				object, name := filled(random, goType, density), tableName(goType)
				text, binary := must(json.Marshal(object)), must(object.Marshal())
				codec.expect("json", name, text, text, nil)
				codec.expect("json-to-protobuf", name, text, binary, nil)
				codec.expect("protobuf-to-json", name, binary, text, nil)
			}
		}
	}
}

func TestIndentedJSONIsGos(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	for range rounds(50) {
		object := filled(random, pick(random, kindTypes()...), 0.5)
		codec.expect("indent", "", must(json.Marshal(object)), must(json.MarshalIndent(object, "", "  ")), nil)
	}
}

var (
	member   = regexp.MustCompile(`"[a-zA-Z]+":("[^"\\]*"|[-0-9]+|true|null|\{\}|\{|\[)`)
	oddities = []string{
		`null`, `true`, `0`, `-0`, `1.0`, `1e3`, `2147483648`, `9223372036854775808`, `""`, `"x"`, `" 1Gi "`, `[]`, `{}`,
		`[null]`, `[1]`, `["x"]`, `[{}]`, `{"a":null}`, `{"a":1}`, `{"a":"1","a":"2"}`, `"YQ=="`, `"YR=="`, `"YQ="`,
		`"2001-02-03T04:05:06.789+01:00"`, `"0001-01-01T00:00:00Z"`, `"\ud83d\ude00 \ud83d \ude00"`, "\"\xe2\x82 \xff\"",
		`01`, `1.`, `-`, `tru`, `"\x"`, `"\u12"`, `[1,]`, `{"a"}`, `{,}`, "\"\n\"", `'x'`,
	}
	// Embedded documents are values here and text in Go, so their spelling is not compared.
	embedding = regexp.MustCompile(`^"(data|parameters|object|oldObject|options|fieldsV1|default|example|enum|objects|convertedObjects)"`)
)

// damage gives one member another value, repeats it, or puts an unknown one in front of it.
func damage(random *rand.Rand, text []byte) []byte {
	places := member.FindAllSubmatchIndex(text, -1)
	places = slices.DeleteFunc(places, func(place []int) bool { return embedding.Match(text[place[0]:]) })
	if len(places) == 0 {
		return text
	}
	place := pick(random, places...)
	before, key, rest := text[:place[0]], text[place[0]:place[2]], text[place[2]:]
	var value json.RawMessage
	if json.NewDecoder(bytes.NewReader(rest)).Decode(&value) != nil {
		return text
	}
	odd := pick(random, oddities...)
	changed := fmt.Sprintf(pick(random, "%[1]s%[3]s", "%[1]s%[3]s", "%[1]s%[2]s,%[1]s%[3]s", "%[1]s%[3]s,%[1]s%[2]s",
		"%[1]s%[2]s,%[1]s%[2]s", "%[4]s%[3]s,%[1]s%[2]s"), key, value, odd, bytes.ToUpper(key))
	return slices.Concat(before, []byte(changed), rest[len(value):])
}

// stored is the object as a client reads it back from kube-apiserver, which keeps it as protobuf.
func stored(object message) []byte {
	goType := reflect.TypeOf(object).Elem()
	kept, read := reflect.New(goType).Interface().(message), reflect.New(goType).Interface()
	must(0, kept.Unmarshal(must(object.Marshal())))
	must(0, json.Unmarshal(must(json.Marshal(kept)), read))
	return must(json.Marshal(read))
}

func TestDamagedJSONMeetsGosVerdict(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	types := slices.DeleteFunc(kindTypes(), func(goType reflect.Type) bool { return tableName(goType) == "api.core.v1.List" })
	accepted, total := 0, rounds(3000)
	for range total {
		goType := pick(random, types...)
		plain := must(json.Marshal(filled(random, goType, 0.4)))
		text := damage(random, bytes.ReplaceAll(plain, []byte(`{"a":[1,2.5,null,"x"],"b":{"c":true}}`), []byte(`{}`)))
		object := reflect.New(goType).Interface().(message)
		strict, err := strictjson.UnmarshalStrict(text, object)
		if err != nil {
			codec.expect("json", tableName(goType), text, nil, err)
			continue
		}
		accepted++
		result := codec.expect("json", tableName(goType), text, stored(object), nil)
		if got, want := fmt.Sprint(result.StrictErrors), fmt.Sprint(strict); got != want {
			t.Errorf("strict errors of %.300q\n got: %s\nwant: %s", text, got, want)
		}
	}
	if accepted < total/4 || accepted > total*3/4 {
		t.Errorf("Go accepts %d of %d cases, which leaves one verdict untested", accepted, total)
	}
}

func TestDamagedProtobufIsAcceptedOnlyIfGoAcceptsIt(t *testing.T) {
	codec, random, types := startTranscoder(t), seeded(t), kindTypes()
	for range rounds(2000) {
		goType := pick(random, types...)
		binary := must(filled(random, goType, 0.4).Marshal())
		if len(binary) == 0 {
			continue
		}
		binary[random.Intn(len(binary))] = byte(random.Intn(256))
		err := reflect.New(goType).Interface().(message).Unmarshal(binary)
		if result := codec.run("protobuf-to-json", tableName(goType), binary); result.Error == "" && err != nil {
			t.Errorf("%s %.200x is accepted, but Go says: %v", tableName(goType), binary, err)
		}
	}
}
