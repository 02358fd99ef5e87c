// Runs coracle's other commands, and looks at the certificates that they and the server make.

package tests

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// coracleSays runs a command that must end with this code. It gives standard output for 0, and standard error otherwise.
func coracleSays(t *testing.T, code int, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(deadline(t), requiredVariable(t, "CORACLE_BIN"), arguments...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if command.ProcessState.ExitCode() != code || (code != 0 && len(output) > 0) {
		t.Fatalf("coracle %.200q ends with %v, not with %d:\n%s%s", arguments, err, code, output, &complaints)
	}
	if code != 0 {
		return complaints.String()
	}
	return string(output)
}

func savedAs(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// userOn gives the user and groups that the server sees on a new connection, or the error.
func userOn(t *testing.T, config *rest.Config) string {
	config = rest.CopyConfig(config)
	check(t, rest.LoadTLSFiles(config))
	transport := must(rest.HTTPClientFor(config))
	defer transport.CloseIdleConnections()
	reviews := must(kubernetes.NewForConfigAndClient(config, transport)).AuthenticationV1().SelfSubjectReviews()
	review, err := reviews.Create(deadline(t), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s in %q", review.Status.UserInfo.Username, review.Status.UserInfo.Groups)
}

func (p *process) hostAndPort() string { return must(url.Parse(p.config().Host)).Host }

// presented gives the chain that the server shows, whoever signed it.
func (p *process) presented(config *tls.Config) ([]*x509.Certificate, error) {
	config.InsecureSkipVerify = true
	connection, err := tls.Dial("tcp", p.hostAndPort(), config)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates, nil
}

func certificateOf(t *testing.T, config *rest.Config) *x509.Certificate {
	check(t, rest.LoadTLSFiles(config))
	return must(tls.X509KeyPair(config.CertData, config.KeyData)).Leaf
}

func (p *process) certificateCheck() string {
	request := clientNamed(p.config(), "observer").CoreV1().RESTClient().Get().AbsPath("/readyz/certificates")
	body, err := request.DoRaw(deadline(p.t))
	return fmt.Sprint(string(body), err)
}

func (p *process) expectExpiry(name string, certificate *x509.Certificate) {
	p.t.Helper()
	line := fmt.Sprintf("coracle_certificate_expiry_seconds{name=%q} %d\n", name, certificate.NotAfter.Unix())
	awaitState(p.t, line, func() string { return string(p.get("/metrics")) })
}
