package tests

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// startTemporary runs a command that starts a temporary server, from a thread that then ends. It gives the directory
// in which the server has made its own.
func startTemporary(t *testing.T, command *exec.Cmd) string {
	parent := t.TempDir()
	command.Env = append(os.Environ(), "TMPDIR="+parent)
	output, thread := bufio.NewReader(must(command.StdoutPipe())), make(chan int)
	for started := false; !started; {
		go func() {
			// Go ends a thread that stays locked, unless it is the first.
			runtime.LockOSThread()
			if started = syscall.Gettid() != os.Getpid(); started {
				if err := command.Start(); err != nil {
					t.Error(err)
				}
			}
			thread <- syscall.Gettid()
		}()
		task := "/proc/self/task/" + strconv.Itoa(<-thread)
		waitUntil(t, "the thread ends", func() bool { _, err := os.Stat(task); return !started || err != nil })
	}
	kubeconfig, _ := strings.CutPrefix(strings.TrimSpace(must(output.ReadString('\n'))), "export KUBECONFIG=")
	expectParts(t, kubeconfig, parent)
	expectParts(t, userOn(t, loadConfig(t, kubeconfig)), "system:masters")
	return parent
}

func TestATemporaryServerCleansUpWhenItIsSignalled(t *testing.T) {
	t.Parallel()
	commands := map[syscall.Signal]*exec.Cmd{}
	parents := map[syscall.Signal]string{}
	// They run side by side, so each has found a port of its own.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		commands[signal] = exec.CommandContext(deadline(t), requiredVariable(t, "CORACLE_BIN"), "serve", "--temporary")
		parents[signal] = startTemporary(t, commands[signal])
	}
	for signal, command := range commands {
		check(t, command.Process.Signal(signal))
		check(t, command.Wait())
		if left := must(os.ReadDir(parents[signal])); len(left) > 0 {
			t.Errorf("after %v, %v is left", signal, left)
		}
	}
	expectParts(t, coracleSays(t, 2, "serve", "--temporary", "--data-dir", t.TempDir()), "--temporary", "--data-dir")
}

func TestATemporaryServerGoesWithItsParent(t *testing.T) {
	t.Parallel()
	shell := exec.CommandContext(deadline(t), "sh", "-c", `"$0" serve --temporary & wait`, requiredVariable(t, "CORACLE_BIN"))
	parent := startTemporary(t, shell)
	check(t, shell.Process.Kill())
	expectParts(t, shell.Wait().Error(), "killed")
	waitUntil(t, "the directory is gone", func() bool { return len(must(os.ReadDir(parent))) == 0 })
}

func TestTheManualShowsTheFixturesThatAreRun(t *testing.T) {
	manual := string(must(os.ReadFile("../../../docs/embedding.md")))
	for _, file := range []string{"pytest/conftest.py", "node/coracle.js", "junit/src/test/java/Coracle.java"} {
		expectParts(t, manual, "\n"+string(must(os.ReadFile(filepath.Join("../../fixtures", file))))+"```\n")
	}
}
