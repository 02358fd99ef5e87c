// A server under measurement: starting it, killing it, and knowing its processes.

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"coracle.dev/conformance/launch"
)

type server struct {
	name, scratch, adminFile string
	port                     int
	// It is nil for a server that someone else runs.
	child *launch.Process
	pids  processes
	admin *client
	// Flags that this trial gives to whichever server it has.
	ownFlags []string
	// Whether it is a whole control plane, with controllers and a scheduler.
	isWhole bool
	// Stock kube-controller-manager and kube-scheduler, if they run.
	components []*launch.Process
	spawned    time.Time
}

func (s *server) data() string { return filepath.Join(s.scratch, "data") }

// start runs the server on its directory, and returns at the first 200 from /readyz.
func (s *server) start(ctx context.Context, o *options, flags ...string) (err error) {
	port, log := strconv.Itoa(s.port), filepath.Join(s.scratch, "server.log")
	pidFiles := []string{"kube-apiserver.pid", "etcd.pid"}
	s.spawned = time.Now()
	if s.name == coracle {
		if s.isWhole {
			flags = append(flags, "--control-plane")
		}
		flags = slices.Concat(strings.Fields(o.flags), s.ownFlags, flags)
		s.child, err = launch.StartTied(launch.Serve(o.binary, s.data(), port, flags...), syscall.SIGKILL, log)
	} else {
		store := "etcd"
		if s.name == kine {
			store, pidFiles[1] = "kine", "kine.pid"
		}
		command := exec.Command(o.script, append([]string{s.data(), port}, s.ownFlags...)...)
		command.Env = append(os.Environ(), "REFERENCE_STORE="+store)
		// The script answers SIGTERM by sending both of its processes SIGKILL.
		s.child, err = launch.StartTied(command, syscall.SIGTERM, log)
	}
	if err != nil {
		return err
	}
	s.adminFile = filepath.Join(s.data(), "admin.kubeconfig")
	if err := await(ctx, "/readyz", func() error { return s.askReady(ctx) }, s.child); err != nil {
		logs, _ := filepath.Glob(filepath.Join(s.data(), "*.log"))
		for _, log := range logs {
			err = fmt.Errorf("%w\n%s ends with: %s", err, filepath.Base(log), launch.Tail(log))
		}
		return err
	}
	if s.name == coracle {
		s.pids = processes{s.child.Pid()}
		return nil
	}
	if err := s.readPids(pidFiles); err != nil || !s.isWhole {
		return err
	}
	// Their clients' rate limits would hide every other cost.
	err = s.startComponents("--kube-api-qps=100000", "--kube-api-burst=100000")
	s.pids = append(s.pids, s.componentPids()...)
	return err
}

// preload reads the server's programs into the page cache, so that no start waits for the disk to deliver them.
func (s *server) preload(o *options) {
	programs := map[string][]string{coracle: {o.binary}, reference: {"kube-apiserver", "etcd"}, kine: {"kube-apiserver", "kine"}}
	if s.isWhole {
		programs[reference] = append(programs[reference], "kube-controller-manager", "kube-scheduler")
	}
	for _, program := range programs[s.name] {
		// A program that cannot be found or read is for the start to report.
		path, _ := exec.LookPath(program)
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(io.Discard, file)
			file.Close()
		}
	}
}

func (s *server) askReady(ctx context.Context) error {
	if s.admin == nil {
		// A refused connection is the cheapest way to learn that it is too early.
		connection, err := net.Dial("tcp", loopback(s.port))
		if err != nil {
			return err
		}
		connection.Close()
		if err := s.connect(); err != nil {
			return err
		}
	}
	return s.admin.call(ctx, request{path: "/readyz"}, nil)
}

func (s *server) connect() error {
	admin, err := loadCredentials(s.adminFile)
	if err == nil {
		s.admin = admin.newClient()
	}
	return err
}

func (s *server) readPids(files []string) error {
	s.pids = nil
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(s.data(), file))
		if err != nil {
			return err
		}
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		s.pids = append(s.pids, pid)
	}
	return nil
}

// kill is kill -9 for a server that the benchmark started.
func (s *server) kill() {
	s.stopComponents()
	if s.child != nil {
		s.child.Stop()
	}
	if s.admin != nil {
		pool{s.admin}.close()
	}
	s.child, s.admin = nil, nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// freePorts gives the first of three in a row. They lie below the ephemeral range, where polling could take one.
func freePorts() (int, error) {
	isFree := func(port int) bool {
		listener, err := net.Listen("tcp", loopback(port))
		return err == nil && listener.Close() == nil
	}
	for range 100 {
		if port := 20000 + rand.IntN(10000); isFree(port) && isFree(port+1) && isFree(port+2) {
			return port, nil
		}
	}
	return 0, errors.New("cannot find three free ports")
}

// await tries until it succeeds or one of the children ends. Its pauses add at most 1% or a millisecond to the wait.
func await(ctx context.Context, what string, try func() error, children ...*launch.Process) error {
	for began := time.Now(); ; {
		err := try()
		if err == nil {
			return nil
		}
		for _, c := range children {
			if err := c.CheckRunning(); err != nil {
				return err
			}
		}
		if time.Since(began) > patience {
			return fmt.Errorf("waited in vain for %s: %w", what, err)
		}
		if err := pause(ctx, max(time.Millisecond, time.Since(began)/100)); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err()
}
