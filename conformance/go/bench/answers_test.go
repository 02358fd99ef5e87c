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
	return &trial{options: o, results: &results{}, log: io.Discard, clients: clients, revisions: []int64{6, 7}}
}

func TestAWrongAnswerFailsItsOperation(t *testing.T) {
	pod := func(number, revision int) string {
		object := sizes{Pods: 100}.newPod(number)
		object.ResourceVersion = strconv.Itoa(revision)
		return string(asJSON.encode(object))
	}
	event := func(kind, object string) string { return `{"type":"` + kind + `","object":` + object + "}\n" }
	always := func(text string) func(string) string { return func(string) string { return text } }
	replacing := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

	patch := func(t *trial, ctx context.Context) error { return t.relabel(ctx, asJSON, 1) }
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
