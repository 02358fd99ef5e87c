// Tokens that only a mock webhook on loopback knows.

package tests

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
)

func TestATokenWebhookIsAskedOncePerToken(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		var review authenticationv1.TokenReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.APIVersion != "authentication.k8s.io/v1" || r.URL.Path != "/review" {
			t.Errorf("the webhook is sent a %s at %s: %v", review.APIVersion, r.URL, err)
		}
		user := authenticationv1.UserInfo{Username: "ann", UID: "7", Groups: []string{"staff"}, Extra: map[string]authenticationv1.ExtraValue{"k": {"v"}}}
		review.Status = authenticationv1.TokenReviewStatus{Authenticated: review.Spec.Token != "unheard", User: user}
		switch review.Spec.Token {
		case "elsewhere":
			review.Status.Audiences = []string{"other"}
		case "breaks-it":
			w.WriteHeader(http.StatusForbidden)
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(hook.Close)
	kubeconfig := fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {}}],
  clusters: [{name: a, cluster: {server: "%s/review", certificate-authority: %q}}]}`, hook.URL, savedFile(t, pemBlock("CERTIFICATE", hook.Certificate().Raw)))
	config := launch(t, "--authentication-token-webhook-config-file", savedFile(t, kubeconfig), "--authentication-token-webhook-version=v1").config()

	for range 2 {
		expectIdentity(t, "known", bearing(config, "good"), "ann uid=7 [staff system:authenticated] map[k:[v]]")
		for _, bad := range []string{"unheard", "elsewhere", "breaks-it"} {
			expectIdentity(t, bad, bearing(config, bad), "401")
		}
	}
	if calls.Load() != 5 {
		t.Errorf("three answers and a failure that is tried twice take %d calls", calls.Load())
	}
	expectText(t, answerTo(t, config, "/readyz/token-webhook"), "it answered 403", "!breaks-it")
}

const tokenWebhookFlag = "--authentication-token-webhook-config-file="

// nameAfterRequest accepts any token, and names the user after what the request showed.
func nameAfterRequest(w http.ResponseWriter, r *http.Request) {
	var review authenticationv1.TokenReview
	_ = json.NewDecoder(r.Body).Decode(&review)
	review.Status = authenticationv1.TokenReviewStatus{Authenticated: true, User: authenticationv1.UserInfo{Username: describeCaller(r)}}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func webhookKubeconfig(cluster, user string) string {
	return fmt.Sprintf(`current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {%s}}]
users: [{name: a, user: {%s}}]`, cluster, user)
}

func TestWebhooksOfAccessThatFailOnceAreAskedAgain(t *testing.T) {
	t.Parallel()
	var fault atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/authorize" && fault.Swap(0) == 0 {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"apiVersion": "authorization.k8s.io/v1beta1", "kind": "SubjectAccessReview", "status": {"allowed": true}}`)
		} else if r.URL.Path == "/authorize" {
			w.WriteHeader(http.StatusBadGateway)
		} else if code := fault.Swap(0); code != 0 {
			w.WriteHeader(int(code))
		} else {
			nameAfterRequest(w, r)
		}
	}))
	t.Cleanup(hook.Close)
	file := func(path string) string {
		return savedFile(t, webhookKubeconfig(fmt.Sprintf("server: %q", hook.URL+path), ""))
	}
	config := launch(t, tokenWebhookFlag+file("/review"), "--authorization-mode=RBAC,Webhook", "--authorization-webhook-config-file", file("/authorize")).config()
	for _, code := range []int64{500, 502, 504, 429} {
		fault.Store(code)
		expectIdentity(t, fmt.Sprint(code), bearing(config, fmt.Sprint("token-", code)), "authorization=")
	}
	fault.Store(1)
	expectText(t, answerTo(t, bearing(config, "token-429"), "/api/v1/secrets"), "200 ")
	if fault.Load() != 0 {
		t.Error("the authorization webhook was not asked")
	}
}

