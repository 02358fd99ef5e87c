// Client certificates and front proxies under the operator's own authorities.

package tests

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const publishedTrust = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"

func TestClientCertificatesAreVerifiedWithTheirChain(t *testing.T) {
	t.Parallel()
	root := certify(nil, "root", asAuthority)
	config := launch(t, "--client-ca-file", savedFile(t, root.pem())).config()
	expectIdentity(t, "the administrator", config, "coracle-admin")

	ann := certify(certify(root, "intermediate", asAuthority), "ann", func(c *x509.Certificate) {
		c.Subject.Organization = []string{"staff"}
		c.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: []int{1, 3, 6, 1, 4, 1, 57683, 2}, Value: "7"}}
	})
	expectIdentity(t, "a whole chain", ann.config(config), "ann uid=7 [staff system:authenticated] map[authentication.kubernetes.io/credential-id:[X509SHA256=")
	expired := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }
	for what, bad := range map[string]*certified{
		"no intermediate":         {key: ann.key, chain: ann.pem()},
		"a namesake of the root":  certify(certify(nil, "root", asAuthority), "ann"),
		"expired":                 certify(root, "ann", expired),
		"an expired intermediate": certify(certify(root, "intermediate", asAuthority, expired), "ann"),
		"not valid yet":           certify(root, "ann", func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Minute) }),
		"only for servers":        certify(root, "ann", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }),
		"issued by a user":        certify(certify(root, "bo"), "ann"),
		"no name":                 certify(root, "", func(c *x509.Certificate) { c.Subject.Organization = []string{"staff"} }),
	} {
		expectIdentity(t, what, bad.config(config), "401")
	}

	brief := certify(root, "brief", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(5 * time.Second) }).config(config)
	expectIdentity(t, "about to expire", brief, "brief")
	awaitState(t, "401", func() string { return identityOf(t, brief) })
}

func TestAuthoritiesAreReloaded(t *testing.T) {
	t.Parallel()
	old, fresh := certify(nil, "old", asAuthority), certify(nil, "fresh", asAuthority)
	file := savedFile(t, old.pem())
	config := launch(t, "--client-ca-file", file).config()
	ann, bo := certify(old, "ann").config(config), certify(fresh, "bo").config(config)
	expectIdentity(t, "before the change", ann, "ann")
	expectIdentity(t, "before the change", bo, "401")

	check(t, os.WriteFile(file, []byte("damaged"), 0o600))
	waitUntil(t, "the damage to show", func() bool {
		return strings.Contains(answerTo(t, config, "/readyz/client-authorities"), "no PEM certificate")
	})
	expectIdentity(t, "while the file is damaged", ann, "ann")

	check(t, os.WriteFile(file, []byte(fresh.pem()), 0o600))
	awaitState(t, "401", func() string { return identityOf(t, ann) })
	expectIdentity(t, "after the change", bo, "bo")
	waitUntil(t, "the new authority to be published", func() bool {
		return strings.Contains(answerTo(t, config, publishedTrust), strings.ReplaceAll(fresh.pem(), "\n", `\n`))
	})
}

func TestOnlyAFrontProxyMayNameAUser(t *testing.T) {
	t.Parallel()
	users, proxies := certify(nil, "users", asAuthority), certify(nil, "proxies", asAuthority)
	clientFlag := "--client-ca-file=" + savedFile(t, users.pem())
	server := launch(t, clientFlag, "--requestheader-client-ca-file", savedFile(t, proxies.pem()), "--requestheader-allowed-names=door")
	config := server.config()
	headers := []string{"X-Remote-User", "ann", "X-Remote-Uid", "7", "X-Remote-Group", "a", "X-Remote-Group", "b", "X-Remote-Extra-Example.com%2fteam", "red"}
	named := "ann uid=7 [a b system:authenticated] map[example.com/team:[red]]"
	expectIdentity(t, "the proxy", certify(proxies, "door").config(config, headers...), named)
	expectIdentity(t, "the proxy by itself", certify(proxies, "door").config(config), "401")
	expectIdentity(t, "a proxy of another name", certify(proxies, "window").config(config, headers...), "401")
	expectIdentity(t, "a user with the proxy's name", certify(users, "door").config(config, headers...), "door uid= [system:authenticated]")
	expectText(t, answerTo(t, bearing(config, ""), "/api/v1/secrets", headers...), "403 ", "system:anonymous")

	server.restart(clientFlag, "--requestheader-client-ca-file", savedFile(t, proxies.pem()+users.pem()))
	expectIdentity(t, "any proxy", certify(proxies, "window").config(config, headers...), named)
	expectIdentity(t, "a user whose authority signs proxies too", certify(users, "bo").config(config, headers...), "bo ")
}

func TestTheProxysOwnKeyMayHaveAnyUsualForm(t *testing.T) {
	t.Parallel()
	server, onCurve := launch(t), certify(nil, "proxy")
	template := onCurve.certificate
	template.SignatureAlgorithm, template.PublicKey = x509.SHA256WithRSA, nil
	withRSA := &certified{key: sharedRSAKey(), certificate: must(x509.ParseCertificate(must(x509.CreateCertificate(nil, template, template, sharedRSAKey().Public(), sharedRSAKey()))))}
	for _, proxy := range []*certified{onCurve, withRSA} {
		for _, key := range []string{privatePEM(proxy.key), pemBlock("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(proxy.key)))} {
			server.restart("--proxy-client-cert-file", savedFile(t, proxy.pem()), "--proxy-client-key-file", savedFile(t, key))
		}
	}
	waitUntil(t, "the generated proxy to be withdrawn", func() bool {
		return !strings.Contains(answerTo(t, server.config(), publishedTrust), "front-proxy-client")
	})
}

func TestAPodSeesNoHeaderThatNamesAUser(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := startNode(t, launch(t, "--requestheader-username-headers=X-Who", "--requestheader-extra-headers-prefix=X-About-").config(), podAddress)
	n.addPod("site", podAddress, corev1.ContainerPort{ContainerPort: servePod(t, (*httptest.Server).Start, http.HandlerFunc(describeRequest))})
	seen := answerTo(t, n.config, n.path("pods/site")+"/proxy/", "X-Who", "forged", "X-About-Team", "forged", "X-Other", "kept")
	expectText(t, seen, "200 ", "X-Other:[kept]", "!forged")
}
