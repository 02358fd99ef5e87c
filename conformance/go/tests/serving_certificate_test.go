package tests

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/keyutil"
)

type issuedPair struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// issuePair makes an authority if there are no addresses, and signs with the new key if there is no issuer.
func issuePair(name string, useRSA bool, issuer *issuedPair, addresses ...string) *issuedPair {
	pair := &issuedPair{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	if useRSA {
		pair.key = must(rsa.GenerateKey(rand.Reader, 2048))
	}
	pair.certificate = &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		BasicConstraintsValid: true, IsCA: len(addresses) == 0, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	for _, address := range addresses {
		pair.certificate.IPAddresses = append(pair.certificate.IPAddresses, net.ParseIP(address))
	}
	if issuer == nil {
		issuer = pair
	}
	der := must(x509.CreateCertificate(rand.Reader, pair.certificate, issuer.certificate, pair.key.Public(), issuer.key))
	pair.certificate = must(x509.ParseCertificate(der))
	return pair
}

// save writes PATH.crt and PATH.key as kubeadm does, and gives the flags that name them.
func (p *issuedPair) save(t *testing.T, path string, issuers ...*issuedPair) []string {
	var chain []byte
	for _, link := range append([]*issuedPair{p}, issuers...) {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: link.certificate.Raw})...)
	}
	check(t, keyutil.WriteKey(path+".key", must(keyutil.MarshalPrivateKeyToPEM(p.key))))
	check(t, os.WriteFile(path+".crt", chain, 0o600))
	return []string{"--tls-cert-file", path + ".crt", "--tls-private-key-file", path + ".key"}
}

// seenByAPod gives the name of the certificate that kube-root-ca.crt verifies for the Service's address, or the error.
func seenByAPod(server *process) string {
	maps := kubernetes.NewForConfigOrDie(server.config()).CoreV1().ConfigMaps("default")
	published, err := maps.Get(deadline(server.t), "kube-root-ca.crt", metav1.GetOptions{})
	if err != nil {
		return err.Error()
	}
	options := x509.VerifyOptions{DNSName: "10.96.0.1", Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM([]byte(published.Data["ca.crt"]))
	chain := must(server.presented(&tls.Config{}))
	for _, issuer := range chain[1:] {
		options.Intermediates.AddCert(issuer)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return err.Error()
	}
	return "verified " + chain[0].Subject.CommonName
}

func TestAGivenCertificateIsServedTrustedAndReloaded(t *testing.T) {
	t.Parallel()
	root, path := issuePair("root", false, nil), filepath.Join(t.TempDir(), "serving")
	middle := issuePair("middle", false, root)
	first := issuePair("first", true, middle, "127.0.0.1", "10.96.0.1")
	server := launch(t, append(first.save(t, path, middle, root), "--component-credentials=kube-scheduler")...)
	scheduler := loadConfig(t, server.componentKubeconfig("kube-scheduler"))
	expectParts(t, seenByAPod(server), "verified first")
	server.expectExpiry("serving", first.certificate)
	if name := server.config().ServerName; name != "" {
		t.Errorf("the administrator asks for %q, though the certificate names its address", name)
	}

	// Half of a replacement.
	second := issuePair("second", false, issuePair("unseen", false, nil), "10.96.0.1")
	check(t, keyutil.WriteKey(path+".key", must(keyutil.MarshalPrivateKeyToPEM(second.key))))
	awaitState(t, "is not the key of the first certificate", server.certificateCheck)
	expectParts(t, seenByAPod(server), "verified first")

	// Another kind of key, another authority, no chain, and not the administrator's address.
	second.save(t, path)
	awaitState(t, "verified second", func() string { return seenByAPod(server) })
	awaitState(t, "ok<nil>", server.certificateCheck)
	expectParts(t, userOn(t, scheduler), "system:kube-scheduler in")
	issued := coracleSays(t, 0, "kubeconfig", "--data-dir", server.directory, "--user=ann")
	expectParts(t, userOn(t, loadConfig(t, savedAs(t, "kubeconfig", issued))), "ann in")
}

func TestAKubeadmAuthorityServesAsTheServersOwn(t *testing.T) {
	t.Parallel()
	server := &process{t: t, directory: t.TempDir()}
	authority := issuePair("kubernetes", true, nil)
	authority.save(t, filepath.Join(server.directory, "pki", "ca"))
	server.start("0", []string{"--tls-san=Edge.Example.com,192.0.2.9", "--tls-san", "*.edge.test"})
	check(t, certificateOf(t, server.config()).CheckSignatureFrom(authority.certificate))
	expectParts(t, seenByAPod(server), "verified coracle")
	server.expectExpiry("authority", authority.certificate)
	serving := must(server.presented(&tls.Config{}))[0]
	for _, name := range []string{"edge.example.com", "192.0.2.9", "a.edge.test", "kubernetes.default.svc"} {
		check(t, serving.VerifyHostname(name))
	}
}

func TestTheClientAuthorityIsPublishedIfItSignedTheGivenCertificate(t *testing.T) {
	t.Parallel()
	authority, directory := issuePair("kubernetes", false, nil), t.TempDir()
	authority.save(t, filepath.Join(directory, "ca"))
	flags := issuePair("first", false, authority, "10.96.0.1").save(t, filepath.Join(directory, "apiserver"))
	server := launch(t, append(flags, "--client-ca-file", filepath.Join(directory, "ca.crt"))...)
	expectParts(t, seenByAPod(server), "verified first")
	expectParts(t, string(server.config().CAData), string(must(os.ReadFile(filepath.Join(directory, "ca.crt")))))
}

func TestVersionsAndCipherSuitesCanBeNarrowed(t *testing.T) {
	t.Parallel()
	allowed, other := tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
	server := launch(t)
	expect := func(want string) {
		t.Helper()
		_, first := server.presented(&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{allowed}})
		_, second := server.presented(&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{other}})
		_, newest := server.presented(&tls.Config{MinVersion: tls.VersionTLS13})
		expectParts(t, fmt.Sprint(first == nil, second == nil, newest == nil), want)
	}
	expect("true true true")
	server.restart("--tls-cipher-suites", tls.CipherSuiteName(allowed)+",TLS_AES_128_GCM_SHA256")
	expect("true false true")
	server.restart("--tls-min-version=VersionTLS13")
	expect("false false true")

	server.restart("--tls-curve-preferences=24,4588")
	_, listed := server.presented(&tls.Config{CurvePreferences: []tls.CurveID{tls.CurveP384}})
	_, unlisted := server.presented(&tls.Config{CurvePreferences: []tls.CurveID{tls.X25519}})
	expectParts(t, fmt.Sprint(listed == nil, unlisted == nil), "true false")
}

