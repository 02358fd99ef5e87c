// Certificate chains, shown by a webhook and by a client. The server must judge each as Go does.

package tests

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

type chainCase struct {
	what   string
	good   bool
	leaf   *certified
	bundle string
}

type change = func(*x509.Certificate)

func withPurposes(purposes ...x509.ExtKeyUsage) change {
	return func(c *x509.Certificate) { c.ExtKeyUsage = purposes }
}

func forLoopback(c *x509.Certificate) {
	c.IPAddresses, c.ExtKeyUsage = []net.IP{net.IPv4(127, 0, 0, 1)}, nil
}

// rsaAuthority is needed for the digests that Go has only with RSA.
func rsaAuthority(issuer *certified, name string) *certified {
	made := certify(nil, name, asAuthority)
	template := made.certificate
	template.SignatureAlgorithm, template.PublicKey, made.key = 0, nil, sharedRSAKey()
	signer := issuer
	if issuer == nil {
		signer = made
	}
	made.certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, signer.certificate, made.key.Public(), signer.key))))
	if issuer != nil {
		made.chain = made.pem() + issuer.chain
	}
	return made
}

// weaklySigned replaces an rsaAuthority's signature, since Go issues no such certificates.
func weaklySigned(original *certified, hash crypto.Hash) *certified {
	const withRSA = "\x2a\x86\x48\x86\xf7\x0d\x01\x01"
	sound, weak := []byte(withRSA+"\x0b"), []byte(withRSA+map[crypto.Hash]string{crypto.MD5: "\x04", crypto.SHA1: "\x05"}[hash])
	digest := hash.New()
	digest.Write(bytes.ReplaceAll(original.certificate.RawTBSCertificate, sound, weak))
	signature := must(rsa.SignPKCS1v15(nil, sharedRSAKey(), hash, digest.Sum(nil)))
	der := bytes.Replace(bytes.ReplaceAll(original.certificate.Raw, sound, weak), original.certificate.Signature, signature, 1)
	made := &certified{certificate: must(x509.ParseCertificate(der)), key: original.key}
	made.chain = strings.Replace(original.chain, original.pem(), made.pem(), 1)
	return made
}

// chainCases gives leaves of the name "ann" for 127.0.0.1.
func chainCases(purpose, otherPurpose x509.ExtKeyUsage) []chainCase {
	authority := func(issuer *certified, name string, changes ...change) *certified {
		return certify(issuer, name, append([]change{asAuthority}, changes...)...)
	}
	leaf := func(issuer *certified, changes ...change) *certified {
		return certify(issuer, "ann", append([]change{forLoopback}, changes...)...)
	}
	below := func(what string, good bool, root *certified, changes ...change) chainCase {
		return chainCase{what, good, leaf(root, changes...), root.pem()}
	}
	root, rsaRoot, unlisted := authority(nil, "root"), rsaAuthority(nil, "rsa"), authority(nil, "unlisted")
	through := func(what string, good bool, changes ...change) chainCase {
		return chainCase{what, good, leaf(authority(root, "intermediate", changes...)), root.pem()}
	}
	expired := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }
	named := func(names ...string) change { return func(c *x509.Certificate) { c.DNSNames = names } }
	confined := authority(nil, "confined", func(c *x509.Certificate) {
		c.PermittedDNSDomains, c.ExcludedDNSDomains, c.PermittedDNSDomainsCritical = []string{"example.com"}, []string{"bad.example.com"}, true
	})
	ranged := func(cidr string) change {
		_, network, _ := net.ParseCIDR(cidr)
		return func(c *x509.Certificate) { c.PermittedIPRanges = []*net.IPNet{network} }
	}
	anchor, pinned, selfSigned, namesake := authority(unlisted, "anchor"), leaf(unlisted), leaf(nil), authority(nil, "root")
	selfSigned.chain = selfSigned.pem()
	// What it signs names no key, so only the signature tells the namesakes apart.
	anonymous := &certified{certificate: &x509.Certificate{RawSubject: namesake.certificate.RawSubject}, key: namesake.key}
	short := authority(nil, "short", func(c *x509.Certificate) { c.MaxPathLenZero = true })
	disordered := leaf(authority(authority(root, "upper"), "lower"))
	links := strings.SplitAfter(disordered.chain, "-----END CERTIFICATE-----\n")
	disordered.chain = links[0] + links[2] + unlisted.pem() + links[1]
	renewed := authority(nil, "renewed")
	template := *renewed.certificate
	expired(&template)
	lapsed := pemBlock("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, &template, &template, renewed.key.Public(), renewed.key)))

	return []chainCase{
		below("a plain leaf", true, root, withPurposes(purpose)),
		below("the subject of its authority", true, authority(nil, "ann")),
		{"the subject of an authority that did not sign it", false, leaf(authority(nil, "ann")), authority(nil, "ann").pem()},
		{"an intermediate as the anchor", true, leaf(anchor), anchor.pem()},
		{"the leaf as the anchor", true, pinned, pinned.pem()},
		{"a leaf that signs itself", true, selfSigned, selfSigned.pem()},
		{"an unknown authority", false, leaf(unlisted), root.pem()},
		{"authorities of one subject", true, leaf(anonymous), root.pem() + namesake.pem()},
		{"an authority beside its expired form", true, leaf(renewed), lapsed + renewed.pem()},
		{"intermediates out of order", true, disordered, root.pem()},

		{"MD5", false, weaklySigned(leaf(rsaRoot), crypto.MD5), rsaRoot.pem()},
		{"SHA-1", false, weaklySigned(leaf(rsaRoot), crypto.SHA1), rsaRoot.pem()},
		{"an intermediate with SHA-1", false, leaf(weaklySigned(authority(rsaRoot, "weak"), crypto.SHA1)), rsaRoot.pem()},
		below("a root that signs itself with SHA-1", true, weaklySigned(rsaAuthority(nil, "old"), crypto.SHA1)),
		below("RSA-PSS", true, rsaRoot, func(c *x509.Certificate) { c.SignatureAlgorithm = x509.SHA384WithRSAPSS }),

		below("any purpose", true, root, withPurposes(x509.ExtKeyUsageAny)),
		below("the other purpose", false, root, withPurposes(otherPurpose)),
		below("an unknown purpose", false, root, func(c *x509.Certificate) { c.UnknownExtKeyUsage = []asn1.ObjectIdentifier{{1, 2, 3}} }),
		below("only for enciphering keys", true, root, func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageKeyEncipherment }),
		through("an intermediate for any purpose", true, withPurposes(x509.ExtKeyUsageAny)),
		through("an intermediate for the other purpose", false, withPurposes(otherPurpose)),
		below("a root for the other purpose", false, authority(nil, "narrow", withPurposes(otherPurpose))),

		through("an intermediate without key usages", true, func(c *x509.Certificate) { c.KeyUsage = 0 }),
		through("an intermediate that may not sign", false, func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageDigitalSignature }),
		through("an intermediate that is no authority", false, func(c *x509.Certificate) { c.IsCA = false }),
		below("a root without basic constraints", false, authority(nil, "bare", func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = false, false })),
		below("no intermediate where none is allowed", true, short),
		{"an intermediate where none is allowed", false, leaf(authority(short, "intermediate")), short.pem()},
		below("expired", false, root, expired),
		below("an expired root", false, authority(nil, "expired", expired)),
		below("an unknown critical extension", false, root, func(c *x509.Certificate) {
			c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 2, 3}, Critical: true, Value: asn1.NullBytes}}
		}),

		below("a permitted name", true, confined, named("a.example.com")),
		below("a name that only ends alike", false, confined, named("a.example.com", "anexample.com")),
		below("an excluded name", false, confined, named("a.bad.example.com")),
		through("a permitted address", true, ranged("127.0.0.0/8")),
		through("an address that is not permitted", false, ranged("10.0.0.0/8")),
	}
}

