package controllers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func tokenOf(account string) string {
	return `type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: ` + account + `}}`
}

const filled = `data: {token: "~."}`

func TestTokenSecretIsFilledAndEndsWithItsAccount(t *testing.T) {
	scenario(t, func(s *scene) {
		account := s.create("ServiceAccount/robot")
		s.create("Secret/robot", tokenOf("robot"))
		s.create("Secret/default", tokenOf("default"))
		s.create("Secret/nobody", tokenOf("nobody"))
		secret := s.await("Secret/robot", filled, fmt.Sprintf(`metadata: {annotations: {kubernetes.io/service-account.uid: %q}}, data: {namespace: %q, ca.crt: %q}`,
			account.GetUID(), encoded(s.namespace), encoded(string(must(os.ReadFile(s.path("data", "pki", "ca.crt")))))))
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(typed[corev1.Secret](secret).Data["token"])}}
		review, err := s.client.AuthenticationV1().TokenReviews().Create(s.ctx, review, metav1.CreateOptions{})
		check(s.t, err)
		if review.Status.User.Username != s.expand("system:serviceaccount:$NS:robot") {
			s.t.Errorf("the token's review is %+v", review.Status)
		}
		s.delete("ServiceAccount/robot")
		s.awaitAll("Secret", "", named("default")+", "+filled)
	})
}

func TestClusterInfoIsSignedWithEachBootstrapToken(t *testing.T) {
	scenario(t, func(s *scene) {
		const secret, content = "0123456789abcdef", "where the cluster is"
		add := func(id, fields string) {
			s.create("Secret/kube-system/bootstrap-token-"+id, `type: bootstrap.kubernetes.io/token`,
				fmt.Sprintf(`stringData: {token-id: %s, token-secret: %q, %s}`, id, secret, fields))
		}
		signature := func(id string) string {
			encode := base64.RawURLEncoding.EncodeToString
			header := encode(fmt.Appendf(nil, `{"alg":"HS256","kid":%q}`, id))
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte(header + "." + encode([]byte(content))))
			return header + ".." + encode(mac.Sum(nil))
		}
		const signs, info = `usage-bootstrap-signing: "true"`, "ConfigMap/kube-public/cluster-info"
		s.create(info, `data: {kubeconfig: `+content+`, jws-kubeconfig-absent: stale}`)
		add("signer", signs)
		add("second", signs)
		add("silent", `usage-bootstrap-authentication: "true"`)
		add("ending", fmt.Sprintf(`%s, expiration: %q`, signs, time.Now().Add(3*time.Second).UTC().Format(time.RFC3339)))
		s.await(info, fmt.Sprintf(`data: {jws-kubeconfig-signer: %q, jws-kubeconfig-second: %q, jws-kubeconfig-silent: null, jws-kubeconfig-absent: null}`, signature("signer"), signature("second")))
		s.delete("Secret/kube-system/bootstrap-token-second")
		s.awaitGone("Secret/kube-system/bootstrap-token-ending")
		s.await(info, `data: {jws-kubeconfig-signer: "~.", jws-kubeconfig-second: null, jws-kubeconfig-ending: null}`)
	})
}

// The stock cleaners look once at their start, so the controllers are restarted on what the test has prepared.
func TestStaleTokensAndRequestsAreCleanedUp(t *testing.T) {
	isolatedScenario(t, setup{controllerFlags: []string{"--legacy-service-account-token-clean-up-period=1s"}}, func(s *scene) {
		const tracking, invalid = "ConfigMap/kube-system/kube-apiserver-legacy-service-account-token-tracking", "kubernetes.io/legacy-token-invalid-since"
		if s.side == builtIn {
			s.await(tracking, `data: {since: "~^20\\d\\d-\\d\\d-\\d\\d$"}`)
		}
		s.create("ServiceAccount/robot", `secrets: [{name: unused}, {name: invalid}, {name: mounted}, {name: used}]`)
		names := strings.Fields("unused invalid mounted used manual")
		for _, name := range names {
			s.create("Secret/"+name, tokenOf("robot"))
		}
		s.awaitAll("Secret", "", times(len(names), filled)...)
		s.create("Pod/web", barePod("web", "unbound"), `spec: {volumes: [{name: token, secret: {secretName: mounted}}]}`)

		check(s.t, s.restart(nobody))
		s.patch("Secret/used", `metadata: {labels: {kubernetes.io/legacy-token-last-used: "2100-01-01"}}`)
		s.patch("Secret/invalid", `metadata: {labels: {`+invalid+`: "2020-01-01"}}`)
		if s.tryPatch(tracking, `data: {since: "2020-01-01"}`) != nil {
			s.create(tracking, `data: {since: "2020-01-01"}`)
		}
		s.include(tracking)
		denied := func(name string, ago time.Duration) string {
			reference := s.requestCertificate(name, "admin", "system:masters", clientSigner, nodeSubject, "client auth")
			s.patch(reference, fmt.Sprintf(`status: {conditions: [{type: Denied, status: "True", lastUpdateTime: %q}]}`, time.Now().Add(-ago).UTC().Format(time.RFC3339)), "approval")
			return reference
		}
		old, recent := denied("old", 2*time.Hour), denied("recent", time.Minute)
		// The Secrets have to be older than the period.
		time.Sleep(2 * time.Second)
		check(s.t, s.restart(s.home))

		s.awaitGone("Secret/invalid")
		s.await("Secret/unused", `metadata: {labels: {`+invalid+`: "~^20"}}`)
		s.awaitAll("Secret", "!"+invalid, named("mounted"), named("used"), named("manual"))
		// The stock cleaner's first look does not wait for its cache, and its second is an hour later.
		if s.ignore(`-old `); s.side == builtIn {
			s.awaitGone(old)
		}
		s.await(recent)
	})
}
