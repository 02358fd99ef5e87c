// Package launch starts the servers, and the other programs, of the tests and the benchmark.
package launch

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Serve gives the command that runs coracle on a data directory.
func Serve(binary, directory, port string, flags ...string) *exec.Cmd {
	return exec.Command(binary, append([]string{"serve", "--data-dir", directory, "--secure-port", port}, flags...)...)
}

// Process is a program that has been started.
type Process struct {
	Command *exec.Cmd
	Log     string
	ending  syscall.Signal
	ended   chan struct{}
}

// Start runs a program that the signal ends. Its output is added to the log, unless the command sends it elsewhere.
func Start(command *exec.Cmd, ending syscall.Signal, log string) (*Process, error) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	command.Stderr = file
	if command.Stdout == nil {
		command.Stdout = file
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{command, log, ending, make(chan struct{})}
	go func() {
		// The outcome stays in ProcessState.
		_ = command.Wait()
		close(p.ended)
	}()
	return p, nil
}

func (p *Process) Pid() int { return p.Command.Process.Pid }

// Stop sends the signal, and says how the process has ended.
func (p *Process) Stop() *os.ProcessState {
	// This fails only for a process that has ended.
	_ = p.Command.Process.Signal(p.ending)
	<-p.ended
	return p.Command.ProcessState
}

func (p *Process) CheckRunning() error {
	select {
	case <-p.ended:
		return fmt.Errorf("%s ended with %s: %s", p.Command.Path, p.Command.ProcessState, Tail(p.Log))
	default:
		return nil
	}
}

// Tail gives the end of a log.
func Tail(log string) []byte {
	// A log only adds to an error that is reported anyway.
	text, _ := os.ReadFile(log)
	return bytes.TrimSpace(text[max(0, len(text)-4000):])
}
