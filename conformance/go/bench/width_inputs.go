// What the phase "width" reads and changes.

package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
)

const (
	widthPods                               = 500
	widthGroup, gearPrefix                  = "bench.example.com", "cog-"
	largeDefinitions, largeDefinitionFields = 20, 700
)

// inputSize is that of an object with so many settings of about 100 bytes.
type inputSize struct {
	name  string
	count int
}

var (
	inputSizes = []inputSize{{"small", 10}, {"large", 1000}}
	gearCounts = []int{10, 300}
)

func (s inputSize) settings() []byte {
	members := make([]string, s.count)
	for index := range members {
		members[index] = fmt.Sprintf(`"setting-%d": "value of %s"`, index, digest("setting", index))
	}
	return []byte("{" + strings.Join(members, ", ") + "}")
}

func lastSetting(s inputSize) string { return digest("setting", s.count-1) }

func gearsIn(namespace string) string {
	return "/apis/" + widthGroup + "/v1/namespaces/" + namespace + "/gears"
}

func gearNamespace(count int) string { return fmt.Sprint("holds-", count) }

func gearName(index int) string { return fmt.Sprint(gearPrefix, index) }

func configMap(name string, settings []byte) string {
	return fmt.Sprintf(`{"metadata": {"name": %q}, "data": %s}`, name, settings)
}

func gear(name string, settings []byte) string {
	return fmt.Sprintf(`{"apiVersion": "%s/v1", "kind": "Gear", "metadata": {"name": %q, "labels": {"tier": "web"}},
		"spec": {"image": "gear:1", "settings": %s}}`, widthGroup, name, settings)
}

const gearDefinition = `{"metadata": {"name": "gears.%[1]s"}, "spec": {"group": %[1]q, "scope": "Namespaced",
	"names": {"plural": "gears", "kind": "Gear"}, "versions": [{"name": "v1", "served": true, "storage": true,
	"subresources": {"status": {}}, "additionalPrinterColumns": [{"name": "Image", "type": "string", "jsonPath": ".spec.image"},
		{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}],
	"schema": {"openAPIV3Schema": {"type": "object", "properties": {
		"spec": {"type": "object", "required": ["image"], "x-kubernetes-validations": [{"rule": "self.replicas <= 100"}], "properties": {
			"image": {"type": "string", "maxLength": 253, "pattern": "^[a-z]+:[0-9]+$"},
			"replicas": {"type": "integer", "minimum": 0, "default": 1},
			"settings": {"type": "object", "additionalProperties": {"type": "string"}}}},
		"status": {"type": "object", "properties": {"turns": {"type": "integer"}}}}}}}]}}`

// wideDefinition has about 290 bytes for each field, most of them its description.
func wideDefinition(name string, fields int) string {
	properties := make([]string, fields)
	for index := range properties {
		properties[index] = fmt.Sprintf(`"field%d": {"type": "string", "maxLength": 63, "description": "%s Its checksum is %s."}`,
			index, strings.Repeat("What the operator does with this field of the resource. ", 3), digest(name, index)[:32])
	}
	return fmt.Sprintf(`{"metadata": {"name": "%[1]s.wide.example.com"}, "spec": {"group": "wide.example.com", "scope": "Namespaced",
		"names": {"plural": %[1]q, "singular": "a%[1]s", "kind": "K%[1]s"}, "versions": [{"name": "v1", "served": true, "storage": true,
		"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": {%[2]s}}}}}}]}}`,
		name, strings.Join(properties, ", "))
}

func (t *trial) addWidthInputs(ctx context.Context) error {
	if err := t.measureCreates(ctx, nil); err != nil {
		return err
	}
	requests := []request{
		post(rbac+"/clusterrolebindings", `{"metadata": {"name": "width"}, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
			"subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "bench"}]}`),
		post(definitionsPath, gearDefinition, widthGroup),
	}
	for index := range largeDefinitions {
		requests = append(requests, post(definitionsPath, "%s", wideDefinition(fmt.Sprint("large", index), largeDefinitionFields)))
	}
	for _, size := range inputSizes {
		requests = append(requests, post(configMaps, "%s", configMap(size.name, size.settings())),
			post(gearsIn("default"), "%s", gear(size.name, size.settings())))
	}
	for _, count := range gearCounts {
		requests = append(requests, post("/api/v1/namespaces", `{"metadata": {"name": %q}}`, gearNamespace(count)))
		for index := range count {
			requests = append(requests, post(gearsIn(gearNamespace(count)), "%s", gear(gearName(index), inputSizes[0].settings())))
		}
	}
	for _, r := range requests {
		if err := await(ctx, r.path, func() error { return t.admin.call(ctx, r, nil) }); err != nil {
			return err
		}
	}
	t.certified.url, t.certified.tls = t.admin.url, t.admin.tls.Clone()
	if t.identity != nil {
		t.certified.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return t.identity, nil }
	}
	_, err := t.awaitCalm(ctx, 500*time.Millisecond, 0.1, time.Minute)
	return err
}

func reviewingToken(ctx context.Context, t *trial) (job, error) {
	review := post("/apis/authentication.k8s.io/v1/tokenreviews", `{"spec": {"token": %q}}`, t.user.token)
	return repeating("", review, `"authenticated":true`, 1).prepare(ctx, t)
}

// trustAClient makes an authority that the server is to trust, and an administrator's certificate from it.
func (t *trial) trustAClient(context.Context) error {
	authorityKey, firstFailure := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, secondFailure := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(firstFailure, secondFailure); err != nil {
		return err
	}
	authority, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "bench"}, authorityKey)
	if err != nil {
		return err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: "certified", Organization: []string{"system:masters"}},
		NotBefore: authority.NotBefore, NotAfter: authority.NotAfter, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, authority, key.Public(), authorityKey)
	if err != nil {
		return err
	}
	file := filepath.Join(t.scratch, "clients.crt")
	t.identity, t.ownFlags = &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, []string{"--client-ca-file=" + file}
	return os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw}), 0o600)
}
