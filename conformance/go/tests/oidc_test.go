// ID tokens of a mock issuer on loopback, by the --oidc flags and by --authentication-config.

package tests

import (
	"crypto/elliptic"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

type mockIssuer struct {
	*httptest.Server
	keys    atomic.Value
	down    atomic.Bool
	fetches atomic.Int64
}

func startIssuer(t *testing.T, keys ...claims) *mockIssuer {
	issuer := &mockIssuer{}
	issuer.keys.Store(keys)
	issuer.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		document := claims{"issuer": "https://" + r.Host, "jwks_uri": "https://" + r.Host + "/moved"}
		if r.URL.Path == "/claim" && r.Header.Get("Authorization") == "Bearer access" {
			fmt.Fprint(w, r.URL.Query().Get("token"))
			return
		} else if r.URL.Path == "/moved" {
			http.Redirect(w, r, "keys", http.StatusFound)
			return
		} else if r.URL.Path == "/keys" {
			issuer.fetches.Add(1)
			document = claims{"keys": issuer.keys.Load()}
		} else if r.URL.Path != "/.well-known/openid-configuration" || issuer.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(document)
	}))
	t.Cleanup(issuer.Close)
	return issuer
}

func (m *mockIssuer) authority() string { return pemBlock("CERTIFICATE", m.Certificate().Raw) }

func (m *mockIssuer) flags(t *testing.T, more ...string) []string {
	return append(more, "--oidc-issuer-url", m.URL, "--oidc-client-id=cluster", "--oidc-ca-file", savedFile(t, m.authority()))
}

func (m *mockIssuer) claims(changes claims) claims {
	return withClaims(claims{"iss": m.URL, "aud": "cluster", "sub": "ann", "exp": time.Now().Unix() + 600}, changes)
}

func TestIDTokensByFlags(t *testing.T) {
	t.Parallel()
	key, other := sharedRSAKey(), curveKey(elliptic.P521())
	issuer := startIssuer(t, claims{"kty": "OKP"}, publicJWK(key, "a"), publicJWK(other, "b"))
	server := launch(t, issuer.flags(t, "--oidc-groups-claim=teams", "--oidc-groups-prefix=id:")...)
	config := server.config()
	expect := func(changes claims, want string) {
		t.Helper()
		expectIdentity(t, fmt.Sprint(changes), bearing(config, signedToken(key, "RS256", "a", issuer.claims(changes))), want)
	}
	expect(claims{"teams": []string{"x", "y"}, "aud": []string{"other", "cluster"}}, issuer.URL+"#ann uid= [id:x id:y system:authenticated]")
	expect(claims{"teams": "x", "jti": "1"}, issuer.URL+"#ann uid= [id:x system:authenticated] map[authentication.kubernetes.io/credential-id:[JTI=1]]")
	for _, bad := range []claims{{"aud": "other"}, {"aud": nil}, {"exp": nil}, {"exp": time.Now().Unix() - 1}, {"nbf": time.Now().Unix() + 600},
		{"iss": issuer.URL + "/"}, {"sub": nil}, {"sub": 7}, {"teams": 7}} {
		expect(bad, "401")
	}
	expectIdentity(t, "an algorithm that is not listed", bearing(config, signedToken(other, "ES512", "b", issuer.claims(nil))), "401")
	expectIdentity(t, "unsigned", bearing(config, unsignedToken(claims{"alg": "none"}, issuer.claims(nil))+"."), "401")

	server.restart(issuer.flags(t, "--oidc-username-claim=email", "--oidc-required-claim=site=edge")...)
	expect(claims{"email": "ann@example.com", "email_verified": true, "site": "edge"}, "ann@example.com ")
	expect(claims{"email": "ann@example.com", "email_verified": false, "site": "edge"}, "401")
	expect(claims{"email": "ann@example.com", "site": "cloud"}, "401")

	server.restart(issuer.flags(t, "--oidc-username-prefix=-", "--oidc-signing-algs=ES512,PS384")...)
	expectIdentity(t, "ES512", bearing(config, signedToken(other, "ES512", "b", issuer.claims(nil))), "ann ")
	expectIdentity(t, "PS384", bearing(config, signedToken(key, "PS384", "", issuer.claims(nil))), "ann ")
	expect(nil, "401")
}

