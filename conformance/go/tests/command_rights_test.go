package tests

import (
	"fmt"
	"strings"
	"testing"

	rbac "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

func TestTheRightToReadRunsNoCommand(t *testing.T) {
	t.Parallel()
	admin := launch(t).config()
	n := startNode(t, admin, "127.0.0.1")
	actAs := func(user string, verbs ...string) {
		name := metav1.ObjectMeta{Name: user}
		rules := []rbac.PolicyRule{{APIGroups: []string{""}, Resources: []string{"*"}, Verbs: verbs}}
		must(n.client.RbacV1().Roles(n.namespace).Create(deadline(t), &rbac.Role{ObjectMeta: name, Rules: rules}, metav1.CreateOptions{}))
		binding := &rbac.RoleBinding{ObjectMeta: name, RoleRef: rbac.RoleRef{Kind: "Role", Name: user}, Subjects: []rbac.Subject{{Kind: "User", Name: user}}}
		must(n.client.RbacV1().RoleBindings(n.namespace).Create(deadline(t), binding, metav1.CreateOptions{}))
		n.config = rest.CopyConfig(admin)
		n.config.Impersonate.UserName = user
	}
	run := func(transport, request string) string {
		return fmt.Sprint(n.stream(deadline(t), transport, request, remotecommand.StreamOptions{Stdin: strings.NewReader(""), Stdout: &strings.Builder{}}))
	}

	actAs("reader", "get", "list", "watch")
	for _, subresource := range []string{"exec", "attach", "portforward"} {
		expectText(t, answerTo(t, n.config, n.path("pods/web/"+subresource)), "403 ", `cannot create resource \"pods/`+subresource)
	}
	for _, transport := range []string{"websocket", "old websocket"} {
		expectParts(t, run(transport, "exec?command=cat"), "cannot create resource")
		expectParts(t, run(transport, "attach?container=app"), "cannot create resource")
	}
	actAs("operator", "get", "create")
	expectParts(t, run("websocket", "exec?command=cat"), "<nil>")
}
