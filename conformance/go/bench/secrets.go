// Creating large Secrets, whose cost is that of moving their bytes.

package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	secretsPath   = "/api/v1/namespaces/default/secrets"
	secretBytes   = 500_000
	secretsAtOnce = 8
)

func (t *trial) measureSecrets(ctx context.Context) error {
	return t.eachEncoding(func(e encoding) error {
		operations := make([]operation, t.Secrets)
		for index := range operations {
			operations[index] = t.prepareSecret(e, index)
		}
		return t.measure(ctx, "secret", e, t.Secrets, min(t.InFlight, secretsAtOnce), func(ctx context.Context, index int) error {
			return operations[index](ctx)
		})
	})
}

func (t *trial) prepareSecret(e encoding, index int) operation {
	name, data := fmt.Sprintf("archive-%s-%d", e, index), noise(string(e), index, secretBytes)
	r := request{method: http.MethodPost, path: secretsPath, encoding: e, body: e.encode(&core.Secret{
		TypeMeta:   meta.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: meta.ObjectMeta{Name: name},
		Data:       map[string][]byte{"archive": data},
	})}
	if e == asJSON {
		data = base64.StdEncoding.AppendEncode(nil, data)
	}
	return func(ctx context.Context) error {
		return t.clients.pick(index).fetch(ctx, r, func(body []byte) error {
			if e.metadata(body, nameField) != name || !bytes.Contains(body, data) {
				return fmt.Errorf("the answer to %s lacks its name or its data", name)
			}
			_, err := e.revision(body)
			return err
		})
	}
}
