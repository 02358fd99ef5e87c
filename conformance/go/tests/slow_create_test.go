// On a shared etcd, a create that a webhook holds up does not land after its namespace or definition was emptied.

package tests

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestASlowCreateOnEtcdLooksAgainAtWhatItBelongsTo(t *testing.T) {
	t.Parallel()
	clients := fmt.Sprint("http://127.0.0.1:", threePorts())
	etcd := exec.Command("etcd", "--unsafe-no-fsync", "--data-dir", t.TempDir(),
		"--listen-client-urls", clients, "--advertise-client-urls", clients, "--listen-peer-urls", "http://127.0.0.1:0")
	check(t, etcd.Start())
	t.Cleanup(func() { _, _ = etcd.Process.Kill(), etcd.Wait() })
	r := newHookRig(t, launch(t, "--etcd-servers", clients, "--controllers=").config())

	const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	r.expect("POST "+definitions, `{metadata: {name: things.example.com}, spec: {group: example.com, scope: Namespaced,
		names: {kind: Thing, plural: things},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, 201, `{}`)
	things := "/apis/example.com/v1/namespaces/" + r.namespace + "/things"
	awaitState(t, "200", func() string { return fmt.Sprint(r.send("GET "+things, "").code) })
	r.install("Validating", "a", `{name: v, rules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: [v1], resources: [configmaps, things]}]}`)

	for _, row := range []struct{ owner, create, body, message string }{
		{definitions + "/things.example.com", things, `{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}}`, "definition is terminating"},
		{"/api/v1/namespaces/" + r.namespace, "CORE/configmaps", `{metadata: {name: a}}`, "being terminated"},
	} {
		r.handle("v", func(*hookCall) {
			r.expect("DELETE "+row.owner, "", 200, `{}`)
			// As long as the clean-up on another server waits.
			time.Sleep(time.Second)
		})
		if answer := r.expect("POST "+row.create, row.body, 403, `{}`); !strings.HasSuffix(fmt.Sprint(answer.body["message"]), row.message) {
			t.Errorf("it is refused with %v", answer.body)
		}
	}
}
