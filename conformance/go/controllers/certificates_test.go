package controllers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

const (
	clientSigner        = certificatesv1.KubeAPIServerClientSignerName
	kubeletClientSigner = certificatesv1.KubeAPIServerClientKubeletSignerName
	servingSigner       = certificatesv1.KubeletServingSignerName
	approval            = `status: {conditions: [{type: Approved, status: "True", reason: ByTheTest}]}`
	issued              = `status: {certificate: "~."}`
	unissued            = `status: {certificate: null}`
)

var nodeSubject = pkix.Name{CommonName: "system:node:joining", Organization: []string{"system:nodes"}}

// requestCertificate gives the reference of a new request, made by a user in that group.
func (s *scene) requestCertificate(name, user, group, signer string, subject pkix.Name, usage string, hosts ...string) string {
	s.t.Helper()
	config := rest.CopyConfig(s.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{group}}
	request := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: s.namespace + "-" + name}}
	request.Spec.Request = must(cert.MakeCSR(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &subject, hosts, nil))
	request.Spec.SignerName, request.Spec.Usages = signer, []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.KeyUsage(usage)}
	if name == "brief" {
		request.Spec.ExpirationSeconds = new(int32(3600))
	}
	// A new binding may take a moment to apply.
	eventually(s.t, func() error {
		_, err := kubernetes.NewForConfigOrDie(config).CertificatesV1().CertificateSigningRequests().Create(s.ctx, request, metav1.CreateOptions{})
		return err
	})
	reference := "CertificateSigningRequest/" + request.Name
	s.include(reference)
	return reference
}

func (s *scene) expectCertificate(reference string, subject pkix.Name, usage x509.ExtKeyUsage, life time.Duration, hosts ...string) {
	s.t.Helper()
	got := must(cert.ParseCertsPEM(typed[certificatesv1.CertificateSigningRequest](s.await(reference, issued)).Status.Certificate))[0]
	_, err := got.Verify(x509.VerifyOptions{Roots: must(cert.NewPool(s.path("data", "pki", "ca.crt"))), KeyUsages: []x509.ExtKeyUsage{usage}})
	check(s.t, err)
	if got.Subject.String() != subject.String() || got.IsCA || got.KeyUsage != x509.KeyUsageDigitalSignature || len(got.ExtKeyUsage) != 1 || !slices.Equal(got.DNSNames, hosts) {
		s.t.Errorf("%s is for %s at %q, with the usages %v and %v, as an authority: %t", reference, got.Subject, got.DNSNames, got.KeyUsage, got.ExtKeyUsage, got.IsCA)
	}
	if left := time.Until(got.NotAfter); (left - life).Abs() > 10*time.Minute {
		s.t.Errorf("%s lasts %s, not %s", reference, left, life)
	}
}

func TestApprovedRequestsAreSigned(t *testing.T) {
	scenario(t, func(s *scene) {
		jane := pkix.Name{CommonName: "jane", Organization: []string{"developers"}}
		request := func(name, signer string, subject pkix.Name, usage string, hosts ...string) string {
			return s.requestCertificate(name, "admin", "system:masters", signer, subject, usage, hosts...)
		}
		pending, foreign := request("pending", clientSigner, jane, "client auth"), request("foreign", "example.com/other", jane, "client auth")
		client, brief := request("client", clientSigner, jane, "client auth"), request("brief", clientSigner, jane, "client auth")
		serving := request("serving", servingSigner, nodeSubject, "server auth", "joining.example.com")
		misused, impostor := request("misused", clientSigner, jane, "server auth"), request("impostor", servingSigner, jane, "server auth", "jane.example.com")
		for _, reference := range []string{foreign, client, brief, serving, misused, impostor} {
			s.patch(reference, approval, "approval")
		}
		s.expectCertificate(client, jane, x509.ExtKeyUsageClientAuth, 48*time.Hour)
		s.expectCertificate(brief, jane, x509.ExtKeyUsageClientAuth, time.Hour)
		s.expectCertificate(serving, nodeSubject, x509.ExtKeyUsageServerAuth, 48*time.Hour, "joining.example.com")
		s.await(misused, unissued, condition("Failed", "True", "SignerValidationFailure"))
		s.await(impostor, unissued, condition("Failed", "True", "SignerValidationFailure"))
		s.await(pending, unissued, `status: {conditions: []}`)
		s.await(foreign, unissued)
	})
}

func TestKubeletRequestsAreApprovedByTheirRights(t *testing.T) {
	scenario(t, func(s *scene) {
		for _, grant := range []struct{ group, role string }{
			{"joiners", "node-bootstrapper"}, {"renewers", "node-bootstrapper"}, {"strangers", "node-bootstrapper"},
			{"joiners", "certificates.k8s.io:certificatesigningrequests:nodeclient"}, {"renewers", "certificates.k8s.io:certificatesigningrequests:selfnodeclient"},
		} {
			s.create("ClusterRoleBinding/"+grant.group+":"+grant.role, fmt.Sprintf(`subjects: [{kind: Group, name: %s}], roleRef: {kind: ClusterRole, name: "system:%s"}`, grant.group, grant.role))
		}
		refused := []string{
			s.requestCertificate("stranger", "stranger", "strangers", kubeletClientSigner, nodeSubject, "client auth"),
			s.requestCertificate("other", "other-node", "renewers", kubeletClientSigner, nodeSubject, "client auth"),
			s.requestCertificate("serving", "joiner", "joiners", servingSigner, nodeSubject, "server auth", "joining.example.com"),
			s.requestCertificate("hosts", "joiner", "joiners", kubeletClientSigner, nodeSubject, "client auth", "joining.example.com"),
		}
		for _, reference := range []string{
			s.requestCertificate("join", "joiner", "joiners", kubeletClientSigner, nodeSubject, "client auth"),
			s.requestCertificate("renewal", nodeSubject.CommonName, "renewers", kubeletClientSigner, nodeSubject, "client auth"),
		} {
			s.await(reference, condition("Approved", "True", "AutoApproved"))
			s.expectCertificate(reference, nodeSubject, x509.ExtKeyUsageClientAuth, 48*time.Hour)
		}
		for _, reference := range refused {
			s.await(reference, `status: {conditions: []}`)
		}
	})
}

func TestAuthorityIsPublishedAsATrustBundle(t *testing.T) {
	scenario(t, func(s *scene) {
		bundle := fmt.Sprintf(`metadata: {name: "~^kubernetes.io:kube-apiserver-serving:[0-9a-f]{24}$"},
			spec: {signerName: kubernetes.io/kube-apiserver-serving, trustBundle: %q}`, must(os.ReadFile(s.path("data", "pki", "ca.crt"))))
		s.delete(referenceTo(s.awaitAll("ClusterTrustBundle", "", bundle)[0]))
		s.awaitAll("ClusterTrustBundle", "", bundle)
	})
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