// askGo keeps the expectations true to Go.
func (c chainCase) askGo(t *testing.T, purpose x509.ExtKeyUsage, host string) {
	options := x509.VerifyOptions{Roots: must(cert.NewPoolFromBytes([]byte(c.bundle))), DNSName: host, KeyUsages: []x509.ExtKeyUsage{purpose}}
	options.Intermediates = must(cert.NewPoolFromBytes([]byte(c.leaf.chain)))
	if _, err := c.leaf.certificate.Verify(options); (err == nil) != c.good {
		t.Errorf("%s: Go says %v", c.what, err)
	}
}

func (c *certified) serving() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(c.chain), []byte(privatePEM(c.key))))}}
}

func TestAWebhooksChainIsJudgedAsInGo(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, startServer(t))
	cases, root := chainCases(x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth), certify(nil, "root", asAuthority)
	hosts := map[string]string{"only a common name": "localhost", "a name in capitals": "localhost", "a star within a label": "localhost"}
	naming := func(what string, good bool, names ...string) chainCase {
		return chainCase{what, good, certify(root, "localhost", withPurposes(), func(c *x509.Certificate) { c.DNSNames = names }), root.pem()}
	}
	cases = append(cases, naming("only a common name", false), naming("a name in capitals", true, "other", "LocalHost"),
		naming("a star within a label", false, "local*"), naming("an address as a name", false, "127.0.0.1"),
		chainCase{"a damaged block in the bundle", true, certify(root, "ann", forLoopback), pemBlock("CERTIFICATE", []byte("damaged")) + root.pem()})

	var webhooks []string
	for at, c := range cases {
		host := "127.0.0.1"
		if name, given := hosts[c.what]; given {
			host = name
		}
		if !strings.Contains(c.what, "damaged") {
			c.askGo(t, x509.ExtKeyUsageServerAuth, host)
		}
		server := serveTLS(t, c.leaf.serving(), r)
		webhooks = append(webhooks, hookAt(at, strings.Replace(server.URL, "127.0.0.1", host, 1)+"/hook", c.bundle, ""))
	}
	r.install("Validating", "a", webhooks...)
	for at, c := range cases {
		if got := r.callHook(at); c.good && got != "201" || !c.good && !strings.Contains(got, "failed to verify certificate: x509: ") {
			t.Errorf("%s: %s", c.what, got)
		}
	}
}

func TestAClientsChainIsJudgedAsInGo(t *testing.T) {
	t.Parallel()
	cases, bundle := chainCases(x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth), ""
	for _, c := range cases {
		bundle += c.bundle
	}
	file := savedFile(t, bundle)
	config := launch(t, "--client-ca-file", file, "--requestheader-client-ca-file", file, "--requestheader-allowed-names=ann",
		"--requestheader-username-headers=X-Remote-User").config()
	for _, c := range cases {
		c.askGo(t, x509.ExtKeyUsageClientAuth, "")
		user, proxied := "401", "401"
		if c.good {
			user, proxied = "ann ", "bo "
		}
		expectIdentity(t, c.what, c.leaf.config(config), user)
		expectIdentity(t, c.what+", as a front proxy", c.leaf.config(config, "X-Remote-User", "bo"), proxied)
	}
}
