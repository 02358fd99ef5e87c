// KMS v2, and reloading the encryption configuration.

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	secretsPath   = "/api/v1/namespaces/default/secrets/"
	secretValue   = "in-the-clear"
	secretEncoded = "aW4tdGhlLWNsZWFy"
	keysFlag      = "--encryption-provider-config="
	reloadFlag    = "--encryption-provider-config-automatic-reload"
)

func keysFor(providers ...string) string {
	return "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n" +
		"resources: [{resources: [secrets], providers: [" + strings.Join(providers, ", ") + "]}]\n"
}

func fixedKey(name string) string {
	return fmt.Sprintf("{aesgcm: {keys: [{name: %s, secret: %s}]}}", name, strings.Repeat(name[:1], 32))
}

func storeSecret(t *testing.T, client rest.Interface, name string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"k": []byte(secretValue)}}
	body := must(json.Marshal(secret))
	return client.Post().AbsPath(secretsPath).SetHeader("Content-Type", "application/json").Body(body).Do(deadline(t)).Error()
}

func readSecret(t *testing.T, client rest.Interface, name string) string {
	body, _ := client.Get().AbsPath(secretsPath + name).DoRaw(deadline(t))
	return string(body)
}

// rewriteSecret sends it back as it is, and says whether that was a write.
func rewriteSecret(t *testing.T, client rest.Interface, name string) bool {
	var before, after corev1.Secret
	body := []byte(readSecret(t, client, name))
	check(t, json.Unmarshal(body, &before))
	request := client.Put().AbsPath(secretsPath+name).SetHeader("Content-Type", "application/json").Body(body)
	check(t, json.Unmarshal(must(request.DoRaw(deadline(t))), &after))
	return before.ResourceVersion != after.ResourceVersion
}

func (p *process) rawClient() rest.Interface {
	return kubernetes.NewForConfigOrDie(p.config()).RESTClient()
}

func (p *process) awaitAnswer(path, want string) {
	p.t.Helper()
	awaitState(p.t, want, func() string { return answerTo(p.t, p.config(), path) })
}

func TestKMSKeysRotateAndADeadPluginLosesNothing(t *testing.T) {
	t.Parallel()
	kms, spare := startKMS(t, "vault"), startKMS(t, "spare")
	flag := keysFlag + savedFile(t, keysFor(kms.provider(), spare.provider()))
	server := launch(t, flag)
	client := server.rawClient()
	for _, name := range []string{"old", "rewritten"} {
		check(t, storeSecret(t, client, name))
	}
	if rewriteSecret(t, client, "rewritten") || kms.calls.Load() != 1 {
		t.Errorf("an idle update was written, or one seed took %d calls", kms.calls.Load())
	}
	check(t, filepath.WalkDir(server.directory, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		expectText(t, string(content), "!"+secretEncoded)
		return nil
	}))

	// One round of probes finds both.
	kms.keyID.Store("second")
	spare.stop()
	server.awaitAnswer("/readyz", "[-]kms-providers failed")
	expectText(t, answerTo(t, server.config(), "/livez"), "200 ")
	awaitState(t, "true", func() string { return fmt.Sprint(rewriteSecret(t, client, "rewritten")) })
	expectParts(t, server.status(1), "kms-providers", "spare", "1 under kms:vault:first", "1 under kms:vault:second")
	spare.start()

	kms.stop()
	check(t, storeSecret(t, client, "within-the-grace"))
	snapshot := filepath.Join(t.TempDir(), "snapshot")
	coracleSays(t, 0, "snapshot", "save", snapshot, "--data-dir", server.directory)
	server.restart(flag)
	expectText(t, answerTo(t, server.config(), "/readyz/kms-providers"), "500 ", "vault")
	expectText(t, readSecret(t, client, "old"), `"code":500`, "vault")
	expectText(t, fmt.Sprint(storeSecret(t, client, "new")), "vault")
	expectText(t, answerTo(t, server.config(), "/api/v1/configmaps"), "200 ")
	kms.start()
	awaitState(t, secretEncoded, func() string { return readSecret(t, client, "") })
	check(t, storeSecret(t, client, "new"))

	restored := &process{t: t, directory: filepath.Join(t.TempDir(), "data")}
	coracleSays(t, 0, "snapshot", "restore", snapshot, "--data-dir", restored.directory)
	kms.refuses.Store(true)
	expectText(t, coracleSays(t, 1, "serve", "--data-dir", restored.directory, "--secure-port=0", flag), "kms:vault:first", "does not decrypt")
	kms.refuses.Store(false)
	restored.start("0", []string{flag})
	for _, name := range []string{"old", "rewritten", "within-the-grace"} {
		expectText(t, readSecret(t, restored.rawClient(), name), secretEncoded)
	}
}

