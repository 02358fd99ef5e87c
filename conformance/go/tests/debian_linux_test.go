// Runs the package's maintainer scripts in a mount namespace, where systemctl is a script that notes its arguments.

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// maintainerScript gives what the script printed and which systemctl commands it ran. Each of those fails.
func maintainerScript(t *testing.T, policy string, arguments ...string) string {
	t.Helper()
	const prepare = `
		mount -t tmpfs none /run && mkdir -p /run/systemd/system && mount -t tmpfs none /usr/sbin &&
		printf '#!/bin/sh\necho ran systemctl "$*"; exit 1\n' >/usr/sbin/systemctl &&
		printf '#!/bin/sh\n' >/usr/sbin/systemd-sysusers &&
		printf '#!/bin/sh\nexit %s\n' "$0" >/usr/sbin/policy-rc.d &&
		chmod +x /usr/sbin/* && PATH=/usr/sbin:$PATH exec sh "$@"`
	arguments[0] = filepath.Join("../../../deploy/debian", arguments[0])
	words := append([]string{"--map-root-user", "--mount", "sh", "-c", prepare, policy}, arguments...)
	output, err := exec.CommandContext(deadline(t), "unshare", words...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s would leave dpkg half done: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func TestThePackageObeysThePolicyAndOutlivesAFailingService(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/etc/debian_version"); err != nil {
		t.Skip("the scripts need Debian's deb-systemd-invoke")
	}
	const allowed, forbidden = "0", "101"
	expectParts(t, maintainerScript(t, allowed, "postinst", "configure", "0.1.0"), "ran systemctl try-restart coracle.service", "did not start")
	expectParts(t, maintainerScript(t, allowed, "prerm", "remove"), "ran systemctl stop coracle-proxy.service")
	expectParts(t, maintainerScript(t, allowed, "postrm", "remove"), "ran systemctl daemon-reload")
	output := maintainerScript(t, forbidden, "postinst", "configure", "0.1.0") + maintainerScript(t, forbidden, "prerm", "remove")
	if strings.Contains(output, "systemctl try-restart") || strings.Contains(output, "systemctl stop") {
		t.Errorf("policy-rc.d forbids this:\n%s", output)
	}
}

func TestThePackageInstallsAndGoesWithoutSystemd(t *testing.T) {
	t.Parallel()
	for script, action := range map[string]string{"postinst": "configure", "prerm": "remove", "postrm": "remove"} {
		command := exec.CommandContext(deadline(t), "/bin/sh", filepath.Join("../../../deploy/debian", script), action)
		command.Env = []string{"PATH=" + t.TempDir(), "DPKG_ROOT=" + t.TempDir()}
		if output, err := command.CombinedOutput(); err != nil || len(output) > 0 {
			t.Errorf("%s %s: %v\n%s", script, action, err, output)
		}
	}
}
