// Service account tokens under each kind of key, bad ones, legacy ones, and bootstrap tokens.

package tests

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const robotName = "system:serviceaccount:default:robot"

func createRobot(t *testing.T, config *rest.Config, secrets ...corev1.ObjectReference) *corev1.ServiceAccount {
	robot := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "robot"}, Secrets: secrets}
	return must(kubernetes.NewForConfigOrDie(config).CoreV1().ServiceAccounts("default").Create(deadline(t), robot, metav1.CreateOptions{}))
}

func robotToken(t *testing.T, config *rest.Config, spec authenticationv1.TokenRequestSpec) string {
	accounts := kubernetes.NewForConfigOrDie(config).CoreV1().ServiceAccounts("default")
	return must(accounts.CreateToken(deadline(t), "robot", &authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})).Status.Token
}

func tokenPart(t *testing.T, token string, index int) (part claims) {
	check(t, json.Unmarshal(must(base64URL.DecodeString(strings.Split(token, ".")[index])), &part))
	return part
}

func keyID(key crypto.Signer) string {
	digest := sha256.Sum256(must(x509.MarshalPKIXPublicKey(key.Public())))
	return base64URL.EncodeToString(digest[:])
}

func goVerifies(key crypto.Signer, algorithm, token string) bool {
	dot := strings.LastIndex(token, ".")
	digest, signature := tokenDigest(algorithm, token[:dot]), must(base64URL.DecodeString(token[dot+1:]))
	if key, onCurve := key.(*ecdsa.PrivateKey); onCurve {
		half := len(signature) / 2
		return ecdsa.Verify(&key.PublicKey, digest, new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:]))
	}
	return rsa.VerifyPKCS1v15(key.Public().(*rsa.PublicKey), crypto.SHA256, digest, signature) == nil
}

func TestEachKindOfKeySignsAndIsPublished(t *testing.T) {
	t.Parallel()
	server := launch(t)
	createRobot(t, server.config())
	for algorithm, key := range map[string]crypto.Signer{"RS256": sharedRSAKey(), "ES256": curveKey(elliptic.P256()),
		"ES384": curveKey(elliptic.P384()), "ES512": curveKey(elliptic.P521())} {
		server.restart("--service-account-signing-key-file", savedFile(t, privatePEM(key)))
		config := server.config()
		token := robotToken(t, config, authenticationv1.TokenRequestSpec{})
		if header := tokenPart(t, token, 0); !maps.Equal(header, claims{"alg": algorithm, "kid": keyID(key)}) || !goVerifies(key, algorithm, token) {
			t.Errorf("Go does not verify the %s token with the header %v", algorithm, header)
		}
		expectIdentity(t, algorithm, bearing(config, token), robotName)
		expectIdentity(t, algorithm+" signed by Go", bearing(config, signedToken(key, algorithm, keyID(key), tokenPart(t, token, 1))), robotName)
		published := claims{"keys": []claims{withClaims(publicJWK(key, keyID(key)), claims{"use": "sig", "alg": algorithm})}}
		expectText(t, answerTo(t, config, "/openid/v1/jwks"), string(must(json.Marshal(published))))
	}
}

