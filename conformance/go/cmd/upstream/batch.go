package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// cleanupTime is how long each of a test's cleanups may take once the test is interrupted.
const cleanupTime = 20 * time.Second

// separator stands before and after each test in Ginkgo's output.
const separator = "------------------------------"

// runBatch gives tests to one process, since starting one costs more CPU than most tests do. Ginkgo has no time limit
// for a single test, so this interrupts the process, and gives back the tests that it had not reached.
func (r runner) runBatch(ctx context.Context, tests []test) (rest []test, err error) {
	arguments := []string{
		"--kubeconfig=" + r.kubeconfig, "--provider=skeleton", "--dump-logs-on-failure=false", "--disable-log-dump",
		"--ginkgo.no-color", "--ginkgo.silence-skips", "--ginkgo.v", "--ginkgo.grace-period=" + cleanupTime.String(),
	}
	var names []string
	for _, t := range tests {
		names = append(names, regexp.QuoteMeta(string(t)))
	}
	arguments = append(arguments, "--ginkgo.focus=^Kubernetes e2e suite (?:"+strings.Join(names, "|")+")$")

	alive, kill := context.WithCancel(ctx)
	defer kill()
	process := exec.CommandContext(alive, r.e2e, append(arguments, r.e2eFlags...)...)
	// Tests start kubectl, which must not outlive them.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	process.Stderr = process.Stdout
	if err := process.Start(); err != nil {
		return nil, err
	}
	interrupt := func() {
		_ = process.Process.Signal(os.Interrupt) // It may have ended meanwhile.
		time.AfterFunc(6*cleanupTime, kill)
	}
	rest, err = r.follow(ctx, output, tests, interrupt)
	kill()
	_ = process.Wait() // Each test's verdict is in the output.
	return rest, err
}

// follow cuts Ginkgo's output into tests, and records each as it ends.
func (r runner) follow(ctx context.Context, output io.Reader, tests []test, interrupt func()) (rest []test, err error) {
	rest = slices.Clone(tests)
	var (
		current  test
		log      strings.Builder
		started  time.Time
		gaveUpOn string
	)
	// At first this bounds the wait for the nodes, with which the suite begins.
	limit := time.AfterFunc(r.limit, interrupt)
	defer limit.Stop()
	lines := bufio.NewReader(output)
	for ended := false; !ended; {
		line, readErr := lines.ReadString('\n')
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		ended = readErr != nil
		if i := slices.IndexFunc(rest, func(t test) bool { return strings.HasPrefix(line, string(t)+" [") }); i >= 0 && current == "" {
			current, started, gaveUpOn = rest[i], time.Now(), ""
			rest = slices.Delete(rest, i, i+1)
			log.Reset()
			limit.Reset(map[bool]time.Duration{false: r.limit, true: 2 * r.limit}[current.slow()])
		}
		log.WriteString(line)
		if current == "" {
			continue
		}
		if r.simulated && gaveUpOn == "" && hopeless.MatchString(line) {
			gaveUpOn = line
			interrupt()
		}
		if ended || strings.TrimSuffix(line, "\n") == separator && closing.MatchString(log.String()) {
			outcome := judgeLog(log.String())
			if gaveUpOn != "" && !outcome.Passed {
				outcome.Failure = oneLine(gaveUpOn)
			}
			outcome.Seconds = int(time.Since(started).Seconds())
			if err := r.results.record(current, outcome, log.String()); err != nil {
				return nil, err
			}
			current = ""
		}
	}
	if len(rest) == len(tests) {
		return nil, fmt.Errorf("e2e.test began none of %d tests, such as %q:\n%s", len(tests), tests[0], &log)
	}
	return rest, nil
}
