// Makes keys, certificates and tokens with Go's own cryptography, and asks a server whom it takes them for.

package tests

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
)

type claims = map[string]any

var (
	base64URL    = base64.RawURLEncoding
	sharedRSAKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })
	jwtHashes    = map[string]crypto.Hash{"256": crypto.SHA256, "384": crypto.SHA384, "512": crypto.SHA512}
)

func curveKey(curve elliptic.Curve) *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(curve, rand.Reader))
}

func pemBlock(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

// privatePEM writes PKCS#1 or SEC1, as kubeadm does.
func privatePEM(key crypto.Signer) string { return string(must(keyutil.MarshalPrivateKeyToPEM(key))) }

func savedFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func unsignedToken(header, payload claims) string {
	return base64URL.EncodeToString(must(json.Marshal(header))) + "." + base64URL.EncodeToString(must(json.Marshal(payload)))
}

func tokenDigest(algorithm, message string) []byte {
	hash := jwtHashes[algorithm[2:]].New()
	hash.Write([]byte(message))
	return hash.Sum(nil)
}

func signedToken(key crypto.Signer, algorithm, id string, payload claims) string {
	message := unsignedToken(claims{"alg": algorithm, "kid": id}, payload)
	digest, hash := tokenDigest(algorithm, message), jwtHashes[algorithm[2:]]
	var signature []byte
	if key, onCurve := key.(*ecdsa.PrivateKey); onCurve {
		r, s, err := ecdsa.Sign(rand.Reader, key, digest)
		width := (must(key, err).Params().BitSize + 7) / 8
		signature = append(r.FillBytes(make([]byte, width)), s.FillBytes(make([]byte, width))...)
	} else if algorithm[0] == 'P' {
		signature = must(sharedRSAKey().Sign(rand.Reader, digest, &rsa.PSSOptions{SaltLength: rsa.PSSSaltLengthEqualsHash, Hash: hash}))
	} else {
		signature = must(sharedRSAKey().Sign(rand.Reader, digest, hash))
	}
	return message + "." + base64URL.EncodeToString(signature)
}

// withClaims lays changes over a copy. Nil removes a claim.
func withClaims(base, changes claims) claims {
	merged := claims{}
	for _, layer := range []claims{base, changes} {
		for name, value := range layer {
			if merged[name] = value; value == nil {
				delete(merged, name)
			}
		}
	}
	return merged
}

func publicJWK(key crypto.Signer, id string) claims {
	if key, onCurve := key.(*ecdsa.PrivateKey); onCurve {
		coordinate := func(n *big.Int) string {
			return base64URL.EncodeToString(n.FillBytes(make([]byte, (key.Params().BitSize+7)/8)))
		}
		return claims{"kty": "EC", "kid": id, "crv": key.Params().Name, "x": coordinate(key.X), "y": coordinate(key.Y)}
	}
	return claims{"kty": "RSA", "kid": id, "n": base64URL.EncodeToString(key.(*rsa.PrivateKey).N.Bytes()), "e": "AQAB"}
}

type certified struct {
	certificate *x509.Certificate
	key         crypto.Signer
	// The certificate and its issuers, without the root.
	chain string
}

// certify makes a self-signed certificate if there is no issuer.
func certify(issuer *certified, name string, changes ...func(*x509.Certificate)) *certified {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour),
		NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, change := range changes {
		change(template)
	}
	made := &certified{certificate: template, key: curveKey(elliptic.P256())}
	signer := issuer
	if issuer == nil {
		signer = made
	}
	der := must(x509.CreateCertificate(rand.Reader, template, signer.certificate, made.key.Public(), signer.key))
	made.certificate = must(x509.ParseCertificate(der))
	if issuer != nil {
		made.chain = made.pem() + issuer.chain
	}
	return made
}

func asAuthority(template *x509.Certificate) {
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage, template.ExtKeyUsage = true, true, x509.KeyUsageCertSign, nil
}

func (c *certified) pem() string { return pemBlock("CERTIFICATE", c.certificate.Raw) }

func (c *certified) config(server *rest.Config, headers ...string) *rest.Config {
	config := rest.AnonymousClientConfig(server)
	config.CertData, config.KeyData = []byte(c.chain), []byte(privatePEM(c.key))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return addedHeaders{next, headers} })
	return config
}

type addedHeaders struct {
	next  http.RoundTripper
	pairs []string
}

func (a addedHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for i := 0; i < len(a.pairs); i += 2 {
		request.Header.Add(a.pairs[i], a.pairs[i+1])
	}
	return a.next.RoundTrip(request)
}

func bearing(server *rest.Config, token string) *rest.Config {
	config := rest.AnonymousClientConfig(server)
	config.BearerToken = token
	return config
}

// identityOf gives "NAME uid=UID [GROUPS] map[EXTRA]", or "401".
func identityOf(t *testing.T, config *rest.Config) string {
	t.Helper()
	reviews := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews()
	review, err := reviews.Create(deadline(t), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if apierrors.IsUnauthorized(err) {
		return "401"
	}
	check(t, err)
	user := review.Status.UserInfo
	return fmt.Sprintf("%s uid=%s %v %v", user.Username, user.UID, user.Groups, user.Extra)
}

func expectIdentity(t *testing.T, what string, config *rest.Config, start string) {
	t.Helper()
	if got := identityOf(t, config); !strings.HasPrefix(got, start) {
		t.Errorf("%s: the identity is %q, not %q", what, got, start)
	}
}