func forHosts(names ...string) func(*x509.Certificate) {
	return func(template *x509.Certificate) { template.DNSNames, template.ExtKeyUsage = names, nil }
}

func TestACertificateIsChosenByTheNameThatAClientAsksFor(t *testing.T) {
	t.Parallel()
	var flags []string
	files := func(made *certified, names string) (string, string) {
		certificate, key := savedFile(t, made.pem()), savedFile(t, privatePEM(made.key))
		flags = append(flags, "--tls-sni-cert-key", certificate+","+key+names)
		return certificate, key
	}
	certificate, key := files(certify(nil, "first", forHosts("a.test", "b.test", "*.test")), "")
	files(certify(nil, "second", forHosts("a.test", "c.test")), "")
	files(certify(nil, "listed", forHosts("d.test")), ":b.test, *.listed.test,127.0.0.1")
	server := launch(t, flags...)
	shown := func(name string) string {
		return must(server.presented(&tls.Config{ServerName: name}))[0].Subject.CommonName
	}
	for name, want := range map[string]string{
		"a.test": "first", "A.Test": "first", "b.test": "listed", "c.test": "second", "d.test": "first", "second": "second",
		"a.listed.test": "listed", "a.b.listed.test": "coracle", "127.0.0.1": "listed", "localhost": "coracle",
	} {
		if got := shown(name); got != want {
			t.Errorf("%s gets the certificate %s, not %s", name, got, want)
		}
	}
	expectParts(t, userOn(t, server.config()), "coracle-admin")

	renewed := certify(nil, "renewed", forHosts("a.test"))
	check(t, os.WriteFile(certificate, []byte(renewed.pem()), 0o600))
	check(t, os.WriteFile(key, []byte(privatePEM(renewed.key)), 0o600))
	awaitState(t, "renewed", func() string { return shown("a.test") })
	server.expectExpiry("sni-1", renewed.certificate)
}

func TestBadTLSFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	one, two := filepath.Join(directory, "one"), filepath.Join(directory, "two")
	issuePair("one", false, nil).save(t, one)
	issuePair("two", false, nil).save(t, two)
	for want, flags := range map[string][]string{
		"is not the key":       {"--tls-cert-file", one + ".crt", "--tls-private-key-file", two + ".key"},
		"no PEM certificate":   {"--tls-cert-file", one + ".key", "--tls-private-key-file", one + ".key"},
		"no unencrypted PEM":   {"--tls-cert-file", one + ".crt", "--tls-private-key-file", one + ".crt"},
		"No such file":         {"--tls-cert-file", one, "--tls-private-key-file", one + ".key"},
		"--tls-sni-cert-key":   {"--tls-sni-cert-key", one + ".crt," + two + ".key"},
		"1 is not a curve":     {"--tls-curve-preferences=1"},
		"neither a DNS name":   {"--tls-san=a b"},
		"unknown tls version":  {"--tls-min-version=1.3"},
		"not a cipher suite":   {"--tls-cipher-suites=ALL"},
		"kubelet is listed tw": {"--component-credentials=kubelet:a,kubelet:b"},
	} {
		expectParts(t, coracleSays(t, 1, append([]string{"serve", "--secure-port=0", "--data-dir", t.TempDir()}, flags...)...), want)
	}
}
