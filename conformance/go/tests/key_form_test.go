package tests

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"testing"

	"k8s.io/client-go/rest"
)

// keyOf fails unless the key is SEC1, the only form of EC key that fabric8's client reads.
func keyOf(t *testing.T, config *rest.Config) *pem.Block {
	t.Helper()
	check(t, rest.LoadTLSFiles(config))
	block, others := pem.Decode(config.KeyData)
	if block.Type == "CERTIFICATE" {
		block, _ = pem.Decode(others)
	}
	if _, err := x509.ParseECPrivateKey(block.Bytes); err != nil || block.Type != "EC PRIVATE KEY" {
		t.Fatalf("the key is a %s: %v", block.Type, err)
	}
	return block
}

func TestKeysAreWrittenAsSEC1AndOthersAreMended(t *testing.T) {
	t.Parallel()
	const flag = "--component-credentials=kube-scheduler"
	server := launch(t, flag)
	issued := coracleSays(t, 0, "kubeconfig", "--data-dir", server.directory, "--user=ann")
	keyOf(t, loadConfig(t, savedAs(t, "kubeconfig", issued)))

	scheduler := func() *rest.Config { return loadConfig(t, server.componentKubeconfig("kube-scheduler")) }
	asPKCS8 := func(path string, key *pem.Block, encode func([]byte) string) {
		other := pemBlock("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(must(x509.ParseECPrivateKey(key.Bytes)))))
		before, after, found := bytes.Cut(must(os.ReadFile(path)), []byte(encode(pem.EncodeToMemory(key))))
		if !found {
			t.Fatalf("the key is not in %s", path)
		}
		check(t, os.WriteFile(path, []byte(string(before)+encode([]byte(other))+string(after)), 0o600))
	}
	adminKey, schedulerKey := keyOf(t, server.config()), keyOf(t, scheduler())
	asPKCS8(server.kubeconfig(), adminKey, base64.StdEncoding.EncodeToString)
	asPKCS8(scheduler().KeyFile, schedulerKey, func(text []byte) string { return string(text) })
	server.restart(flag)
	if !bytes.Equal(keyOf(t, server.config()).Bytes, adminKey.Bytes) || !bytes.Equal(keyOf(t, scheduler()).Bytes, schedulerKey.Bytes) {
		t.Error("mending replaces the keys")
	}
}