func TestKeysAndIssuersRotate(t *testing.T) {
	t.Parallel()
	server := launch(t)
	createRobot(t, server.config())
	old := robotToken(t, server.config(), authenticationv1.TokenRequestSpec{})
	oldIssuer, bystander := tokenPart(t, old, 1)["iss"].(string), certify(nil, "signer")
	signing := "--service-account-signing-key-file=" + savedFile(t, pemBlock("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(sharedRSAKey()))))
	several := savedFile(t, "A comment\r\n"+bystander.pem()+string(must(os.ReadFile(filepath.Join(server.directory, "pki/sa.pub")))))
	pkcs1 := savedFile(t, pemBlock("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&sharedRSAKey().PublicKey)))

	server.restart(signing, "--service-account-key-file", several, "--service-account-key-file", pkcs1, "--service-account-jwks-uri=https://keys.example/set",
		"--service-account-issuer=https://new.example", "--service-account-issuer", oldIssuer)
	config := server.config()
	fresh := robotToken(t, config, authenticationv1.TokenRequestSpec{Audiences: []string{oldIssuer}})
	expectIdentity(t, "the old token", bearing(config, old), robotName)
	expectIdentity(t, "the new token", bearing(config, fresh), robotName)
	expectIdentity(t, "a certificate's key", bearing(config, signedToken(bystander.key, "ES256", "", tokenPart(t, old, 1))), robotName)
	expectText(t, answerTo(t, config, "/.well-known/openid-configuration"), `"issuer":"https://new.example"`, `"https://keys.example/set"`, `["ES256","RS256"]`)

	server.restart(signing, "--service-account-issuer=https://new.example", "--service-account-issuer", oldIssuer)
	expectIdentity(t, "a withdrawn key", bearing(config, old), "401")
	expectIdentity(t, "the new token", bearing(config, fresh), robotName)
	server.restart(signing, "--service-account-issuer=https://new.example", "--api-audiences=other")
	expectIdentity(t, "a withdrawn audience", bearing(config, fresh), "401")
}

func TestBadTokensGet401(t *testing.T) {
	t.Parallel()
	key := sharedRSAKey()
	config := launch(t, "--service-account-signing-key-file", savedFile(t, privatePEM(key))).config()
	createRobot(t, config)
	token := robotToken(t, config, authenticationv1.TokenRequestSpec{})
	good, id, now := tokenPart(t, token, 1), keyID(key), time.Now().Unix()
	signed := func(changes claims) string { return signedToken(key, "RS256", id, withClaims(good, changes)) }
	swapped := unsignedToken(claims{"alg": "HS256", "kid": id}, good)
	mac := hmac.New(sha256.New, []byte(pemBlock("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public())))))
	mac.Write([]byte(swapped))
	for what, bad := range map[string]string{
		"expired":             signed(claims{"exp": now - 120}),
		"not valid yet":       signed(claims{"nbf": now + 600}),
		"another audience":    signed(claims{"aud": "other"}),
		"another issuer":      signed(claims{"iss": "https://other.example"}),
		"no account":          signed(claims{"kubernetes.io": nil}),
		"text for a time":     signed(claims{"exp": "never"}),
		"unsigned":            unsignedToken(claims{"alg": "none"}, good) + ".",
		"signature cut off":   token[:strings.LastIndex(token, ".")+1],
		"claims changed":      unsignedToken(tokenPart(t, token, 0), withClaims(good, claims{"jti": "x"})) + token[strings.LastIndex(token, "."):],
		"another key":         signedToken(curveKey(elliptic.P256()), "ES256", id, good),
		"public key as HMAC":  swapped + "." + base64URL.EncodeToString(mac.Sum(nil)),
		"parts that are text": "a.b.c",
	} {
		expectIdentity(t, what, bearing(config, bad), "401")
		expectIdentity(t, "a good token after one with "+what, bearing(config, signed(claims{"jti": what})), robotName)
	}

	offer := func(protocols string) string {
		plain := rest.AnonymousClientConfig(config)
		plain.NextProtos = []string{"http/1.1"}
		return answerTo(t, plain, "/api/v1/secrets", "Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Protocol", protocols)
	}
	protocol := "base64url.bearer.authorization.k8s.io." + base64URL.EncodeToString([]byte(token))
	expectText(t, offer("v5.channel.k8s.io, "+protocol), "403 ", robotName)
	expectText(t, offer(protocol), "401 ")
	expectText(t, offer("v5.channel.k8s.io, "+protocol+", "+protocol), "401 ")
}

func TestLifetimesOfTokens(t *testing.T) {
	t.Parallel()
	server := launch(t, "--service-account-max-token-expiration=2h")
	config := server.config()
	createRobot(t, config)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.PodSpec{ServiceAccountName: "robot", Containers: []corev1.Container{{Name: "c", Image: "i"}}}}
	must(kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default").Create(deadline(t), pod, metav1.CreateOptions{}))
	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: "a"}
	expect := func(want float64, asked int64, to *authenticationv1.BoundObjectReference, audiences ...string) {
		t.Helper()
		got := tokenPart(t, robotToken(t, config, authenticationv1.TokenRequestSpec{ExpirationSeconds: &asked, BoundObjectRef: to, Audiences: audiences}), 1)
		if life := got["exp"].(float64) - got["iat"].(float64); life != want {
			t.Errorf("a token for %d s lasts %v s, not %v s", asked, life, want)
		}
	}
	expect(7200, 86400, nil)
	expect(365*86400, 3607, bound)
	expect(3607, 3607, nil)
	expect(3607, 3607, bound, "other")
	server.restart("--service-account-extend-token-expiration=false")
	expect(3607, 3607, bound)
}

func TestLegacyTokensLiveInTheirSecrets(t *testing.T) {
	t.Parallel()
	key := curveKey(elliptic.P256())
	keys := "--service-account-key-file=" + savedFile(t, privatePEM(key))
	server := launch(t, keys)
	config, prefix := server.config(), "kubernetes.io/serviceaccount/"
	robot := createRobot(t, config, corev1.ObjectReference{Name: "old"})
	payload := claims{"iss": "kubernetes/serviceaccount", "sub": robotName, prefix + "namespace": "default", prefix + "secret.name": "old",
		prefix + "service-account.name": "robot", prefix + "service-account.uid": robot.UID}
	token := signedToken(key, "ES256", keyID(key), payload)
	expectIdentity(t, "without a Secret", bearing(config, token), "401")

	secrets := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("default")
	must(secrets.Create(deadline(t), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "old"}, StringData: map[string]string{"token": token}}, metav1.CreateOptions{}))
	response := sendRaw(t, bearing(config, token), "GET", "/version", nil)
	check(t, response.Body.Close())
	expectText(t, response.Header.Get("Warning"), "auto-generated secret-based tokens")
	expectIdentity(t, "with its Secret", bearing(config, token), robotName+" uid="+string(robot.UID))
	expectIdentity(t, "another token for that Secret", bearing(config, signedToken(key, "ES256", "", payload)), "401")

	secret := must(secrets.Get(deadline(t), "old", metav1.GetOptions{}))
	if used := must(time.Parse(time.DateOnly, secret.Labels["kubernetes.io/legacy-token-last-used"])); time.Since(used) > 25*time.Hour {
		t.Errorf("the last use is dated %v", used)
	}
	secret.Labels["kubernetes.io/legacy-token-invalid-since"] = "2020-01-01"
	must(secrets.Update(deadline(t), secret, metav1.UpdateOptions{}))
	expectIdentity(t, "marked invalid", bearing(config, token), "401")
	server.restart(keys, "--service-account-lookup=false")
	expectIdentity(t, "without lookup", bearing(config, token), robotName)
}

func TestBootstrapTokens(t *testing.T) {
	t.Parallel()
	server := launch(t)
	config := server.config()
	secrets := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("kube-system")
	for id, row := range map[string][3]string{
		"plain0": {"description", "any", "system:bootstrap:plain0 uid= [system:bootstrappers system:authenticated]"},
		"groups": {"auth-extra-groups", "system:bootstrappers:b,system:bootstrappers:a", "system:bootstrap:groups uid= [system:bootstrappers system:bootstrappers:a system:bootstrappers:b "},
		"future": {"expiration", time.Now().Add(time.Hour).Format(time.RFC3339), "system:bootstrap:future"},
		"master": {"auth-extra-groups", "system:masters", "401"},
		"past00": {"expiration", "2020-01-01T00:00:00Z", "401"},
		"nodate": {"expiration", "soon", "401"},
		"unused": {"usage-bootstrap-authentication", "false", "401"},
		"wrong0": {"token-secret", "fedcba9876543210", "401"},
		"other0": {"token-id", "plain0", "401"},
	} {
		data := map[string]string{"token-id": id, "token-secret": "0123456789abcdef", "usage-bootstrap-authentication": "true"}
		data[row[0]] = row[1]
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id}, Type: corev1.SecretTypeBootstrapToken, StringData: data}
		must(secrets.Create(deadline(t), secret, metav1.CreateOptions{}))
		expectIdentity(t, id, bearing(config, id+".0123456789abcdef"), row[2])
	}
	server.restart("--enable-bootstrap-token-auth=false")
	expectIdentity(t, "switched off", bearing(config, "plain0.0123456789abcdef"), "401")
}
