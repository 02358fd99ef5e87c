package tests

import (
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestStatusNamesAFailingGroupWithItsReason(t *testing.T) {
	server := launch(t)
	server.status(0)
	registerAPI(t, server.config(), "absent.example.com", "absent", 443, 100, nil)
	awaitState(t, "ServiceNotFound", func() string {
		service := must(apiServices(server.config()).Get(deadline(t), "v1.absent.example.com", metav1.GetOptions{}))
		for _, condition := range service.Status.Conditions {
			return condition.Reason
		}
		return ""
	})
	expectParts(t, server.status(1), "absent.example.com/v1", "ServiceNotFound", "live, ready")
	expectParts(t, server.status(1, "-o", "json"), `"failingGroups"`, `"ServiceNotFound"`)
}

func TestStatusTakesTokensAndCredentialsInFiles(t *testing.T) {
	directory := t.TempDir()
	write := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(directory, name), content, 0o600))
		return name
	}
	write("tokens.csv", []byte("good,ann,1,system:masters\nweak,bo,2\n"))
	server := launch(t, "--token-auth-file", filepath.Join(directory, "tokens.csv"))
	admin := server.config()

	for _, each := range []struct {
		user clientcmdapi.AuthInfo
		code int
	}{
		{clientcmdapi.AuthInfo{Token: "good"}, 0},
		{clientcmdapi.AuthInfo{ClientCertificate: write("user.crt", admin.CertData), ClientKey: write("user.key", admin.KeyData)}, 0},
		{clientcmdapi.AuthInfo{Token: "weak"}, 2},
	} {
		config := must(clientcmd.LoadFromFile(server.kubeconfig()))
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &each.user
		path := filepath.Join(directory, "kubeconfig")
		check(t, clientcmd.WriteToFile(*config, path))
		server.status(each.code, "--kubeconfig", path)
	}
}