func TestKMSValuesPassBetweenCoracleAndKubeAPIServer(t *testing.T) {
	t.Parallel()
	kms := startKMS(t, "vault")
	flag := keysFlag + savedFile(t, keysFor(kms.provider()))
	e := launchSharedEtcd(t, flag)
	check(t, storeSecret(t, e.coracle, "ours"))
	expectText(t, readSecret(t, e.reference, "ours"), secretEncoded)
	var found struct{ Kvs []struct{ Value []byte } }
	question := must(json.Marshal(map[string][]byte{"key": []byte("/registry/secrets/default/ours")}))
	response := must(http.Post(e.url+"/v3/kv/range", "application/json", bytes.NewReader(question)))
	defer response.Body.Close()
	check(t, json.NewDecoder(response.Body).Decode(&found))
	expectText(t, string(found.Kvs[0].Value), "k8s:enc:kms:v2:vault:", "!"+secretValue)

	// Each server has a seed of its own, which the others learn from their watch.
	expectText(t, readSecret(t, e.coracle, ""), secretEncoded)
	check(t, storeSecret(t, e.reference, "theirs"))
	expectText(t, readSecret(t, e.coracle, "theirs"), secretEncoded)
	if rewriteSecret(t, e.coracle, "theirs") {
		t.Error("a value under the present key is written again")
	}

	// A move there and back, through another prefix.
	local := launch(t, flag)
	check(t, storeSecret(t, local.rawClient(), "moved"))
	local.stop()
	etcd := []string{"--etcd-servers", e.url, "--etcd-prefix=/moved", flag}
	coracleSays(t, 0, append([]string{"migrate", "--to=etcd", "--data-dir", local.directory}, etcd...)...)
	back := &process{t: t, directory: filepath.Join(t.TempDir(), "data")}
	coracleSays(t, 0, append([]string{"migrate", "--to=rocksdb", "--data-dir", back.directory, "--pki-dir", local.directory + "/pki"}, etcd...)...)
	back.start("0", []string{flag})
	expectText(t, readSecret(t, back.rawClient(), "moved"), secretEncoded)

	// A value arrives while its seed cannot be had.
	replica := launch(t, "--etcd-servers", e.url, "--controllers=", flag)
	kms.refuses.Store(true)
	check(t, storeSecret(t, replica.rawClient(), "late"))
	expectText(t, readSecret(t, e.coracle, "late"), `"code":500`, "the vault is sealed")
	expectText(t, readSecret(t, e.coracle, "theirs"), secretEncoded)
	kms.refuses.Store(false)
	awaitState(t, secretEncoded, func() string { return readSecret(t, e.coracle, "late") })
}

func TestAReloadTakesOnlyKeysThatReadWhatIsStored(t *testing.T) {
	t.Parallel()
	kms := startKMS(t, "vault")
	file := savedFile(t, strings.NewReplacer("apiserver.config.k8s.io/", "", "Configuration", "Config").Replace(keysFor(fixedKey("a"))))
	server := launch(t, keysFlag+file, reloadFlag)
	client, problem := server.rawClient(), "/readyz/encryption-config"
	check(t, storeSecret(t, client, "kept"))
	for _, step := range [][2]string{
		{"resources: [", "line 1"},
		{keysFor(kms.provider()), `need the key "aesgcm:a"`},
	} {
		check(t, os.WriteFile(file, []byte(step[0]), 0o600))
		server.awaitAnswer(problem, step[1])
		if rewriteSecret(t, client, "kept") {
			t.Errorf("the key has changed for %s", step[0])
		}
	}
	expectParts(t, server.status(1), "encryption-config", "aesgcm:a")

	check(t, os.WriteFile(file, []byte(keysFor(kms.provider(), fixedKey("a"))), 0o600))
	server.awaitAnswer(problem, "200 ")
	if !rewriteSecret(t, client, "kept") {
		t.Error("the old key still writes")
	}
	server.restart(keysFlag + savedFile(t, keysFor(kms.provider())))
	expectText(t, readSecret(t, client, "kept"), secretEncoded)
}

func TestAnEncryptedObjectKeepsALooselyWrittenEmbeddedDocument(t *testing.T) {
	t.Parallel()
	const path = "/apis/apps/v1/namespaces/default/controllerrevisions/"
	server := launch(t, "--watch-cache=false", keysFlag+savedFile(t, strings.Replace(keysFor(fixedKey("a")), "secrets", `"*.apps"`, 1)))
	body := []byte(`{"metadata": {"name": "a"}, "data": { "k" :  "v" }}`)
	check(t, server.rawClient().Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).Do(deadline(t)).Error())
	expectText(t, answerTo(t, server.config(), path+"a"), "200 ", `"data":{"k":"v"}`)
}

func TestABadKMSProviderStopsTheStart(t *testing.T) {
	for provider, cure := range map[string]string{
		`name: a, endpoint: "unix:///a", cachesize: 100`:               "KMS v1 is not supported",
		`apiVersion: v2, name: a, endpoint: "tcp://a:1"`:               "unix:///PATH",
		`apiVersion: v2, name: "a:b", endpoint: "unix:///a"`:           "without colons",
		`apiVersion: v2, name: a, endpoint: "unix:///a", timeout: 0s`:  "above 0",
		`apiVersion: v2, name: a, endpoint: "unix:///a", cachesize: 1`: "no cachesize",
	} {
		flag := keysFlag + savedFile(t, keysFor("{kms: {"+provider+"}}"))
		expectText(t, coracleSays(t, 1, "serve", "--data-dir", t.TempDir(), flag), "line 3", cure)
	}
}
