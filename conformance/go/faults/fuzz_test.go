// Sends damaged input to each parser, through the API. An input that draws a new kind of answer is damaged further.

package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	pods         = "/api/v1/namespaces/default/pods"
	protobufType = "application/vnd.kubernetes.protobuf"
	largestHeap  = 256 * mib
	largestPool  = 2000
	samplePod    = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","labels":{"app":"web"},"finalizers":["a.b/c"]},"spec":{` +
		`"volumes":[{"name":"v","emptyDir":{"sizeLimit":"1Gi"}}],"containers":[{"name":"c","image":"i","args":["x"],` +
		`"env":[{"name":"A","value":"b"}],"ports":[{"containerPort":80}],"readinessProbe":{"httpGet":{"port":"http"}},` +
		`"resources":{"limits":{"cpu":"1500m"}}}]}}`
	sampleYAML = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: &l {app: web}, annotations: {<<: *l}}\nspec:\n" +
		"  containers:\n  - name: c\n    image: 'j'\n    args:\n    - |\n      text\n"
)

// A probe is a request without its server.
type probe struct {
	method, path, mediaType, token string
	body                           []byte
}

type parser struct {
	seeds []string
	probe func(input []byte, turn int) probe
}

func (s *server) answer(t *testing.T, p probe) (int, []byte) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request := must(http.NewRequestWithContext(ctx, p.method, s.url, bytes.NewReader(p.body)))
	request.URL.Opaque = p.path
	request.Header.Set("Authorization", "Bearer "+cmp.Or(p.token, s.admin.token))
	request.Header.Set("Content-Type", cmp.Or(p.mediaType, "application/json"))
	response, err := s.admin.RoundTrip(request)
	if err != nil {
		t.Fatalf("no answer to %q: %v", p, err)
	}
	defer response.Body.Close()
	if response.ContentLength < 0 {
		// A watch.
		return response.StatusCode, nil
	}
	return response.StatusCode, must(io.ReadAll(response.Body))
}

