// Child processes, and what Linux counts for a process.

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

type child struct {
	command *exec.Cmd
	ending  syscall.Signal
	log     string
	ended   chan struct{}
}

// spawn starts a program that the signal ends. It gets the signal too if the benchmark dies.
func spawn(command *exec.Cmd, ending syscall.Signal, log string) (*child, error) {
	file, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	command.Stdout, command.Stderr = file, file
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: ending}
	if err := command.Start(); err != nil {
		return nil, err
	}
	c := &child{command, ending, log, make(chan struct{})}
	go func() {
		// The outcome stays in ProcessState.
		_ = command.Wait()
		close(c.ended)
	}()
	return c, nil
}

func (c *child) pid() int { return c.command.Process.Pid }

func (c *child) stop() {
	// This fails only for a process that has ended.
	_ = c.command.Process.Signal(c.ending)
	<-c.ended
}

func (c *child) checkRunning() error {
	select {
	case <-c.ended:
		return fmt.Errorf("%s ended with %s: %s", c.command.Path, c.command.ProcessState, tail(c.log))
	default:
		return nil
	}
}

func tail(log string) []byte {
	// A log only adds to an error that is reported anyway.
	text, _ := os.ReadFile(log)
	return bytes.TrimSpace(text[max(0, len(text)-1000):])
}

// processes are counted as one.
type processes []int

// cpu reads the processes' CPU clocks, which count nanoseconds and include the threads that have ended.
func (p processes) cpu() (sum time.Duration, err error) {
	for _, pid := range p {
		// The clock that clock_getcpuclockid(3) names.
		const schedulerClock = 2
		var now unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
			return 0, fmt.Errorf("cannot read the CPU clock of process %d: %w", pid, err)
		}
		sum += time.Duration(now.Nano())
	}
	return sum, nil
}

// memory gives VmRSS or VmHWM in MiB.
func (p processes) memory(name string) (float64, error) {
	size, err := p.count("status", name)
	return size * kib / mib, err
}

// written gives the bytes of the pages that the processes have made dirty.
func (p processes) written() (float64, error) { return p.count("io", "write_bytes") }

func (p processes) count(file, name string) (sum float64, err error) {
	for _, pid := range p {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		if err != nil {
			return 0, err
		}
		var number float64
		_, rest, _ := strings.Cut(string(text), "\n"+name+":")
		if _, err := fmt.Sscan(rest, &number); err != nil {
			return 0, fmt.Errorf("process %d reports no %s", pid, name)
		}
		sum += number
	}
	return sum, nil
}

// resetPeak makes VmHWM start again from VmRSS.
func (p processes) resetPeak() error {
	for _, pid := range p {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0); err != nil {
			return err
		}
	}
	return nil
}

func (p processes) String() string {
	var names []string
	for _, pid := range p {
		names = append(names, strconv.Itoa(pid))
	}
	return strings.Join(names, ",")
}
