// A KMS v2 plugin: gRPC on a Unix socket, with an AES key for each key ID.

package tests

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

type kmsPlugin struct {
	t            *testing.T
	name, socket string
	server       *http.Server
	keyID        atomic.Value
	// Whether Decrypt fails, while Status stays well.
	refuses atomic.Bool
	calls   atomic.Int64
}

// It must come back with each ciphertext.
var kmsAnnotation = string(protobufOf("mock.example.com", "kept"))

func startKMS(t *testing.T, name string) *kmsPlugin {
	// The path of a socket is short, and that of t.TempDir need not be.
	directory := must(os.MkdirTemp("", "kms"))
	p := &kmsPlugin{t: t, name: name, socket: filepath.Join(directory, "socket")}
	p.keyID.Store("first")
	p.start()
	t.Cleanup(func() { p.stop(); check(t, os.RemoveAll(directory)) })
	return p
}

func (p *kmsPlugin) start() {
	p.server = &http.Server{Handler: p, Protocols: &http.Protocols{}}
	p.server.Protocols.SetUnencryptedHTTP2(true)
	go p.server.Serve(must(net.Listen("unix", p.socket)))
}

func (p *kmsPlugin) stop() { check(p.t, p.server.Close()) }

func (p *kmsPlugin) provider() string {
	return fmt.Sprintf(`{kms: {apiVersion: v2, name: %s, endpoint: "unix://%s", timeout: 2s}}`, p.name, p.socket)
}

// protobufOf encodes the fields 1, 2 and so on.
func protobufOf(fields ...string) (message []byte) {
	for index, field := range fields {
		message = protowire.AppendString(protowire.AppendTag(message, protowire.Number(index+1), protowire.BytesType), field)
	}
	return message
}

func kmsCipher(keyID string) cipher.AEAD {
	key := sha256.Sum256([]byte(keyID))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key[:]))))
}

func (p *kmsPlugin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	fields := map[protowire.Number]string{}
	for rest := body[5:]; len(rest) > 0; {
		number, _, tagLength := protowire.ConsumeTag(rest)
		value, length := protowire.ConsumeString(rest[tagLength:])
		fields[number], rest = value, rest[tagLength+length:]
	}
	w.Header().Set("Content-Type", "application/grpc")
	var answer []byte
	switch keyID := p.keyID.Load().(string); path.Base(r.URL.Path) {
	case "Status":
		answer = protobufOf("v2", "ok", keyID)
	case "Encrypt":
		p.calls.Add(1)
		answer = protobufOf(string(kmsCipher(keyID).Seal(nil, nil, []byte(fields[1]), nil)), keyID, kmsAnnotation)
	case "Decrypt":
		p.calls.Add(1)
		plain, err := kmsCipher(fields[3]).Open(nil, nil, []byte(fields[1]), nil)
		if err != nil || fields[2] == "" || fields[4] != kmsAnnotation || p.refuses.Load() {
			w.Header().Set("Grpc-Status", "14")
			w.Header().Set("Grpc-Message", "the vault is sealed")
			return
		}
		answer = protobufOf(string(plain))
	}
	_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(answer))), answer...))
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
}
