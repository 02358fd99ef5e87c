// Child processes that can be killed and started again at the same address.

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	launcher "coracle.dev/conformance/launch"
)

type process struct {
	t         *testing.T
	arguments []string
	log       string
	running   *launcher.Process
}

func newProcess(t *testing.T, arguments ...string) *process {
	p := &process{t: t, arguments: arguments, log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("seed %d; the log of %s ends with:\n%s", seed, arguments[0], launcher.Tail(p.log))
		}
	})
	return p
}

func (p *process) start() {
	running, err := launcher.StartTied(exec.Command(p.arguments[0], p.arguments[1:]...), syscall.SIGKILL, p.log)
	check(p.t, err)
	p.running = running
}

func (p *process) kill() {
	if p.running == nil {
		return
	}
	if state := p.running.Stop(); state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		p.t.Errorf("%s ended by itself: %v", p.arguments[0], state)
	}
}

// memory reads a size in bytes from /proc, such as VmRSS. It gives 0 for a process that has ended.
func (p *process) memory(field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.running.Pid()))
	match := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	return must(strconv.Atoi(string(match[1]))) * kib
}

// reservePort holds a free loopback port for the whole test, so that no stranger gets it while its server is down.
// The socket never listens, which lets a server with SO_REUSEADDR bind the port too.
func reservePort(t *testing.T) string {
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	t.Cleanup(func() { check(t, syscall.Close(socket)) })
	check(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	check(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	return strconv.Itoa(must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port)
}
