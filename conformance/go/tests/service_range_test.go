package tests

import (
	"crypto/tls"
	"fmt"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func TestTheCertificateNamesTheServiceWhateverTheRange(t *testing.T) {
	t.Parallel()
	server := launch(t)
	names := func(address string) string {
		return fmt.Sprint(must(server.presented(&tls.Config{}))[0].VerifyHostname(address))
	}
	server.restart("--service-cluster-ip-range=10.7.0.0/24")
	expectParts(t, names("10.96.0.1"), "<nil>")

	// The new address is outside the old range, so the Service cannot come back until that has gone too.
	client := kubernetes.NewForConfigOrDie(server.config())
	serviceCheck := func() string {
		body, err := client.CoreV1().RESTClient().Get().AbsPath("/readyz/kubernetes-service").DoRaw(deadline(t))
		return fmt.Sprint(string(body), err)
	}
	check(t, client.CoreV1().Services("default").Delete(deadline(t), "kubernetes", metav1.DeleteOptions{}))
	awaitState(t, "10.7.0.1", serviceCheck)
	expectParts(t, serviceCheck(), "internal server error")
	check(t, client.NetworkingV1().ServiceCIDRs().Delete(deadline(t), "kubernetes", metav1.DeleteOptions{}))
	awaitState(t, "ok<nil>", serviceCheck)
	server.restart()
	expectParts(t, names("10.7.0.1"), "<nil>")
}

func TestAGivenCertificateThatPodsRefuseIsAProblem(t *testing.T) {
	t.Parallel()
	flags := issuePair("given", false, nil, "127.0.0.1", "10.96.0.1").save(t, filepath.Join(t.TempDir(), "serving"))
	server := launch(t, append(flags, "--advertise-address=192.0.2.7", "--service-cluster-ip-range=10.7.0.0/24")...)
	expectParts(t, server.certificateCheck(), "does not name 10.7.0.1")
}