// parsers needs a server without nodes, so that no path leads to another machine.
func parsers(t *testing.T, s *server) map[string]parser {
	read := func(method, path, accept string, body any) string {
		response := must(s.admin.send(t.Context(), method, path, map[string]string{"Accept": accept}, body))
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	field := func(document, name string) string {
		return regexp.MustCompile(`"` + name + `":"([^"]+)"`).FindStringSubmatch(document)[1]
	}
	binary := read("POST", pods, protobufType, json.RawMessage(samplePod))
	next := field(read("GET", "/api/v1/namespaces?limit=1", "", nil), "continue")
	token := field(read("POST", "/api/v1/namespaces/default/serviceaccounts/default/token", "", struct{}{}), "token")
	parts, encoding := strings.Split(token, "."), base64.RawURLEncoding
	decoded := func(text string) string { return string(must(encoding.DecodeString(strings.TrimRight(text, "=")))) }
	create := func(mediaType string, body []byte) probe {
		return probe{method: "POST", path: pods + "?dryRun=All", mediaType: mediaType, body: body}
	}
	list := func(name, value string) probe {
		return probe{method: "GET", path: pods + "?limit=1&" + name + "=" + url.QueryEscape(value)}
	}

	return map[string]parser{
		"protobuf": {[]string{binary}, func(input []byte, _ int) probe { return create(protobufType, input) }},
		"documents": {[]string{samplePod, sampleYAML}, func(input []byte, turn int) probe {
			return create([]string{"application/json", "application/yaml"}[turn%2], input)
		}},
		"selectors": {[]string{"app=web,a.b/c in (x,y),!d,e notin (z),f>1", `metadata.name=a,spec.nodeName!=b\,c`}, func(input []byte, turn int) probe {
			return list([]string{"labelSelector", "fieldSelector"}[turn%2], string(input))
		}},
		"quantities": {[]string{"1500m", "-1.5Gi", "+12e-3", "9223372036854775807", ".5E"}, func(input []byte, _ int) probe {
			return create("", bytes.Replace([]byte(samplePod), []byte(`"1500m"`), must(json.Marshal(string(input))), 1))
		}},
		"tokens": {[]string{decoded(next), decoded(parts[0]), decoded(parts[1]), "abcdef.0123456789abcdef"}, func(input []byte, turn int) probe {
			text := encoding.EncodeToString(input)
			bearers := []string{text + "." + parts[1] + "." + parts[2], parts[0] + "." + text + "." + parts[2], url.PathEscape(string(input))}
			if turn%4 == 3 {
				return list("continue", text)
			}
			return probe{method: "GET", path: "/version", token: bearers[turn%4]}
		}},
		"patches": {[]string{
			`[{"op":"copy","from":"/metadata/labels","path":"/metadata/annotations"},{"op":"move","from":"/spec/containers/0/args/0","path":"/spec/containers/0/args/-"},{"op":"test","path":"/kind","value":"Pod"}]`,
			`{"metadata":{"labels":{"app":null},"$deleteFromPrimitiveList/finalizers":["a.b/c"]},"spec":{"$setElementOrder/containers":[{"name":"c"}],"containers":[{"name":"c","env":[{"name":"A","$patch":"delete"}]}],"volumes":[{"name":"v","$retainKeys":["name"]}]}}`,
			samplePod, sampleYAML,
		}, func(input []byte, turn int) probe {
			kind := []string{"json-patch+json", "merge-patch+json", "strategic-merge-patch+json", "apply-patch+yaml"}[turn%4]
			return probe{method: "PATCH", path: pods + "/a?dryRun=All&fieldManager=m", mediaType: "application/" + kind, body: input}
		}},
		"paths": {[]string{
			pods[1:] + "/a/status?resourceVersion=0&timeout=5s", pods[1:] + "/a/log?tailLines=1&sinceTime=2026-01-01T00:00:00Z",
			"apis/apps/v1/watch/namespaces/default/deployments/a?timeoutSeconds=1", "readyz/ping?verbose", "apis/batch/v1/",
		}, func(input []byte, _ int) probe {
			// A second slash would start a host's name.
			escaped := notInURL.ReplaceAllStringFunc(string(input), url.PathEscape)
			return probe{method: "GET", path: "/" + strings.TrimLeft(escaped, "/")}
		}},
	}
}

var notInURL = regexp.MustCompile(`[^!$-;=?-Z_a-z~]`)

// What varies between answers of one kind.
var particulars = regexp.MustCompile(`\\"[^"]*"|'[^']*'|[0-9]+|[^ -~]+`)

func TestParsersSurviveDamagedInput(t *testing.T) {
	shareIfShort(t)
	for stream, name := range []string{"protobuf", "documents", "selectors", "quantities", "tokens", "patches", "paths"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, random := launch(t), newRandom(uint64(stream))
			target, seen, corpus, turn := parsers(t, s)[name], map[string]bool{}, [][]byte{}, 0
			for _, seed := range target.seeds {
				corpus = append(corpus, []byte(seed))
			}
			for end := time.Now().Add(cmp.Or(*duration, 10*time.Minute)); time.Now().Before(end) && (*long || turn < 200); turn++ {
				input := mutate(random, corpus)
				request := target.probe(input, turn)
				code, body := s.answer(t, request)
				if code == http.StatusInternalServerError {
					t.Fatalf("%q gives %s", request, body)
				}
				_, message, _ := bytes.Cut(body[:min(len(body), 300)], []byte(`"message":`))
				if kind := fmt.Sprintf("%d %.80s", code, particulars.ReplaceAll(message, nil)); !seen[kind] && len(seen) < largestPool {
					seen[kind] = true
					if len(input) < kib+len(target.seeds[0]) {
						corpus = append(corpus, input)
					}
				}
			}
			peak := s.memory("VmHWM")
			t.Logf("%d inputs, %d kinds of answer, peak RSS %d MiB", turn, len(seen), peak/mib)
			if peak == 0 || peak > largestHeap || len(seen) < 2 {
				t.Error("the server has gone or grown too large, or every input got the same answer")
			}
		})
	}
}
