package tests

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/certificate/csr"
	"k8s.io/client-go/util/keyutil"
)

// askAsKubelet gets a node's certificate with the kubelet's own library, and gives a configuration that uses it.
func askAsKubelet(t *testing.T, config *rest.Config, node string) *rest.Config {
	client, key := kubernetes.NewForConfigOrDie(config), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	request := must(cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil))
	usages := []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	name, uid, err := csr.RequestCertificate(client, request, "", certificatesv1.KubeAPIServerClientKubeletSignerName, nil, usages, key)
	check(t, err)
	joined := rest.AnonymousClientConfig(config)
	joined.CertData, joined.KeyData = must(csr.WaitForCertificate(deadline(t), client, name, uid)), must(keyutil.MarshalPrivateKeyToPEM(key))
	return joined
}

func TestANodeJoinsWithATokenAndRenewsWithoutIt(t *testing.T) {
	t.Parallel()
	b, ctx := setUpBox(t), t.Context()
	b.run("coracle-controller-manager")
	token := func(code int, arguments ...string) string {
		return coracleSays(t, code, append(append([]string{"token"}, arguments...), "--kubeconfig", b.kubeconfig())...)
	}
	bootstrap := loadConfig(t, savedAs(t, "invitation", token(0, "create", "--description=rack\n1")))
	id, secret, _ := strings.Cut(bootstrap.BearerToken, ".")
	_, err := kubernetes.NewForConfigOrDie(bootstrap).CoreV1().Secrets("kube-system").List(ctx, metav1.ListOptions{})
	expectParts(t, fmt.Sprint(err), "forbidden", "system:bootstrap:"+id)
	joined := askAsKubelet(t, bootstrap, "new")
	client := kubernetes.NewForConfigOrDie(joined)
	must(client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "new"}}, metav1.CreateOptions{}))
	// As kube-proxy does, with the same certificate.
	must(client.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{}))

	public := kubernetes.NewForConfigOrDie(rest.AnonymousClientConfig(bootstrap)).CoreV1().ConfigMaps("kube-public")
	info := func() map[string]string { return must(public.Get(ctx, "cluster-info", metav1.GetOptions{})).Data }
	waitUntil(t, "cluster-info is signed", func() bool { return info()["jws-kubeconfig-"+id] != "" })
	expectParts(t, must(clientcmd.Load([]byte(info()["kubeconfig"]))).Clusters[""].Server, bootstrap.Host)

	token(0, "create", "--ttl=0")
	listed := token(0, "list")
	expectParts(t, listed, id, `rack\n1`, "never")
	if strings.Contains(listed, secret) {
		t.Error("the list shows a secret")
	}
	expectParts(t, token(0, "delete", bootstrap.BearerToken), "deleted "+id+"\n")
	expectParts(t, token(1, "delete", id), "there is no token")
	expectParts(t, token(1, "delete", "../a/b"), "six lower-case letters")
	expectParts(t, userOn(t, bootstrap), "Unauthorized")
	expectParts(t, userOn(t, askAsKubelet(t, joined, "new")), `system:node:new in ["system:nodes"`)
}
