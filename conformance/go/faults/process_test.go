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
)

type process struct {
	t         *testing.T
	arguments []string
	log       *os.File
	command   *exec.Cmd
	ended     chan struct{}
}

func newProcess(t *testing.T, arguments ...string) *process {
	p := &process{t: t, arguments: arguments, log: must(os.Create(filepath.Join(t.TempDir(), "log")))}
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			log := must(os.ReadFile(p.log.Name()))
			t.Logf("seed %d; the log of %s ends with:\n%s", seed, arguments[0], log[max(0, len(log)-2000):])
		}
		check(t, p.log.Close())
	})
	return p
}

func (p *process) start() {
	command, ended := exec.Command(p.arguments[0], p.arguments[1:]...), make(chan struct{})
	command.Stderr = p.log
	// A panic or a timeout of the test skips its clean-up.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(p.t, command.Start())
	p.command, p.ended = command, ended
	go func() {
		defer close(ended)
		err := command.Wait()
		if command.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			p.t.Errorf("%s ended by itself: %v", p.arguments[0], err)
		}
	}()
}

func (p *process) kill() {
	if p.command != nil {
		// This fails only for a process that has ended.
		_ = p.command.Process.Kill()
		<-p.ended
	}
}

// memory reads a size in bytes from /proc, such as VmRSS. It gives 0 for a process that has ended.
func (p *process) memory(field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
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