func TestAnIssuerMayFailAndChangeItsKeys(t *testing.T) {
	t.Parallel()
	old, fresh := curveKey(elliptic.P256()), curveKey(elliptic.P256())
	issuer := startIssuer(t, publicJWK(old, "old"))
	issuer.down.Store(true)
	config := launch(t, issuer.flags(t, "--oidc-signing-algs=ES256", "--oidc-username-prefix=id:")...).config()
	ann := bearing(config, signedToken(old, "ES256", "old", issuer.claims(nil)))
	expectIdentity(t, "while the issuer is down", ann, "401")
	expectText(t, answerTo(t, config, "/readyz?verbose"), "200 ", "[-]oidc-issuer-0 failed")

	issuer.down.Store(false)
	awaitState(t, "200 ok", func() string { return answerTo(t, config, "/readyz/oidc-issuer-0") })
	expectIdentity(t, "once it is back", ann, "id:ann")

	issuer.keys.Store([]claims{publicJWK(fresh, "fresh")})
	expectIdentity(t, "a new key", bearing(config, signedToken(fresh, "ES256", "fresh", issuer.claims(nil))), "id:ann")
	expectIdentity(t, "a withdrawn key", ann, "401")

	before, started := issuer.fetches.Load(), time.Now()
	var all sync.WaitGroup
	for i := range 30 {
		all.Add(1)
		go func() {
			defer all.Done()
			expectText(t, answerTo(t, bearing(config, signedToken(old, "ES256", fmt.Sprint(i), issuer.claims(nil))), "/version"), "401 ")
		}()
	}
	all.Wait()
	if fetches := issuer.fetches.Load() - before; float64(fetches) > time.Since(started).Seconds()+2 {
		t.Errorf("unknown keys cause %d fetches in %v", fetches, time.Since(started))
	}
}

func TestDistributedGroupsAreFetchedAndVerified(t *testing.T) {
	t.Parallel()
	key, otherKey := curveKey(elliptic.P256()), curveKey(elliptic.P256())
	issuer, other := startIssuer(t, publicJWK(key, "a")), startIssuer(t, publicJWK(otherKey, "a"))
	config := launch(t, issuer.flags(t, "--oidc-signing-algs=ES256", "--oidc-username-prefix=-", "--oidc-groups-claim=teams")...).config()
	pointingTo := func(holder, access string, changes claims) *rest.Config {
		source := claims{"endpoint": other.URL + "/claim?token=" + holder, "access_token": access}
		pointer := claims{"_claim_names": claims{"teams": "s"}, "_claim_sources": claims{"s": source}}
		return bearing(config, signedToken(key, "ES256", "a", issuer.claims(withClaims(pointer, changes))))
	}
	teams := claims{"teams": []string{"x", "y"}}
	good := signedToken(key, "ES256", "a", issuer.claims(teams))
	for _, holder := range []string{good, signedToken(otherKey, "ES256", "a", other.claims(teams))} {
		// The reference fails until it has the keys of the claim's issuer.
		awaitState(t, "ann uid= [x y system:authenticated]", func() string { return identityOf(t, pointingTo(holder, "access", nil)) })
	}
	expectIdentity(t, "groups of its own", pointingTo(good, "access", claims{"teams": "z"}), "ann uid= [z system:authenticated]")
	for what, bad := range map[string]*rest.Config{
		"an endpoint that refuses": pointingTo(good, "wrong", nil),
		"no such source":           pointingTo(good, "access", claims{"_claim_sources": claims{}}),
		"another issuer's key":     pointingTo(signedToken(key, "ES256", "a", other.claims(teams)), "access", nil),
		"another audience":         pointingTo(signedToken(key, "ES256", "a", issuer.claims(claims{"teams": "x", "aud": "other"})), "access", nil),
		"no groups there":          pointingTo(signedToken(key, "ES256", "a", issuer.claims(nil)), "access", nil),
	} {
		expectIdentity(t, what, bad, "401")
	}
}

const authenticationConfig = `
apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
anonymous:
  enabled: true
  conditions: [{path: /livez}]
jwt:
- issuer: {url: ISSUER, certificateAuthority: AUTHORITY, audiences: [other, cluster], audienceMatchPolicy: MatchAny}
  claimValidationRules:
  - {expression: "claims.?level.orValue(0) < 3", message: too high}
  claimMappings:
    username: {expression: claims.sub}
    groups: {expression: "claims.?roles.orValue('').split(',')"}
    uid: {claim: sub}
    extra: [{key: example.com/site, valueExpression: "claims.?site.orValue('')"}]
  userValidationRules:
  - {expression: "!user.username.startsWith('system:')"}
`

func TestAnAuthenticationConfiguration(t *testing.T) {
	t.Parallel()
	key := curveKey(elliptic.P384())
	issuer := startIssuer(t, publicJWK(key, "a"))
	text := strings.NewReplacer("ISSUER", fmt.Sprintf("%q", issuer.URL), "AUTHORITY", fmt.Sprintf("%q", issuer.authority())).Replace(authenticationConfig)
	config := launch(t, "--authentication-config", savedFile(t, text)).config()
	expect := func(changes claims, want string) {
		t.Helper()
		expectIdentity(t, fmt.Sprint(changes), bearing(config, signedToken(key, "ES384", "a", issuer.claims(changes))), want)
	}
	expect(nil, "ann uid=ann [system:authenticated] map[]")
	expect(claims{"roles": "x,y", "site": "edge", "level": 2}, "ann uid=ann [x y system:authenticated] map[example.com/site:[edge]]")
	expect(claims{"level": 3}, "401")
	expect(claims{"sub": "system:admin"}, "401")
	expectText(t, answerTo(t, bearing(config, ""), "/livez"), "200 ok")
	expectText(t, answerTo(t, bearing(config, ""), "/readyz"), "401 ")
}