func TestTheFormsOfAWebhooksKubeconfig(t *testing.T) {
	t.Parallel()
	root, directory := certify(nil, "root", asAuthority), t.TempDir()
	ann := certify(certify(root, "intermediate", asAuthority), "ann")
	serving := certify(root, "hook", forLoopback, func(c *x509.Certificate) { c.DNSNames = []string{"*.svc"} }).serving()
	serving.ClientAuth = tls.RequestClientCert
	hook, plain := serveTLS(t, serving, http.HandlerFunc(nameAfterRequest)), httptest.NewServer(http.HandlerFunc(nameAfterRequest))
	t.Cleanup(plain.Close)
	proxy := startProxy(t, hook, plain)
	for name, content := range map[string]string{"ca.crt": root.pem(), "ann.crt": ann.chain, "ann.key": privatePEM(ann.key), "token": "filed\n",
		"plugin": `#!/bin/sh
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s-%s"}}' "$1" "$PART"`} {
		check(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o700))
	}
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	at := func(url string) string { return fmt.Sprintf("server: %q, certificate-authority: ca.crt", url) }
	usual := at(hook.URL + "/review")
	var server *process
	for _, row := range []struct{ kubeconfig, want string }{
		{webhookKubeconfig(usual, "client-certificate: ann.crt, client-key: ann.key"), "chain=[ann intermediate]"},
		{webhookKubeconfig(usual, fmt.Sprintf("client-certificate-data: %s, client-key-data: %s", encoded(ann.chain), encoded(privatePEM(ann.key)))), "chain=[ann intermediate]"},
		{webhookKubeconfig(usual, "tokenFile: token, token: inline"), "[Bearer filed]"},
		{webhookKubeconfig(usual, "tokenFile: absent, token: inline"), "[Bearer inline]"},
		{webhookKubeconfig(usual, "username: ann, password: pass"), "[Basic " + encoded("ann:pass") + "]"},
		{webhookKubeconfig(at(strings.Replace(hook.URL, "//", "//ann:p%40ss@", 1)), ""), "[Basic " + encoded("ann:p@ss") + "]"},
		{webhookKubeconfig(usual, "token: t, as: bo, as-groups: [c, d], as-user-extra: {a/b: [e]}"), "as=[bo][c d][e]"},
		{webhookKubeconfig(usual, `exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [a], env: [{name: PART, value: b}], interactiveMode: Never}`), "[Bearer a-b]"},
		{webhookKubeconfig(at(hook.URL+"//a/b/"), ""), "/a/b "},
		{webhookKubeconfig(usual+", tls-server-name: hook.svc", ""), "/review "},
		{webhookKubeconfig(usual+", tls-server-name: a.hook.svc", ""), "401"},
		{webhookKubeconfig(fmt.Sprintf("server: %q", plain.URL), "token: secret"), "authorization=[]"},
		{webhookKubeconfig(fmt.Sprintf("server: %q", plain.Listener.Addr()), ""), "authorization=[]"},
		{fmt.Sprintf("clusters: [{cluster: {%s}}]\nusers: [{user: {token: unnamed}}]", usual), "[Bearer unnamed]"},
		{strings.Replace(webhookKubeconfig(usual, "token: t"), "user: a", "user: absent", 1), "authorization=[]"},
		// Nothing listens on port 1, so these go through the proxy or fail.
		{webhookKubeconfig(at("https://127.0.0.1:1/a")+fmt.Sprintf(", proxy-url: %q", proxy.url), ""), "at=127.0.0.1:1/a "},
		{webhookKubeconfig(at("https://127.0.0.1:1/b")+fmt.Sprintf(", proxy-url: %q", startSocksProxy(t, hook)), ""), "at=127.0.0.1:1/b "},
		{webhookKubeconfig(at("http://127.0.0.1:1/c")+fmt.Sprintf(", proxy-url: %q", proxy.url), ""), "at=127.0.0.1:1/c "},
	} {
		path := filepath.Join(directory, "kubeconfig")
		check(t, os.WriteFile(path, []byte(row.kubeconfig), 0o600))
		if server == nil {
			server = launch(t, tokenWebhookFlag+path)
		} else {
			server.restart(tokenWebhookFlag + path)
		}
		if got := identityOf(t, bearing(server.config(), "any")); !strings.Contains(got, row.want) {
			t.Errorf("%s\ngives %q, not %q", row.kubeconfig, got, row.want)
		}
	}
}
