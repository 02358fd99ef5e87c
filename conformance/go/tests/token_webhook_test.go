// Tokens that only a mock webhook on loopback knows.

package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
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
			w.WriteHeader(http.StatusInternalServerError)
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
	expectText(t, answerTo(t, config, "/readyz/token-webhook"), "it answered 500", "!breaks-it")
}
