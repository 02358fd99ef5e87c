// What the program says about itself, and "-" in place of a file.

package tests

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// piped runs a command on this input in an empty directory, which must stay so. It gives standard output and error.
func piped(t *testing.T, code int, input []byte, arguments ...string) ([]byte, string) {
	t.Helper()
	command := exec.CommandContext(deadline(t), requiredVariable(t, "CORACLE_BIN"), arguments...)
	var complaints strings.Builder
	command.Dir, command.Stdin, command.Stderr = t.TempDir(), bytes.NewReader(input), &complaints
	output, err := command.Output()
	if left := must(os.ReadDir(command.Dir)); command.ProcessState.ExitCode() != code || len(left) > 0 {
		t.Fatalf("coracle %q ends with %v, not with %d, and leaves %v:\n%s", arguments, err, code, left, &complaints)
	}
	return output, complaints.String()
}

func TestADashStandsForStandardInputAndOutput(t *testing.T) {
	t.Parallel()
	server := launch(t)
	kubeconfig := must(os.ReadFile(server.kubeconfig()))
	piped(t, 0, kubeconfig, "status", "--kubeconfig", "-")
	invitation, _ := piped(t, 0, kubeconfig, "token", "create", "--kubeconfig", "-")
	piped(t, 0, invitation, "setup", "--root", t.TempDir(), "--node-name=two", "--join", "-")

	running, said := piped(t, 0, nil, "snapshot", "save", "-", "--data-dir", server.directory)
	expectParts(t, said, "Saved")
	server.stop()
	stopped, _ := piped(t, 0, nil, "snapshot", "save", "-", "--data-dir", server.directory)
	expectParts(t, coracleSays(t, 0, "snapshot", "inspect", savedAs(t, "stopped", string(stopped))), "pki/ca.key", "1  secrets\n", "is intact")

	var contents struct{ Resources map[string]int }
	report, _ := piped(t, 0, running, "snapshot", "inspect", "-", "-o", "json")
	check(t, json.Unmarshal(report, &contents))
	if contents.Resources["namespaces"] != 4 {
		t.Errorf("the snapshot holds %s", report)
	}
	_, said = piped(t, 1, running[:len(running)-9], "snapshot", "inspect", "-")
	expectParts(t, said, "damaged or incomplete")

	server.directory = filepath.Join(t.TempDir(), "restored")
	piped(t, 0, running, "snapshot", "restore", "-", "--data-dir", server.directory)
	server.start("0", nil)
	expectParts(t, string(server.get("/api/v1/namespaces/kube-system/secrets")), "bootstrap-token-")
}

func TestTheProgramDescribesItself(t *testing.T) {
	t.Parallel()
	expectParts(t, coracleSays(t, 0, "version"), coracleSays(t, 0, "--version"), "Kubernetes v1.")
	expectParts(t, coracleSays(t, 0, "version", "-o", "json"), `"gitVersion": "v1.`)

	const complete = `source "$0"; COMP_WORDS=(coracle serve --manif); COMP_CWORD=2; _coracle coracle --manif serve; echo "${COMPREPLY[@]}"`
	script := savedAs(t, "completions", coracleSays(t, 0, "completions", "bash"))
	expectParts(t, string(must(exec.Command("bash", "-c", complete, script).Output())), "--manifests-dir")
	for _, shell := range []string{"zsh", "fish"} {
		expectParts(t, coracleSays(t, 0, "completions", shell), "manifests-dir")
	}

	pages := filepath.Join(t.TempDir(), "man1")
	coracleSays(t, 0, "man", "--dir", pages)
	expectParts(t, coracleSays(t, 0, "man"), ".TH coracle 1", `coracle\-snapshot(1)`)
	expectParts(t, string(must(os.ReadFile(filepath.Join(pages, "coracle-snapshot-save.1")))), coracleSays(t, 0, "man", "snapshot", "save"), `\-\-data\-dir`)
	expectParts(t, coracleSays(t, 1, "man", "absent"), "is no command")
}
