package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

func TestAnIssuedKubeconfigNamesItsUserWhateverTheName(t *testing.T) {
	t.Parallel()
	server := launch(t)
	for _, name := range []string{"ann", "yes", `a: "b" #c\n, {d}`, "Zoë \u2028\U0001F600", strings.Repeat("n", 1024)} {
		text := coracleSays(t, 0, "kubeconfig", "--data-dir", server.directory, "--user", name, "--group", name, "--group=system:masters")
		path := savedAs(t, "kubeconfig", text)
		if must(clientcmd.LoadFromFile(path)).AuthInfos[name] == nil {
			t.Errorf("%q is not the user of the kubeconfig", name)
		}
		expectParts(t, userOn(t, loadConfig(t, path)), fmt.Sprintf("%s in [%q %q", name, name, "system:masters"))
	}
}

func TestAnIssuedKubeconfigNeedsNoServerAndExpires(t *testing.T) {
	t.Parallel()
	server := launch(t)
	server.stop()
	issue := func(flags ...string) string {
		arguments := []string{"kubeconfig", "--data-dir", server.directory, "--user=ann", "--group=system:masters"}
		return savedAs(t, "kubeconfig", coracleSays(t, 0, append(arguments, flags...)...))
	}
	before := time.Now().Truncate(time.Second)
	long, short := loadConfig(t, issue("--ttl=2h")), loadConfig(t, issue("--ttl=1s"))
	if issued := certificateOf(t, long).NotAfter.Add(-2 * time.Hour); issued.Before(before) || issued.After(time.Now()) {
		t.Errorf("two hours count from %v", issued)
	}
	expectParts(t, loadConfig(t, issue("--server=https://[2001:db8::1]:7")).Host, "https://[2001:db8::1]:7")
	server.restart()
	expectParts(t, userOn(t, long), "ann in")
	awaitState(t, "Unauthorized", func() string { return userOn(t, short) })
}

func TestNoKubeconfigIsIssuedFromBadInput(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	for flag, want := range map[string]string{
		"--ttl=1h":                             "has no pki/ca.crt",
		"--group=":                             "must not be empty",
		"--group=a\x1b[2J":                     `"a\u{1b}[2J" has a control character`,
		"--group=" + strings.Repeat("g", 1025): "1024 bytes at most",
		"--server=http://a":                    "must be a URL",
		"--server=https://a:99999":             "must be a URL",
		"--server=https://a\nusers: []":        "must be a URL",
	} {
		expectParts(t, coracleSays(t, 1, "kubeconfig", "--data-dir", empty, "--user=ann", flag), want)
	}
	if made := must(os.ReadDir(empty)); len(made) > 0 {
		t.Errorf("%v was made", made)
	}
}
