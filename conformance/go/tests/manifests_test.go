package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

// addOns is a directory of manifests, and the server that applies it.
type addOns struct {
	*process
	root string
}

func mapManifest(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata: {%s}\n", name, data)
}

func (a *addOns) write(name, text string) {
	path := filepath.Join(a.root, name)
	check(a.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(a.t, os.WriteFile(path, []byte(text), 0o644))
}

// link replaces a link in one step.
func (a *addOns) link(name, target string) {
	draft := filepath.Join(a.root, "..draft")
	check(a.t, os.Symlink(target, draft))
	check(a.t, os.Rename(draft, filepath.Join(a.root, name)))
}

func launchWithAddOns(t *testing.T, files map[string]string, flags ...string) *addOns {
	a := &addOns{&process{t: t, directory: filepath.Join(t.TempDir(), "data")}, filepath.Join(t.TempDir(), "add-ons")}
	for name, text := range files {
		a.write(name, text)
	}
	a.start("0", append(flags, "--manifests-dir", a.root))
	return a
}

func (a *addOns) awaitData(name, want string) {
	a.t.Helper()
	maps := kubernetes.NewForConfigOrDie(a.config()).CoreV1().ConfigMaps("default")
	awaitState(a.t, "map["+want+"]", func() string {
		found, err := maps.Get(deadline(a.t), name, metav1.GetOptions{})
		return fmt.Sprint(found.Data, err)
	})
}

// screen gives what coracle status prints, whatever it finds.
func (p *process) screen() string {
	command := exec.CommandContext(deadline(p.t), requiredVariable(p.t, "CORACLE_BIN"), "status", "--data-dir", p.directory)
	output, _ := command.CombinedOutput()
	return string(output)
}

func TestManifestsAreAppliedInOrderThroughAdmissionAndAudited(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	policy := savedAs(t, "policy.yaml", `{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
  rules: [{level: Metadata, users: ["system:coracle:manifests"]}]}`)
	a := launchWithAddOns(t, map[string]string{
		"a.yml":        "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: later}}",
		"b.yaml":       "\ufeff" + strings.ReplaceAll("---\n"+mapManifest("one", "k: v")+"---\n# nothing\n---\n"+mapManifest("two", "k: w"), "\n", "\r\n"),
		"c/d/e.YAML":   widgetDefinition,
		"pod.yaml":     "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}",
		"z.json":       `{"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": {"name": "later", "resourceVersion": "7"}}]}`,
		".b.yaml.swp":  "no",
		".#b.yaml":     "no",
		"b.yaml~":      "no",
		".git/no.yaml": "no",
	}, "--audit-policy-file", policy, "--audit-log-path", log)

	created := func() string {
		var lines []string
		for line := range strings.Lines(string(must(os.ReadFile(log)))) {
			var event any
			if json.Unmarshal([]byte(line), &event) == nil {
				lines = append(lines, fmt.Sprint(dig(event, "verb"), " ", dig(event, "objectRef", "resource"), " ", dig(event, "responseStatus", "code")))
			}
		}
		return strings.Join(lines, ", ")
	}
	awaitState(t, "patch widgets 201", created)
	awaitState(t, "patch pods 201", created)
	expectParts(t, created(), "patch customresourcedefinitions 201, patch namespaces 201, patch configmaps 201, patch configmaps 201")
	a.awaitData("two", "k:w")
	expectParts(t, string(a.get("/api/v1/namespaces/default/pods/p")), "kube-api-access-", `"manager":"coracle-manifests","operation":"Apply"`)
	awaitState(t, "Nothing is wrong.", a.screen)
}

func TestManifestsFollowChangesAndDeleteNothing(t *testing.T) {
	t.Parallel()
	a := launchWithAddOns(t, map[string]string{"a.yaml": mapManifest("a", "k: v, old: x"), "gone.yaml": mapManifest("gone", "k: v")})
	a.awaitData("gone", "k:v")
	maps := kubernetes.NewForConfigOrDie(a.config()).CoreV1().ConfigMaps("default")
	must(maps.Patch(deadline(t), "a", "application/merge-patch+json", []byte(`{"data": {"k": "edited", "own": "y"}}`), metav1.PatchOptions{}))

	check(t, os.Remove(filepath.Join(a.root, "gone.yaml")))
	a.write("new/folder/b.yaml", mapManifest("b", "k: v"))
	a.awaitData("b", "k:v")
	a.awaitData("a", "k:edited old:x own:y")
	a.write("a.yaml", mapManifest("a", "k: changed"))
	a.awaitData("a", "k:changed own:y")

	// As the kubelet mounts a ConfigMap.
	a.write("..1/mounted.yaml", mapManifest("mounted", "k: first"))
	a.link("..data", "..1")
	a.link("mounted.yaml", "..data/mounted.yaml")
	a.awaitData("mounted", "k:first")
	a.write("..2/mounted.yaml", mapManifest("mounted", "k: second"))
	a.link("..data", "..2")
	a.awaitData("mounted", "k:second")
	a.write("..2/mounted.yaml", mapManifest("mounted", "k: third"))
	a.awaitData("mounted", "k:third")

	check(t, os.RemoveAll(a.root))
	awaitState(t, "FAILING .: cannot list it", a.screen)
	a.write("b.yaml", mapManifest("b", "k: back"))
	a.awaitData("b", "k:back")
	a.awaitData("gone", "k:v")
}

func TestABadManifestIsNamedWithItsLineAndHoldsNoOtherUp(t *testing.T) {
	t.Parallel()
	first := mapManifest("good", "k: v") + "---\n"
	cases := map[string]struct{ text, want string }{
		"syntax.yaml":   {first + "a: 1\n b: 2\n", "line 8: mapping values are not allowed"},
		"repeated.yaml": {first + "a: 1\na: 2\n", `line 8: key "a" already set`},
		"nameless.yaml": {first + "apiVersion: v1\nkind: Pod\n", "line 7: metadata.name is missing"},
		"unknown.yaml":  {first + mapManifest("u", "") + "dta: {}\n", "line 12: ConfigMap u: "},
		"invalid.yaml":  {first + "apiVersion: v1\nkind: Service\nmetadata: {name: s}\nspec:\n  ports:\n  - name: a\n    port: 99999\n", "line 13: Service s: "},
		"secret.yaml":   {"apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  pin: 271828\n", "line 5: Secret s: "},
		"quantity.yaml": {"apiVersion: v1\nkind: LimitRange\nmetadata: {name: l}\nspec:\n  limits:\n  - max:\n      cpu: 1\n      memory: 1GB\n", "line 8: LimitRange l: quantities"},
		"cut.json":      {"{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": []}\n{\"kind\": ]", "line 2: "},
		"kind.yaml":     {"apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n", "line 2: Widget w: example.com/v1 has no such kind"},
		"early.yaml":    {mapManifest("twice", "k: early"), "line 1: ConfigMap twice: line 1 of late.yaml takes its place"},
		"homeless.yaml": {"{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: later}}", `line 1: Secret s: namespaces "later" not found`},
	}
	files := map[string]string{"late.yaml": mapManifest("twice", "k: late")}
	for name, each := range cases {
		files[name] = each.text
	}
	a := launchWithAddOns(t, files)
	awaitState(t, fmt.Sprint(len(cases), " problems."), a.screen)
	screen := a.status(1)
	for name, each := range cases {
		expectParts(t, screen, "live, ready", "FAILING "+name+": "+each.want)
	}
	if strings.Contains(screen, "271828") {
		t.Errorf("a Secret's value is shown:\n%s", screen)
	}
	a.awaitData("good", "k:v")
	a.awaitData("twice", "k:late")
	a.status(0, "--ignore", "manifest/*")

	// Two of them are cured without a change to any file.
	client := kubernetes.NewForConfigOrDie(a.config()).RESTClient()
	post := func(path, body string) {
		check(t, client.Post().AbsPath(path).SetHeader("Content-Type", "application/yaml").Body([]byte(body)).Do(deadline(t)).Error())
	}
	post("/api/v1/namespaces", "metadata: {name: later}")
	awaitState(t, fmt.Sprint(len(cases)-1, " problems."), a.screen)
	post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", widgetDefinition)
	awaitState(t, fmt.Sprint(len(cases)-2, " problems."), a.screen)
	for name := range cases {
		a.write(name, "")
	}
	awaitState(t, "Nothing is wrong.", a.screen)

	expectParts(t, coracleSays(t, 1, "serve", "--temporary", "--manifests-dir", a.root+"/absent"), "cannot use --manifests-dir", "give a directory")
}
