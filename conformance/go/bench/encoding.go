// The two encodings, and reading single fields from them without decoding.

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	apps "k8s.io/api/apps/v1"
	coordination "k8s.io/api/coordination/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

type encoding string

const (
	asJSON     encoding = "json"
	asProtobuf encoding = "protobuf"
	maxEvent            = 32 * kib
)

var allEncodings = []string{string(asJSON), string(asProtobuf)}

var protobufCodec = func() *protobuf.Serializer {
	scheme := runtime.NewScheme()
	utilruntime.Must(core.AddToScheme(scheme))
	utilruntime.Must(apps.AddToScheme(scheme))
	utilruntime.Must(coordination.AddToScheme(scheme))
	return protobuf.NewSerializer(scheme, scheme)
}()

func (e encoding) mediaType() string {
	if e == asJSON {
		return runtime.ContentTypeJSON
	}
	return runtime.ContentTypeProtobuf
}

// encode is for the benchmark's own objects, which always can be encoded.
func (e encoding) encode(object runtime.Object) (body []byte) {
	var err error
	if e == asJSON {
		body, err = json.Marshal(object)
	} else {
		body, err = runtime.Encode(protobufCodec, object)
	}
	utilruntime.Must(err)
	return body
}

func (e encoding) decode(body []byte, into runtime.Object) error {
	if e == asJSON {
		return json.Unmarshal(body, into)
	}
	return runtime.DecodeInto(protobufCodec, body, into)
}

// field is a string field, by its name in JSON and its number in protobuf.
type field struct {
	name   string
	number protowire.Number
}

var (
	nameField     = field{"name", 1}
	uidField      = field{"uid", 5}
	revisionField = field{"resourceVersion", 6}
	continueField = field{"continue", 3}
	valueField    = field{"value", 2}
	typeField     = field{"type", 1}
)

// spell gives the bytes of a field that has this value.
func (e encoding) spell(f field, value string) []byte {
	if e == asJSON {
		return []byte(`"` + f.name + `":"` + value + `"`)
	}
	return protowire.AppendString(protowire.AppendTag(nil, f.number, protowire.BytesType), value)
}

// metadata reads a field of an object's or a list's metadata. It is empty if there is none.
func (e encoding) metadata(body []byte, f field) string {
	if e == asJSON {
		_, rest, _ := bytes.Cut(body, []byte(`"`+f.name+`":"`))
		value, _, _ := bytes.Cut(rest, []byte(`"`))
		return string(value)
	}
	const envelopeRaw, objectMetadata = 2, 1
	return string(descend(bytes.TrimPrefix(body, []byte("k8s\x00")), envelopeRaw, objectMetadata, f.number))
}

func (e encoding) revision(body []byte) (int64, error) {
	revision, err := strconv.ParseInt(e.metadata(body, revisionField), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("no revision in %.200q", body)
	}
	return revision, nil
}

func descend(message []byte, path ...protowire.Number) []byte {
	for len(path) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == path[0] {
			message, _ = protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			path = path[1:]
		} else {
			message = message[length:]
		}
	}
	return message
}

// events reads the frames of a watch.
type events struct {
	encoding encoding
	source   *bufio.Reader
	frame    []byte
}

func newEvents(e encoding, source io.Reader) *events {
	return &events{encoding: e, source: bufio.NewReaderSize(source, maxEvent)}
}

// next gives an event's type, and bytes that hold its object until the next call.
func (s *events) next() (kind string, object []byte, err error) {
	if s.encoding == asJSON {
		line, err := s.source.ReadSlice('\n')
		return asJSON.metadata(line, typeField), line, err
	}
	var header [4]byte
	if _, err := io.ReadFull(s.source, header[:]); err != nil {
		return "", nil, err
	}
	length := int(binary.BigEndian.Uint32(header[:]))
	if length > maxEvent {
		return "", nil, fmt.Errorf("an event has %d bytes", length)
	}
	s.frame = slices.Grow(s.frame[:0], length)[:length]
	_, err = io.ReadFull(s.source, s.frame)
	const eventObject, extensionRaw = 2, 1
	return string(descend(s.frame, typeField.number)), descend(s.frame, eventObject, extensionRaw), err
}
