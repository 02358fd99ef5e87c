// What Linux counts for a process.

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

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
