package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	coordination "k8s.io/api/coordination/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// answeredBy gives a trial whose pod 1 is at revision 7, on a server that makes its answer from the request's body.
func answeredBy(t *testing.T, code int, answer func(sent string) string) *trial {
	mock := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		w.WriteHeader(code)
		io.WriteString(w, answer(string(sent)))
	}))
	mock.EnableHTTP2 = true
	mock.StartTLS()
	user := credentials{url: mock.URL, tls: mock.Client().Transport.(*http.Transport).TLSClientConfig}
	clients := pool{user.newClient()}
	t.Cleanup(mock.Close)
	t.Cleanup(clients.close)
	o := &options{sizes: sizes{Pods: 100}, growthSizes: growthSizes{Growth: 1}, encodings: []encoding{asJSON}}
	return &trial{options: o, results: &results{}, log: io.Discard, clients: clients, revisions: []int64{6, 7}, pods: make([]podState, 2)}
}

func TestAWrongAnswerFailsItsOperation(t *testing.T) {
	pod := func(number, revision int) string {
		object := sizes{Pods: 100}.newPod(number)
		object.ResourceVersion, object.Labels["patched"] = strconv.Itoa(revision), "after-7"
		return string(asJSON.encode(object))
	}
	event := func(kind, object string) string { return `{"type":"` + kind + `","object":` + object + "}\n" }
	always := func(text string) func(string) string { return func(string) string { return text } }
	replacing := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

	patch := func(t *trial, ctx context.Context) error { return t.relabel(ctx, asJSON, 1) }
	prepared := func(prepare func(*trial, context.Context, encoding, int) (operation, error)) func(*trial, context.Context) error {
		return func(t *trial, ctx context.Context) error {
			write, err := prepare(t, ctx, asJSON, 1)
			if err != nil {
				return err
			}
			return write(ctx)
		}
	}
	survivors := func(t *trial, ctx context.Context) error {
		t.pods[1].deleted = true
		return t.checkSurvivors(ctx)
	}
	apply := func(generation int64) func(*trial, context.Context) error {
		return func(t *trial, ctx context.Context) error {
			return t.prepareApply(asJSON, &deployment{generation: 1, revision: 7}, generation)(ctx)
		}
	}
	// stored gives the request's object back as a server would, and then makes the replacements.
	stored := func(revision, generation string, pairs ...string) func(string) string {
		return func(sent string) string {
			return replacing(pairs...)(strings.Replace(sent, `"metadata":{`, `"metadata":{"resourceVersion":"`+revision+
				`","generation":`+generation+`,"managedFields":[{"manager":"kubectl"}],`, 1))
		}
	}
	secret := func(t *trial, ctx context.Context) error { return t.prepareSecret(asJSON, 0)(ctx) }
	widget := func(t *trial, ctx context.Context) error {
		return t.writeWidget(ctx, post(widgets, `{"spec": {"step": "created", "members": {"b":1,"a":2}}}`), "created", []byte(`{"a":2,"b":1}`))
	}
	renew := func(t *trial, ctx context.Context) error {
		lease := &coordination.Lease{ObjectMeta: meta.ObjectMeta{ResourceVersion: "7"}}
		return t.renew(ctx, lease, request{method: http.MethodPut, path: leases, encoding: asJSON})
	}
	watch := func(t *trial, ctx context.Context) error {
		return t.clients[0].watchState(ctx, asJSON, allPods, t.versions(1, 2))
	}
	page := func(t *trial, ctx context.Context) error {
		t.Pods = len(t.revisions)
		return t.measurePages(ctx)
	}
	added, bookmark := event("ADDED", pod(1, 7)), event("BOOKMARK", "{}")

	for _, c := range []struct {
		operation func(*trial, context.Context) error
		code      int
		answer    func(string) string
		complaint string
	}{
		{patch, 200, always(pod(1, 8)), ""},
		{patch, 200, always(pod(1, 7)), "from revision 7 to 7"},
		{patch, 200, always(pod(2, 8)), "shop-000001 is missing"},
		{patch, 200, always(replacing("after-7", "after-6")(pod(1, 8))), `lacks "after-7"`},
		{prepared((*trial).prepareStatusPatch), 200, always(pod(1, 8)), `lacks "ContainersNotReady"`},
		{prepared((*trial).prepareUpdate), 200, always(pod(1, 7)), "from revision 7 to 7"},
		{prepared((*trial).prepareDelete), 200, always(pod(1, 8)), "from revision 8 to 8"},
		{survivors, 200, always(pod(0, 6)), ""},
		{survivors, 200, always(pod(0, 6) + pod(1, 7)), "more than 1 pods"},
		{apply(2), 200, stored("8", "2"), ""},
		{apply(2), 200, stored("7", "2"), "from revision 7 to 7"},
		{apply(2), 200, stored("8", "1"), "has generation 1"},
		{apply(2), 200, stored("8", "2", ":3.2.0", ":3.1.0"), "its image"},
		{apply(2), 200, stored("8", "2", "LOG_LEVEL", "OTHER"), "differs from what was sent"},
		{apply(2), 200, stored("8", "2", "kubectl", "other"), "no managedFields"},
		{apply(1), 200, stored("7", "1"), ""},
		{apply(1), 200, stored("8", "1"), "from revision 7 to 8"},
		{secret, 201, stored("8", "0"), ""},
		{secret, 201, stored("8", "0", "A", "B"), "its data"},
		{widget, 201, replacing(), ""},
		{widget, 201, replacing(`"b":1,`, ""), "differs from what was sent"},
		{widget, 201, replacing("created", "other"), "differs from what was sent"},
		{patch, 429, always(pod(1, 8)), "429"},
		{renew, 200, replacing(`"7"`, `"8"`), ""},
		{renew, 200, replacing(), "a renewal of revision 7"},
		{renew, 200, replacing(`"7"`, `"8"`, "renewTime", "acquireTime"), "a renewal of revision 7"},
		{watch, 200, always(added + bookmark), ""},
		{watch, 200, always(event("ADDED", pod(1, 6)) + bookmark), "a watch began with"},
		{watch, 200, always(added + added + bookmark), "in place of the bookmark"},
		{watch, 200, always(added), "EOF"},
		{page, 200, always(pod(0, 6) + pod(1, 7)), ""},
		{page, 200, always(`"continue":"more"` + pod(0, 6) + pod(1, 7)), "the continue token"},
		{page, 200, always(pod(0, 6)), "shop-000001 is missing"},
	} {
		err := c.operation(answeredBy(t, c.code, c.answer), t.Context())
		if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("got %v, want %q", err, c.complaint)
		}
	}
}
